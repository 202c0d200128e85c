"""Finding and deleting one person's memories in mem0, with every copy that its own delete leaves."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import unquote
from uuid import uuid4

import sqlalchemy as sa
from pydantic import Field, field_validator, model_validator

from memory import transcripts
from memory.batching import batches
from memory.errors import NotFound
from memory.identity import identifiers
from memory.identity.names import owner_of
from memory.identity.subject import Subject
from memory.search import passages
from memory.search.matcher import Matcher
from memory.sources.abilities import ListsByAge, RemovesMentions, Scrub, Scrubs, Selection
from memory.sources.base import PLACE, Item, Kind, Listing, Piece, Settings, Source, SourceError, filed_under
from memory.sources.findings import Code, Finding
from memory.sources.kinds.mem0.chroma import ChromaStore
from memory.sources.kinds.mem0.pgvector import PgvectorStore
from memory.sources.kinds.mem0.qdrant import QdrantStore
from memory.sources.kinds.mem0.vectors import Points, VectorStore
from memory.sources.support import files, remote, sql, sql_keys
from memory.sources.support.chroma_folder import Folder
from memory.sources.support.chroma_server import Server

_COLUMNS = {
    "history": "id memory_id actor_id old_memory new_memory",
    "messages": "id session_scope role content name created_at",
}
_HISTORY, _MESSAGES = (sql.table(*each) for each in _COLUMNS.items())
# The keys of a payload that are not searched for names. The rest are the text and the app's own metadata.
_MACHINE = {"user_id", "agent_id", "run_id", "role", "attributed_to", "hash", "text_lemmatized"}
_MACHINE |= {"created_at", "updated_at", "expiration_date", "entity_type", "linked_memory_ids"}
_GRAPH = Finding(
    Code.OUT_OF_REACH, detail="Its graph store is not reached, so delete the person there by hand."
)


class Mem0Settings(Settings):
    qdrant: remote.FolderOrServer = Field(
        "", title="Qdrant", description="Its folder, or its server’s address"
    )
    chroma: remote.FolderOrServer = Field(
        "", title="Chroma", description="In place of Qdrant: its folder, or its server’s address"
    )
    pgvector: str = Field("", title="pgvector", description="In place of Qdrant: postgresql://…")
    schema_name: str = Field(
        "",
        alias="schema",
        title="Schema",
        description="On pgvector, if its tables are not on the search path",
    )
    collection: str = Field("mem0", title="Collection", description="The collection of memories")
    history: files.AbsolutePath = Field(
        title="History file", description="The SQLite file with its history and messages"
    )
    api_key: str = Field(
        "", title="API key", description="The Qdrant or Chroma server’s key, if it has one", repr=False
    )
    graph: str = Field(
        "",
        title="Graph store",
        description="Its name, if mem0 1 keeps one. Each erasure then raises a task for it",
    )

    @field_validator("pgvector")
    @classmethod
    def _postgresql(cls, url: str) -> str:
        if url and not url.startswith("postgres"):
            raise ValueError("Give postgresql://…")
        return url and sql.clean_url(url)

    @model_validator(mode="after")
    def _one_store(self) -> Self:
        if sum(map(bool, [self.qdrant, self.chroma, self.pgvector])) != 1:
            raise ValueError("Give one of `qdrant`, `chroma` and `pgvector`.")
        return self


class _Opened(NamedTuple):
    points: Points
    history: sa.Connection
    tables: set[str]


class Mem0(Source, ListsByAge, RemovesMentions, Scrubs):
    title = "mem0"
    settings: Mem0Settings
    bare_names = True
    batch_size = 10_000  # Each batch loads all of a Qdrant folder, or rebuilds a Chroma folder.

    def check(self) -> None:
        with self._open():
            pass

    def find(self, subject: Subject) -> Listing:
        with self._open() as opened:
            every = (_point("memory", *each) for each in opened.points.points(self.settings.collection))
            memories = {item.handle: item for item in filed_under(subject, every)}
            remembered = sorted(set(_remembered(opened, memories)))
            items = [*memories.values(), *(_history(key, key, memories[key]) for key in remembered)]
            items += filed_under(subject, chain(self._entities(opened), _conversations(opened)))
        has_graph = self.settings.graph.lower() not in ("", "no", "false")
        return Listing(items, findings=[*[_GRAPH] * has_graph, *(() if items else self._store.unproven)])

    def find_all(self, wanted: Selection) -> Listing:
        """What is tied to no user or run, such as an agent's own memory, never expires."""
        tied = (item for item in self.inventory() if item.owner or item.within)
        return Listing([item._replace(expires_as=item.expires_as or item.kind) for item in tied])

    def inventory(self) -> Iterator[Item]:
        with self._open() as opened:
            yield from (_point("memory", *each) for each in opened.points.points(self.settings.collection))
            # A memory's ID is the history's only tie to a person, so the history is deleted first.
            siblings: set[str] = set()
            for keys in batches(_history_keys(opened), sql_keys.PAGE):
                memories = self._memories(opened, keys)
                others = self._siblings(opened.points, [key for key in keys if key not in memories])
                siblings.update(others)
                ours = sorted(set(keys).difference(*others.values()))
                yield from (_history(key, key, memories.get(key)) for key in ours)
            yield from self._entities(opened)
            yield from _conversations(opened)
        yield from map(_unsearched, sorted(siblings))
        yield from self._store.elsewhere(self.settings.collection)

    def _memories(self, opened: _Opened, keys: Iterable[str]) -> dict[str, Item]:
        """Those of these that are still there. A history file can hold a key that the store would refuse."""
        asked = [key for key in set(keys) if self._store.is_key(key)]
        found = opened.points.get(self.settings.collection, asked) if asked else {}
        return {key: _point("memory", key, payload) for key, payload in found.items()}

    def _entities(self, opened: _Opened) -> Iterator[Item]:
        for some in batches(opened.points.points(self._collections["entity"]), sql_keys.PAGE):
            memories = self._memories(opened, (key for _, payload in some for key in _linked(payload)))
            yield from (_entity(*each, memories) for each in some)

    def _siblings(self, points: Points, orphans: list[str]) -> dict[str, set[str]]:
        """The other collections that share its history file, each with the memories that it still has of these."""
        keys = list(filter(identifiers.UUID_FORM.fullmatch, orphans))
        others = sorted(set(points.names()) - set(self._collections.values())) if keys else []
        return {name: alive for name in others if (alive := set(points.get(name, keys)))}

    def scan(self, wanted: Matcher) -> Iterator[Piece]:
        with self._open() as opened:
            yield from self._pieces(opened)

    def read(self, item: Item) -> bytes:
        if item.fixed:
            raise NotFound("That schema or collection is not searched.")
        if item.kind == Kind.CONVERSATIONS:
            return transcripts.dumps(self._messages(item.handle)).encode()
        with self._open() as (points, history, _):
            if item.version == "history":
                rows = history.execute(
                    sa.select(*list(_HISTORY.c)[2:]).where(_HISTORY.c.memory_id == item.handle)
                )
                return "\n".join(dict.fromkeys(str(text) for row in rows for text in row if text)).encode()
            for payload in points.get(self._collections[item.version], [item.handle]).values():
                hidden = ("data", "hash", "text_lemmatized")
                facts = (f"{key}: {value}" for key, value in payload.items() if key not in hidden)
                return "\n".join([str(payload.get("data")), "", *facts, ""]).encode(errors="replace")
        raise NotFound("That memory has just been deleted.")

    def delete(self, items: Sequence[Item]) -> int:
        keys = defaultdict(list)
        with self._open(write=True) as opened:
            now = self._last_written(opened, [item for item in items if item.expires_as])
            for item in (each for each in items if not (each.fixed or each.is_renewed(now.get(each.handle)))):
                keys[item.version].append(item.handle)
            deleted = sum(sql.delete(opened.history, "messages", session_scope=key) for key in keys[""])
            deleted += sum(sql.delete(opened.history, "history", memory_id=key) for key in keys["history"])
            return deleted + self._delete_points(opened, keys)

    def remove_mentions(self, items: Sequence[Item], matcher: Matcher) -> int:
        """A record goes whole: part of a memory cannot be cut without a model to embed the rest."""
        shown = {(each.document.name, each.part.text) for item in items if (each := item.mention)}
        keys = defaultdict(list)
        with self._open(write=True) as opened:
            for record, text, _ in self._pieces(opened):
                if (record.name, text.decode()) in shown:
                    keys[record.version].append(record.name.partition("/")[2])
            deleted = sum(sql.delete(opened.history, "history", id=key) for key in keys["history"])
            deleted += sum(sql.delete(opened.history, "messages", id=key) for key in keys["messages"])
            return deleted + self._delete_points(opened, keys)

    def sqlite_files(self) -> list[Path]:
        return self._store.sqlite_files(Path(self.settings.history), list(self._collections.values()))

    def scrub(self) -> Scrub:
        return self._store.scrub(Path(self.settings.history), list(self._collections.values()))

    @cached_property
    def _store(self) -> VectorStore:
        given = self.settings
        if given.pgvector:
            return PgvectorStore(given.pgvector, given.schema_name)
        if given.chroma:
            return ChromaStore(
                Server(given.chroma, given.api_key)
                if remote.is_server(given.chroma)
                else Folder(given.chroma)
            )
        return QdrantStore(given.qdrant, given.api_key)

    @property
    def _collections(self) -> dict[str, str]:
        return {"memory": self.settings.collection, "entity": f"{self.settings.collection}_entities"}

    @cached_property
    def _history(self) -> sql.Database:
        return sql.Database(sql.SQLITE + self.settings.history)

    @contextmanager
    def _open(self, *, write: bool = False) -> Iterator[_Opened]:
        with (
            self._store.open(write=write) as points,
            self._history.open(write=True) if write else self._history.open_briefly() as history,
        ):
            tables = self._history.tables(history, _COLUMNS)
            if "history" not in tables or not points.has(self.settings.collection):
                raise SourceError("It has no history table, or no collection of that name.")
            yield _Opened(points, history, tables)

    def _last_written(self, opened: _Opened, items: Sequence[Item]) -> dict[str, datetime | None]:
        """By handle, for memories, their histories and raw messages."""
        keys = [item.handle for item in items if item.version in ("memory", "history") and not item.leftover]
        points = opened.points.get(self.settings.collection, keys) if keys else {}
        found = {key: _point("memory", key, payload).updated_at for key, payload in points.items()}
        newest, scope = sa.select(sa.func.max(_MESSAGES.c.created_at)), _MESSAGES.c.session_scope
        for key in (item.handle for item in items if item.kind == Kind.CONVERSATIONS):
            found[key] = transcripts.moment(opened.history.scalar(newest.where(scope == key)))
        return found

    def _delete_points(self, opened: _Opened, keys: dict[str, list[str]]) -> int:
        """A memory takes all of its history, which nothing would tie to its user afterwards."""
        for key in keys["memory"]:
            sql.delete(opened.history, "history", memory_id=key)
        return sum(
            opened.points.delete(collection, keys[part]) for part, collection in self._collections.items()
        )

    def _messages(self, scope: str) -> list[dict[str, Any]]:
        said = _MESSAGES.c
        listing = sa.select(said.role, said.content, said.name).where(said.session_scope == scope)
        with self._history.open() as history:
            rows = history.execute(listing.order_by(said.created_at, sa.text("rowid")))
            return [
                {"role": role, "content": text, **({"name": name} if name else {})}
                for role, text, name in rows
            ]

    def _pieces(self, opened: _Opened) -> Iterator[Piece]:
        for part, collection in self._collections.items():
            for key, payload in opened.points.points(collection):
                labels = {
                    name: value for name, value in payload.items() if name not in ("data", "text_lemmatized")
                }
                yield Piece(_point(part, key, payload), _encoded(_text(payload)), transcripts.dumps(labels))
        for rows in _pages(opened, _HISTORY):
            memories = self._memories(opened, (str(row.memory_id) for row in rows))
            for key, memory, actor, *texts in rows:
                text = "\n".join(dict.fromkeys(map(str, filter(None, [actor, *texts]))))
                item = _history(key, str(memory), memories.get(memory))
                yield Piece(item, _encoded(text), transcripts.dumps({"actor_id": actor}))
        for key, scope, _, content, name, _ in chain.from_iterable(_pages(opened, _MESSAGES)):
            item = _point("messages", key, _fields(scope))._replace(handle=scope or "")
            text = ": ".join(map(str, filter(None, [name, content])))
            yield Piece(item, _encoded(text), transcripts.dumps({"actor_id": name} | _fields(scope)))


