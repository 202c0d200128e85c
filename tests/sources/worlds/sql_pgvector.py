from types import SimpleNamespace

from tests import databases
from tests.sources.worlds import Framework, embedding

MAP = """
format: expunge-map/1
tables:
  langchain_pg_embedding:
    ties:
      - column: cmetadata->user_id
    date: cmetadata->saved_at
    memory: true
  langchain_pg_collection: no personal data
"""


class World(Framework):
    """LangChain's PGVector on real pgvector, with a document for each item."""

    kind = "sql"
    needs = "langchain_postgres"

    def start(self):
        import sqlalchemy as sa
        from langchain_postgres import PGVector

        self.app = self.stack.enter_context(databases.postgresql(databases.pgvector_server()))
        engine = sa.create_engine(
            self.app.url.replace("postgresql", "postgresql+psycopg"), poolclass=sa.NullPool
        )
        model = SimpleNamespace(
            embed_query=embedding, embed_documents=lambda texts: list(map(embedding, texts))
        )
        self.store = PGVector(model, connection=engine, collection_name="memories", use_jsonb=True)
        self.connect(url=self.app.url, map=MAP)

    def put(self, identifier, text, count):
        about = {"user_id": identifier.removeprefix("user:"), "saved_at": "2099-01-01T09:00:00+00:00"}
        self.store.add_texts([text] * count, [about] * count)
        self.app.run("ANALYZE langchain_pg_embedding")  # As autovacuum would in time.

    def put_unowned(self, name, text):
        self.store.add_texts([text], [{"source": name}])

    def count(self, identifier):
        theirs = {"user_id": {"$eq": identifier.removeprefix("user:")}}
        return len(self.store.similarity_search("anything", k=1000, filter=theirs))

    def holds(self, text):
        return self.app.holds(text)

    def backdate(self, identifier, moment):
        self.app.run(
            "UPDATE langchain_pg_embedding SET cmetadata = cmetadata || jsonb_build_object('saved_at', ?::text) "
            "WHERE cmetadata->>'user_id' = ?",
            moment.isoformat(),
            identifier.removeprefix("user:"),
        )

    def break_down(self):
        self.app.run("ALTER TABLE langchain_pg_embedding RENAME TO away")
        return lambda: self.app.run("ALTER TABLE away RENAME TO langchain_pg_embedding")
