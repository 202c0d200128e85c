"""Deleting and blanking rows. Each is read again in the same transaction, and nothing is left to a cascade."""

import secrets as random
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from memory.batching import batches
from memory.sources.base import Item, SourceError
from memory.sources.kinds.sql import items
from memory.sources.kinds.sql.catalog import DIGEST, Family, ForeignKey, Table
from memory.sources.kinds.sql.items import Handle
from memory.sources.kinds.sql.maps import Erase, plain
from memory.sources.kinds.sql.owners import ERASED, Resolver
from memory.sources.kinds.sql.rows import Reader, Row
from memory.sources.support import sql

_AT_ONCE = 100  # Rows in one statement.
_EMPTY = {Family.TEXT: "", Family.INTEGER: 0, Family.JSON: "{}", Family.JSONB: "{}", Family.BINARY: b""}


def locate(resolver: Resolver, table: str, handles: Collection[Handle]) -> dict[Handle, list[Row]]:
    """Returns the rows of each of these that is still there, and still has the same owners."""
    reader, talk = resolver.reader, resolver.map[table].conversation
    if table not in reader.tables:
        return {}
    found = reader.matching(
        table, plain(reader.tables[table].key), [each.key for each in handles if each.key]
    )
    rows = [row for each in found.values() for row in each]
    if talk:
        found = reader.matching(
            table, (talk.id,), [(each.conversation,) for each in handles if each.conversation]
        )
        rows += (row for each in found.values() for row in each)
    located, wanted = defaultdict(list), set(handles)
    for row, owners in zip(rows, resolver.of(table, rows), strict=True):
        if (handle := Handle.of(resolver.map, row, owners)) in wanted:
            located[handle].append(row)
    return located


def erase(resolver: Resolver, ranks: Mapping[str, int], table: str, listed: Mapping[Handle, Item]) -> int:
    """Returns how many of these went. One that another row still needs is left, as is one that no longer expires."""
    reader, entry = resolver.reader, resolver.map[table]
    if entry.erase not in (Erase.DELETE, Erase.BLANK, Erase.UNEXPLAINED):
        return 0
    going = {
        handle: rows
        for handle, rows in locate(resolver, table, listed).items()
        if not listed[handle].is_renewed(items.item(resolver, ranks, handle, rows).updated_at)
    }
    if entry.erase == Erase.BLANK:
        going = {each: rows for each, rows in going.items() if not all(map(resolver.is_blanked, rows))}
        for row in (row for rows in going.values() for row in rows):
            blanks = {column: _blank(reader.tables[table], column) for column in entry.columns}
            _change(reader, [row], blanks)
    elif going:
        for key, rows in _make_way(resolver, ranks, going).items():
            _change(reader, rows, dict.fromkeys(key.columns))
        reader.forget()
        # A row that is named by its digest has a new one if a reference in it was just cleared.
        again = locate(resolver, table, going) if DIGEST in reader.tables[table].key else going
        _change(reader, [row for rows in again.values() for row in rows], None)
    reader.forget()
    return len(going)


def _make_way(
    resolver: Resolver, ranks: Mapping[str, int], going: dict[Handle, list[Row]]
) -> dict[ForeignKey, list[Row]]:
    """Drop from `going` what other rows still refer to. Returns the references to clear first.

    Those are in the same person's rows, which go too but cannot go first, as in a thread of replies.
    """
    reader, table = resolver.reader, next(iter(going)).table
    references = []
    for key in (each for each in reader.incoming[table] if not each.is_cleared):
        fields = plain(key.parent_columns)
        above = {
            values: each for each, rows in going.items() for row in rows for values in row.joined_by(fields)
        }
        pairs = [
            (above[values], row) for values, rows in reader.referring(key, above).items() for row in rows
        ]
        owners = resolver.of(key.table, [row for _, row in pairs])
        nullable = all(reader.tables[key.table].columns[each].nullable for each in key.columns)
        in_circle = (
            nullable and ranks[key.table] >= ranks[table] and resolver.map[key.table].erase == Erase.DELETE
        )
        for (handle, row), whose in zip(pairs, owners, strict=True):
            can_clear = in_circle and bool(whose) and whose == handle.owners
            references.append((handle, key, row, Handle.of(resolver.map, row, whose), can_clear))
    while blocked := {
        above
        for above, _, _, below, can_clear in references
        if above in going and not (can_clear or below in going)
    }:
        for handle in blocked:
            del going[handle]
    clear = defaultdict(list)
    for handle, key, row, _, can_clear in references:
        if handle in going and can_clear:
            clear[key].append(row)
    return clear


def _change(reader: Reader, rows: Sequence[Row], values: Mapping[str, Any] | None) -> None:
    """Set these columns or, with none, delete the rows."""
    for some in batches(rows, _AT_ONCE):
        table = reader.tables[some[0].table]
        statement = (
            table.clause.delete() if values is None else table.clause.update().values(_untyped(values))
        )
        with reader.errors(table.name, "deleted from" if values is None else "updated"):
            changed = reader.connection.execute(statement.where(_exactly(reader, table, some))).rowcount
        if changed > len(some) and DIGEST not in table.key:  # Raising rolls it back.
            raise SourceError(
                f"A key of the table {table.name} names more than one row, so nothing was changed."
            )


def _exactly(reader: Reader, table: Table, rows: Iterable[Row]) -> sa.ColumnElement[bool]:
    keys, fields = [row.key for row in rows], plain(table.key)
    if len(fields) == 1:
        return reader.among(table.name, fields, keys)
    return sa.or_(*(reader.among(table.name, fields, [key]) for key in keys))


def _untyped(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: sa.bindparam(None, value, type_=sa.types.NullType()) for name, value in values.items()}


def _blank(table: Table, name: str) -> Any:
    column = table.columns[name]
    if column.nullable:
        return None
    if column.family == Family.TEXT and any(name in each for each in table.unique):
        return ERASED + random.token_hex(6)
    if column.family not in _EMPTY:
        raise SourceError(
            f"The column {name} of {table.name} cannot be null, and its type has no blank value."
        )
    return _EMPTY[column.family]


def rebuild_indexes(reader: Reader) -> None:
    """A full-text index keeps the words of a deleted row until it is rebuilt."""
    for table in (each for each in reader.tables.values() if each.full_text):
        quoted = reader.connection.dialect.identifier_preparer.quote_identifier(table.name)
        with sql.errors(f"The full-text index of {table.name} cannot be rebuilt"):
            if reader.dialect == "sqlite":
                command = "optimize" if table.unreadable else "rebuild"
                reader.connection.exec_driver_sql(f"INSERT INTO {quoted}({quoted}) VALUES ('{command}')")
            elif reader.map[table.name].is_tied:
                reader.connection.exec_driver_sql(f"OPTIMIZE TABLE {quoted}").all()
