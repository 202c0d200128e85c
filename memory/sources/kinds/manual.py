"""A system that Expunge cannot reach. It stands in every request, so that someone deals with it by hand."""

from collections.abc import Sequence

from pydantic import Field

from memory.errors import NotFound
from memory.identity.subject import Subject
from memory.sources.abilities import WorkedByHand
from memory.sources.base import Item, Listing, Settings, Source
from memory.sources.findings import Code, Finding


class ManualSettings(Settings):
    owner: str = Field("", title="Owner", description="The name of the staff member who gets its tasks")
    instructions: str = Field(
        "", title="Instructions", description="How to find, copy and delete a person there"
    )


class Manual(Source, WorkedByHand):
    title = "A system handled by hand"
    settings: ManualSettings
    holds = ()
    all_owned = True
    searchable = False

    @property
    def keeper(self) -> str:
        return self.settings.owner

    @property
    def instructions(self) -> str:
        return self.settings.instructions

    def check(self) -> None:
        """There is nothing to reach."""

    def find(self, subject: Subject) -> Listing:
        return Listing([], findings=[Finding(Code.MANUAL)])

    def inventory(self) -> list[Item]:
        return []

    def read(self, item: Item) -> bytes:
        raise NotFound("Expunge cannot read this system.")

    def delete(self, items: Sequence[Item]) -> int:
        return 0
