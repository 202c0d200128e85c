"""The plan: what would go, what would stay and why, by scope."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from console.erasure.blockers import Blocker
from memory.identity import identifiers
from memory.identity.links import Odds
from memory.models import Workspace
from memory.search.cuts import Change
from memory.sources.base import CLAIMED, Kind
from memory.sources.candidates import Candidate
from memory.sources.findings import Code, Finding, gaps, in_words, sentences
from memory.sources.kinds import builtin

STAYS: dict[str, str] = {
    Blocker.NONE: "",
    Blocker.STRUCK: "Struck out as someone else’s",
    Blocker.HELD: "A legal hold",
    Blocker.OWED: "A copy is owed to the person",
    Blocker.KEPT: "Kept on a legal ground",
    Blocker.UNSUPPORTED: "This source has no way to delete it",
}
AT_ODDS: dict[str, str] = {
    Odds.PEOPLE: "Your records say that the addresses and accounts on this request belong to different people, so it "
    "cannot go ahead. Remove any that is not the requester’s. If all are theirs, open a request for each account.",
    Odds.ADDRESS: "Your records give this account another e-mail address than the one on this request. Check that the "
    "requester is the account’s holder. Nothing is e-mailed while that address is on the request.",
    Odds.UNKNOWN_ID: "Your records give this address another account, and do not know the ID on this request. Check "
    "that the ID is the requester’s too. Nothing is e-mailed while both are on the request.",
}


class Line(NamedTuple):
    """The items of one kind in one scope."""

    source: str
    owner: str
    project: str
    environment: str
    kind: str
    stays: str  # A `Blocker`: why they will not be deleted, or empty if they will.
    total: int

    @property
    def why(self) -> str:
        return STAYS[self.stays]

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
    extent: str = ""  # How much goes. With the rest, empty where the source leaves no choice.
    proposed: str = ""
    block: str = ""  # What its block is called, such as `section`.
    enclosed: bool = False  # It lies in a block or a file that goes.
    words: Sequence[str] = ()  # Those that were found.
    ways: Mapping[str, Sequence[Sequence[str]]] = {}  # For each extent, its changes as `cuts.Change`.
    attached: Sequence[str] = ()  # What a file in it says of them, which `text` has only in Base64.

    def summary(self) -> dict[str, Any]:
        facts = {name: value for name, value in self._asdict().items() if name != "ways"}
        changes = [Change(*each)._asdict() for each in self.ways.get(self.extent, ())]
        return facts | {"stays": self.why, "extents": list(self.ways), "changes": changes}

    @property
    def why(self) -> str:
        return STAYS[self.stays]

    @property
    def readable(self) -> str:
        return "\n".join(self.attached) or self.text


class Match(NamedTuple):
    """A possible match: what may be the person's or someone else's."""

    key: str
    source: str
    owner: str | None
    name: str
    why: str
    counts: dict[str, int]  # Of what claiming it adds to the plan, by kind.
    excerpt: str
    decision: str  # `claimed`, `struck` or empty.
    words: Sequence[str] = ()
    changes: Sequence[Sequence[str]] = ()  # Of a passage in someone else's data, if it is claimed.
    attached: Sequence[str] = ()

    @property
    def what(self) -> str:
        return in_words(self.counts)

    @property
    def is_passage(self) -> bool:
        return Kind.MENTIONS in self.counts

    def summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("key", "source", "owner", "name", "why", "counts")}


@dataclass(frozen=True)
class Plan:
    ids: tuple[str, ...]
    sources: tuple[str, ...]
    lines: tuple[Line, ...]
    unknown: dict[str, str] = field(default_factory=dict)  # Why a source could not be checked.
    # By source, with "" for those that are about no one source.
    findings: dict[str, list[Finding]] = field(default_factory=dict)
    members: dict[str, list[str]] = field(default_factory=dict)  # The external IDs of each member's key.
    origins: dict[str, str] = field(default_factory=dict)  # The link that gave each ID.
    hits: tuple[Hit, ...] = ()
    matches: tuple[Match, ...] = ()
    candidates: tuple[Candidate, ...] = ()  # Only where the IDs lead to no account.
    unidentified: bool = False  # It has only an address, and someone should say whose that is.
    at_odds: str = ""  # An `Odds`, if its IDs do not fit together.
    owed: bool = False  # A copy of some of it is, so it must wait.
    made_at: str = ""
    newest: str = ""  # When the last of what would go was written.
    # In place of `lines` after a restore: for each source, the items that went before, and when.
    repeat: dict[str, dict[str, str]] | None = None

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Plan":
        rows = {"lines": Line, "hits": Hit, "matches": Match, "candidates": Candidate}
        typed: dict[str, Any] = {
            name: tuple(row(*each) for each in stored.get(name, ())) for name, row in rows.items()
        }
        typed |= {"ids": tuple(stored["ids"]), "sources": tuple(stored["sources"])}
        typed["findings"] = {name: [*map(Finding.load, each)] for name, each in stored["findings"].items()}
        return cls(**stored | typed)

    def dump(self) -> dict[str, Any]:
        findings = {name: [each.dump() for each in found] for name, found in self.findings.items()}
        return vars(self) | {"findings": findings}

    @property
    def overall(self) -> list[Finding]:
        return self.findings.get("", [])

    @property
    def doubts(self) -> dict[str, list[str]]:
        """Why each source may hold more than is listed."""
        return {name: sentences(gaps(found)) for name, found in self.findings.items() if name and gaps(found)}

    @property
    def missing(self) -> list[str]:
        """Why any source may."""
        return sentences(gaps(self.overall))

    @property
    def remarks(self) -> list[str]:
        return [
            f"{builtin.shown(name)}: {sentence}" if name else sentence
            for name, found in self.findings.items()
            for sentence in sentences(
                each for each in found if not each.is_gap and each.code != Code.SEARCHED
            )
        ]

    @property
    def undecided(self) -> list[Match]:
        return [match for match in self.matches if not match.decision]

    @property
    def claims(self) -> set[str]:
        return {match.key for match in self.matches if match.decision == CLAIMED}

    @property
    def left_to_people(self) -> set[str]:
        """The keys of what Expunge finds, and cannot remove by itself."""
        fixed = (hit.key for hit in self.hits if hit.stays == Blocker.UNSUPPORTED)
        return {*fixed, *(match.key for match in self.undecided)}

    @property
    def going(self) -> list[Line]:
        return [line for line in self.lines if not line.stays]

    @property
    def staying(self) -> list[Line]:
        return [line for line in self.lines if line.stays]

    @property
    def unsettled(self) -> set[str]:
        """The sources that could not say all that they hold."""
        return set(self.sources) if self.missing else {*self.unknown, *self.doubts}

    @property
    def of_others(self) -> str:
        """What an approval does to other people's data, in words. Empty if nothing."""
        going = [hit for hit in self.hits if not hit.stays]
        deleted = {hit[2:7] for hit in going if hit.part == "file"}
        edited = {hit[2:7] for hit in going} - deleted
        said = [
            f"{verb} {len(items):,} item{'s' * (len(items) != 1)}{how}"
            for verb, items, how in (("edits", edited, ""), ("deletes", deleted, " whole"))
            if items
        ]
        owners = sorted({hit.owner for hit in going})
        whose = ", ".join(owners[:5]) + f" and {len(owners) - 5:,} more" * (len(owners) > 5)
        return f"This {' and '.join(said)} in other people’s data ({whose})." if going else ""

    @property
    def held(self) -> bool:
        return any(line.stays == Blocker.HELD for line in self.lines)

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
        """Signs that this is more than one person's data, or the wrong ID."""
        warnings = []
        if any(map(identifiers.is_shared, self.ids)):
            warnings.append(
                "This includes a Slack channel that several people share. Everyone’s data there goes."
            )
        if self.people > 1:
            warnings.append(
                f"These are {self.people} separate people in Expunge’s own store. Check that all are one person."
            )
        if self.at_odds:
            warnings.append(AT_ODDS[self.at_odds])
        if len(self.candidates) == 1 and not self.unidentified:
            warnings.append(
                f"Nothing is filed under these IDs, and everything that names them belongs to {self.candidates[0].id}. "
                "That is probably the person. If so, add that ID."
            )
        return warnings

    def name_of(self, owner: str) -> str:
        """One ID that tells a member from the others in the plan. `user:` sorts last, and is best known."""
        return max(self.members.get(owner) or [owner])

    def digest(self, workspace: Workspace) -> str:
        """Names the IDs and scopes, but not their counts, which a busy agent changes by the second."""
        kept = sorted(line[:-1] for line in self.staying)
        open_ends = [sorted(self.unknown), [each[:1] for each in gaps(self.overall)]]
        terms = [self.ids, sorted(self.scopes), sorted(self.cuts), sorted(self.claims), kept, open_ends]
        return workspace.hasher("plan")(json.dumps(terms))


