"""Finding and deleting one person's store items, vectors and threads in a LangGraph database."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from memory import transcripts
from memory.batching import batches
from memory.errors import NotFound
from memory.identity import identifiers
from memory.identity.names import owner_of
from memory.identity.subject import Subject
from memory.search.matcher import Matcher
from memory.sources.abilities import FindsInInventory, Indexed, ListsByAge, Selection, with_their_copies
from memory.sources.base import PLACE, Doubt, Item, Kind, Listing, Piece, Why
from memory.sources.findings import Code, Finding
from memory.sources.kinds.langgraph import screening, serialised, threads
from memory.sources.kinds.langgraph.settings import LangGraphSettings, Namespaces
from memory.sources.support import sql, sql_keys
from memory.sources.text_index import TextIndex

_COLUMNS = {"store": "prefix key value updated_at", "store_vectors": "prefix key embedding"} | threads.TABLES
_MIGRATIONS = {"store_migrations": "v", "checkpoint_migrations": "v"}
_STORE, _VECTORS = (sql.table(name, _COLUMNS[name]) for name in ("store", "store_vectors"))
_CACHE = sql.table("cache", "ns key encoding val")
_CHECKPOINTS_AT_ONCE = 500  # Each can hold a whole conversation.
_GONE = "That item has just been deleted, or cannot be read from here."
DOTTED = (
    "A namespace cannot hold a dot, so the app must file this ID under another spelling. Add that as an ID."
)


class LangGraph(sql.SqlSource, Indexed, FindsInInventory, ListsByAge):
    title = "LangGraph"
    settings: LangGraphSettings
    bare_names = True

    def find(self, subject: Subject) -> Listing:
        with self.database.open() as connection:
            tables = self.tables(connection)
            alike = subject.named_conversations | self._threads_like(connection, tables, subject)
            candidates = list(self._threads_named(connection, tables, alike))
            candidates += self._stored(connection, tables, self._stored_like(connection, subject, alike))
            return self._among(connection, tables, subject, candidates)

    def finder(self, inventory: Sequence[Item]) -> Callable[[Subject], Listing]:
        index = TextIndex(
            "\0".join([item.name, item.within, *item.named, *map(_letters, item.named)]) for item in inventory
        )
        with self.database.open() as connection:
            tables = self.tables(connection)

        def find(subject: Subject) -> Listing:
            """The inventory says where to look. Whose each is, is read afresh, since a delete may follow."""
            positions = index.holding(subject.names.endings | subject.named_conversations | _dotted(subject))
            alike = [inventory[at] for at in positions if inventory[at].kind != Kind.RECORDS]
            names = {item.name for item in alike if item.kind == Kind.CONVERSATIONS}
            with self.database.open() as connection:
                candidates = list(
                    self._threads_named(connection, tables, names | subject.named_conversations)
                )
                for some in batches((item for item in alike if item.kind != Kind.CONVERSATIONS), 400):
                    candidates += self._stored(connection, tables, _places_of(some))
                return self._among(connection, tables, subject, list(dict.fromkeys(candidates)))

        return find

    def _among(
        self, connection: sa.Connection, tables: set[str], subject: Subject, candidates: list[Item]
    ) -> Listing:
        """`candidates` are at least the threads and store items that are theirs, or may be."""
        names, asked = subject.names, subject.named_conversations
        stored = [item for item in candidates if item.kind != Kind.CONVERSATIONS]
        thread_items = [
            item
            for item in candidates
            if item.kind == Kind.CONVERSATIONS
            and (item.name in asked or (item.owner and all(map(names.has_name, item.named))))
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
        unspellable = (
            self._namespaces.spell_ids
            and all_dotted
            and any(sql_keys.has_more(connection, name, 0) for name in tables & {"store", "store_vectors"})
        )
        found = [Finding(Code.OUT_OF_REACH, detail=DOTTED)] if unspellable and not doubts else []
        return Listing(items, doubts, found)

    def has_more_than(self, count: int) -> bool:
        with self.database.open() as connection:
            main = {"store", "checkpoints"}.intersection(sa.inspect(connection).get_table_names())
            return any(sql_keys.has_more(connection, name, count) for name in sorted(main))

    def inventory(self) -> Iterator[Item]:
        with self.database.open_briefly() as connection:
            tables = self.tables(connection)
            yield from self._every_stored(connection, tables)
            for where in threads.ranges(connection, tables):
                yield from self._threads(connection, tables, where)
            yield from self._records(connection, tables)

    def find_all(self, wanted: Selection) -> Listing:
        return Listing(with_their_copies(list(self.inventory())))

    def scan(self, wanted: Matcher) -> Iterator[Piece]:
        with self.database.open_briefly() as connection:
            tables = self.tables(connection)
            files = (item for item in self._every_stored(connection, tables) if item.kind == Kind.FILES)
            for some in batches(files, 400):
                values = self._values(connection, some)
                yield from (Piece(item, values[item.handle]) for item in some if item.handle in values)
            for where in threads.ranges(connection, tables, _CHECKPOINTS_AT_ONCE):
                suspects = screening.suspects(connection, tables, where, wanted)
                for some in batches(self._threads_named(connection, tables, suspects), 50):
                    loaded = threads.load(connection, tables, [item.name for item in some])
                    for item, thread in zip(some, loaded.values(), strict=True):
                        said = transcripts.dumps(thread.everything()).encode()
                        yield Piece(item._replace(undecodable=thread.undecodable), said)
            for item in self._records(connection, tables):
                with suppress(NotFound):
                    yield Piece(item, b"" if item.fixed else _cached_value(connection, item))

    def read(self, item: Item) -> bytes:
        with self.database.open() as connection:
            if item.kind == Kind.CONVERSATIONS:
                thread = threads.load(connection, self.tables(connection), [item.handle])[item.handle]
                return transcripts.dumps(thread.transcript()).encode()
            if item.kind == Kind.RECORDS and not item.fixed:
                return _cached_value(connection, item)
            values = self._values(connection, [item]) if item.kind == Kind.FILES else {}
        if item.handle not in values:
            raise NotFound(_GONE)
        return values[item.handle]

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
    def _namespaces(self) -> Namespaces:
        return Namespaces(self.settings.namespace)

    def tables(self, connection: sa.Connection) -> set[str]:
        tables = self.database.tables(connection, _COLUMNS | _MIGRATIONS, ("checkpoint_",))
        # The app may have a table of its own by this name.
        if sa.inspect(connection).has_table("cache") and {*_CACHE.c.keys()} <= sql.columns(
            connection, "cache"
        ):
            tables.add("cache")
        return tables - _MIGRATIONS.keys()

    def _threads_like(self, connection: sa.Connection, tables: set[str], subject: Subject) -> set[str]:
        """At least the threads whose metadata names them. No index has it, so this is the database's own scan."""
        if not ("checkpoints" in tables and subject.external_ids):
            return set()
        listing, names = threads.users(connection, self.settings.user_key), subject.names
        if self.glances_by_index(subject):
            rows = listing.subquery()
            test: sql_keys.Test = sa.cast(rows.c.named, sa.Text).in_(names.spellings)
        else:
            # An offset keeps the database from reading the metadata again for each test.
            rows = listing.offset(0).subquery()
            test = sql_keys.holds(connection, rows.c.named, names.endings, _dotted(subject))
        return set(connection.scalars(sa.select(rows.c.thread_id).where(test)))

    def _stored_like(self, connection: sa.Connection, subject: Subject, alike: set[str]) -> sql_keys.Where:
        """Picks at least the items of theirs or of these threads and, unless at a glance, those that may be theirs."""
        names, conversations = subject.names, alike if self._namespaces.name_threads else set()
        texts, dotted = names.endings | conversations, _dotted(subject)
        if not self.glances_by_index(subject):
            return lambda table: sql_keys.holds(
                connection, table.c.prefix.concat("/").concat(table.c.key), texts, dotted
            )
        starts = self._namespaces.starts(names.spellings, conversations)
        return lambda table: sql_keys.any_of(
            [
                sql_keys.begins(connection, table.c.prefix, [prefix])
                & (sql_keys.begins(connection, table.c.key, [key]) if key else sa.true())
                for prefix, key in starts
            ]
        )

    def _every_stored(self, connection: sa.Connection, tables: set[str]) -> Iterator[Item]:
        for table in [each for each in (_STORE, _VECTORS) if each.name in tables][:1]:
            for where in sql_keys.ranges(connection, table, "prefix key"):
                yield from self._stored(connection, tables, where)

    def _stored(self, connection: sa.Connection, tables: set[str], where: sql_keys.Where) -> list[Item]:
        """What a pattern files under a thread, and under no user, belongs to that thread's only user."""
        size = sa.func.length(sa.cast(_STORE.c.value, sa.Text))
        listing = sa.select(_STORE.c.prefix, _STORE.c.key, size, _STORE.c.updated_at).where(where(_STORE))
        embedded = sa.select(_VECTORS.c.prefix, _VECTORS.c.key).where(where(_VECTORS)).distinct()
        # Vectors first, so that an item which is written meanwhile does not show as a leftover.
        vectors = connection.execute(embedded).all() if "store_vectors" in tables else ()
        rows = connection.execute(listing) if "store" in tables else ()
        items = [self._item(Kind.FILES, *row) for row in rows]
        there = {item.handle for item in items}
        for row in vectors:
            vector = self._item(Kind.DERIVED, *row)
            items.append(vector._replace(leftover=vector.handle not in there))
        around = self._threads_named(
            connection, tables, {item.within for item in items if not item.owner} - {""}
        )
        owned = {each.name: each for each in around if each.owner and len(each.named) == 1}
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

    def _threads_named(self, connection: sa.Connection, tables: set[str], names: set[str]) -> Iterator[Item]:
        for some in batches(sorted(names)):
            yield from self._threads(connection, tables, sql_keys.among("thread_id", some))

    def _threads(self, connection: sa.Connection, tables: set[str], where: sql_keys.Where) -> Iterator[Item]:
        """A thread has an owner only if every one of its checkpoints names a user."""
        for name, outline in threads.outlines(connection, tables, self.settings.user_key, where).items():
            first, last = (threads.taken_at(end(outline.ends, default="")) for end in (min, max))
            owner = owner_of(min(outline.users)) if outline.users and not outline.anonymous else ""
            named, leftover = tuple(sorted(outline.users)), not outline.ends
            yield Item(
                Kind.CONVERSATIONS, owner, *PLACE, name, name, 0, first, last, named=named, leftover=leftover
            )

    def _records(self, connection: sa.Connection, tables: set[str]) -> Iterator[Item]:
        """Results of nodes, which name no thread or user and outlive both, and then any other schemas."""
        for where in sql_keys.ranges(connection, _CACHE, "ns key") if "cache" in tables else ():
            for namespace, key in connection.execute(
                sa.select(_CACHE.c.ns, _CACHE.c.key).where(where(_CACHE))
            ).all():
                handle = json.dumps(["cache", namespace, key])
                item = Item(Kind.RECORDS, "", *PLACE, f"cache/{key}", handle)
                yield item._replace(version=handle, group="cache", leftover=True)
        yield from self.database.elsewhere(connection, ["checkpoints", "store"])

    def _doubts(self, others: Iterable[Item], subject: Subject) -> Iterator[Doubt]:
        """One for each namespace that may be theirs."""
        by_namespace = defaultdict(list)
        for item in others:
            by_namespace[item.group].append(item)
        names = subject.names
        dotted = _dotted(subject)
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

    def _values(self, connection: sa.Connection, items: list[Item]) -> dict[str, bytes]:
        prefix, key, value, _ = _STORE.c
        pairs = [tuple(json.loads(item.handle)) for item in items]
        among = [sa.tuple_(prefix, key).in_(pairs), prefix.in_({item.group for item in items})]
        if not self.database.postgresql and len({each for each, _ in pairs}) == 1:
            among.append(key.in_([each for _, each in pairs]))  # SQLite uses no index for the pairs.
        rows = connection.execute(sa.select(prefix, key, value).where(*among))
        return {json.dumps(pair): _as_bytes(stored, self.database.postgresql) for *pair, stored in rows}


def _places_of(items: Sequence[Item]) -> sql_keys.Where:
    """Picks at least these store items."""
    prefixes, keys = map(set, zip(*(json.loads(item.handle) for item in items), strict=True))
    return lambda table: table.c.prefix.in_(prefixes) & table.c.key.in_(keys)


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


def _cached_value(connection: sa.Connection, item: Item) -> bytes:
    _, namespace, key = json.loads(item.handle)
    cached = sa.select(_CACHE.c.encoding, _CACHE.c.val).where(_CACHE.c.ns == namespace, _CACHE.c.key == key)
    if not (row := connection.execute(cached).first()):
        raise NotFound(_GONE)
    return transcripts.dumps({"cached": serialised.decode(*row)}).encode()


def _dotted(subject: Subject) -> set[str]:
    """The letters of those of their IDs that an app would have to spell otherwise in a namespace."""
    return {_letters(name) for name in subject.names.spellings if "." in name}


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
