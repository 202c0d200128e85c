"""The plan: what would go, what would stay and why, by scope."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from console.erasure import obstacles
from console.erasure.holds import InForce
from console.erasure.obstacles import Left
from console.erasure.targets import Target, hit_keys
from console.people import content
from memory.identity import identifiers
from memory.models import Workspace
from memory.sources import registry
from memory.sources.base import Item, Kind, Source, SourceError
from memory.sources.findings import in_words
from memory.store.subjects import Subject

STAYS = {
    Left.DUE: "",
    Left.STRUCK: "Struck out as someone else’s",
    Left.HELD: "A legal hold",
    Left.UNSUPPORTED: "This source has no way to delete it",
}


class Line(NamedTuple):
    """The items of one kind in one scope."""

    source: str
    owner: str
    project: str
    environment: str
    kind: str
    stays: str  # Why they will not be deleted; empty if they will.
    total: int

    @property
    def scope(self) -> tuple[str, str, str, str]:
        return self.source, self.owner, self.project, self.environment


class Hit(NamedTuple):
    """A mention, with the exact text that would be cut out."""

    ref: str  # Bound to that text.
    key: str  # By which it is struck out.
    source: str
    owner: str  # As a person would know it.
    project: str
    environment: str
    name: str
    part: str  # `line`, `entry`, `message`, `file`, or `index` for the line that points to a file that goes.
    text: str  # Empty for a restricted conversation.
    stays: str


@dataclass(frozen=True)
class Plan:
    ids: tuple[str, ...]
    sources: tuple[str, ...]
    lines: tuple[Line, ...]
    unknown: dict[str, str] = field(default_factory=dict)  # Why a source could not be checked.
    doubts: dict[str, list[str]] = field(default_factory=dict)
    members: dict[str, list[str]] = field(default_factory=dict)  # The external IDs of each member's key.
    hits: tuple[Hit, ...] = ()
    remarks: list[str] = field(default_factory=list)
    # In place of `lines` after a restore: for each source, the items that went before, and when.
    repeat: dict[str, dict[str, str]] | None = None

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Plan":
        lines = tuple(Line(*line) for line in stored["lines"])
        tuples: dict[str, Any] = {
            "ids": tuple(stored["ids"]),
            "sources": tuple(stored["sources"]),
            "lines": lines,
        }
        tuples["hits"] = tuple(Hit(*hit) for hit in stored["hits"])
        return cls(**stored | tuples)

    def dump(self) -> dict[str, Any]:
        return vars(self).copy()

    @property
    def going(self) -> list[Line]:
        return [line for line in self.lines if not line.stays]

    @property
    def staying(self) -> list[Line]:
        return [line for line in self.lines if line.stays]

    @property
    def unsettled(self) -> set[str]:
        """The sources that could not say all that they hold."""
        return {*self.unknown, *self.doubts}

    @property
    def held(self) -> bool:
        return any(line.stays == STAYS[Left.HELD] for line in self.lines)

    @property
    def scopes(self) -> set[tuple[str, str, str, str]]:
        """Where an approval of this plan allows deleting."""
        return {line.scope for line in self.going if line.kind != Kind.MENTIONS}

    @property
    def cuts(self) -> set[str]:
        """The mentions that an approval of this plan allows cutting out."""
        return {hit.ref for hit in self.hits if not hit.stays}

    @property
    def totals(self) -> Counter[str]:
        totals: Counter[str] = Counter()
        for line in self.going:
            totals[line.kind] += line.total
        return totals

    @property
    def summary(self) -> str:
        """Such as “14 files and 3 conversations”; empty if nothing goes."""
        return in_words(self.totals)

    @property
    def people(self) -> int:
        """Members of the built-in store. Another source's member for the same ID is not a second person."""
        return len(self.members.keys() & set(self.ids))

    @property
    def mixes_in_a_channel(self) -> bool:
        """Whether it would wipe a shared channel along with something else."""
        external = [value for value in self.ids if identifiers.is_external(value)]
        return any(map(identifiers.is_shared, external)) and max(len(external), self.people) > 1

    @property
    def warnings(self) -> list[str]:
        """Signs that this is more than one person's data."""
        warnings = []
        if any(map(identifiers.is_shared, self.ids)):
            warnings.append(
                "This includes a Slack channel that several people share. Everyone’s data there goes."
            )
        if self.people > 1:
            warnings.append(f"These are {self.people} separate members. Check that all are one person.")
        return warnings

    def name_of(self, owner: str) -> str:
        """One ID that tells a member from the others in the plan. `user:` sorts last, and is best known."""
        return max(self.members.get(owner) or [owner])

    def digest(self, workspace: Workspace) -> str:
        """Names the IDs and scopes, but not their counts, which a busy agent changes by the second."""
        kept = sorted(line[:-1] for line in self.staying)
        return workspace.hasher("plan")(
            json.dumps([self.ids, sorted(self.scopes), sorted(self.cuts), kept, sorted(self.unknown)])
        )


