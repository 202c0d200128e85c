"""What a Chroma folder and a Chroma server have in common, for the kinds that keep their data in one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from memory.sources.abilities import Scrub
from memory.sources.findings import Finding

TENANT, DATABASE = "default_tenant", "default_database"


class Record(NamedTuple):
    """Everything but its vector."""

    id: str
    document: str | None
    uri: str | None
    metadata: dict[str, Any]


class Store(ABC):
    """One database of one tenant. Every method raises SourceError when it cannot tell."""

    # What must be said when it lists nothing of a person's.
    unproven: Sequence[Finding] = ()

    @abstractmethod
    def collections(self) -> list[str]: ...

    @abstractmethod
    def descriptions(self) -> dict[str, dict[str, Any]]:
        """Each collection's own metadata, by its name."""

    @abstractmethod
    def other_databases(self) -> list[str]:
        """The names of those beside it, as far as it can see them."""

    @abstractmethod
    def records(self, collection: str, ids: Collection[str] | None = None) -> Iterator[Record]:
        """All of them, or those of these IDs that are there. A missing collection has none."""

    @abstractmethod
    def delete(self, ids: Mapping[str, Collection[str]]) -> int:
        """Takes the IDs by collection, and returns how many were there."""

    @abstractmethod
    def scrub(self) -> Scrub: ...
