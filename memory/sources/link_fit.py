"""Whether the links fit the sources. A link that runs can still be about other IDs than a source uses."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

from memory.sources.coverage import numbered_conversations
from memory.sources.holdings import Holding


class Misfits(NamedTuple):
    """Names of sources. A plan settles them, since its own deletes would change the answer."""

    overlapping: Sequence[str] = ()  # They number their conversations alike, so an ID alone names none.
    unreached: Sequence[str] = ()  # No link knows any of their owners.


def overlapping(holdings: Sequence[Holding]) -> list[str]:
    names = {
        each.source.name: (
            numbered_conversations(each.listing.items),
            each.coverage.numbered_conversations if each.coverage else set(),
        )
        for each in holdings
    }
    alike = {
        source
        for pair in combinations(names, 2)
        if any(not one.isdisjoint(other) for one, other in product(*(names[each] for each in pair)))
        for source in pair
    }
    return [source for source in names if source in alike]
