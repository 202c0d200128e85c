"""Whether the links fit the sources. A link that runs can still be about other IDs than a source uses."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from memory.identity import uuids
from memory.sources.base import Kind
from memory.sources.holdings import Holding


class Misfits(NamedTuple):
    """Names of sources. A plan settles them, since its own deletes would change the answer."""

    overlapping: Sequence[str] = ()  # They number their conversations alike, so an ID alone names none.
    unreached: Sequence[str] = ()  # No link knows any of their owners.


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
    shared = {name for name, count in uses.items() if count > 1 and not uuids.is_random(name)}
    return [source for source, each in names.items() if not shared.isdisjoint(each)]
