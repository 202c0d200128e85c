"""Reading a whole table for the rows that may name someone."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.adapt import Transformer
from psycopg.pq import Format

from memory.batching import batches
from memory.search.screen import Screen
from memory.sources.kinds.sql.catalog import Family, Table
from memory.sources.kinds.sql.owners import Resolver
from memory.sources.kinds.sql.rows import Reader

PAGE = 2000
_PAGE_BYTES = 2**20
_ESCAPE = re.compile(rb"\\(.)")
_ESCAPED = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v", b"\\": b"\\"}

Opener = Callable[[], AbstractContextManager[Resolver]]
Rows = Iterator[Sequence[Any]]


def suspects(opened: Opener, table: Table, screen: Screen) -> Rows:
    """Yields the rows that pass the screen, as `Reader.whole` selects them."""
    if table.has_rowid:
        yield from _by_rowid(opened, table, screen)
        return
    with opened() as resolver, resolver.reader.errors(table.name):
        read = _copied if _copies_as_text(resolver.reader, table) else _streamed
        yield from read(resolver.reader, table, screen)


def _by_rowid(opened: Opener, table: Table, screen: Screen) -> Rows:
    """On SQLite a reader can keep the app from writing, so there each page has its own transaction."""
    rowid, last = sa.literal_column("_rowid_", sa.Integer), None
    while True:
        with opened() as resolver, resolver.reader.errors(table.name):
            reader = resolver.reader
            statement = reader.whole(table.name).add_columns(rowid).order_by(rowid).limit(PAGE)
            page = reader.connection.execute(
                statement if last is None else statement.where(rowid > last)
            ).all()
        yield from _passing([row[:-1] for row in page], len(reader.fields(table.name)), screen)
        if len(page) < PAGE:
            return
        last = page[-1][-1]


def _streamed(reader: Reader, table: Table, screen: Screen) -> Rows:
    statement = reader.whole(table.name).execution_options(yield_per=PAGE)
    for page in reader.connection.execute(statement).partitions():
        yield from _passing(page, len(reader.fields(table.name)), screen)


def _passing(page: Sequence[Sequence[Any]], fields: int, screen: Screen) -> Rows:
    """Each column is screened at once. The fields in front only repeat some of them."""
    columns = map(_as_bytes, list(zip(*page, strict=True))[fields:])
    return (page[at] for at in sorted({at for each in columns for at in screen.passing(each)}))


def _as_bytes(values: Sequence[Any]) -> list[bytes]:
    return [
        each if type(each) is bytes else b"" if each is None else str(each).encode("utf-8", "replace")
        for each in values
    ]


def _copies_as_text(reader: Reader, table: Table) -> bool:
    """Whether COPY's lines show all of its text in UTF-8. They have bytes in hexadecimal."""
    driver = reader.connection.connection.driver_connection
    binary = any(column.family == Family.BINARY for column in table.columns.values())
    return isinstance(driver, psycopg.Connection) and driver.info.encoding == "utf-8" and not binary


def _copied(reader: Reader, table: Table, screen: Screen) -> Rows:
    """Making values of each row costs more than screening it, so COPY's lines are screened as they come."""
    compiled = reader.whole(table.name).compile(reader.connection, compile_kwargs={"literal_binds": True})
    query = str(compiled).replace("%%", "%")
    driver: Any = reader.connection.connection.driver_connection
    try:
        with driver.cursor() as cursor:
            loader = Transformer(driver).get_loader
            columns = cursor.execute(f"{query} LIMIT 0").description
            loads = [loader(column.type_code, Format.TEXT).load for column in columns]
            cursor.execute("SET LOCAL statement_timeout = 0")  # It would count the caller's work on each row.
            with cursor.copy(f"COPY ({query}) TO STDOUT") as copy:
                for lines in batches(map(bytes, copy), weigh=len, weight=_PAGE_BYTES):
                    yield from (_values(lines[at], loads) for at in screen.passing(lines))
    except psycopg.Error as error:
        raise sa.exc.DBAPIError(None, None, error) from None


def _values(line: bytes, loads: Sequence[Callable[[bytes], Any]]) -> list[Any]:
    return [
        None if value == rb"\N" else load(_ESCAPE.sub(lambda found: _ESCAPED[found[1]], value))
        for load, value in zip(loads, line[:-1].split(b"\t"), strict=True)
    ]
