"""What goes into a request's package, what stays out, and why."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from django.db.models import TextChoices

from console.desk.models import ErasureRequest, Package, State
from console.desk.packages import redaction, supplied
from console.desk.requests import requester
from memory.errors import NotFound, Refused
from memory.identity import identifiers
from memory.identity.subject import Subject
from memory.sources import mentions
from memory.sources.base import CLAIMED, CONTENT, Doubt, Item, Kind, Source, SourceError
from memory.sources.findings import Code, Finding, gaps, sentences
from memory.sources.holdings import referrer
from memory.store.subjects import resolve


class Out(TextChoices):
    """Why an item is not in the package. The person reads these too."""

    STAFF = "left_out_by_staff", "Left out by staff after review"
    REDACTED = "redacted", "Passages redacted by staff after review"
    SHARED = "shared", "From a channel that other people share, and not cleared for release"
    RESTRICTED = "restricted", "Restricted, with no consent or legal duty on record"
    UNREAD = "unread", "Could not be read, or was changed or deleted before the package was built"
    DERIVED = "derived", "A derived record, such as an entry in a search index"


class PackageItem(NamedTuple):
    item: Item
    owner: str  # As a person would know it.
    ref: str
    # For a shared item, its reference with its present version: a review does not cover later writes.
    shared: str
    out: str  # An `Out`, or empty if it goes in.
    redacted: int  # How many passages were chosen in it.
    version: str  # Changes when the item does.
    match: str = ""  # The key of the possible match by which it was claimed.


@dataclass
class SourceContents:
    """One source's part."""

    source: Source
    entries: list[PackageItem]
    findings: list[Finding]

    @property
    def notes(self) -> list[str]:
        """Why it may hold more than is listed."""
        return sentences(gaps(self.findings))

    def going(self, *kinds: Kind) -> list[PackageItem]:
        return [entry for entry in self.entries if entry.item.kind in kinds and not entry.out]


def subject(request: ErasureRequest) -> Subject:
    return requester.target(request).subject(request.workspace)


def digest(request: ErasureRequest, person: Subject) -> str:
    """Names the IDs and the choices, but not the data, which a busy agent changes by the second."""
    terms = [person.ids, sorted(request.left_out), sorted(request.reviewed), request.basis]
    masked = [{"masks": sorted(request.masks)}] if request.masks else []
    return request.workspace.hasher("package")(
        json.dumps([*terms, *request.claimed, *supplied.terms(request), *masked])
    )


def current(request: ErasureRequest) -> Package | None:
    """The newest build, unless its IDs or choices are out of date. A closed request's cannot change."""
    newest = request.packages.defer("listed").last()
    try:
        return (
            newest
            if newest and (request.closed or newest.digest == digest(request, subject(request)))
            else None
        )
    except Refused:  # No ID is confirmed any longer.
        return None


def awaits_approval(request: ErasureRequest) -> bool:
    """Whether the next approval is of the package, and not of an erasure."""
    if request.state != State.AWAITING_APPROVAL or not request.asks_for_copy or request.erasure_started:
        return False
    return not (request.asks_for_erasure and (package := current(request)) and package.settled)


def survey(request: ErasureRequest, person: Subject) -> list[SourceContents]:
    """Ask every source now, with no transaction open."""
    target = requester.target(request)
    asking = target.survey(request.workspace)
    holdings = asking.with_gaps(target.find_everywhere(asking))
    if target.claimed:  # Only the search finds some of them.
        [holdings] = mentions.everywhere([mentions.Surveyed(asking, holdings, target.mentions)])
    shares = []
    for holding in supplied.added_to(holdings, request, person):
        doubts = [each for each in holding.listing.doubts if not (each.items and each.items[0].mention)]
        items = [item for item in holding.listing.items if not item.mention]
        holding = replace(holding, listing=replace(holding.listing, items=items, doubts=doubts))
        try:
            entries = _sort_out(request, person, holding.source, items, doubts)
            shares.append(
                SourceContents(
                    holding.source, entries, list(dict.fromkeys([*holding.findings, *holding.gaps]))
                )
            )
        except SourceError as error:
            shares.append(SourceContents(holding.source, [], [Finding(Code.FAULT, detail=str(error))]))
    return shares


