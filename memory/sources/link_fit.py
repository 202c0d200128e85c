"""Whether the links fit the sources. A link that runs can still be about other IDs than a source uses."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from memory.identity import identifiers, uuids
from memory.sources.base import Kind
from memory.sources.holdings import Holding


class Misfits(NamedTuple):
    """Names of sources. A plan settles them, since its own deletes would change the answer."""

    overlapping: Sequence[str] = ()  # They number their conversations alike, so an ID alone names none.
    unreached: Sequence[str] = ()  # No link knows any of their owners.


def is_random(name: str) -> bool:
    """Whether two systems are unlikely both to have come up with it."""
    runs = re.findall(
        r"[0-9A-Za-z]{12,}", name.replace("-", "") if identifiers.UUID_FORM.search(name) else name
    )
    return uuids.is_one(name) or any(re.search(r"\d", run) and not run.isdecimal() for run in runs)


def overlapping(holdings: Sequence[Holding]) -> list[str]:
    names = {
        each.source.name: {
            item.name
            for item in (*each.listing.items, *(each.coverage.items if each.coverage else ()))
            if item.kind == Kind.CONVERSATIONS
        }
        for each in holdings
    }
    uses = Counter(name for each in names.values() for name in each)
    shared = {name for name, count in uses.items() if count > 1 and not is_random(name)}
    return [source for source, each in names.items() if not shared.isdisjoint(each)]
