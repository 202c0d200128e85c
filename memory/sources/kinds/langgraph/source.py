"""Finding and deleting one person's store items, vectors and threads in a LangGraph database."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from pydantic import Field, field_validator

from memory import transcripts
from memory.batching import batches
from memory.errors import NotFound
from memory.identity import identifiers
from memory.identity.names import owner_of
from memory.identity.subject import Subject
from memory.search.matcher import Matcher
from memory.sources.abilities import ListsByAge, Selection, with_their_copies
from memory.sources.base import PLACE, Doubt, Item, Kind, Listing, Piece, Why
from memory.sources.findings import Code, Finding
from memory.sources.kinds.langgraph import serialised, threads
from memory.sources.support import patterns, sql

_COLUMNS = {"store": "prefix key value updated_at", "store_vectors": "prefix key embedding"} | threads.TABLES
_MIGRATIONS = {"store_migrations": "v", "checkpoint_migrations": "v"}
_STORE, _VECTORS = (sql.table(name, _COLUMNS[name]) for name in ("store", "store_vectors"))
_CACHE = sql.table("cache", "ns key encoding val")
DOTTED = (
    "A namespace cannot hold a dot, so the app must file this ID under another spelling. Add that as an ID."
)


class LangGraphSettings(sql.SqlSettings):
    namespace: str = Field(
        "",
        title="Namespace",
        description="Where a user’s store items are, such as memories.{id}, or users/{id} if the ID is the key. "
        "A * is any one segment, a final ** is anything deeper, and commas separate several",
    )
    user_key: str = Field(
        "user_id",
        title="User key",
        description="The key in a checkpoint’s metadata that names its user",
        pattern=r"^[\w-]+$",
    )

    @field_validator("namespace")
    @classmethod
    def _patterns(cls, text: str) -> str:
        _Namespaces(text)
        return text


class _Namespaces:
    """The `namespace` setting. A pattern with a slash goes on to the item's key."""

    def __init__(self, text: str) -> None:
        self._texts = [each.strip() for each in text.split(",") if each.strip()]
        self._patterns = patterns.several(",".join(each.replace("/", ".\0") for each in self._texts), ".")
        self._by_key = ["/" in each for each in self._texts]
        self._deeper = [
            patterns.Pattern(f"{each}.**", ".") for each in self._texts if not re.search(r"/|\*\*", each)
        ]
        self.spell_ids = any("{id}" in each.partition("/")[0] for each in self._texts)

    def fit(self, prefix: str, key: str) -> patterns.Fit | None:
        for pattern, by_key in zip(self._patterns, self._by_key, strict=True):
            # A key may hold dots, which a segment cannot.
            if found := pattern.fit(f"{prefix}.\0{key.replace('.', chr(1))}" if by_key else prefix):
                return patterns.Fit(*(part.replace(chr(1), ".") for part in found))
        return None

    def above(self, prefix: str) -> str:
        """The user below whose namespace this one lies."""
        return (patterns.first_fit(self._deeper, prefix) or patterns.Fit("", "")).user


