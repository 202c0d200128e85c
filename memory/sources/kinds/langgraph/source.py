"""Finding and deleting one person's store items, vectors and threads in a LangGraph database."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from memory.errors import NotFound
from memory.identity import identifiers
from memory.sources import bare, outside
from memory.sources.base import Item, Kind, Listing
from memory.sources.kinds.langgraph import threads
from memory.sources.outside import PLACE, Setting
from memory.sources.support import sql
from memory.store.subjects import Subject

_THREAD_TABLES = ("checkpoint_writes", "checkpoint_blobs", "writes", "checkpoints")
_TABLES = {
    "store": "prefix key value updated_at",
    "store_vectors": "prefix key embedding",
    "store_migrations": "v",
    "checkpoints": "thread_id checkpoint_ns checkpoint_id type checkpoint metadata",
    "checkpoint_blobs": "thread_id checkpoint_ns channel version type blob",
    "checkpoint_writes": "thread_id checkpoint_id task_id idx channel type blob",
    "checkpoint_migrations": "v",
    "writes": "thread_id checkpoint_id task_id idx channel type value",
}
DOTTED = (
    "A namespace cannot hold a dot, so the app must file this ID under another spelling. Add that as an ID."
)


class LangGraph(sql.SqlSource):
    title = "LangGraph"
    settings = (
        sql.URL,
        Setting(
            "namespace",
            "Namespace",
            "Where a user’s store items are, such as memories.{id}. A * is any one segment",
            "",
        ),
        Setting("user_key", "User key", "The key in a checkpoint’s metadata that names its user", "user_id"),
    )

    @classmethod
    def clean(cls, config: dict[str, str]) -> dict[str, str]:
        sound = not config["namespace"] or config["namespace"].count("{id}") == 1
        sound = sound and not any("*" in part and "{id}" in part for part in config["namespace"].split("."))
        outside.require(
            sound, "namespace", "It needs {id} once, in a segment with no *, as in memories.{id}."
        )
        outside.require(
            re.fullmatch(r"[\w-]+", config["user_key"]), "user_key", "Use letters, digits, - and _."
        )
        return super().clean(config)

    def owners(self, subject: Subject) -> set[str]:
        """With every thread that might be theirs: in doubt, a hold keeps it."""
        names = self.names_for(subject)
        with self.database.open() as session:
            users = self._users(session, self.tables(session))[0]
        possible = names.possible
        talks = {thread for thread, named in users.items() if named & possible}
        talks |= bare.hinting((thread for thread, named in users.items() if not named), names, subject)
        return super().owners(subject) | set(map(identifiers.conversation_key, talks))

    def find(self, subject: Subject) -> Listing:
        names = self.names_for(subject)
        with self.database.open() as session:
            tables = self.tables(session)
            stored = self._stored(session, tables, names)
            talks = _threads(*self._users(session, tables), names, subject)
        doubts = tuple(dict.fromkeys(stored.doubts + talks.doubts))
        return Listing(stored.items + talks.items, doubts, stored.remarks + talks.remarks)

    def _stored(self, session: sql.Session, tables: set[str], names: bare.Names) -> Listing:
        prefixes = {
            table: session.column(f"SELECT DISTINCT prefix FROM {table}") if table in tables else []
            for table in ("store", "store_vectors")
        }
        if not (every := set().union(*prefixes.values())):
            return Listing([])
        if not self.config["namespace"]:
            return Listing([], ("Its store has items, but no `namespace` setting says whose they are.",))
        pattern = re.escape(self.config["namespace"]).replace(r"\*", "[^.]+").replace(r"\{id\}", "([^.]+)")
        # Deeper namespaces are theirs too: a segment has no dots, so `a.x` cannot be another user.
        fits = re.compile(rf"{pattern}(?:\..*)?", re.DOTALL)
        user_of = {found[0]: found[1] for found in map(fits.fullmatch, every) if found}
        theirs = {prefix: bare.owner_of(user) for prefix, user in user_of.items() if user in names.sure}
        items = []
        for prefix in filter(theirs.__contains__, prefixes["store"]):
            rows = session.rows(
                "SELECT key, length(CAST(value AS text)), updated_at FROM store WHERE prefix = ?", prefix
            )
            items += [_item(Kind.FILES, theirs[prefix], prefix, *row) for row in rows]
        for prefix in filter(theirs.__contains__, prefixes["store_vectors"]):
            keys = session.column("SELECT DISTINCT key FROM store_vectors WHERE prefix = ?", prefix)
            items += [_item(Kind.DERIVED, theirs[prefix], prefix, key) for key in keys]
        unfit = every - user_of.keys()
        remark = f"Namespaces that do not fit the `namespace` setting, and were not searched: {len(unfit):,}."
        return Listing(items, tuple(self._doubts(session, user_of, unfit, names)), (remark,) if unfit else ())

    def _doubts(
        self, session: sql.Session, user_of: dict[str, str], unfit: set[str], names: bare.Names
    ) -> Iterator[str]:
        """`user_of` has the namespaces that fit the setting, and `unfit` the rest."""
        users, possible = set(user_of.values()), names.possible
        if users & names.doubtful:
            yield outside.AMBIGUOUS
        dotted = {re.sub(r"[\W_]", "", name) for name in names.sure if "." in name}
        respelt = any(re.sub(r"[\W_]", "", user) in dotted for user in users - names.sure)
        if respelt or (dotted and all("." in name for name in names.sure)):
            yield DOTTED
        segment = next(part for part in self.config["namespace"].split(".") if "{id}" in part)
        spellings = possible | {segment.replace("{id}", name) for name in possible}
        others = unfit | {prefix for prefix, user in user_of.items() if user not in possible}
        strays = {prefix for prefix in others if not spellings.isdisjoint(prefix.split("."))}
        for key in spellings if unfit else ():  # As in `store.put(("users",), user_id, profile)`.
            strays |= unfit.intersection(session.column("SELECT prefix FROM store WHERE key = ?", key))
        if strays:
            yield f"Other namespaces that have their ID in a name or as a key, and were left alone: {len(strays):,}."

    def _users(
        self, session: sql.Session, tables: set[str]
    ) -> tuple[dict[str, set[str]], dict[str, list[str]]]:
        """For each thread, the users that it names, and the IDs of its first and last checkpoints."""
        key = self.config["user_key"]
        user = (
            "metadata ->> CAST(? AS text)"
            if session.postgresql
            else "json_extract(CAST(metadata AS text), ?)"
        )
        statement = (
            f"SELECT thread_id, {user}, min(checkpoint_id), max(checkpoint_id) FROM checkpoints GROUP BY 1, 2"
        )
        users: dict[str, set[str]] = defaultdict(set)
        ids: dict[str, list[str]] = defaultdict(list)
        for table in tables & set(_THREAD_TABLES[:-1]):  # A late write can outlive its thread's checkpoints.
            users |= {thread: set() for thread in session.column(f"SELECT DISTINCT thread_id FROM {table}")}
        path = key if session.postgresql else f'$."{key}"'
        for thread, named, *ends in session.rows(statement, path) if "checkpoints" in tables else ():
            users[thread] |= set() if named is None else {str(named)}
            ids[thread] += ends
        return users, ids

    def read(self, item: Item) -> bytes:
        with self.database.open() as session:
            for value in session.column(
                "SELECT value FROM store WHERE prefix = ? AND key = ?", *json.loads(item.handle)
            ):
                if session.postgresql:
                    return json.dumps(value, ensure_ascii=False, indent=2).encode()
                return value if isinstance(value, bytes) else value.encode()
        raise NotFound("That item has just been deleted.")

    def export(self, items: Sequence[Item]) -> Iterator[bytes]:
        for item in items:
            with self.database.open() as session:
                messages = threads.messages(session, item.handle)
            yield self.line(item, messages)

    def delete(self, items: Sequence[Item]) -> int:
        with self.database.open(write=True) as session:
            tables = self.tables(session)
            return sum(self._delete(session, tables, item) for item in items)

    def _delete(self, session: sql.Session, tables: set[str], item: Item) -> bool:
        if item.kind == Kind.CONVERSATIONS:
            statements = (
                f"DELETE FROM {table} WHERE thread_id = ?" for table in _THREAD_TABLES if table in tables
            )
            return sum(session.run(statement, item.handle) for statement in statements) > 0
        # The library leaves vectors to a cascade that it never turns on in SQLite.
        table = "store" if item.kind == Kind.FILES else "store_vectors"
        return session.run(f"DELETE FROM {table} WHERE prefix = ? AND key = ?", *json.loads(item.handle)) > 0

    def tables(self, session: sql.Session) -> set[str]:
        return {
            each for each in session.schema(_TABLES, ("checkpoint_",)) if not each.endswith("_migrations")
        }


def _threads(
    users: dict[str, set[str]], ids: dict[str, list[str]], names: bare.Names, subject: Subject
) -> Listing:
    asked, items = set(identifiers.suffixes(subject.ids, identifiers.CONVERSATION)), []
    left: dict[str, set[str]] = {}
    for thread, named in users.items():
        theirs = bool(named) and named <= names.sure
        if theirs or thread in asked:
            owner = bare.owner_of(min(named)) if theirs else identifiers.conversation_key(thread)
            first, last = (threads.taken_at(end(ids[thread], default="")) for end in (min, max))
            items.append(Item(Kind.CONVERSATIONS, owner, *PLACE, thread, thread, 0, first, last))
        else:
            left[thread] = named
    nobodys = [thread for thread, named in left.items() if not named]
    doubts = [outside.AMBIGUOUS] if any(named & names.doubtful for named in left.values()) else []
    if shared := sum(bool(named & names.sure) for named in left.values()):
        doubts.append(
            f"Threads that name both this person and someone else, and were left alone: {shared:,}."
        )
    if hinted := len(bare.hinting(nobodys, names, subject)):
        doubts.append(
            f"Threads that name no user but may be theirs by their ID, and were left alone: {hinted:,}."
        )
    remark = f"Unattributed threads, which name no user and were not searched: {len(nobodys):,}."
    return Listing(items, tuple(doubts), (remark,) if nobodys else ())


def _item(kind: Kind, owner: str, prefix: str, key: str, size: int = 0, updated_at: object = None) -> Item:
    handle = json.dumps([prefix, key])
    return Item(
        kind,
        owner,
        *PLACE,
        f"{prefix}/{key}",
        handle,
        size,
        updated_at=outside.moment(updated_at),
        version=handle,
    )