def _pages(opened: _Opened, table: sa.TableClause) -> Iterator[Sequence[Any]]:
    """Each is fetched whole, so that the agent's writes never wait long."""
    for where in sql_keys.ranges(opened.history, table, "id") if table.name in opened.tables else ():
        yield opened.history.execute(sa.select(table).where(where(table))).all()


def _set_aside(opened: _Opened, listing: sa.Select[Any]) -> Iterator[Any]:
    """The history has no index to page by, and an open cursor keeps the agent from writing. So SQLite copies them."""
    aside = f"aside_{uuid4().hex}"
    opened.history.exec_driver_sql(f"CREATE TEMP TABLE {aside} AS {listing.compile(opened.history)}")
    yield from opened.history.execute(sa.select(sa.text("*")).select_from(sa.table(aside)))


def _history_keys(opened: _Opened) -> Iterator[str]:
    return (str(key) for (key,) in _set_aside(opened, sa.select(_HISTORY.c.memory_id).distinct()))


def _remembered(opened: _Opened, keys: Iterable[str]) -> Iterator[str]:
    """Those of these memories that have a history."""
    for some in batches(keys):
        yield from opened.history.scalars(
            sa.select(_HISTORY.c.memory_id).where(_HISTORY.c.memory_id.in_(some))
        ).all()


