"""Sessions of the OpenAI Agents SDK, with their messages and the advanced session's side tables."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from pydantic import Field, field_validator

from memory import transcripts
from memory.batching import batches
from memory.identity.names import owner_of
from memory.identity.subject import Subject
from memory.search.matcher import Matcher
from memory.sources.abilities import Indexed, ListsByAge, Selection, with_their_copies
from memory.sources.base import PLACE, Doubt, Item, Kind, Listing, Piece, SourceError, Why
from memory.sources.support import patterns, sql, sql_keys

_SIDE_TABLES = ("message_structure", "turn_usage", "branch_reservations", "session_clear_generations")
_MESSAGE_COLUMNS = "id session_id message_data created_at"
_TABLE_NAME = r"^[a-z_][a-z0-9_]*$"
_ENCRYPTED = '{"__enc__"'  # How an EncryptedSession's message begins.


class AgentsSettings(sql.SqlSettings):
    session: str = Field(
        "",
        title="Session ID pattern",
        description="The form of a user’s session IDs, such as {id}:*. A * is any one segment, and commas separate "
        "several. Leave it out if a link says whose they are",
    )
    sessions_table: str = Field(
        "agent_sessions", title="Sessions table", description="If the app renames it", pattern=_TABLE_NAME
    )
    messages_table: str = Field(
        "agent_messages", title="Messages table", description="If the app renames it", pattern=_TABLE_NAME
    )

    @field_validator("session")
    @classmethod
    def _patterns(cls, text: str) -> str:
        patterns.several(text)
        return text


class OpenAiAgents(sql.SqlSource, Indexed, ListsByAge):
    title = "OpenAI Agents SDK"
    settings: AgentsSettings
    bare_names = True
    holds = (Kind.CONVERSATIONS,)

    def find(self, subject: Subject) -> Listing:
        asked, names = subject.named_conversations, subject.names
        with self.database.open() as connection:
            tables = self._keys(connection, self.tables(connection), self._like(connection, subject))
            fits = {key: patterns.first_fit(self._patterns, key) for key in set().union(*tables.values())}
            theirs = {
                key
                for key, fit in fits.items()
                if key in asked or (fit and (fit.conversation in asked or names.has_name(fit.user)))
            }
            users = {key: fit.user for key, fit in fits.items() if fit and key not in theirs}
            maybe = self._also_read_as_theirs(users, subject)
            items = self._items(connection, tables, theirs | maybe, measured=True)
        doubts = [
            Doubt(Why.EITHER, key, alike, alike[0].owner)
            for key in sorted(maybe)
            if (alike := tuple(item for item in items if item.handle == key))
        ]
        return Listing([item for item in items if item.handle in theirs], doubts)

    def has_more_than(self, count: int) -> bool:
        with self.database.open() as connection:
            self.tables(connection)
            return sql_keys.has_more(connection, self.settings.sessions_table, count)

    def inventory(self) -> Iterator[Item]:
        with self.database.open_briefly() as connection:
            for items in self._pages(connection):
                yield from items
            yield from self.database.elsewhere(connection, [self.settings.messages_table])

    def find_all(self, wanted: Selection) -> Listing:
        with self.database.open_briefly() as connection:
            pages = map(with_their_copies, self._pages(connection, measured=True))
            return Listing([item for items in pages for item in items if wanted.allows(item)])

    def scan(self, wanted: Matcher) -> Iterator[Piece]:
        with self.database.open_briefly() as connection:
            unsearched = self.database.elsewhere(connection, [self.settings.messages_table])
            yield from (Piece(item, b"") for item in unsearched)
            for page in self._pages(connection):
                for some in batches(page, 200):
                    yield from self._transcripts(
                        connection, [each for each in some if each.kind != Kind.DERIVED]
                    )
                    yield from _side_rows(connection, [each for each in some if each.kind == Kind.DERIVED])

    def read(self, item: Item) -> bytes:
        with self.database.open() as connection:
            stored = self._messages(connection, [item.handle])[item.handle]
        return transcripts.dumps([transcripts.from_responses(_parse(each)) for each in stored]).encode()

    def delete(self, items: Sequence[Item]) -> int:
        deleted = 0
        with self.database.open(write=True) as connection:
            main = [name for name in self.tables(connection) if name not in _SIDE_TABLES]
            now = self._measure(connection, [item.handle for item in items if item.expires_as])
            for item in items:
                if item.is_renewed(now.get(item.handle, {}).get("updated_at")):
                    continue
                names = main if item.kind == Kind.CONVERSATIONS else [item.version]
                deleted += sum(sql.delete(connection, name, session_id=item.handle) for name in names) > 0
        return deleted

    @cached_property
    def _patterns(self) -> list[patterns.Pattern]:
        return patterns.several(self.settings.session)

    def _also_read_as_theirs(self, users: dict[str, str], subject: Subject) -> set[str]:
        """Under `{id}:*`, `a:b:1` is `a:b`'s but may be `a`'s or `b`'s. Under `{id}-*`, `cust-1` may be its own."""
        names, spellings = subject.names, subject.names.spellings
        loose = patterns.loosely(self.settings.session, spellings)
        return {
            key
            for key, user in users.items()
            if names.might_have(key) or loose.fullmatch(key) or names.is_behind_a_word(user)
        }

    def _like(self, connection: sa.Connection, subject: Subject) -> sql_keys.Where:
        """Picks at least the sessions that are theirs and, unless at a glance, those that may be."""
        asked, names = subject.named_conversations, subject.names
        if not self.glances_by_index(subject):
            return lambda table: sql_keys.holds(connection, table.c.session_id, names.endings | asked)
        starts = [start for each in self._patterns for start in each.starts(names.spellings, asked)]
        starts += (patterns.Start(key, key, whole=True) for key in asked)
        return lambda table: sql_keys.begins(connection, table.c.session_id, starts)

    def _pages(self, connection: sa.Connection, *, measured: bool = False) -> Iterator[list[Item]]:
        names, sessions = self.tables(connection), sql.table(self.settings.sessions_table, "session_id")
        for where in sql_keys.ranges(connection, sessions, "session_id"):
            tables = self._keys(connection, names, where)
            yield self._items(connection, tables, set().union(*tables.values()), measured=measured)

    def _keys(
        self, connection: sa.Connection, names: list[str], where: sql_keys.Where
    ) -> dict[str, set[str]]:
        """The session IDs that `where` picks, in each of these tables."""
        tables = (sql.table(name, "session_id") for name in names)
        return {
            table.name: set(connection.scalars(sa.select(table).where(where(table)).distinct())) - {None}
            for table in tables
        }

    def _items(
        self, connection: sa.Connection, tables: dict[str, set[str]], keys: set[str], *, measured: bool
    ) -> list[Item]:
        sessions = keys & (tables[self.settings.messages_table] | tables[self.settings.sessions_table])
        facts = self._measure(connection, sessions) if measured else {}
        items = [self._item(Kind.CONVERSATIONS, key, **facts.get(key, {})) for key in sorted(sessions)]
        for name in _SIDE_TABLES:
            for item in (self._item(Kind.DERIVED, key) for key in sorted(keys & tables.get(name, set()))):
                leftover = item.handle not in sessions and not item.owner
                items.append(item._replace(version=name, leftover=leftover))
        return items

    def _item(self, kind: Kind, key: str, **facts: Any) -> Item:
        user, conversation = patterns.first_fit(self._patterns, key) or ("", "")
        owner, named = (owner_of(user), (user,)) if user else ("", ())
        return Item(kind, owner, *PLACE, key, key, named=named, within=conversation or key, **facts)

    def _measure(self, connection: sa.Connection, keys: Collection[str]) -> dict[str, dict[str, Any]]:
        _, session, data, created = sql.table(self.settings.messages_table, _MESSAGE_COLUMNS).c
        encrypted = sa.func.max(sa.case((data.startswith(_ENCRYPTED, autoescape=True), 1), else_=0))
        facts = sql.totals(data, created)
        return {
            key: {
                "messages": count,
                "size": size or 0,
                "created_at": transcripts.moment(first),
                "updated_at": transcripts.moment(last),
                "undecodable": bool(hidden),
            }
            for some in batches(keys)
            for key, count, size, first, last, hidden in connection.execute(
                sa.select(session, *facts, encrypted).where(session.in_(some)).group_by(session)
            )
        }

    def _transcripts(self, connection: sa.Connection, items: list[Item]) -> Iterator[Piece]:
        """As stored, and not as exported: a field that the chat format drops is searched too."""
        stored = self._messages(connection, [item.handle for item in items]) if items else {}
        for item in items:
            said = [_parse(each) for each in stored[item.handle]]
            encrypted = any(each.startswith(_ENCRYPTED) for each in stored[item.handle])
            yield Piece(item._replace(undecodable=encrypted), transcripts.dumps(said).encode())

    def _messages(self, connection: sa.Connection, keys: list[str]) -> dict[str, list[str]]:
        number, session, data, _ = sql.table(self.settings.messages_table, _MESSAGE_COLUMNS).c
        found = defaultdict(list)
        listing = sa.select(session, data).where(session.in_(keys)).order_by(number)
        for key, stored in connection.execute(listing):
            found[key].append(str(stored))
        return found

    def tables(self, connection: sa.Connection) -> list[str]:
        """In an order that no foreign key objects to."""
        main = {self.settings.messages_table: _MESSAGE_COLUMNS, self.settings.sessions_table: "session_id"}
        known = dict.fromkeys(_SIDE_TABLES, "session_id") | main
        there = self.database.tables(connection, known)
        if not main.keys() <= there:
            raise SourceError(
                "It lacks the sessions or the messages table. Check their names in the settings."
            )
        return [name for name in known if name in there]


def _side_rows(connection: sa.Connection, items: list[Item]) -> Iterator[Piece]:
    """Each distinct text in them. A user can name a branch, and its name outlasts it."""
    texts: dict[tuple[str, str], set[str]] = defaultdict(set)
    for name in {item.version for item in items}:
        table = sql.table(name, "session_id")
        keys = [item.handle for item in items if item.version == name]
        listing = sa.select(sa.text("*")).select_from(table).where(table.c.session_id.in_(keys))
        for row in connection.execute(listing).mappings():
            said = (value for column, value in row.items() if column not in ("session_id", "created_at"))
            texts[name, row["session_id"]].update(each for each in said if isinstance(each, str))
    for item in items:
        if said_there := texts[item.version, item.handle]:
            yield Piece(item, "\n".join(sorted(said_there)).encode())


def _parse(stored: str) -> dict[str, Any]:
    if stored.startswith(_ENCRYPTED):
        return {"role": "unknown", "content": "(encrypted, and not decoded)"}
    try:
        item = json.loads(stored, parse_constant=str)
    except (ValueError, RecursionError):
        item = None
    return item if isinstance(item, dict) else {"role": "unknown", "content": stored}
