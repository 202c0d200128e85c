"""The sources of a workspace, and asking them all one question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from memory.errors import NotFound
from memory.models import Workspace
from memory.sources.base import Kind, Listing, Source, SourceError
from memory.sources.builtin import Builtin


@dataclass(frozen=True)
class Holding:
    """One source's answer. With an `error`, nothing is known: that is never the same as empty."""

    source: Source
    listing: Listing
    error: str = ""

    @property
    def status(self) -> str:
        if self.listing.items:
            return "found"
        return "unknown" if self.error or self.listing.doubts else "empty"

    @property
    def complete(self) -> bool:
        return not (self.error or self.listing.doubts)

    @property
    def notes(self) -> list[str]:
        """Why the answer is not complete."""
        return [self.error] if self.error else list(self.listing.doubts)

    @property
    def files(self) -> int:
        return self.listing.counts()[Kind.FILES]

    @property
    def conversations(self) -> int:
        return self.listing.counts()[Kind.CONVERSATIONS]


def connected(workspace: Workspace) -> list[Source]:
    return [Builtin(workspace)]


def named(workspace: Workspace, name: str) -> Source:
    for source in connected(workspace):
        if source.name == name:
            return source
    raise NotFound(f"There is no source named “{name}”.")


def survey(sources: Sequence[Source], question: Callable[[Source], Listing]) -> list[Holding]:
    def ask(source: Source) -> Holding:
        try:
            return Holding(source, question(source))
        except SourceError as error:
            return Holding(source, Listing([]), str(error))

    return [ask(source) for source in sources]
