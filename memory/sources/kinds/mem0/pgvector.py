"""mem0's tables in PostgreSQL: one for each collection, with an ID, a vector and a JSON payload."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from memory.sources.abilities import Scrub
from memory.sources.base import Item
from memory.sources.kinds.mem0.vectors import Points, VectorStore
from memory.sources.support import sql, sql_keys, sqlite

_COLUMNS = "id vector payload"


class PgvectorStore(VectorStore):
    def __init__(self, url: str, schema: str) -> None:
        self._database = sql.Database(url, schema)

    @contextmanager
    def open(self, *, write: bool) -> Iterator[Points]:
        with self._database.open(write=write) as connection:
            yield _Tables(self._database, connection)

    def elsewhere(self, collection: str) -> list[Item]:
        with self._database.open() as connection:
            return self._database.elsewhere(connection, [collection])

    def scrub(self, history: Path, collections: Sequence[str]) -> Scrub:
        sqlite.scrub([history])
        with self.open(write=False) as tables:
            there = [sa.table(name) for name in collections if tables.has(name)]
        done = self._database.scrub(there)
        return replace(done, note=f"Its history file was rewritten. {done.note}")


class _Tables:
    def __init__(self, database: sql.Database, connection: sa.Connection) -> None:
        self._database, self._connection = database, connection

    def names(self) -> list[str]:
        listing = (
            "SELECT table_name::text FROM information_schema.columns WHERE table_schema = ANY(current_schemas(false)) "
            "AND (column_name::text, udt_name::text) IN (('id', 'uuid'), ('vector', 'vector'), ('payload', 'jsonb')) "
            "GROUP BY 1 HAVING count(*) = 3"
        )
        return list(self._connection.scalars(sa.text(listing)))

    def has(self, collection: str) -> bool:
        """Raises SourceError for a table of that name that is not shaped as mem0's are."""
        there = collection in sa.inspect(self._connection).get_table_names()
        return there and bool(self._database.tables(self._connection, {collection: _COLUMNS}))

    def points(self, collection: str) -> Iterator[tuple[str, dict[str, Any]]]:
        table = sql.table(collection, _COLUMNS)
        for where in sql_keys.ranges(self._connection, table, "id") if self.has(collection) else ():
            yield from self._select(table, where(table))

    def get(self, collection: str, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
        table = sql.table(collection, _COLUMNS)
        return dict(self._select(table, _among(table, keys)))

    def delete(self, collection: str, keys: Sequence[str]) -> int:
        table = sql.table(collection, _COLUMNS)
        return self._connection.execute(table.delete().where(_among(table, keys))).rowcount if keys else 0

    def _select(
        self, table: sa.TableClause, *tests: sa.ColumnElement[bool]
    ) -> list[tuple[str, dict[str, Any]]]:
        rows = self._connection.execute(sa.select(table.c.id, table.c.payload).where(*tests))
        return [
            (str(key), payload if isinstance(payload, dict) else {"data": payload}) for key, payload in rows
        ]


def _among(table: sa.TableClause, keys: Sequence[str]) -> sa.ColumnElement[bool]:
    return table.c.id == sa.any_(sa.cast(list(keys), postgresql.ARRAY(postgresql.UUID(as_uuid=False))))