def _conversations(opened: _Opened) -> Iterator[Item]:
    scope, facts = _MESSAGES.c.session_scope, sql.totals(_MESSAGES.c.content, _MESSAGES.c.created_at)
    if "messages" in opened.tables:
        yield from (
            _conversation(*row) for row in _set_aside(opened, sa.select(scope, *facts).group_by(scope))
        )


def _linked(entity: dict[str, Any]) -> Iterable[str]:
    return passages.strings(entity.get("linked_memory_ids"))


def _point(part: str, key: str, payload: dict[str, Any]) -> Item:
    """A memory with no user belongs to its run, if a link says whose that is."""
    user, actor = (
        str(payload[name]) if payload.get(name) is not None else "" for name in ("user_id", "actor_id")
    )
    scope = [f"{name}={payload[name]}" for name in ("agent_id", "run_id") if payload.get(name)]
    return Item(
        Kind.FILES if part == "memory" else Kind.DERIVED,
        owner_of(user) if user else "",
        *PLACE,
        f"{part}/{key}",
        key,
        size=len(_encoded(str(payload.get("data") or ""))),
        updated_at=transcripts.moment(payload.get("updated_at") or payload.get("created_at")),
        agent=str(payload.get("agent_id") or ""),
        version=part,
        named=tuple(filter(None, [user, actor if payload.get("role") != "assistant" else ""])),
        within="" if user else str(payload.get("run_id") or ""),
        session=str(payload.get("run_id") or ""),
        group="" if user else "&".join(scope),
    )


