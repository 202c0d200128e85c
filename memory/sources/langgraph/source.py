"""Finding and deleting one person's store items, vectors and threads in a LangGraph database."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from memory import identifiers
from memory.errors import NotFound
from memory.sources import outside, sql
from memory.sources.base import Item, Kind, Listing
from memory.sources.langgraph import threads
from memory.sources.outside import PLACE, Setting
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
        """With every thread that names them at all: in doubt, a hold keeps it."""
        names = self.bare_ids(subject)[0]
        with self.database.open() as session:
            users = self._users(session, self.tables(session))[0]
        talks = (thread for thread, named in users.items() if named & names.keys())
        return {*subject.owners, *map(identifiers.conversation_key, talks)}

    def find(self, subject: Subject) -> Listing:
        names, doubtful = self.bare_ids(subject)
        with self.database.open() as session:
            tables = self.tables(session)
            stored = self._stored(session, tables, names)
            talks = self._threads(*self._users(session, tables), names, subject)
        items, unsure = [*stored.items, *talks.items], {names[name] for name in doubtful}
        sure = [item for item in items if item.owner not in unsure]
        doubts = (*stored.doubts, *talks.doubts, *([outside.AMBIGUOUS] if len(sure) < len(items) else []))
        return Listing(sure, doubts, (*stored.remarks, *talks.remarks))

    def _stored(self, session: sql.Session, tables: set[str], names: dict[str, str]) -> Listing:
        prefixes = {
            table: session.column(f"SELECT DISTINCT prefix FROM {table}")
            for table in tables & {"store", "store_vectors"}
        }
        if not any(prefixes.values()):
            return Listing([])
        if not self.config["namespace"]:
            return Listing([], ("Its store has items, but no `namespace` setting says whose they are.",))
        pattern = re.escape(self.config["namespace"]).replace(r"\*", "[^.]+").replace(r"\{id\}", "([^.]+)")
        # Deeper namespaces are theirs too: a segment has no dots, so `a.x` cannot be another user.
        fits = re.compile(rf"{pattern}(?:\..*)?", re.DOTALL)
        user_of = {
            each: found[1]
            for listed in prefixes.values()
            for each in listed
            if (found := fits.fullmatch(each))
        }
        items = []
        for prefix in (each for each in prefixes["store"] if user_of.get(each) in names):
            rows = session.rows(
                "SELECT key, length(CAST(value AS text)), updated_at FROM store WHERE prefix = ?", prefix
            )
            items += [_item(Kind.FILES, names[user_of[prefix]], prefix, *row) for row in rows]
        for prefix in (each for each in prefixes.get("store_vectors", ()) if user_of.get(each) in names):
            keys = session.column("SELECT DISTINCT key FROM store_vectors WHERE prefix = ?", prefix)
            items += [_item(Kind.DERIVED, names[user_of[prefix]], prefix, key) for key in keys]
        others = {each for listed in prefixes.values() for each in listed} - user_of.keys()
        dotted = {re.sub(r"[\W_]", "", name) for name in names if "." in name}
        respelt = any(re.sub(r"[\W_]", "", user) in dotted for user in set(user_of.values()) - names.keys())
        doubts = [DOTTED] if respelt or (names and all("." in name for name in names)) else []
        if strays := sum(bool(names.keys() & set(each.split("."))) for each in others):
            doubts.append(
                f"Namespaces outside the `namespace` setting that have their ID in them: {strays:,}."
            )
        remark = (
            f"Namespaces that do not fit the `namespace` setting, and were not searched: {len(others):,}."
        )
        return Listing(items, tuple(doubts), (remark,) if others else ())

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

    def _threads(
        self, users: dict[str, set[str]], ids: dict[str, list[str]], names: dict[str, str], subject: Subject
    ) -> Listing:
        asked, items, shared = set(identifiers.suffixes(subject.ids, identifiers.CONVERSATION)), [], 0
        for thread, named in users.items():
            theirs = bool(named) and named <= names.keys()
            if theirs or thread in asked:
                owner = names[min(named)] if theirs else identifiers.conversation_key(thread)
                first, last = (threads.taken_at(end(ids[thread], default="")) for end in (min, max))
                items.append(
                    Item(Kind.CONVERSATIONS, owner, *PLACE, thread, thread, created_at=first, updated_at=last)
                )
            elif named & names.keys():
                shared += 1
        nobodys = sum(not named for thread, named in users.items() if thread not in asked)
        doubt = f"Threads that name both this person and someone else, and were left alone: {shared:,}."
        remark = f"Unattributed threads, which name no user and were not searched: {nobodys:,}."
        return Listing(items, (doubt,) if shared else (), (remark,) if nobodys else ())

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
