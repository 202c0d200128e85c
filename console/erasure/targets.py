"""What an erasure is aimed at."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from memory.models import Workspace
from memory.sources import registry
from memory.sources.base import Listing, Source
from memory.store.subjects import Subject, resolve


@dataclass(frozen=True)
class Target:
    ids: tuple[str, ...] = ()
    # Kept because once a conversation is deleted, nothing else ties its `conv:` memory to the person.
    conversations: tuple[str, ...] = ()

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Target":
        return cls(
            **{name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
        )

    def dump(self) -> dict[str, Any]:
        return asdict(self)

    def refreshed(self, workspace: Workspace) -> "Target":
        """With the IDs and conversations that the store ties to the person now."""
        subject = resolve(workspace, self.ids, self.conversations)
        return replace(self, ids=subject.ids, conversations=tuple(sorted(subject.conversations)))

    def sources(self, workspace: Workspace) -> list[Source]:
        return registry.connected(workspace)

    def find(self, source: Source) -> Listing:
        return source.find(Subject(self.ids, frozenset(self.conversations)))
