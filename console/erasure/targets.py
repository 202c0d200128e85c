"""What an erasure is aimed at, and finding it in a source."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any

from memory.identity.links import Linked, Walk
from memory.identity.subject import Subject
from memory.models import Workspace
from memory.sources import linking, registry
from memory.sources.abilities import ListsByAge, Selection
from memory.sources.base import Item, Listing, Source, SourceError, Why
from memory.sources.coverage import Coverage
from memory.sources.findings import Code, Finding
from memory.sources.holdings import Holding, side_by_side
from memory.sources.inventories import Inventories
from memory.sources.link_fit import Misfits
from memory.sources.survey import Survey
from memory.store import fences
from memory.store.subjects import resolve

LEFTOVERS = "leftovers"  # The owner, in a purge, of what is tied to nobody.


@dataclass(frozen=True)
class Target:
    ids: tuple[str, ...] = ()  # As confirmed.
    # The other IDs and conversations that those led to. Once the member's rows are deleted, nothing else
    # ties what is left in other sources to the person.
    linked: tuple[str, ...] = ()
    mentions: tuple[str, ...] = ()  # Their confirmed names and addresses, to look for in others' data.
    struck: tuple[str, ...] = ()  # The keys of mentions and possible matches that are someone else's.
    claimed: tuple[str, ...] = ()  # The keys of possible matches that are theirs.
    links: dict[str, Any] = field(default_factory=dict)  # A `Linked`. A run never follows the links anew.
    link_rows: dict[str, Any] = field(default_factory=dict)  # A `Walk.seen`.
    finds_nothing: bool | None = False  # When it was planned. None lets the next plan decide.
    misfits: dict[str, list[str]] = field(default_factory=dict)  # A `Misfits`, from the same moment.
    # By source, the conversations that went. A late write brings one back with no owner.
    erased: dict[str, list[str]] = field(default_factory=dict)
    keys: dict[str, list[str]] = field(default_factory=dict)  # By source. See `abilities.Relational`.
    seen: tuple[str, ...] = ()  # The keys of what had to be left, so that a re-check raises only what is new.
    kept_in: tuple[str, ...] | None = None  # The sources where a hold kept data, as of the last re-check.
    # Either of these takes the place of `ids`.
    everyone: bool = False
    leftovers: bool = False
    # The rest narrow it, and allow anything when empty. Times are in ISO form.
    only: tuple[str, ...] = ()  # Names of sources.
    kinds: tuple[str, ...] = ()
    project: str = ""
    environment: str = ""
    spared: tuple[list[str], ...] = ()  # Projects with environments that are left alone. Empty means all.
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

    @property
    def whole_person(self) -> bool:
        """Only then are links followed, text searched and all other data accounted for."""
        return not (self.everyone or self.only)

    def subject(self, workspace: Workspace) -> Subject:
        """The person as the store knows them now, and as the links last did."""
        return resolve(workspace, self.ids, self.linked, Linked(**self.links))

    def following_links(self, workspace: Workspace) -> "Target":
        """It calls other databases, so no transaction may be open."""
        walk = Walk(linking.links_of(workspace) if self.whole_person else [], self.link_rows)
        if not walk.has_links:
            return replace(self, links={}, link_rows={})
        linked = linking.identify(workspace, self.ids, self.linked, walk).linked
        return replace(self, links=linked.dump(), link_rows=walk.seen)

    def remembering(self, owners: set[str]) -> "Target":
        return replace(self, linked=tuple(sorted(owners - set(self.ids))))

    def having_seen(self, keys: Iterable[str]) -> "Target":
        return replace(self, seen=tuple(sorted({*self.seen, *keys})))

    @property
    def names(self) -> set[str]:
        return {*self.ids, *self.linked}

    def pseudonyms(self, workspace: Workspace) -> list[str]:
        """Of every name, conversations included, under which the console may have filed something."""
        return workspace.pseudonyms(self.names)

    @property
    def fenced(self) -> set[str]:
        """Whose writes must wait. Deleting one file, or by age, passes over whatever is written meanwhile."""
        if self.path or self.updated_before:
            return set()
        return {fences.EVERYONE} if self.everyone else self.names

    def sources(self, workspace: Workspace) -> list[Source]:
        return [each for each in registry.connected(workspace) if not self.only or each.name in self.only]

    def survey(self, workspace: Workspace, inventories: Inventories | None = None) -> Survey:
        return Survey(
            workspace,
            self.subject(workspace),
            claimed=self.claimed,
            struck=self.struck,
            erased=self.erased,
            keys=self.keys,
            finds_nothing=self.finds_nothing,
            misfits=Misfits(**self.misfits),
            follow_links=self.whole_person,
            inventories=inventories if self.whole_person else None,
        )

    def find_everywhere(self, survey: Survey) -> list[Holding]:
        sources = self.sources(survey.workspace)
        if survey.inventories:
            survey.inventories.take(sources)
        if self.whole_person:
            return survey.ask(sources)
        return side_by_side(sources, lambda source: self.find(survey, source))

    def find(self, survey: Survey, source: Source) -> Holding:
        """Without the search. Raises SourceError."""
        if self.whole_person:
            return survey.ask_one(source)
        if self.leftovers:
            return Holding(source, _leftovers(survey.workspace, source))
        before = datetime.fromisoformat(self.updated_before) if self.updated_before else None
        wanted = Selection(self.kinds, self.project, self.environment, before)
        if not self.everyone:
            listing = survey.ask_one(source).listing
        elif isinstance(source, ListsByAge):
            listing = source.find_all(wanted)
        else:
            source.check()
            raise SourceError("It cannot list its data by age.")
        doubts = [doubt for doubt in listing.doubts if doubt.why == Why.OTHER_READING]
        return Holding(source, Listing(self._narrow(listing.items, wanted), doubts, listing.findings))

    def _narrow(self, items: list[Item], wanted: Selection) -> list[Item]:
        items = items if wanted == Selection() else list(filter(wanted.allows, items))
        for project, environment in self.spared:
            place = Selection(project=project, environment=environment)
            items = [item for item in items if not place.allows(item)]
        if self.path:
            items = [item for item in items if (item.owner, item.name) == (self.owner, self.path)]
        if self.as_of:
            items = [item for item in items if not item.changed_since(datetime.fromisoformat(self.as_of))]
        return items


def _leftovers(workspace: Workspace, source: Source) -> Listing:
    walk = Walk(linking.links_of(workspace))
    items = Coverage(workspace, source, source.inventory(), walk).leftovers
    if walk.failed:  # It may tie some of them to a person.
        return Listing(
            [], findings=[Finding(Code.LINK_FAILED, name=a, detail=b) for a, b in walk.failed.items()]
        )
    return Listing([item._replace(owner=item.owner or LEFTOVERS) for item in items])
