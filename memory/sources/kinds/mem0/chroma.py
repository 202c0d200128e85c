"""mem0's collections in Chroma, where a point's payload is a record's metadata."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from memory.sources.abilities import Scrub
from memory.sources.kinds.mem0.vectors import Points, VectorStore
from memory.sources.support import sqlite
from memory.sources.support.chroma import Record, Store


class ChromaStore(VectorStore):
    def __init__(self, store: Store) -> None:
        self._store, self.unproven = store, store.unproven

    def open(self, *, write: bool) -> AbstractContextManager[Points]:
        return nullcontext(self)

    def is_key(self, key: str) -> bool:
        return bool(key)

    def names(self) -> list[str]:
        return self._store.collections()

    def has(self, collection: str) -> bool:
        return collection in self._store.collections()

    def points(self, collection: str) -> Iterator[tuple[str, dict[str, Any]]]:
        return ((each.id, _payload(each)) for each in self._store.records(collection))

    def get(self, collection: str, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
        return {each.id: _payload(each) for each in self._store.records(collection, keys)}

    def delete(self, collection: str, keys: Sequence[str]) -> int:
        return self._store.delete({collection: keys}) if keys else 0

    def scrub(self, history: Path, collections: Sequence[str]) -> Scrub:
        sqlite.scrub([history])
        done = self._store.scrub()
        return Scrub(done.clean, f"Its history file was rewritten. {done.note}")


def _payload(record: Record) -> dict[str, Any]:
    """Sorted, since a server's order changes from call to call, and a mention is known by its exact text."""
    return dict(sorted(record.metadata.items()))