def later(package: Package, shares: list[SourceContents]) -> set[str]:
    """The versions of what has been written since the package was built. One from release 1.0 lists none."""
    listed = set(package.listed.split())
    entries = (entry for share in shares for entry in share.entries if entry.item.kind in CONTENT)
    return {
        entry.version
        for entry in entries
        if (entry.version not in listed if listed else entry.item.changed_since(package.created_at))
    }


def left_out(shares: list[SourceContents]) -> Counter[str]:
    entries = [entry for share in shares for entry in share.entries]
    passages = sum(entry.redacted for entry in entries if not entry.out)
    return Counter(entry.out for entry in entries if entry.out) + Counter({Out.REDACTED.value: passages})


def reasons(counts: dict[str, int]) -> list[tuple[str, int]]:
    return [(str(why.label), counts[why]) for why in Out if counts.get(why)]


def _sort_out(
    request: ErasureRequest, person: Subject, source: Source, items: list[Item], doubts: list[Doubt]
) -> list[PackageItem]:
    items = [item for item in items if item.kind != Kind.IDENTITY and not item.unconfirmed]
    if not items:
        return []
    names = source.names(
        {item.owner for item in items if not item.owner.startswith(identifiers.CONVERSATION)}
    )
    channels = _channels(request, person, source, items, names)
    refer, stamp = referrer(request.workspace, source.name), request.workspace.hasher("reviewed")
    left, reviewed, marks = set(request.left_out), set(request.reviewed), redaction.chosen(request)
    referred = [(item, refer(item)) for item in items]
    # Every version of a file goes with the one that was left out, as a later write can make a new one.
    dropped = {(item.kind, item.scope, item.name) for item, ref in referred if ref in left}
    claimed = {item: each.key for each in doubts if each.decision == CLAIMED for item in each.items}
    entries = []
    for item, ref in referred:
        version = stamp(f"{ref} {_edition(source, item)}")
        shared, out = f"{ref}.{version}" if item.owner in channels else "", ""
        if item.kind not in CONTENT:
            out = Out.DERIVED.value
        elif (item.kind, item.scope, item.name) in dropped:
            out = Out.STAFF.value
        elif shared and shared not in reviewed:
            out = Out.SHARED.value
        elif item.restricted and not request.basis:
            out = Out.RESTRICTED.value
        owner = max(names.get(item.owner) or [item.owner])
        entries.append(
            PackageItem(
                item, owner, ref, shared, out, len(marks.get(ref, ())), version, claimed.get(item, "")
            )
        )
    return entries


def _edition(source: Source, item: Item) -> str:
    """Changes when the item does. Where its source gives no size or time, only its content can tell."""
    changed = item.written_at or item.updated_at
    if item.size or changed or item.kind not in CONTENT:
        return f"{item.size} {changed}"
    try:
        return hashlib.sha256(source.read(item)).hexdigest()
    except (NotFound, SourceError):
        return "unread"


def _channels(
    request: ErasureRequest, person: Subject, source: Source, items: list[Item], names: dict[str, list[str]]
) -> set[str]:
    """The owners that several people write under, however the request came to reach them."""
    owners = {owner for owner, ids in names.items() if any(map(identifiers.is_shared, ids))}
    owners.update(item.owner for item in items if identifiers.is_shared(item.owner))
    if slack := list(filter(identifiers.is_shared, person.ids)):
        owners |= source.owners(resolve(request.workspace, slack))
    conversations = (item for item in items if item.kind == Kind.CONVERSATIONS and item.owner in owners)
    return owners | {identifiers.conversation_key(item.name) for item in conversations}


def withheld(package: Package) -> int:
    return sum(count for why, count in package.left_out.items() if why not in (Out.DERIVED, Out.REDACTED))


def counts(package: Package) -> dict[str, int]:
    """How many of each kind it holds."""
    held: Counter[str] = Counter()
    for source in package.sources:
        held.update({kind.value: source.get(kind, 0) for kind in CONTENT})
    return held


def by_source(request: ErasureRequest) -> list[dict[str, Any]]:
    """What the newest package took from each source, in the form of an erasure's results."""
    package = request.packages.last()
    return [
        {
            "name": source["name"],
            "result": "failed" if source["notes"] else "read",
            "included": sum(source.get(kind, 0) for kind in CONTENT),
            "label": source.get("label", source["name"]),
            "findings": source.get("findings", []),
            "notes": source["notes"],
            "deleted": 0,
            "counts": {},
            "kinds": {},
            "remaining": {},
            "read_back_at": None,
        }
        for source in (package.sources if package else [])
    ]
