"""mem0's Qdrant collections, through qdrant-client."""

import json
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from memory.errors import Problem
from memory.sources.abilities import Scrub
from memory.sources.base import SourceError
from memory.sources.kinds.mem0.vectors import Points, VectorStore
from memory.sources.support import sql, sqlite
from memory.sources.support.remote import is_server

# A local folder admits one client at a time, so this process's own look-ups take turns.
_LOCAL = threading.RLock()
PAGE = 10_000
LOCKED = "A running agent has locked its Qdrant folder. Stop the agent, or run Qdrant as a server."


class QdrantStore(VectorStore):
    def __init__(self, where: str, api_key: str) -> None:
        self._where, self._api_key = where, api_key

    def open(self, *, write: bool) -> AbstractContextManager[Points]:
        return connect(self._where, self._api_key)

    def sqlite_files(self, history: Path, collections: Sequence[str]) -> list[Path]:
        local = () if is_server(self._where) else collections
        points = (Path(self._where, "collection", name, "storage.sqlite") for name in local)
        return [history, *filter(Path.is_file, points)]

    def scrub(self, history: Path, collections: Sequence[str]) -> Scrub:
        if is_server(self._where):
            sqlite.scrub([history])
            return Scrub(
                False,
                "Its history file was rewritten. Qdrant keeps deleted points on disk until it optimises them away.",
            )
        # Holding its lock keeps an agent from starting meanwhile.
        with self.open(write=True):
            sqlite.scrub(self.sqlite_files(history, collections))
        return sql.REWRITTEN


class _Collections:
    def __init__(self, client: Any) -> None:
        self._client = client

    def names(self) -> list[str]:
        return [each.name for each in self._client.get_collections().collections]

    def has(self, collection: str) -> bool:
        return bool(self._client.collection_exists(collection))

    def points(self, collection: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Every point's ID and payload, expired ones too.

        No filter is sent: mem0 1 may store a user ID as a number, and a server in strict mode refuses a filter
        that it has no index for, as it does a page that is too long.
        """
        if not self.has(collection):
            return
        strict = getattr(self._client.get_collection(collection).config, "strict_mode_config", None)
        size, offset = min(PAGE, getattr(strict, "max_query_limit", None) or PAGE), None
        while True:
            page, offset = self._client.scroll(collection, limit=size, offset=offset)
            yield from ((str(each.id), each.payload or {}) for each in page)
            if offset is None:
                return

    def get(self, collection: str, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
        points = self._client.retrieve(collection, _ids(keys)) if keys else ()
        return {str(each.id): each.payload or {} for each in points}

    def delete(self, collection: str, keys: Sequence[str]) -> int:
        there = list(self.get(collection, keys))
        if there:
            self._client.delete(collection, _ids(there), wait=True)
        return len(there)


@contextmanager
def connect(where: str, api_key: str) -> Iterator[Points]:
    try:
        from qdrant_client import QdrantClient
    except ImportError:
        raise SourceError("qdrant-client is not installed. Install Expunge with its `mem0` extra.") from None
    if not is_server(where) and not _whole(Path(where)):
        raise SourceError("Its Qdrant folder, or a collection’s file in it, is missing.")
    options: dict[str, Any] = {
        "url": where,
        "port": None,
        "api_key": api_key or None,
        "timeout": 30,
        "check_compatibility": False,
    }
    with threading.Lock() if is_server(where) else _LOCAL:
        client = None
        try:
            with warnings.catch_warnings(action="ignore"):
                client = QdrantClient(**options) if is_server(where) else QdrantClient(path=where)
            yield _Collections(client)
        except Problem:
            raise
        except Exception as error:  # The client has no common error type, and its messages quote payloads.
            if "already accessed" in str(error):
                raise SourceError(LOCKED) from None
            raise SourceError(f"Qdrant cannot be used ({type(error).__name__}).") from None
        finally:
            if client:
                client.close()


def _whole(folder: Path) -> bool:
    """The client would create whatever is missing, and it would then look empty."""
    try:
        names = json.loads((folder / "meta.json").read_bytes())["collections"]
    except (OSError, ValueError, KeyError):
        return False
    return all((folder / "collection" / name / "storage.sqlite").is_file() for name in names)


def _ids(keys: Sequence[str]) -> list[str | int]:
    return [int(key) if key.isdecimal() else key for key in keys]
