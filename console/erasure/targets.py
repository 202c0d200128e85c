"""What an erasure is aimed at."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

from console.people import content
from memory.models import Workspace
from memory.search.matcher import Matcher
from memory.sources import registry
from memory.sources.base import Item, Listing, Selection, Source
from memory.store import fences
from memory.store.subjects import Subject, resolve


@dataclass(frozen=True)
class Target:
    ids: tuple[str, ...] = ()  # As confirmed.
    # The other IDs and conversations that those led to. Once the member's rows are deleted, nothing else
    # ties what is left in other sources to the person.
    linked: tuple[str, ...] = ()
    mentions: tuple[str, ...] = ()  # Their confirmed names and addresses, to look for in others' data.
    struck: tuple[str, ...] = ()  # The keys of hits that are about a namesake.
    everyone: bool = False  # In place of `ids`.
    # The rest narrow it, and allow anything when empty. Times are in ISO form.
    only: tuple[str, ...] = ()  # Names of sources.
    kinds: tuple[str, ...] = ()
    project: str = ""
    environment: str = ""
    updated_before: str | None = None
    owner: str = ""  # With `path`: one file.
    path: str = ""
    as_of: str | None = None  # The file has not been written since.

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Target":
        tuples: dict[str, Any] = {
            name: tuple(value) for name, value in stored.items() if isinstance(value, list)
        }
        return cls(**stored | tuples)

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
        return [each for each in registry.connected(workspace) if not self.only or each.name in self.only]

    def find(self, workspace: Workspace, source: Source, subject: Subject) -> Listing:
        before = datetime.fromisoformat(self.updated_before) if self.updated_before else None
        wanted = Selection(self.kinds, self.project, self.environment, before)
        listing = source.find_all(wanted) if self.everyone else source.find(subject)
        items = listing.items if wanted == Selection() else list(filter(wanted.allows, listing.items))
        if self.path:
            items = [item for item in items if (item.owner, item.name) == (self.owner, self.path)]
        if self.as_of:
            items = [item for item in items if not item.changed_since(datetime.fromisoformat(self.as_of))]
        if not (self.mentions and source.searches):
            return replace(listing, items=items)
        hits = source.mentions(subject, Matcher(self.mentions))
        marked = _strike(hits.items, hit_keys(workspace, source.name), set(self.struck))
        return Listing([*items, *marked], listing.doubts + hits.doubts, listing.remarks + hits.remarks)

    @property
    def fenced(self) -> set[str]:
        """Whose writes must wait. Deleting one file, or by age, passes over whatever is written meanwhile."""
        if self.path or self.updated_before:
            return set()
        return {fences.EVERYONE} if self.everyone else self.names


def hit_keys(workspace: Workspace, source: str) -> Callable[[Item], str]:
    """Makes the key by which a hit is struck out. A file's covers its index line, and outlasts edits to it."""
    refer = content.referrer(workspace, source)

    def key(hit: Item) -> str:
        if hit.mention is None:
            return refer(hit)
        if hit.mention.because:
            return key(hit.mention.because)
        document = hit.mention.document
        return refer(
            document._replace(version=f"{document.version}:{hit.mention.anchor}")
            if hit.mention.anchor
            else document
        )

    return key


def _strike(hits: list[Item], key_of: Callable[[Item], str], struck: set[str]) -> Iterator[Item]:
    """A namesake's file keeps all of its lines, and a file with a namesake's line in it cannot go whole."""
    found = [(hit, hit.mention) for hit in hits if hit.mention]
    lines = (mention for hit, mention in found if not mention.because and key_of(hit) in struck)
    spared = struck | {key_of(mention.document) for mention in lines}
    for hit, mention in found:
        stays = key_of(hit) in spared or key_of(mention.document) in struck
        yield hit._replace(mention=mention._replace(struck=True)) if stays else hit
