"""Which keys make up an item, and whose it is. Only names and types are looked at."""

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from memory.identity.names import Names, owner_of
from memory.sources.base import PLACE, Item, Kind
from memory.sources.kinds.redis.servers import Key
from memory.sources.kinds.redis.settings import RedisSettings
from memory.sources.support import patterns

# The type tells a session's list of messages from the hash of another session whose ID ends in `:messages`.
_AGENTS_ENDINGS = {"list": b":messages", "hash": b"", "string": b":counter"}
_ID_PREFIXES = ("user", "anon", "email", "slack")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\udc80-\udcff]")


class Form(StrEnum):
    LANGCHAIN = "langchain"
    AGENTS = "agents"
    KEY = "key"
    MEMBER = "member"  # One field of a hash, or one member of a set or a sorted set.
    DATABASE = "database"  # Another database of the same server, which is not read.


class Entry(NamedTuple):
    """Where an item is. `name` is a session's ID or a key, byte for byte."""

    form: Form
    name: bytes
    member: bytes = b""

    @classmethod
    def of(cls, item: Item) -> "Entry":
        form, name, member = item.handle.split(":")
        return cls(Form(form), bytes.fromhex(name), bytes.fromhex(member))

    @property
    def handle(self) -> str:
        return f"{self.form}:{self.name.hex()}:{self.member.hex()}"

    @property
    def is_history(self) -> bool:
        return self.form in (Form.LANGCHAIN, Form.AGENTS)

    @property
    def text(self) -> str:
        return self.name.decode(errors="surrogateescape")


class Layout:
    def __init__(self, settings: RedisSettings) -> None:
        self._langchain, self._agents = (
            settings.langchain_prefix.encode(),
            f"{settings.agents_prefix}:".encode(),
        )
        self._texts = {True: settings.session, False: settings.keys}  # By whether they are for histories.
        self._patterns = {history: patterns.several(text) for history, text in self._texts.items()}

    def entry(self, key: Key) -> Entry:
        """Returns the entry that a key is part of."""
        ending = _AGENTS_ENDINGS.get(key.type)
        rest = key.name.removeprefix(self._agents)
        if rest != key.name and ending is not None and rest.endswith(ending) and rest != ending:
            return Entry(Form.AGENTS, rest.removesuffix(ending))
        rest = key.name.removeprefix(self._langchain)
        if key.type == "list" and rest and rest != key.name:
            return Entry(Form.LANGCHAIN, rest)
        return Entry(Form.KEY, key.name)

    def keys_before(self, key: Key, entry: Entry) -> list[Key]:
        """Returns the keys of this one's entry that would come before it, whether or not they exist."""
        if entry.form != Form.AGENTS:
            return []
        own = list(map(Key, self.key_names(entry), _AGENTS_ENDINGS))
        return own[: own.index(key)]

    def spelt_out(self, users: set[str], conversations: set[str]) -> set[str]:
        """Returns those of these that a pattern would put in a key's name."""
        every = [pattern for some in self._patterns.values() for pattern in some]
        return {start.inner for pattern in every for start in pattern.starts(users, conversations)}

    def key_names(self, entry: Entry) -> list[bytes]:
        """Returns the names that its keys could have. Each is its own only if `entry` says so."""
        if entry.form == Form.AGENTS:
            return [self._agents + entry.name + ending for ending in _AGENTS_ENDINGS.values()]
        return [self._langchain + entry.name if entry.form == Form.LANGCHAIN else entry.name]

    def item(self, entry: Entry) -> Item:
        name = _shown(entry.name)
        if entry.form == Form.MEMBER:
            member = _shown(entry.member)
            return Item(
                Kind.RECORDS,
                "",
                *PLACE,
                f"{name} → {member}",
                entry.handle,
                version=entry.handle,
                named=(member,),
                group=name,
            )
        fits = [
            fit
            for pattern in self._patterns[entry.is_history]
            if (fit := pattern.fit(entry.text)) and not _UNPRINTABLE.search("".join(fit))
        ]
        users = _likeliest({fit.user for fit in fits} - {""})
        conversations = {fit.conversation for fit in fits if fit.user in ("", *users)} - {""}
        within = conversations.pop() if len(conversations) == 1 else ""
        exact = name == entry.text
        return Item(
            Kind.CONVERSATIONS if entry.is_history else Kind.RECORDS,
            owner_of(users[0]) if len(users) == 1 else "",
            *PLACE,
            name,
            entry.handle,
            version=entry.form if exact else entry.handle,
            named=users,
            # A binary ID is shown with escapes, which another session's ID may spell out.
            within=within or (entry.handle if entry.is_history and not exact else ""),
        )

    def also_read_as_theirs(self, items: Iterable[Item], names: Names) -> list[Item]:
        """Returns those that a pattern gives to someone else, but whose names can be read as the person's too."""
        owned = [item for item in items if item.owner]
        loose = {
            history: patterns.loosely(self._texts[history], names.spellings, deeper=":")
            for history in {item.kind == Kind.CONVERSATIONS for item in owned}
        }
        return [
            item
            for item in owned
            if loose[item.kind == Kind.CONVERSATIONS].fullmatch(item.name)
            or (item.kind == Kind.CONVERSATIONS and names.might_have(item.name))
            or names.is_behind_a_word(item.named[0])
        ]


def _likeliest(users: set[str]) -> tuple[str, ...]:
    """Under `user:{id}` and `user:{id}:cart`, `user:ana:cart` is `ana`'s. If several are left, it is nobody's."""

    def swallows(long: str, short: str) -> bool:
        before = long.startswith(f"{short}:") and short not in _ID_PREFIXES
        return before or (long.endswith(f":{short}") and long.partition(":")[0] not in _ID_PREFIXES)

    return tuple(sorted(user for user in users if not any(swallows(user, other) for other in users)))


def _shown(name: bytes) -> str:
    text = name.decode(errors="surrogateescape")
    return _UNPRINTABLE.sub(lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", text) or '""'
