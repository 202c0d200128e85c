"""Reading a local Qdrant folder from its SQLite files. Qdrant's own client would load all of it into memory."""

import base64
import io
import json
import pickle
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic_core import to_jsonable_python

from memory.sources.base import SourceError
from memory.sources.errors import on_disk
from memory.sources.support import activity, sqlite

# A folder admits one client at a time, so this process's own look-ups take turns.
TURNS = threading.RLock()
PAGE = 200  # Points, each with its vector.
LOCKED = "A running agent has locked its Qdrant folder. Stop the agent, or run Qdrant as a server."
NOT_INSTALLED = "qdrant-client is not installed. Install Expunge with its `mem0` extra."
_DUMP = json.JSONEncoder(default=to_jsonable_python).encode  # As the client makes a payload plain.
# What an app's metadata can hold besides JSON's values, as the client once stored it.
_PLAIN = {
    (each.__module__, each.__name__): each
    for each in (date, datetime, time, timedelta, timezone, Decimal, UUID, set, frozenset)
}
_MISSING = "Its Qdrant folder, or a collection’s file in it, is missing."


class _Fields:
    """Stands in for one of Qdrant's classes."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.values = state["__dict__"]


class _Unpickler(pickle.Unpickler):
    """A point is stored as a pickle. Only plain values are built, so that nothing in it is run."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("qdrant_client."):  # Importing the client would take a second, and 60 MB.
            return _Fields
        return _PLAIN[module, name]


class Collections:
    def __init__(self, databases: dict[str, sqlite3.Connection], aliases: dict[str, str]) -> None:
        self._names = list(databases)
        self._databases = {
            alias: databases[name] for alias, name in aliases.items() if name in databases
        } | databases

    def names(self) -> list[str]:
        return self._names

    def has(self, collection: str) -> bool:
        return collection in self._databases

    def points(self, collection: str) -> Iterator[tuple[str, dict[str, Any]]]:
        listing, after = "SELECT id, point FROM points WHERE id > ? ORDER BY id LIMIT ?", ""
        while self.has(collection) and (
            page := self._databases[collection].execute(listing, [after, PAGE]).fetchall()
        ):
            activity.note()
            yield from (_point(stored) for _, stored in page)
            after = page[-1][0]

    def get(self, collection: str, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
        if not keys:
            return {}
        listing = "SELECT point FROM points WHERE id IN (SELECT value FROM json_each(?)) ORDER BY rowid"
        # A row's key is its point's ID as a pickle, in the protocol of the Python that wrote it.
        pickled = (pickle.dumps(each, protocol) for each in point_ids(keys) for protocol in (3, 4, 5))
        spelt = json.dumps([base64.b64encode(each).decode() for each in pickled])
        return dict(_point(stored) for (stored,) in self._databases[collection].execute(listing, [spelt]))

    def delete(self, collection: str, keys: Sequence[str]) -> int:
        raise NotImplementedError("Only Qdrant’s own client writes to its folder.")


@contextmanager
def opened(folder: Path) -> Iterator[Collections]:
    """Raises SourceError while an agent has it open. Each read is brief, and keeps no agent from starting."""
    with ExitStack() as stack, on_disk(), sqlite.errors():
        paths, aliases = storage(folder)
        with locked(folder):
            pass
        databases = {name: stack.enter_context(closing(_connect(path))) for name, path in paths.items()}
        yield Collections(databases, aliases)


def storage(folder: Path) -> tuple[dict[str, Path], dict[str, str]]:
    """Each collection's file, and the aliases. The client would create what is missing, which would look empty."""
    try:
        meta = json.loads((folder / "meta.json").read_bytes())
        paths = {name: folder / "collection" / name / "storage.sqlite" for name in meta["collections"]}
    except (OSError, ValueError, KeyError):
        raise SourceError(_MISSING) from None
    if not all(map(Path.is_file, paths.values())):
        raise SourceError(_MISSING)
    return paths, meta.get("aliases") or {}


def point_ids(keys: Sequence[str]) -> list[str | int]:
    return [int(key) if key.isdecimal() else key for key in keys]


def _connect(path: Path) -> sqlite3.Connection:
    """After a crash, SQLite undoes half a commit only for a connection that may write."""
    return sqlite.opened(path, write=Path(f"{path}-journal").exists())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds the lock that Qdrant's client takes."""
    if not find_spec("qdrant_client"):  # Said at once, and not first when an approved erasure runs.
        raise SourceError(NOT_INSTALLED)
    import portalocker

    with TURNS, on_disk(), (folder / ".lock").open("a") as file:
        try:
            portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.LockException:
            raise SourceError(LOCKED) from None
        yield


def _point(stored: bytes) -> tuple[str, dict[str, Any]]:
    try:
        fields = _Unpickler(io.BytesIO(stored)).load().values
        key, payload = str(fields["id"]), json.loads(_DUMP(fields["payload"] or {}))
    except Exception:  # A pickle can fail in any way.
        raise SourceError("One of its Qdrant points cannot be read.") from None
    return key, payload
