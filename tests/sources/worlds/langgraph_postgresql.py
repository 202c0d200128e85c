import os
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import pytest

from tests.sources.worlds import langgraph


class World(langgraph.World):
    def start(self):
        if not (server := os.environ.get("TEST_DATABASE_URL")):
            pytest.skip("Needs postgresql: set TEST_DATABASE_URL")
        from langgraph.checkpoint.postgres import PostgresSaver
        from langgraph.store.postgres import PostgresStore

        self.name, self.server = (
            f"expunge_graph_{uuid4().hex}",
            self.stack.enter_context(psycopg.connect(server, autocommit=True)),
        )
        self.server.execute(f"CREATE DATABASE {self.name}")
        self.stack.callback(self.server.execute, f"DROP DATABASE {self.name} WITH (FORCE)")
        url = urlsplit(server)._replace(path=f"/{self.name}").geturl()
        self.sql = self.stack.enter_context(psycopg.connect(url, autocommit=True))
        vectors = self.sql.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").fetchone()
        store = PostgresStore.from_conn_string(url, index=langgraph.INDEX if vectors else None)
        self.use(
            self.stack.enter_context(store), self.stack.enter_context(PostgresSaver.from_conn_string(url))
        )
        self.connect(url=url, namespace="memories.{id}.**")

    def put(self, *args):
        super().put(*args)
        self.sql.execute("ANALYZE")  # As autovacuum would in time.

    def change(self, statement, *values):
        self.sql.execute(statement.replace("?", "%s"), values)

    def rows_with(self, text):
        tables = [
            name
            for (name,) in self.sql.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        ]
        rows = [str(row) for table in tables for row in self.sql.execute(f"SELECT * FROM {table}")]
        rows += [
            row for (row,) in self.sql.execute("SELECT s::text FROM pg_stats s WHERE schemaname = 'public'")
        ]
        return sum(text in row or text.encode().hex() in row for row in rows)

    def bytes_with(self, text):
        return None  # Dead rows stay in PostgreSQL's files, and the result says so.

    def break_down(self):
        self.server.execute(f"ALTER DATABASE {self.name} ALLOW_CONNECTIONS false")
        return lambda: self.server.execute(f"ALTER DATABASE {self.name} ALLOW_CONNECTIONS true")

    def vectors(self, identifier):
        if self.store.index_config:
            theirs = "SELECT count(*) FROM store_vectors WHERE split_part(prefix, '.', 2) = %s"
            return self.sql.execute(theirs, [identifier.removeprefix("user:")]).fetchone()[0]
        return None
