"""What Expunge needs from mem0's vector store. mem0 itself, and its delete_all, are never called."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from memory.identity.identifiers import UUID_FORM
from memory.sources.abilities import Scrub
from memory.sources.base import Item
from memory.sources.findings import Finding


class Points(Protocol):
    """An open store. A point is an ID with its payload."""

    def names(self) -> Iterable[str]:
        """Of every collection."""

    def has(self, collection: str) -> bool: ...

    def points(self, collection: str) -> Iterable[tuple[str, dict[str, Any]]]:
        """Every one, expired ones too. A missing collection has none."""

    def get(self, collection: str, keys: Sequence[str]) -> dict[str, dict[str, Any]]: ...

    def delete(self, collection: str, keys: Sequence[str]) -> int:
        """Returns how many were there."""


class VectorStore(ABC):
    # What must be said when it lists nothing of a person's.
    unproven: Sequence[Finding] = ()

    @abstractmethod
    def open(self, *, write: bool) -> AbstractContextManager[Points]: ...

    @abstractmethod
    def scrub(self, history: Path, collections: Sequence[str]) -> Scrub:
        """Clears what it can of deleted points, and rewrites the history file."""

    def is_key(self, key: str) -> bool:
        """Whether a point can have this ID."""
        return bool(UUID_FORM.fullmatch(key))

    def sqlite_files(self, history: Path, collections: Sequence[str]) -> list[Path]:
        """Those that show whether a scrub is needed. With none, it always is."""
        return []

    def elsewhere(self, collection: str) -> list[Item]:
        """An item that cannot be read, for each other place that has such a collection and is not searched."""
        return []