def _unsearched(collection: str) -> Item:
    """It may be another app's, whose users have the same IDs, so it is reported and not read."""
    name = f"collection {collection}"
    return Item(Kind.RECORDS, "", *PLACE, name, name, fixed=True, undecodable=True)


def _entity(key: str, payload: dict[str, Any], memories: dict[str, Item]) -> Item:
    """It expires with the last of the memories that it was drawn from."""
    linked = (memories.get(each) for each in _linked(payload))
    dates = [memory.updated_at for memory in linked if memory]
    item = _point("entity", key, payload)
    if not dates or None in dates:
        return item
    return item._replace(updated_at=max(filter(None, [*dates, item.updated_at])), expires_as=Kind.FILES)


def _history(key: str, memory_id: str, memory: Item | None) -> Item:
    item = memory or Item(Kind.DERIVED, "", *PLACE, "", memory_id, leftover=True)
    return item._replace(kind=Kind.DERIVED, name=f"history/{key}", version="history", expires_as=Kind.FILES)


def _conversation(scope: str | None, count: int, size: int | None, first: object, last: object) -> Item:
    return _point("", "", _fields(scope))._replace(
        kind=Kind.CONVERSATIONS,
        name=scope or "",
        handle=scope or "",
        size=size or 0,
        created_at=transcripts.moment(first),
        updated_at=transcripts.moment(last),
        messages=count,
        agent="",
    )


def _text(payload: dict[str, Any]) -> str:
    facts = (
        f"{key}: {', '.join(passages.strings(value))}"
        for key, value in payload.items()
        if key != "data" and key not in _MACHINE
    )
    return "\n".join([str(payload.get("data") or ""), *facts])


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _fields(scope: str | None) -> dict[str, Any]:
    """A scope is `key=value` pairs joined by `&`, with `%`, `&` and `=` escaped in the values."""
    pairs = (pair.partition("=") for pair in (scope or "").split("&"))
    return {key: unquote(value) for key, _, value in pairs}