@dataclass(frozen=True)
class Changes:
    """How a plan differs from an earlier one."""

    new_ids: list[str]
    added: list[Line]
    removed: list[Line]
    recounted: list[tuple[Line, int]]  # With the earlier count.
    new_hits: int  # Mentions that are new, or whose text has changed.
    widens: bool  # It has an ID or a scope that the earlier one's approval would not cover.

    def __bool__(self) -> bool:
        return bool(self.new_ids or self.added or self.removed or self.recounted or self.widens)


def build(workspace: Workspace, target: Target, subject: Subject) -> tuple[Plan, list[Item]]:
    """Ask every source now. Also gives what would go, less bare member rows and untouched templates."""
    holdings = registry.survey(
        target.sources(workspace), lambda source: target.find(workspace, source, subject)
    )
    totals: Counter[tuple[str, str, str, str, str, str]] = Counter()
    unknown = {holding.source.name: holding.error for holding in holdings if holding.error}
    learned: list[Item] = []
    hits: list[Hit] = []
    members = subject.members
    for source, items in ((each.source, each.listing.items) for each in holdings if each.listing.items):
        try:
            sorted_out = obstacles.sort_out(source, items, InForce(workspace, source))
        except SourceError as error:
            unknown[source.name] = str(error)
            continue
        totals.update((source.name, *item.scope, item.kind, STAYS[left]) for item, left in sorted_out)
        members = source.names({item.owner for item in items if not item.mention}) | members
        hits += _hits(workspace, source, sorted_out)
        due = (item for item, left in sorted_out if left == Left.DUE)
        learned += (
            item for item in due if item.kind != Kind.IDENTITY and not (item.is_template or item.unconfirmed)
        )
    plan = Plan(
        ids=subject.ids,
        members=members,
        sources=tuple(holding.source.name for holding in holdings),
        lines=tuple(sorted((Line(*key, total) for key, total in totals.items()), key=_reading_order)),
        unknown=unknown,
        hits=tuple(hits),
        remarks=[f"{each.source.name}: {remark}" for each in holdings for remark in each.listing.remarks],
        doubts={each.source.name: each.notes for each in holdings if each.notes and not each.error},
    )
    return plan, learned


def _hits(workspace: Workspace, source: Source, sorted_out: list[tuple[Item, Left]]) -> Iterator[Hit]:
    found = [(item, item.mention, left) for item, left in sorted_out if item.mention]
    if not found:
        return
    names = source.names({item.owner for item, *_ in found})
    refer, key_of = content.referrer(workspace, source.name), hit_keys(workspace, source.name)
    for item, mention, left in found:
        owner = max(names.get(item.owner) or [item.owner])
        part = "index" if mention.because else mention.part.kind
        text = "" if item.restricted else mention.part.text
        yield Hit(
            refer(item),
            key_of(item),
            source.name,
            owner,
            item.project,
            item.environment,
            item.name,
            part,
            text,
            STAYS[left],
        )


def compare(earlier: Plan, now: Plan) -> Changes:
    before = {line[:-1]: line for line in earlier.lines}
    after = {line[:-1]: line for line in now.lines}
    new_ids = [value for value in now.ids if value not in earlier.ids]
    freed = {line.scope for line in earlier.staying if line[:-1] not in after}
    return Changes(
        new_ids=new_ids,
        added=[line for key, line in after.items() if key not in before],
        removed=[line for key, line in before.items() if key not in after],
        recounted=[(line, before[key].total) for key, line in after.items() if before.get(key, line) != line],
        new_hits=len(now.cuts - earlier.cuts),
        widens=bool(new_ids or now.scopes - earlier.scopes or freed & now.scopes or now.cuts - earlier.cuts),
    )


def _reading_order(line: Line) -> tuple[object, ...]:
    is_conversation_memory = line.owner.startswith("conv:")
    place = line.project, line.environment, is_conversation_memory, line.owner
    return line.source, line.kind == Kind.IDENTITY, *place, line.kind != Kind.FILES, line.kind
