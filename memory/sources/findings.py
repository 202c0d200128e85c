"""What was learnt about a source, as codes. Results, receipts, letters and exit statuses all come from these.

A code is stored and printed on receipts, so its value never changes. The sentences here are for staff, and
nothing reads them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any, Literal, NamedTuple, get_args

# The exceptions in Article 17(3) of the GDPR, on which a source may keep data. Holds name them alike.
Ground = Literal["expression", "legal_duty", "public_health", "archiving", "legal_claims"]
GROUNDS: tuple[str, ...] = get_args(Ground)


class Code(StrEnum):
    # The person's data that is still there.
    HELD = "held"
    HOLD = "hold"  # Names a hold that keeps it, and its ground.
    HELD_BY_HAND = "held_by_hand"  # The same, in a source that Expunge cannot list.
    KEPT = "kept"
    KEPT_FOR = "kept_for"  # Names the legal ground on which a source's settings keep it.
    COPY_OWED = "copy_owed"
    UNDELETABLE = "undeletable"
    UNAPPROVED = "unapproved"
    STILL_THERE = "still_there"
    # Data that may be theirs.
    POSSIBLE_MATCH = "possible_match"
    STRUCK = "struck"
    UNATTRIBUTED = "unattributed"
    LEFTOVERS = "leftovers"
    UNDECODABLE = "undecodable"
    OUT_OF_REACH = "out_of_reach"
    OWNERS_UNKNOWN = "owners_unknown"
    MANUAL = "manual"
    FAULT = "fault"
    # What a source says of its own deletes.
    SOFT_DELETE = "soft_delete"
    UNCHECKABLE = "uncheckable"
    UNCONFIRMED = "unconfirmed"
    SCRUBBED = "scrubbed"
    BLANKED = "blanked"
    BY_TABLE = "by_table"
    WAITING = "waiting"  # Only while the source has no result.
    # How far the search went.
    SEARCHED = "searched"
    NOT_SEARCHED = "not_searched"
    UNLINKED_OWNERS = "unlinked_owners"
    SHARED = "shared"
    SHARED_UNDECODABLE = "shared_undecodable"
    # About the request as a whole.
    ADDRESS_UNRESOLVED = "address_unresolved"
    LINK_FAILED = "link_failed"
    LINK_OUTSIDE = "link_outside"
    TASK_OPEN = "task_open"
    TASK_DONE = "task_done"
    SUPPLIED = "supplied"
    ATTESTED = "attested"
    REMARK = "remark"


class Finding(NamedTuple):
    """It holds no ID, path or content, so it may outlive an erasure."""

    code: Code
    kind: str = ""  # Of the data that it counts.
    count: int = 0  # type: ignore[assignment]  # Hides tuple.count.
    hold: str = ""
    name: str = ""  # Of a link or a legal ground, or the reference of a task.
    detail: str = ""  # The source's own words. They are shown, and decide nothing.

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> "Finding":
        return cls(**{**stored, "code": Code(stored["code"])})

    def dump(self) -> dict[str, Any]:
        return {"code": self.code.value} | {
            name: value for name, value in zip(self._fields[1:], self[1:], strict=True) if value
        }

    @property
    def is_gap(self) -> bool:
        """Whether more of the person's data may be there than was listed."""
        return self.code in _GAPS


_GAPS = {
    Code.POSSIBLE_MATCH,
    Code.UNATTRIBUTED,
    Code.LEFTOVERS,
    Code.UNDECODABLE,
    Code.OUT_OF_REACH,
    Code.OWNERS_UNKNOWN,
    Code.MANUAL,
    Code.FAULT,
    Code.UNCONFIRMED,
    Code.ADDRESS_UNRESOLVED,
    Code.LINK_FAILED,
}

