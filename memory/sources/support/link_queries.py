"""Running a link's query: read-only, time-limited, and filtered on one column with bound values."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from memory.batching import batches
from memory.identity import identifiers, links
from memory.identity.links import LinkFailed, LinkRow
from memory.sources.base import SourceError
from memory.sources.support import sql

SECONDS = 20.0
BATCH = 500
# Past this many values, one pass over the link costs less than a query for each batch would with no index.
READ_WHOLE = 5000
READ_WHOLE_FOR_ADDRESSES = 20  # Each address costs a scan, since no index ignores case and spaces.
_POSTGRESQL_INTEGERS, _POSTGRESQL_UUID, _POSTGRESQL_TEXT = {20, 21, 23, 1700}, 2950, {25, 1042, 1043}


class QueryRefused(LinkFailed):
    """`said` is the database's own message, for the operator who is trying the link."""

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said


class LinkQuery:
    """Serves one page, plan or look."""

    def __init__(self, url: str, statement: str, kinds: tuple[str, str]) -> None:
        self._database, self._kinds = sql.Database(url, seconds=SECONDS), kinds
        # Naming the columns here lets the query have any names, or the same one twice.
        escaped = re.sub(r"[\s;]+\Z", "", statement).replace(":", r"\:")
        self._with = f"WITH expunge_link (a, b) AS (\n{escaped}\n) SELECT a, b FROM expunge_link"
        self._alone = f"SELECT * FROM (\n{escaped}\n) AS expunge_link"
        self._types: list[Any] = []  # Of its columns, on PostgreSQL.

    def first_rows(self, most: int) -> list[LinkRow]:
        with self._open() as connection:
            if self._database.postgresql:  # The others refuse a third column by themselves.
                width = len(connection.execute(sa.text(f"{self._alone} LIMIT :most"), {"most": 0}).keys())
                if width != 2:
                    raise QueryRefused(f"Its query gives {width} columns, and a link takes two.")
            whole_rows = sa.text(f"{self._with} WHERE a IS NOT NULL AND b IS NOT NULL LIMIT :most")
            return list(self._read(connection.execute(whole_rows, {"most": most})))

    def rows(self, side: int, values: Collection[str]) -> list[LinkRow]:
        """The database may ignore case or take `abc` for 0, so each row is checked here."""
        with self._open() as connection:
            if len(values) > (READ_WHOLE_FOR_ADDRESSES if self._kinds[side] == links.EMAIL else READ_WHOLE):
                found: Iterable[Any] = connection.execute(sa.text(f"{self._with} WHERE 1 = :one"), {"one": 1})
            else:
                found = self._filtered(connection, side, values)
            return [row for row in self._read(found) if row[side] in values]

    def _filtered(self, connection: sa.Connection, side: int, values: Collection[str]) -> Iterator[Any]:
        column, text = "ab"[side], "CHAR" if connection.dialect.name == "mysql" else "text"
        if self._kinds[side] == links.EMAIL:
            # Not every database knows the lower case of every letter, and addresses are stored with stray spaces.
            statement = sa.text(f"{self._with} WHERE lower(trim(CAST({column} AS {text}))) LIKE :value")
            for value in values:
                yield from connection.execute(statement, {"value": re.sub(r"[^ -\[\]-~]+", "%", value)})
            return
        bound: list[Any] = [*values, *(int(each) for each in values if re.fullmatch(r"-?[0-9]{1,18}", each))]
        if self._database.postgresql:
            column, bound = self._for_postgresql(connection, side, values, bound[len(values) :])
        elif not self._database.path:
            # MariaDB reads a string as a number, and would scan a text column for one.
            bound = list(values)
        test = sa.bindparam("values", expanding=True, type_=sa.types.NullType())
        statement = sa.text(f"{self._with} WHERE {column} IN :values").bindparams(test)
        for some in batches(bound, BATCH):
            yield from connection.execute(statement, {"values": some})

    def _for_postgresql(
        self, connection: sa.Connection, side: int, values: Collection[str], numbers: list[int]
    ) -> tuple[str, list[Any]]:
        """It refuses a value that its column could not hold, and casting the column would lose the index."""
        if not self._types:
            cursor = connection.execute(sa.text(f"{self._with} LIMIT :most"), {"most": 0}).cursor
            self._types = [each[1] for each in cursor.description]
        kind, column = self._types[side], "ab"[side]
        if kind in _POSTGRESQL_INTEGERS:
            return column, numbers
        if kind == _POSTGRESQL_UUID:
            return column, list(filter(identifiers.UUID_FORM.fullmatch, values))
        return column if kind in _POSTGRESQL_TEXT else f"CAST({column} AS text)", list(values)

    def _read(self, rows: Iterable[Any]) -> Iterator[LinkRow]:
        for row in rows:
            first, second = (_text(value, kind) for value, kind in zip(row, self._kinds, strict=True))
            if first and second:
                yield first, second

    @contextmanager
    def _open(self) -> Iterator[sa.Connection]:
        try:
            with self._database.open() as connection:
                yield connection
        except SourceError as error:
            raise QueryRefused(str(error), getattr(error, "said", "")) from None
        except (sa.exc.SQLAlchemyError, ValueError, TypeError) as error:
            raise QueryRefused(f"Its address or query cannot be used ({type(error).__name__}).") from None


def _text(value: object, kind: str) -> str:
    if isinstance(value, bytes | memoryview):
        try:
            value = bytes(value).decode()
        except UnicodeDecodeError:
            raise QueryRefused("Its query gives bytes that are not text. Cast that column to text.") from None
    if isinstance(value, float | Decimal) and value == int(value):
        value = int(value)
    text = "" if value is None else str(value)
    return text.strip().lower() if kind == links.EMAIL else text
