"""Whose data holds an address or ID that nothing is filed under. One of them is likely the person."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from memory.identity import identifiers
from memory.identity.subject import Subject
from memory.sources.base import Item, SourceError, Why
from memory.sources.holdings import Holding


class Candidate(NamedTuple):
    id: str
    why: str


def among(subject: Subject, searched: Iterable[Holding]) -> list[Candidate]:
    """Returns the likely owners: first those that a link gives, then by how often their data names the person."""
    places: Counter[str] = Counter()
    for holding in searched:
        with suppress(SourceError):
            places.update(holding.name_owners(_naming(holding)))
    what = "address" if subject.has_no_account else "ID or name"
    whys = {
        value: f"The link {link} leads to this account, but it may be someone else’s."
        for value, link in sorted(subject.linked.undecided.items())
    }
    for owner, count in places.most_common():
        if ":" in owner and not owner.startswith((identifiers.CONVERSATION, identifiers.SLACK)):
            whys.setdefault(owner, f"Their data holds the {what} in {count:,} place{'s' * (count > 1)}.")
    return [Candidate(*each) for each in whys.items() if each[0] not in subject.ids]


def _naming(holding: Holding) -> list[Item]:
    doubts = (doubt for doubt in holding.undecided if doubt.why != Why.LINKED_TO_SEVERAL)
    hits = (item for item in holding.listing.items if item.mention and not item.mention.struck)
    found = [*hits, *(item for doubt in doubts for item in doubt.items[:1])]
    return [item.mention.document if item.mention else item for item in found]