_SENTENCES = {
    Code.HELD: "Kept under a legal hold: {what}.",
    Code.KEPT: "Kept on a legal ground: {what}.",
    Code.KEPT_FOR: "Kept in {detail}, on the ground {name}.",
    Code.BY_TABLE: "Their rows, by table: {detail}.",
    Code.BLANKED: "Their rows stay, with these columns blanked: {detail}.",
    Code.WAITING: "Waiting.",
    Code.HOLD: "Hold {hold}: {detail}.",
    Code.HELD_BY_HAND: "Hold {hold} ({detail}) covers their data there. Delete nothing until it is released.",
    Code.OWNERS_UNKNOWN: "No link knows any of the IDs that it files data under, so an address cannot lead to "
    "that data. Mend the link, or give the person’s ID.",
    Code.UNLINKED_OWNERS: "IDs there that no link knows, and no address leads to: {count:,}. One could be an "
    "account of theirs that the app has deleted.",
    Code.COPY_OWED: "Kept until a copy that the person has asked for is delivered, refused or cancelled: {what}.",
    Code.UNDELETABLE: "Cannot be deleted from here: {what}.",
    Code.UNAPPROVED: "Outside the approved plan, and left for a new approval: {what}.",
    Code.STILL_THERE: "Still there after the delete: {what}.",
    Code.POSSIBLE_MATCH: "Possible matches that nobody has claimed or struck out, and are left alone: {count:,}.",
    Code.STRUCK: "Left because staff found them to be about someone else: {what}.",
    Code.UNATTRIBUTED: "Tied to nobody, so it cannot be shown that none is this person’s: {what}.",
    Code.LEFTOVERS: "Left behind by the library’s own earlier deletes, and not yet purged: {what}.",
    Code.UNDECODABLE: "Encrypted or not plain data, so it could not be read or searched: {what}.",
    Code.MANUAL: "Expunge cannot reach this system, so a task covers it.",
    Code.UNCONFIRMED: "Its answer could not be understood, so it may hold more.",
    Code.SEARCHED: "Its text was searched for the person’s known IDs, addresses and names. That misses "
    "paraphrase, images and compressed files.",
    Code.NOT_SEARCHED: "This source cannot be searched, so mentions in other people’s data may remain.",
    Code.SHARED: "Shared data, which belongs to no one person and was only searched: {what}.",
    Code.SHARED_UNDECODABLE: "Declared shared, and not searched because it could not be read: {what}.",
    Code.ADDRESS_UNRESOLVED: "No link tied the e-mail address to exactly one account, so data filed under the "
    "person’s account was not found.",
    Code.LINK_FAILED: "The link “{name}” failed, so IDs and conversations that it would give are missing.",
    Code.LINK_OUTSIDE: "The tables that the link “{name}” reads are outside this request, "
    "and may still name the person.",
    Code.TASK_OPEN: "Task {name}, to delete by hand, is still open.",
    Code.TASK_DONE: "Task {name}, to delete by hand, was closed on someone’s word.",
    Code.SUPPLIED: "Staff looked by hand, and attached whatever they found.",
    Code.ATTESTED: "Attested {detail}, in task {name}: what Expunge could not delete here is gone. Expunge has "
    "not checked that, and its counts are from the earlier check.",
}
_NOUNS = {
    "files": ("file", "files"),
    "conversations": ("conversation", "conversations"),
    "records": ("record", "records"),
    "mentions": ("mention", "mentions"),
    "derived": ("derived record", "derived records"),
    "identity": ("list of IDs", "lists of IDs"),
    "matches": ("possible match", "possible matches"),
}


def in_words(counts: Mapping[str, int]) -> str:
    """Such as “14 files and 3 conversations”; empty for nothing."""
    parts = [
        f"{counts[kind]:,} {nouns[counts[kind] != 1]}" for kind, nouns in _NOUNS.items() if counts.get(kind)
    ]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def counted(code: Code, counts: Mapping[Any, int]) -> list[Finding]:
    """One finding for each kind of which there is any."""
    return [Finding(code, str(kind), count) for kind, count in counts.items() if count]


def amounts(findings: Iterable[Finding], *codes: Code) -> Counter[str]:
    """How many of each kind the findings with these codes count."""
    return sum((Counter({each.kind: each.count}) for each in findings if each.code in codes), Counter())


def gaps(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.is_gap]


def sentences(findings: Iterable[Finding]) -> list[str]:
    """Findings that differ only in their kind share a sentence."""
    alike: dict[Finding, list[Finding]] = defaultdict(list)
    for finding in findings:
        alike[finding._replace(kind="", count=0)].append(finding)
    said = []
    for first, group in alike.items():
        counts, sentence = amounts(group, first.code), _SENTENCES.get(first.code, "")
        values = first._asdict() | {"what": in_words(counts), "count": counts.total()}
        ending = "" if "{detail}" in sentence else first.detail
        said.append(f"{sentence.format(**values)} {ending}".strip())
    return said