@dataclass(frozen=True)
class Changes:
    """How a plan differs from an earlier one."""

    new_ids: list[str]
    added: list[Line]
    removed: list[Line]
    recounted: list[tuple[Line, int]]  # With the earlier count.
    new_hits: int  # Mentions that are new, or whose text has changed.
    lost_ids: list[str]  # A link gave these, and no longer says that they are the person's.
    widens: bool  # It has an ID or a scope that the earlier one's approval would not cover.

    def __bool__(self) -> bool:
        return bool(self.new_ids or self.added or self.removed or self.recounted or self.widens)


def compare(earlier: Plan, now: Plan) -> Changes:
    before = {line[:-1]: line for line in earlier.lines}
    after = {line[:-1]: line for line in now.lines}
    new_ids = [value for value in now.ids if value not in earlier.ids]
    freed = {line.scope for line in earlier.staying if line[:-1] not in after}
    lost_ids = [value for value in earlier.origins if value not in now.ids]
    more = now.scopes - earlier.scopes or freed & now.scopes or now.cuts - earlier.cuts
    return Changes(
        lost_ids=lost_ids,
        new_ids=new_ids,
        added=[line for key, line in after.items() if key not in before],
        removed=[line for key, line in before.items() if key not in after and line.source not in now.unknown],
        recounted=[(line, before[key].total) for key, line in after.items() if before.get(key, line) != line],
        new_hits=len(now.cuts - earlier.cuts),
        widens=bool(new_ids or lost_ids or more or now.claims - earlier.claims),
    )
