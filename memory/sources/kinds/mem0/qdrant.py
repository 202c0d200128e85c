"""mem0's Qdrant collections, through qdrant-client."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from memory.batching import batches
from memory.errors import Problem
from memory.identity import uuids
from memory.sources.abilities import Scrub
from memory.sources.base import SourceError
from memory.sources.kinds.mem0 import qdrant_folder
from memory.sources.kinds.mem0.vectors import Points, VectorStore
from memory.sources.support import activity, sql, sqlite
from memory.sources.support.remote import is_server

PAGE = 1000


class QdrantStore(VectorStore):
    def __init__(self, where: str, api_key: str) -> None:
        self._where, self._api_key = where, api_key

    def open(self, *, write: bool) -> AbstractContextManager[Points]:
        if write or is_server(self._where):
            return connect(self._where, self._api_key)
        return qdrant_folder.opened(Path(self._where))

    def is_key(self, key: str) -> bool:
        return key.isdecimal() or uuids.is_one(key)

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
        with qdrant_folder.locked(Path(self._where)):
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
        size, offset = self._page_size(collection), None
        while True:
            page, offset = self._client.scroll(collection, limit=size, offset=offset)
            activity.note()
            yield from ((str(each.id), each.payload or {}) for each in page)
            if offset is None:
                return

    def get(self, collection: str, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
        pages = batches(qdrant_folder.point_ids(keys), self._page_size(collection)) if keys else ()
        return {
            str(each.id): each.payload or {}
            for ids in pages
            for each in self._client.retrieve(collection, ids)
        }

    def delete(self, collection: str, keys: Sequence[str]) -> int:
        there = list(self.get(collection, keys))
        if there:
            self._client.delete(collection, qdrant_folder.point_ids(there), wait=True)
        return len(there)

    def _page_size(self, collection: str) -> int:
        strict = getattr(self._client.get_collection(collection).config, "strict_mode_config", None)
        return min(PAGE, getattr(strict, "max_query_limit", None) or PAGE)


@contextmanager
def connect(where: str, api_key: str) -> Iterator[Points]:
    try:
        from qdrant_client import QdrantClient
    except ImportError:
        raise SourceError(qdrant_folder.NOT_INSTALLED) from None
    if not is_server(where):
        qdrant_folder.storage(Path(where))
    options: dict[str, Any] = {
        "url": where,
        "port": None,
        "api_key": api_key or None,
        "timeout": 30,
        "check_compatibility": False,
    }
    with threading.Lock() if is_server(where) else qdrant_folder.TURNS:
        client = None
        try:
            with warnings.catch_warnings(action="ignore"):
                client = QdrantClient(**options) if is_server(where) else QdrantClient(path=where)
            yield _Collections(client)
        except Problem:
            raise
        except Exception as error:  # The client has no common error type, and its messages quote payloads.
            if "already accessed" in str(error):
                raise SourceError(qdrant_folder.LOCKED) from None
            raise SourceError(f"Qdrant cannot be used ({type(error).__name__}).") from None
        finally:
            if client:
                client.close()
