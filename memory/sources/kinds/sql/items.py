"""From rows to items: a conversation's rows make one, and any other row is a record."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from memory.identity.names import owner_of
from memory.sources.base import PLACE, Item, Kind
from memory.sources.kinds.sql import secrets
from memory.sources.kinds.sql.catalog import DIGEST, Table
from memory.sources.kinds.sql.maps import Erase, Map, Way
from memory.sources.kinds.sql.owners import CONVERSATION, Owners, Resolver, users
from memory.sources.kinds.sql.rows import Row, Values
from memory.sources.support import times


class Handle(NamedTuple):
    """It names the owners too, so that a key which someone else has taken since is not read or deleted."""

    table: str
    owners: Owners
    key: Values = ()
    conversation: str = ""

    @classmethod
    def of(cls, ties: Map, row: Row, owners: Owners) -> "Handle":
        talk = ties[row.table].conversation
        name = row.one(talk.id) if talk else ""
        return cls(row.table, owners, () if name else row.key, name)

    @classmethod
    def load(cls, text: str) -> "Handle":
        table, owners, key, conversation = json.loads(text)
        return cls(table, frozenset(owners), tuple(key), conversation)

    def dump(self) -> str:
        return json.dumps([self.table, sorted(self.owners), self.key, self.conversation])


@dataclass
class Gathered:
    """Rows with their owners, by the item that each belongs to."""

    resolver: Resolver
    rows: dict[Handle, list[Row]] = field(default_factory=lambda: defaultdict(list))
    handles: dict[tuple[str, Values], Handle] = field(default_factory=dict)

    def __contains__(self, row: Row) -> bool:
        return (row.table, row.key) in self.handles

    def add(self, row: Row, owners: Owners) -> Handle:
        if (handle := self.handles.get((row.table, row.key))) is None:
            handle = self.handles[row.table, row.key] = Handle.of(self.resolver.map, row, owners)
            self.rows[handle].append(row)
        return handle

    def by_table(self, handles: Iterable[Handle]) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = defaultdict(list)
        for handle in handles:
            found[handle.table] += self.rows[handle]
        return found


def item(resolver: Resolver, ranks: Mapping[str, int], handle: Handle, rows: Collection[Row] = ()) -> Item:
    entry, table = resolver.map[handle.table], resolver.reader.tables[handle.table]
    named = sorted(users(handle.owners))
    within = min(handle.owners).removeprefix(CONVERSATION) if len(handle.owners) == 1 and not named else ""
    dates = list(filter(None, (times.moment(row.one(entry.date)) for row in rows))) if entry.date else []
    return Item(
        Kind.CONVERSATIONS if handle.conversation else Kind.RECORDS,
        owner_of(named[0]) if len(named) == 1 else "",
        *PLACE,
        handle.conversation or f"{handle.table}/{_shown(table, entry.hide, handle.key)}",
        handle.dump(),
        created_at=min(dates, default=None),
        updated_at=max(dates, default=None),
        messages=len(rows) if handle.conversation else 0,
        version=handle.table,
        named=tuple(named),
        within=within,
        group=handle.table,
        fixed=table.read_only or table.outside or entry.is_nobodys,
        shared=entry.is_nobodys or (entry.erase == Erase.KEEP and not handle.owners),
        kept=entry.erase == Erase.KEEP,
        rank=ranks[handle.table],
    )


def ranks(tables: Mapping[str, Table], ties: Map, read_by_links: Collection[str]) -> dict[str, int]:
    """Returns the order of deletion: children before parents, and the tables that links read as late as can be."""
    firm, weak = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)  # Each table's children.
    for name, table in tables.items():
        for key in table.foreign_keys:
            nullable = all(table.columns[each].nullable for each in key.columns)
            (weak if nullable else firm)[key.parent].add(name)
        for tie in ties[name].ties:
            firm[tie.table].update([name] if tie.way == Way.PARENT else [])
            firm[name].update([tie.table] if tie.way == Way.CHILDREN else [])
    left, order = set(tables), list[str]()
    while left:
        free = [name for name in left if (firm[name] - {name}).isdisjoint(left)]
        # A circle is broken at a reference that can be cleared.
        ready = [name for name in free if (weak[name] - {name}).isdisjoint(left)] or free or left
        now = sorted(name for name in ready if name not in read_by_links) or sorted(ready)[:1]
        order += now
        left.difference_update(now)
    return {name: rank for rank, name in enumerate(order, 1)}


def _shown(table: Table, hidden: Collection[str], key: Values) -> str:
    """A row's key for its name, unless the key is itself a secret, or is unreadable."""
    plain = ",".join(key)
    secret = any(secrets.is_secret(table.name, each) or each in (*hidden, DIGEST) for each in table.key)
    if secret or len(plain) > 150 or not plain.isprintable() or any(map(secrets.looks_secret, key)):
        return hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]
    return plain if len(key) == 1 or not any("," in each for each in key) else json.dumps(key)
