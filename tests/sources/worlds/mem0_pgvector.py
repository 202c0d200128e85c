from contextlib import contextmanager

from tests import databases
from tests.sources.worlds import mem0


class World(mem0.World):
    """mem0 on real pgvector. `bytes_with` covers the history file, and not the server's own files."""

    many = 30

    def make_store(self):
        self.app = self.stack.enter_context(databases.postgresql(databases.pgvector_server()))
        return {"pgvector": self.app.url}

    @contextmanager
    def vector_store(self):
        yield {
            "provider": "pgvector",
            "config": {"connection_string": self.app.url, "embedding_model_dims": 8},
        }
        for table in self.app.rows():
            self.app.run(f"ANALYZE {table}")  # As autovacuum would in time.

    def disconnect(self, memory):
        for store in filter(None, [memory.vector_store, memory._entity_store]):
            store.connection_pool.close()

    def rows_with(self, text):
        rows = [row for table in self.app.rows().values() for row in table]
        rows += self.app.run("SELECT s::text FROM pg_stats s WHERE schemaname = 'public'")
        return super().rows_with(text) + sum(text in str(row) for row in rows)

    def vectors(self, identifier):
        theirs = "SELECT count(vector) FROM mem0 WHERE payload->>'user_id' = ?"
        return self.app.run(theirs, identifier.removeprefix("user:"))[0][0]

    def break_down(self):
        self.app.run("ALTER TABLE mem0 RENAME TO away")
        return lambda: self.app.run("ALTER TABLE away RENAME TO mem0")
