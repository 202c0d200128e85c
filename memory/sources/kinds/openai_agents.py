"""Sessions of the OpenAI Agents SDK, with their messages and the advanced session's side tables."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import filterfalse
from typing import Any

from memory.errors import NotFound
from memory.identity import identifiers
from memory.sources import bare, outside
from memory.sources.base import Item, Kind, Listing, SourceError
from memory.sources.outside import PLACE, Setting
from memory.sources.support import sql
from memory.store.subjects import Subject

_SIDE_TABLES = ("message_structure", "turn_usage", "branch_reservations", "session_clear_generations")


class OpenAiAgents(sql.SqlSource):
    title = "OpenAI Agents SDK"
    settings = (
        sql.URL,
        Setting(
            "session",
            "Session ID pattern",
            "The form of a user’s session IDs, such as {id}:*. A * is any one segment",
        ),
        Setting("sessions_table", "Sessions table", "If the app renames it", "agent_sessions"),
        Setting("messages_table", "Messages table", "If the app renames it", "agent_messages"),
    )

    @classmethod
    def clean(cls, config: dict[str, str]) -> dict[str, str]:
        pattern = config["session"]
        apart = not re.search(r"(\{id\}|\*)[^\W_]*\*|\*[^\W_]*\{id\}", pattern)
        outside.require(
            pattern.count("{id}") == 1 and apart,
            "session",
            "It needs {id} once, and a mark such as : between it and any *.",
        )
        for name in ("sessions_table", "messages_table"):
            outside.require(
                re.fullmatch(r"[a-z_][a-z0-9_]*", config[name]), name, "Use lower-case letters, digits and _."
            )
        return super().clean(config)

    def owners(self, subject: Subject) -> set[str]:
        """With every session that might be theirs: in doubt, a hold keeps it."""
        with self.database.open() as session:
            keys = set().union(*self._keys(session).values())
        theirs = self._possibly_theirs(keys, self.names_for(subject), subject)
        return super().owners(subject) | set(map(identifiers.conversation_key, theirs))

    def find(self, subject: Subject) -> Listing:
        names = self.names_for(subject)
        asked = set(identifiers.suffixes(subject.ids, identifiers.CONVERSATION))
        with self.database.open() as session:
            keys = self._keys(session)
            every = set().union(*keys.values())
            user_of = {found[0]: found[1] for found in map(self._pattern().fullmatch, every) if found}
            owners = {key: identifiers.conversation_key(key) for key in asked & every}
            owners |= {key: bare.owner_of(user) for key, user in user_of.items() if user in names.sure}
            main = set().union(*(keys[table] for table in keys if table not in _SIDE_TABLES))
            items = [self._conversation(session, owners[key], key) for key in sorted(main & owners.keys())]
        for table in _SIDE_TABLES:
            theirs = sorted(keys.get(table, set()) & owners.keys())
            items += [Item(Kind.DERIVED, owners[key], *PLACE, key, key, version=table) for key in theirs]
        unfit = every - user_of.keys() - asked
        unsure = self._possibly_theirs(every - owners.keys(), names, subject)
        doubt = (
            f"Sessions whose ID could be this person’s or another’s, and were left alone: {len(unsure):,}."
        )
        remark = f"Sessions that do not fit the `session` setting, and were not searched: {len(unfit):,}."
        return Listing(items, (doubt,) if unsure else (), (remark,) if unfit else ())

    def _possibly_theirs(self, keys: set[str], names: bare.Names, subject: Subject) -> set[str]:
        unfit = filterfalse(self._pattern().fullmatch, keys)
        loosely = filter(self._pattern(names.possible).fullmatch, keys)
        # A session named just for them can fit the pattern as another's: `cust-1` under `{id}-*`.
        return {*loosely, *bare.hinting(unfit, names, subject), *keys & names.possible}

    def _keys(self, session: sql.Session) -> dict[str, set[str]]:
        """The session IDs in each table."""
        listing = "SELECT DISTINCT session_id FROM {} WHERE session_id IS NOT NULL"
        return {table: set(session.column(listing.format(table))) for table in self.tables(session)}

    def _pattern(self, loosely: set[str] | None = None) -> re.Pattern[str]:
        """Reads a session's user. With names, it matches instead whatever might have been meant as theirs.

        A `*` holds neither of the marks around it, so under `{id}:*` the session `a:b:1` is `a:b`'s, and only
        loosely `a`'s.
        """
        before, _, after = self.config["session"].partition("{id}")
        marks = "".join(re.findall(r"[\W_](?=[^\W_]*\*)", f"{before}X{after}"))
        marks += "".join(re.findall(r"\*[^\W_]*(?=([\W_]))", f"{before}X{after}"))
        star = f"[^{re.escape(marks)}]+" if marks and loosely is None else ".+"
        user = ".+" if loosely is None else "|".join(map(re.escape, loosely)) or "(?!)"
        around = (re.escape(part).replace(r"\*", star) for part in (before, after))
        return re.compile(f"({user})".join(around), re.DOTALL)

    def _conversation(self, session: sql.Session, owner: str, key: str) -> Item:
        facts = "count(*), sum(length(message_data)), min(created_at), max(created_at)"
        [(count, size, first, last)] = session.rows(
            f"SELECT {facts} FROM {self.config['messages_table']} WHERE session_id = ?", key
        )
        return Item(
            Kind.CONVERSATIONS,
            owner,
            *PLACE,
            key,
            key,
            size or 0,
            outside.moment(first),
            outside.moment(last),
            messages=count,
        )

    def read(self, item: Item) -> bytes:
        raise NotFound("This source holds conversations only.")

    def export(self, items: Sequence[Item]) -> Iterator[bytes]:
        for item in items:
            with self.database.open() as session:
                stored = session.column(
                    f"SELECT message_data FROM {self.config['messages_table']} WHERE session_id = ? ORDER BY id",
                    item.handle,
                )
            yield self.line(item, [_chat(each) for each in stored])

    def delete(self, items: Sequence[Item]) -> int:
        with self.database.open(write=True) as session:
            main = [table for table in self.tables(session) if table not in _SIDE_TABLES]

            def delete(item: Item) -> bool:
                tables = main if item.kind == Kind.CONVERSATIONS else [item.version]
                return (
                    sum(
                        session.run(f"DELETE FROM {table} WHERE session_id = ?", item.handle)
                        for table in tables
                    )
                    > 0
                )

            return sum(map(delete, items))

    def tables(self, session: sql.Session) -> list[str]:
        """In an order that no foreign key objects to."""
        main = {
            self.config["messages_table"]: "id session_id message_data created_at",
            self.config["sessions_table"]: "session_id",
        }
        known = dict.fromkeys(_SIDE_TABLES, "session_id") | main
        there = session.schema(known)
        if not main.keys() <= there:
            raise SourceError(
                "It lacks the sessions or the messages table. Check their names in the settings."
            )
        return [table for table in known if table in there]


def _chat(stored: str) -> dict[str, Any]:
    """One of the Responses API's items, in the common chat format."""
    try:
        item = json.loads(stored)
    except ValueError:
        item = None
    if not isinstance(item, dict):
        return {"role": "unknown", "content": stored}
    if item.get("type") == "function_call":
        function = {"name": item.get("name"), "arguments": item.get("arguments")}
        return {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": item.get("call_id"), "type": "function", "function": function}],
        }
    if item.get("type") == "function_call_output":
        return {"role": "tool", "tool_call_id": item.get("call_id"), "content": item.get("output")}
    return item if "role" in item else {"role": "assistant", "content": None, **item}
