"""mem0's Qdrant collections, through qdrant-client alone. mem0 itself, and its delete_all, are never called."""

import json
import re
import threading
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from memory.errors import Problem
from memory.sources.base import SourceError

# A local folder admits one client at a time, so this process's own look-ups take turns.
_LOCAL = threading.RLock()
LOCKED = "A running agent has locked its Qdrant folder. Stop the agent, or run Qdrant as a server."


def is_server(where: str) -> bool:
    return where.startswith(("http://", "https://"))


class Vectors:
    def __init__(self, client: Any) -> None:
        self._client = client

    def has(self, collection: str) -> bool:
        return bool(self._client.collection_exists(collection))

    def points(
        self, collection: str, users: Collection[str] | None = None, *, payloads: bool = True
    ) -> dict[str, dict[str, Any]]:
        """Every page of these users' payloads, or of everyone's, expired ones too."""
        from qdrant_client import models

        if not self.has(collection) or (users is not None and not users):
            return {}
        # mem0 1 stores a user ID as the app gave it, which may be a number.
        numbers = [int(each) for each in users or () if re.fullmatch(r"-?[0-9]{1,18}", each)]
        match = [
            models.FieldCondition(key="user_id", match=models.MatchAny(any=values))
            for values in (sorted(users or ()), numbers)
            if values
        ]
        found: dict[str, dict[str, Any]] = {}
        offset = None
        while True:
            page, offset = self._client.scroll(
                collection, models.Filter(should=match or None), 10_000, offset=offset, with_payload=payloads
            )
            found |= {str(each.id): each.payload or {} for each in page}
            if offset is None:
                return {
                    key: each
                    for key, each in found.items()
                    if users is None or str(each.get("user_id")) in users
                }

    def get(self, collection: str, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
        return (
            {str(each.id): each.payload or {} for each in self._client.retrieve(collection, _ids(keys))}
            if keys
            else {}
        )

    def delete(self, collection: str, keys: Sequence[str]) -> int:
        there = list(self.get(collection, keys))
        if there:
            self._client.delete(collection, _ids(there), wait=True)
        return len(there)


@contextmanager
def connect(where: str, api_key: str) -> Iterator[Vectors]:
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
            yield Vectors(client)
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
