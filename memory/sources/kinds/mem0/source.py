"""Finding and deleting one person's memories in mem0, with every copy that its own delete leaves."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from memory.errors import NotFound
from memory.search import passages
from memory.search.matcher import Matcher
from memory.search.passages import Part
from memory.sources import documents, outside
from memory.sources.bare import BareIds, owner_of
from memory.sources.base import Item, Kind, Listing, Scrub, SourceError
from memory.sources.kinds.mem0 import vectors
from memory.sources.outside import PLACE, Setting
from memory.sources.support import remote, sql, sqlite
from memory.store.subjects import Subject

_TABLES = {
    "history": "id memory_id old_memory new_memory actor_id",
    "messages": "id session_scope role content name created_at",
}
_SCOPES = (
    "SELECT session_scope, count(*), sum(length(content)), min(created_at), max(created_at) "
    "FROM messages GROUP BY 1"
)
NOBODY = "unattributed"
# The keys of a payload that are not searched for names. The rest are the text and the app's own metadata.
_MACHINE = {"user_id", "agent_id", "run_id", "role", "attributed_to", "hash", "text_lemmatized"}
_MACHINE |= {"created_at", "updated_at", "expiration_date", "entity_type", "linked_memory_ids"}


class Mem0(BareIds):
    title = "mem0"
    settings = (
        Setting("qdrant", "Qdrant", "Its folder, or its server’s address"),
        Setting("collection", "Collection", "The collection of memories", "mem0"),
        Setting("history", "History file", "The SQLite file with its history and messages"),
        Setting("api_key", "API key", "Qdrant’s key, if it has one", "", secret=True),
    )
    searches = True
    batch_size = 10_000  # Opening a local folder reads all of it.

    @classmethod
    def clean(cls, config: dict[str, str]) -> dict[str, str]:
        where = (
            remote.address(config["qdrant"])
            if vectors.is_server(config["qdrant"])
            else outside.absolute(config["qdrant"])
        )
        return config | {"qdrant": where, "history": outside.absolute(config["history"])}

    @property
    def _collections(self) -> dict[str, str]:
        return {"memory": self.config["collection"], "entity": f"{self.config['collection']}_entities"}

    @property
    def _history(self) -> sql.Database:
        return sql.Database(sql.SQLITE + self.config["history"])

    @contextmanager
    def _open(self, *, write: bool = False) -> Iterator[tuple[vectors.Vectors, sql.Session, set[str]]]:
        with (
            vectors.connect(self.config["qdrant"], self.config["api_key"]) as points,
            self._history.open(write=write) as session,
        ):
            tables = session.schema(_TABLES)
            if "history" not in tables or not points.has(self.config["collection"]):
                raise SourceError("It has no history table, or no collection of that name.")
            yield points, session, tables

    def check(self) -> None:
        with self._open():
            pass

    def find(self, subject: Subject) -> Listing:
        names = self.names_for(subject)
        with self._open() as (points, session, tables):
            memories, entities = (points.points(each, names.sure) for each in self._collections.values())
            remembered = set(session.column("SELECT DISTINCT memory_id FROM history"))
            orphans = remembered - points.points(self.config["collection"], payloads=False).keys()
            scopes = session.rows(_SCOPES) if "messages" in tables else []
            unsure = any(points.points(each, names.doubtful) for each in self._collections.values())
        items = [_point("memory", key, payload) for key, payload in memories.items()]
        # A memory's ID is the history's only tie to a person, so the history is deleted first.
        items += [_point("history", key, memories[key]) for key in remembered & memories.keys()]
        items += [_point("entity", key, payload) for key, payload in entities.items()]
        items += [_conversation(*row) for row in scopes if _user_in(row[0]) in names.sure]
        unsure = unsure or any(_user_in(row[0]) in names.doubtful for row in scopes)
        remark = (
            f"Deleted memories’ histories, tied to nobody: {len(orphans):,}. A search for names reaches them."
        )
        return Listing(items, (outside.AMBIGUOUS,) if unsure else (), (remark,) if orphans else ())

    def read(self, item: Item) -> bytes:
        with self._open() as (points, _, _):
            for payload in points.get(self.config["collection"], [item.handle]).values():
                facts = (
                    f"{key}: {value}"
                    for key, value in payload.items()
                    if key not in ("data", "hash", "text_lemmatized")
                )
                return "\n".join([str(payload.get("data")), "", *facts, ""]).encode(errors="replace")
        raise NotFound("That memory has just been deleted.")

    def export(self, items: Sequence[Item]) -> Iterator[bytes]:
        for item in items:
            with self._history.open() as session:
                rows = session.rows(
                    "SELECT role, content, name FROM messages WHERE session_scope = ? ORDER BY created_at, rowid",
                    item.handle,
                )
            yield self.line(
                item,
                [
                    {"role": role, "content": text, **({"name": name} if name else {})}
                    for role, text, name in rows
                ],
            )

    def delete(self, items: Sequence[Item]) -> int:
        keys = defaultdict(list)
        for item in items:
            keys[item.version].append(item.handle)
        with self._open(write=True) as (points, session, _):
            deleted = sum(
                session.run("DELETE FROM messages WHERE session_scope = ?", key) > 0 for key in keys[""]
            )
            deleted += sum(
                session.run("DELETE FROM history WHERE memory_id = ?", key) > 0 for key in keys["history"]
            )
            for key in keys["memory"]:  # In case an update has added a row since.
                session.run("DELETE FROM history WHERE memory_id = ?", key)
            return deleted + sum(
                points.delete(collection, keys[part]) for part, collection in self._collections.items()
            )

    def mentions(self, subject: Subject, matcher: Matcher) -> Listing:
        theirs = self.owners(subject)
        with self._open() as opened:
            others = [(record, text) for record, text in self._records(*opened) if record.owner not in theirs]
            memory_of = dict(opened[1].rows("SELECT id, memory_id FROM history"))
        found = [(record, text) for record, text in others if matcher.finds(text)]
        # A memory that goes takes all of its history, which nothing would tie to its own user afterwards.
        going = {record.handle for record, _ in found if record.version == "memory"}
        found += [each for each in others if memory_of.get(each[0].handle) in going and each not in found]
        if len(found) > documents.MAX_HITS:
            raise SourceError(documents.TOO_MANY)
        return Listing([documents.hit_in(record, Part("entry", text), matcher) for record, text in found])

    def remove_mentions(self, items: Sequence[Item], matcher: Matcher) -> int:
        """A record goes whole: part of a memory cannot be cut without a model to embed the rest."""
        shown = {
            (each.document.version, each.document.handle, each.part.text)
            for item in items
            if (each := item.mention)
        }
        keys = defaultdict(list)
        with self._open(write=True) as (points, session, tables):
            for record, text in list(self._records(points, session, tables)):
                if (record.version, record.handle, text) in shown:
                    keys[record.version].append(record.handle)
            deleted = sum(
                session.run(f"DELETE FROM {table} WHERE id = ?", key)
                for table in tables
                for key in keys[table]
            )
            return deleted + sum(
                points.delete(collection, keys[part]) for part, collection in self._collections.items()
            )

    def _records(
        self, points: vectors.Vectors, session: sql.Session, tables: set[str]
    ) -> Iterator[tuple[Item, str]]:
        """Everything that holds text, with that text."""
        everyone = {part: points.points(collection) for part, collection in self._collections.items()}
        for part, payloads in everyone.items():
            yield from ((_point(part, key, payload), _text(payload)) for key, payload in payloads.items())
        for key, memory, *texts in session.rows(
            "SELECT id, memory_id, actor_id, old_memory, new_memory FROM history"
        ):
            record = _point("history", key, everyone["memory"].get(memory, {}))
            yield record, "\n".join(dict.fromkeys(map(str, filter(None, texts))))
        for key, scope, *texts in (
            session.rows("SELECT id, session_scope, name, content FROM messages")
            if "messages" in tables
            else ()
        ):
            yield (
                _point("messages", key, {"user_id": _user_in(scope)}),
                ": ".join(map(str, filter(None, texts))),
            )

    def scrub(self) -> Scrub:
        history = Path(self.config["history"])
        if vectors.is_server(self.config["qdrant"]):
            sqlite.scrub([history])
            return Scrub(
                False,
                "Its history file was rewritten. Qdrant keeps deleted points on disk until it optimises them away.",
            )
        files = [
            Path(self.config["qdrant"], "collection", name, "storage.sqlite")
            for name in self._collections.values()
        ]
        # Holding its lock keeps an agent from starting meanwhile.
        with vectors.connect(self.config["qdrant"], ""):
            sqlite.scrub([history, *filter(Path.is_file, files)])
        return sql.REWRITTEN


def _point(part: str, key: str, payload: dict[str, Any]) -> Item:
    return Item(
        Kind.FILES if part == "memory" else Kind.DERIVED,
        _owner(payload.get("user_id")),
        *PLACE,
        f"{part}/{key}",
        key,
        size=len(str(payload.get("data") or "").encode(errors="replace")),
        updated_at=outside.moment(payload.get("updated_at") or payload.get("created_at")),
        agent=str(payload.get("agent_id") or ""),
        version=part,
    )


def _conversation(scope: str, count: int, size: int | None, first: object, last: object) -> Item:
    times = outside.moment(first), outside.moment(last)
    return Item(
        Kind.CONVERSATIONS, _owner(_user_in(scope)), *PLACE, scope, scope, size or 0, *times, messages=count
    )


def _text(payload: dict[str, Any]) -> str:
    facts = (
        f"{key}: {', '.join(passages.strings(value))}"
        for key, value in payload.items()
        if key != "data" and key not in _MACHINE
    )
    return "\n".join([str(payload.get("data") or ""), *facts])


def _owner(user: object) -> str:
    return NOBODY if user is None else owner_of(str(user))


def _user_in(scope: str | None) -> str | None:
    """A scope is `key=value` pairs joined by `&`, with `%`, `&` and `=` escaped in the values."""
    pairs = (pair.partition("=") for pair in (scope or "").split("&"))
    return next((unquote(value) for key, _, value in pairs if key == "user_id"), None)
