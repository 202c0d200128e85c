"""What is worth doing to a place's memory, most important first. Each pair of entries comes up once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import IntEnum
from typing import Any, NamedTuple

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit.actors import Actor
from console.erasure import holds
from console.upkeep import cleanup_sites
from console.upkeep.claims import Claim
from console.upkeep.cleanup_sites import ConnectedSite
from memory.errors import Problem
from memory.health import credentials, limits, plans, report
from memory.health.entries import Entry
from memory.health.snapshot import Snapshot
from memory.search import encodings
from memory.sources.base import Source

# The list of places examines no more than this while the page waits. A place's own page has no such limit.
SURVEYED_PLACES = 100
SURVEYED_BYTES = 500_000


class Concern(IntEnum):
    """In order of importance: what leaks, what misleads the agent, and then what is only wasted."""

    SECRETS = 1
    OVER_LIMIT = 2
    CONFLICTS = 3
    BROKEN_LINKS = 4
    REPEATS = 5
    NEAR_LIMIT = 6
    SNAPSHOTS = 7


class Group(NamedTuple):
    entries: Sequence[Entry]
    why: str = ""  # For a conflict, what they differ in.


@dataclass(frozen=True)
class Suggestion:
    concern: Concern
    count: int
    freed: int = 0  # In bytes.
    changes_prompt: bool = False
    groups: Sequence[Group] = ()
    facts: Sequence[dict[str, Any]] = ()  # Rows of the report, or of the limits.
    remove: Sequence[Entry] = ()  # What a trim would take to deal with it, where that is clear.


@dataclass(frozen=True)
class Advice:
    data: dict[str, Any] = field(default_factory=dict)  # The whole report.
    suggestions: Sequence[Suggestion] = ()
    alike: Sequence[Group] = ()  # Entries that resemble each other, but that no suggestion covers.
    blocked: str = ""  # Why some of it cannot be changed.
    error: str = ""  # Why nothing is known.


def of(site: ConnectedSite, snapshot: Snapshot) -> Advice:
    data = report.build(snapshot, today=site.today())
    entries = {entry.ref: entry for entry in snapshot.entries()}
    repeats = _repeats(snapshot, data, site.today())
    going = {group.entries[0].ref for group in repeats.groups}
    conflicts = [
        Group([entries[ref] for ref in pair], reason["why"])
        for pair, reason in zip(data["conflicts"], data["reasons"]["conflicts"], strict=True)
    ]
    old = plans.prune(snapshot)
    found = [
        _secrets(data, entries.values()),
        Suggestion(Concern.CONFLICTS, len(conflicts), groups=conflicts),
        _broken_links(snapshot, data),
        repeats,
        *_limits(snapshot, site.today()),
        Suggestion(Concern.SNAPSHOTS, len(old.snapshots), old.bytes_freed),
    ]
    # A superseded pair is a near one too.
    left = ([ref for ref in refs if ref not in going] for refs in (*data["exact"], *data["near"]))
    alike = [Group([entries[ref] for ref in refs]) for refs in left if len(refs) > 1]
    worth_doing = sorted((each for each in found if each.count), key=lambda each: each.concern)
    return Advice(data, worth_doing, alike, _blocked(site, snapshot) if worth_doing else "")


@action(May.RETAIN, "cleanup_advice.survey", "List places that hold memory")
def survey(
    *, actor: Actor, found: Iterable[cleanup_sites.SourcePlaces]
) -> list[tuple[Source, ConnectedSite, Advice | None]]:
    """Each place, largest first, with None for any past the limits.

    This takes no purpose and adds nothing to the listing's entry in the log, so only counts may be shown.
    """
    places = [(each.source, place) for each in found for place in each.places]
    surveyed: list[tuple[Source, ConnectedSite, Advice | None]] = []
    room, turns = SURVEYED_BYTES, SURVEYED_PLACES
    for source, place in sorted(places, key=lambda pair: -pair[1].label.size):
        site, advice = ConnectedSite(place, (Claim(actor, source),)), None
        if turns and place.label.size <= room:
            room, turns = room - place.label.size, turns - 1
            try:
                advice = of(site, place.snapshot())
            except Problem as problem:
                advice = Advice(error=str(problem))
        surveyed.append((source, site, advice))
    return surveyed


def _secrets(data: dict[str, Any], entries: Iterable[Entry]) -> Suggestion:
    found = data["secrets"]
    # Only a private key's first line is recognised. Taking that alone would leave the key, and hide it.
    paths = {each["path"] for each in found} - {
        each["path"] for each in found if each["kind"] == "private key"
    }
    holding = [entry for entry in entries if entry.path in paths and credentials.found_in(entry.raw)]
    return Suggestion(Concern.SECRETS, len(found), facts=found, remove=holding)


def _repeats(snapshot: Snapshot, data: dict[str, Any], today: date) -> Suggestion:
    """Each group is the entry that goes, and then the one that still says it."""
    if not (data["exact"] or data["superseded"]):
        return Suggestion(Concern.REPEATS, 0)
    plan = plans.dedupe(snapshot, today=today)
    groups = [Group([pick.entry, pick.kept]) for pick in plan.picks if pick.kept]
    return Suggestion(Concern.REPEATS, len(groups), plan.bytes_freed, plan.changes_prompt, groups)


def _broken_links(snapshot: Snapshot, data: dict[str, Any]) -> Suggestion:
    files = {file.path: file for file in snapshot.files}
    links, holding = [], []
    for index in (each for each in data["indexes"] if each["missing"]):
        file = files[index["path"]]
        lines = encodings.decode(file.content)[0].split("\n")
        broken = {lines[link["line"] - 1].strip() for link in index["missing"]}
        links += [{"path": file.path, **link} for link in index["missing"]]
        holding += [entry for entry in file.entries() if entry.raw in broken]
    return Suggestion(Concern.BROKEN_LINKS, len(links), facts=links, remove=holding)


def _limits(snapshot: Snapshot, today: date) -> Iterator[Suggestion]:
    rows = [row for row in limits.build(snapshot, today=today)["files"] if row["near_cap"]]
    # An index has two limits, and the fuller one speaks for it.
    fullest = {row["path"]: row for row in sorted(rows, key=lambda row: row["used"] / (row["cap"] or 1))}
    for concern, over in (Concern.OVER_LIMIT, True), (Concern.NEAR_LIMIT, False):
        files = [row for row in fullest.values() if row["over_cap"] == over]
        yield Suggestion(concern, len(files), facts=files)


def _blocked(site: ConnectedSite, snapshot: Snapshot) -> str:
    for claim in site.claims:
        if in_force := holds.ActiveHolds(claim.actor.workspace, claim.source):
            items = list(filter(None, (claim.item(site.place.address(file.path)) for file in snapshot.files)))
            if any(map(in_force.covers, items)):
                return cleanup_sites.HELD
            if any(map(in_force.owes, items)):
                return cleanup_sites.OWED
    return ""
