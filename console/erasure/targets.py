"""What an erasure is aimed at."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from memory.models import Workspace
from memory.sources import registry
from memory.sources.base import Listing, Source
from memory.store.subjects import Subject, resolve


@dataclass(frozen=True)
class Target:
    ids: tuple[str, ...] = ()  # As confirmed.
    # The other IDs and conversations that those led to. Once the member's rows are deleted, nothing else
    # ties what is left in other sources to the person.
    linked: tuple[str, ...] = ()

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Target":
        return cls(
            **{name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
        )

    def dump(self) -> dict[str, Any]:
        return asdict(self)

    def subject(self, workspace: Workspace) -> Subject:
        """The person as the store knows them now."""
        return resolve(workspace, self.ids, self.linked)

    def remembering(self, owners: set[str]) -> "Target":
        return replace(self, linked=tuple(sorted(owners - set(self.ids))))

    @property
    def names(self) -> set[str]:
        return {*self.ids, *self.linked}

    def pseudonyms(self, workspace: Workspace) -> list[str]:
        """Of every name, conversations included, under which the console may have filed something."""
        return workspace.pseudonyms(self.names)

    def sources(self, workspace: Workspace) -> list[Source]:
        return registry.connected(workspace)

    def find(self, source: Source, subject: Subject) -> Listing:
        return source.find(subject)