class LangGraph(sql.SqlSource, ListsByAge):
    title = "LangGraph"
    settings: LangGraphSettings
    bare_names = True

    def find(self, subject: Subject) -> Listing:
        names, asked = subject.names, subject.named_conversations
        with self.database.open() as connection:
            tables = self.tables(connection)
            every_thread = list(self._threads(connection, tables))
            stored = self._stored(connection, tables, every_thread)
            thread_items = [
                item
                for item in every_thread
                if item.name in asked or (item.owner and all(map(names.has_name, item.named)))
            ]
            unread = threads.undecodable(connection, tables, [item.name for item in thread_items])
        theirs = {
            item.handle for item in stored if item.within in asked or any(map(names.has_name, item.named))
        }
        items = [item for item in stored if item.handle in theirs]
        items += [item._replace(undecodable=item.name in unread) for item in thread_items]
        doubts = list(self._doubts((item for item in stored if item.handle not in theirs), subject))
        accounts = [each for each in subject.external_ids if not each.startswith(identifiers.EMAIL)]
        all_dotted = accounts and all("." in each for each in accounts)
        unspellable = stored and self._namespaces.spell_ids and all_dotted
        found = [Finding(Code.OUT_OF_REACH, detail=DOTTED)] if unspellable and not doubts else []
        return Listing(items, doubts, found)

    def inventory(self) -> list[Item]:
        with self.database.open() as connection:
            tables = self.tables(connection)
            every_thread = list(self._threads(connection, tables))
            return [
                *self._stored(connection, tables, every_thread),
                *every_thread,
                *(self._cached(connection) if "cache" in tables else ()),
                *self.database.elsewhere(connection, ["checkpoints", "store"]),
            ]

    def find_all(self, wanted: Selection) -> Listing:
        return Listing(with_their_copies(self.inventory()))

    def scan(self, wanted: Matcher) -> Iterator[Piece]:
        by_kind = defaultdict(list)
        for item in self.inventory():
            by_kind[item.kind].append(item)
        # Short transactions, so that the agent's writes never wait long.
        for some in batches(by_kind[Kind.FILES], 400):
            values = self._values(some)
            yield from (Piece(item, values[item.handle]) for item in some if item.handle in values)
        for some in batches(by_kind[Kind.CONVERSATIONS], 50):
            for item, thread in zip(some, self._load(some).values(), strict=True):
                said = transcripts.dumps(thread.everything()).encode()
                yield Piece(item._replace(undecodable=thread.undecodable), said)
        for item in by_kind[Kind.RECORDS]:
            with suppress(NotFound):
                yield Piece(item, b"" if item.fixed else self.read(item))

    def read(self, item: Item) -> bytes:
        if item.kind == Kind.CONVERSATIONS:
            return transcripts.dumps(self._load([item])[item.handle].transcript()).encode()
        if item.kind == Kind.FILES and (value := self._values([item]).get(item.handle)) is not None:
            return value
        if item.kind == Kind.RECORDS and not item.fixed:
            _, namespace, key = json.loads(item.handle)
            cached = sa.select(_CACHE.c.encoding, _CACHE.c.val)
            with self.database.open() as connection:
                for row in connection.execute(cached.where(_CACHE.c.ns == namespace, _CACHE.c.key == key)):
                    return transcripts.dumps({"cached": serialised.decode(*row)}).encode()
        raise NotFound("That item has just been deleted, or cannot be read from here.")

    def delete(self, items: Sequence[Item]) -> int:
        with self.database.open(write=True) as connection:
            tables = self.tables(connection)
            due = (
                item
                for item in items
                if not (item.expires_as and item.is_renewed(_last_write(connection, item)))
            )
            return sum(_delete(connection, tables, item) for item in due)

    @cached_property
    def _namespaces(self) -> _Namespaces:
        return _Namespaces(self.settings.namespace)

    def tables(self, connection: sa.Connection) -> set[str]:
        tables = self.database.tables(connection, _COLUMNS | _MIGRATIONS, ("checkpoint_",))
        # The app may have a table of its own by this name.
        if sa.inspect(connection).has_table("cache") and {*_CACHE.c.keys()} <= sql.columns(
            connection, "cache"
        ):
            tables.add("cache")
        return tables - _MIGRATIONS.keys()

    def _stored(self, connection: sa.Connection, tables: set[str], every_thread: list[Item]) -> list[Item]:
        """What a pattern files under a thread, and under no user, belongs to that thread's only user."""
        size = sa.func.length(sa.cast(_STORE.c.value, sa.Text))
        listing = sa.select(_STORE.c.prefix, _STORE.c.key, size, _STORE.c.updated_at)
        embedded = sa.select(_VECTORS.c.prefix, _VECTORS.c.key).distinct()
        rows = connection.execute(listing) if "store" in tables else ()
        items = [self._item(Kind.FILES, *row) for row in rows]
        there = {item.handle for item in items}
        for row in connection.execute(embedded) if "store_vectors" in tables else ():
            vector = self._item(Kind.DERIVED, *row)
            items.append(vector._replace(leftover=vector.handle not in there))
        owned = {each.name: each for each in every_thread if each.owner and len(each.named) == 1}
        return [
            item._replace(owner=thread.owner, named=thread.named)
            if not item.owner and item.within and (thread := owned.get(item.within))
            else item
            for item in items
        ]

    def _item(self, kind: Kind, prefix: str, key: str, size: int = 0, updated_at: object = None) -> Item:
        handle = json.dumps([prefix, key])
        user, conversation = self._namespaces.fit(prefix, key) or ("", "")
        return Item(
            kind,
            owner_of(user) if user else "",
            *PLACE,
            f"{prefix}/{key}",
            handle,
            size,
            updated_at=transcripts.moment(updated_at),
            version=handle,
            named=(user,) if user else (),
            within=conversation,
            group=prefix,
        )

    def _threads(self, connection: sa.Connection, tables: set[str]) -> Iterator[Item]:
        """A thread has an owner only if every one of its checkpoints names a user."""
        for name, outline in threads.outlines(connection, tables, self.settings.user_key).items():
            first, last = (threads.taken_at(end(outline.ends, default="")) for end in (min, max))
            owner = owner_of(min(outline.users)) if outline.users and not outline.anonymous else ""
            item = Item(Kind.CONVERSATIONS, owner, *PLACE, name, name, 0, first, last)
            yield item._replace(named=tuple(sorted(outline.users)), leftover=not outline.ends)

    def _cached(self, connection: sa.Connection) -> Iterator[Item]:
        """Results of nodes, which name no thread or user, and outlive both."""
        for namespace, key in connection.execute(sa.select(_CACHE.c.ns, _CACHE.c.key)):
            handle = json.dumps(["cache", namespace, key])
            item = Item(Kind.RECORDS, "", *PLACE, f"cache/{key}", handle)
            yield item._replace(version=handle, group="cache", leftover=True)

    def _doubts(self, others: Iterable[Item], subject: Subject) -> Iterator[Doubt]:
        """One for each namespace that may be theirs."""
        by_namespace = defaultdict(list)
        for item in others:
            by_namespace[item.group].append(item)
        names = subject.names
        dotted = {_letters(name) for name in names.spellings if "." in name}
        for prefix, items in by_namespace.items():
            users = {user for item in items for user in item.named}
            above = "" if users else self._namespaces.above(prefix)
            if above and names.has_name(above):
                owned = tuple(item._replace(owner=owner_of(above)) for item in items)
                yield Doubt(Why.DEEPER, prefix, owned)
            elif respelt := tuple(item for item in items if item.named and _letters(item.named[0]) in dotted):
                yield Doubt(Why.RESPELT, prefix, respelt, respelt[0].owner)
            elif (
                len(users) == 1
                and not any(map(names.might_have, users))
                and any(map(names.has_name, prefix.split(".")[1:]))
            ):
                yield Doubt(Why.IN_NAME, prefix, tuple(items), items[0].owner)

    def _values(self, items: list[Item]) -> dict[str, bytes]:
        prefix, key, value, _ = _STORE.c
        pairs = sa.tuple_(prefix, key).in_([tuple(json.loads(item.handle)) for item in items])
        prefixes = prefix.in_({item.group for item in items})  # SQLite uses no index for the pairs.
        with self.database.open() as connection:
            rows = connection.execute(sa.select(prefix, key, value).where(prefixes, pairs))
            return {json.dumps(pair): _as_bytes(stored, self.database.postgresql) for *pair, stored in rows}

    def _load(self, items: list[Item]) -> dict[str, threads.Thread]:
        with self.database.open() as connection:
            return threads.load(connection, self.tables(connection), [item.handle for item in items])


def _delete(connection: sa.Connection, tables: set[str], item: Item) -> bool:
    if item.kind == Kind.CONVERSATIONS:
        there = (name for name in threads.TABLES if name in tables)
        return sum(sql.delete(connection, name, thread_id=item.handle) for name in there) > 0
    *_, group, key = json.loads(item.handle)
    if item.kind == Kind.RECORDS:
        return sql.delete(connection, "cache", ns=group, key=key)
    # The library leaves vectors to a cascade that it never turns on in SQLite.
    table = "store" if item.kind == Kind.FILES else "store_vectors"
    return sql.delete(connection, table, prefix=group, key=key)


def _last_write(connection: sa.Connection, item: Item) -> datetime | None:
    if item.kind == Kind.CONVERSATIONS:
        return threads.last_saved(connection, item.handle)
    prefix, key = json.loads(item.handle)
    written = sa.select(_STORE.c.updated_at).where(_STORE.c.prefix == prefix, _STORE.c.key == key)
    return transcripts.moment(connection.scalar(written))


def _as_bytes(value: Any, parsed: bool) -> bytes:
    if parsed:
        return json.dumps(value, ensure_ascii=False, indent=2).encode()
    return value if isinstance(value, bytes) else value.encode()


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
