"""The passes over whole tables: counting whose their rows are, searching their text, and finding what is old."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from memory import transcripts
from memory.batching import batches
from memory.identity.names import owner_of
from memory.search.matcher import Matcher
from memory.sources.base import PLACE, Item, Kind, Piece
from memory.sources.kinds.sql import content, deleting, items, screening
from memory.sources.kinds.sql.catalog import DIGEST, Family, Table
from memory.sources.kinds.sql.finding import Finder
from memory.sources.kinds.sql.items import Handle
from memory.sources.kinds.sql.maps import Erase, Field, Way, plain
from memory.sources.kinds.sql.owners import CONVERSATION, Resolver, users
from memory.sources.kinds.sql.rows import Reader, Row, as_text
from memory.sources.kinds.sql.screening import Opener
from memory.sources.support import times

PAGE = 2000
COUNTED = 1000  # Rows of a table that the map does not explain, which a look-up counts before it stops.


def untied_tables(reader: Reader, *, quick: bool) -> Iterator[Item]:
    """Yields one item for each table with rows that the map ties to nobody. A quick count passes over shared ones."""
    tables = [
        table
        for table in _searched(reader)
        if not reader.map[table.name].is_tied and not (quick and reader.map[table.name].is_nobodys)
    ]
    for table in tables:
        entry = reader.map[table.name]
        if entry.erase == Erase.IMPERSONAL or (table.unreadable and entry.is_nobodys):
            continue
        # If an officer declares it shared, that holds until a small table's size changes.
        if rows := count(reader, table, COUNTED if quick else None):
            yield _many(table.name, f"{min(rows, COUNTED)} rows", rows)._replace(shared=entry.is_nobodys)


def count(reader: Reader, table: Table, most: int | None) -> int:
    rows = sa.select(sa.literal_column("1", sa.Integer)).select_from(table.clause).limit(most).subquery()
    with reader.errors(table.name):
        return reader.connection.scalar(sa.select(sa.func.count()).select_from(rows)) or 0


def tally(
    opened: Callable[[], AbstractContextManager[tuple[Reader, Resolver]]],
    ranks: Mapping[str, int],
    tables: Collection[str],
) -> Iterator[Item]:
    """Yields an item for each owner's conversations and records, each unowned conversation, and each table's rest."""
    owned: Counter[tuple[str, Kind]] = Counter()
    for table in tables:
        with opened() as (source, resolver):
            entry, seen = resolver.map[table], set[int]()
            loose: Counter[str] = Counter()
            shared = mark = 0
            for rows, counts in _groups(source, table, _deciding(resolver, table)):
                for row, count, owners in zip(rows, counts, resolver.of(table, rows), strict=True):
                    handle = Handle.of(resolver.map, row, owners)
                    first = handle.conversation and hash(handle) not in seen
                    seen.update([hash(handle)] if first else [])
                    if users(owners) and not resolver.is_blanked(row):
                        kind = Kind.CONVERSATIONS if handle.conversation else Kind.RECORDS
                        owned[min(owners), kind] += bool(first) if handle.conversation else count
                    elif resolver.is_blanked(row) or entry.erase == Erase.KEEP:
                        shared += count
                    elif handle.conversation:
                        yield from [items.item(resolver, ranks, handle)] if first else []
                    elif len(owners) == 1:
                        loose[min(owners).removeprefix(CONVERSATION)] += count
                    else:
                        loose[""] += count
                        mark ^= int(hashlib.sha256(repr((row.values, count)).encode()).hexdigest()[:16], 16)
                resolver.reader.forget()
        yield from [_many(table, "kept", shared)._replace(shared=True)] if shared else []
        for name, count in loose.items():
            yield _many(table, f"of {name}" if name else f"{mark:x}", count)._replace(within=name)
    for (name, kind), count in owned.items():
        yield Item(kind, owner_of(name), *PLACE, "", f"{kind} of {name}", fixed=True, stands_for=count)


def scan(opened: Opener, ranks: Mapping[str, int], wanted: Matcher) -> Iterator[Piece]:
    """Yields the rows whose text may name someone, from every table."""
    with opened() as resolver:
        tables, ties = _searched(resolver.reader), resolver.map
    for table in tables:
        if table.unreadable and ties[table.name].is_nobodys:
            yield Piece(_many(table.name, "unread", 1)._replace(shared=True, undecodable=True), b"")
            continue
        for hits in batches(screening.suspects(opened, table, wanted.screen), PAGE):
            with opened() as resolver:
                pieces = _pieces(resolver, ranks, table, hits)
            yield from pieces


def aged(
    resolver: Resolver, ranks: Mapping[str, int], kinds: Collection[Kind], before: datetime | None
) -> list[Item]:
    """Returns the conversations and the memory that may be older than `before`, with what expires along with them."""
    finder, reader = Finder(resolver, ranks), resolver.reader
    for table, entry in resolver.map.entries.items():
        kind = Kind.CONVERSATIONS if entry.conversation else Kind.FILES if entry.memory else None
        if kind not in kinds or not entry.date or entry.erase == Erase.KEEP:
            continue
        fields = (entry.conversation.id,) if entry.conversation else plain(reader.tables[table].key)
        old = {
            values
            for rows, dates in _groups(
                reader, table, _deciding(resolver, table) + list(fields), newest=entry.date
            )
            for row, date in zip(rows, dates, strict=True)
            if (at := times.moment(as_text(date))) and (before is None or at < before)
            for values in row.joined_by(fields)
        }
        rows = [row for each in reader.matching(table, fields, old).values() for row in each]
        for row, owners in zip(rows, resolver.of(table, rows), strict=True):
            if len(owners) <= 1 and not resolver.is_blanked(row):
                finder.found.add(row, owners)
    finder.take_parts(list(finder.found.rows))
    family = {handle: finder.part_of.get(handle, handle) for handle in finder.found.rows}
    finder.follow_references(list(family))
    made = {handle: finder.item(handle) for handle in family}
    newest: dict[Handle, datetime] = {}
    for handle, head in family.items():
        if at := made[handle].updated_at:
            newest[head] = max(at, newest.get(head, at))
    return [
        made[handle]._replace(
            owner=made[handle].owner or f"conv:{head.conversation}"
            if head.conversation
            else made[handle].owner,
            updated_at=newest.get(head),
            expires_as=Kind.CONVERSATIONS if head.conversation else Kind.FILES,
        )
        for handle, head in family.items()
    ]


def _searched(reader: Reader) -> list[Table]:
    return [table for table in reader.tables.values() if not (table.outside or table.is_index)]


def _many(table: str, which: str, count: int) -> Item:
    """Stands for rows that are counted, and not listed."""
    return Item(
        Kind.RECORDS, "", *PLACE, table, f"{table}: {which}", group=table, fixed=True, stands_for=count
    )


def _deciding(resolver: Resolver, table: str) -> list[Field]:
    """The fields in which two rows must differ to have different owners."""
    entry = resolver.map[table]
    by_key = resolver.kept and any(tie.way in (Way.CHILDREN, Way.SAME) for tie in entry.ties)
    named = (*resolver.reader.tables[table].key, DIGEST) if by_key else ()
    return list(dict.fromkeys([*entry.tie_fields, *plain(entry.columns), *plain(named)]))


def _groups(
    reader: Reader, table: str, fields: Sequence[Field], newest: Field | None = None
) -> Iterator[tuple[list[Row], list[Any]]]:
    """Yields pages of the distinct values of these fields, each with its number of rows or its newest date."""
    fields = list(dict.fromkeys(fields))
    date = sa.func.max(reader.expression(table, newest)) if newest else None
    grouped = all(reader.is_selected(table, each) for each in filter(None, [*fields, newest]))
    if grouped:
        exact = [reader.exactly(table, each) for each in fields]
        # MySQL wants what is selected to be grouped by too, which splits no group further.
        same = [reader.expression(table, each) for each in fields]
        statement = reader.select(table, fields).add_columns(sa.func.count() if date is None else date)
        statement = statement.group_by(*exact, *same)
    else:  # Whole JSON texts are not worth grouping.
        fields = list(dict.fromkeys(filter(None, [*fields, newest])))
        statement = reader.select(table, fields).add_columns(sa.literal_column("1"))
    with reader.errors(table):
        for page in reader.connection.execute(statement.execution_options(yield_per=PAGE)).partitions():
            rows = reader.rows(table, fields, page)
            yield (
                rows,
                [row.one(newest) for row in rows] if newest and not grouped else [each[-1] for each in page],
            )


def _pieces(
    resolver: Resolver, ranks: Mapping[str, int], table: Table, hits: Sequence[Sequence[Any]]
) -> list[Piece]:
    entry, finder = resolver.map[table.name], Finder(resolver, ranks)
    pairs = list(resolver.reader.split(table.name, hits))
    owners = resolver.of(table.name, [row for row, _ in pairs])
    handles = [finder.found.add(row, whose) for (row, _), whose in zip(pairs, owners, strict=True)]
    # Staff may claim a row that is nobody's, so what its deletion would take must be known.
    nobodys = [each for each in dict.fromkeys(handles) if not (users(each.owners) or entry.is_nobodys)]
    for handle, rows in deleting.locate(
        resolver, table.name, [each for each in nobodys if each.conversation]
    ).items():
        for row in rows:
            finder.found.add(row, handle.owners)
    finder.follow_references(nobodys)
    # A row's own number is not the person's, even where the two are the same.
    counters = {*table.key, *(each for key in table.foreign_keys for each in key.columns)}
    unsaid = {
        name for name in counters if name in table.columns and table.columns[name].family == Family.INTEGER
    }
    pieces = []
    for (row, columns), handle in zip(pairs, handles, strict=True):
        item = finder.item(handle)
        if resolver.is_blanked(row):
            item = item._replace(owner="", named=(), shared=True, fixed=True, name=table.name)
        text = content.record(
            table.name, entry, {name: value for name, value in columns.items() if name not in unsaid}
        )
        pieces.append(Piece(item, transcripts.dumps([text] if handle.conversation else text).encode()))
    return pieces
