"""The tie between a place on disk and a connected source that it is part of."""

import os
from typing import NamedTuple

from console.audit.actors import Actor
from memory.sources.abilities import HasPlaces
from memory.sources.base import Item, Source


class Claim(NamedTuple):
    """A connected source that a place is part of, and who is acting in its workspace."""

    actor: Actor
    source: Source

    def item(self, address: str) -> Item | None:
        """Returns the source's item for a file, or None if the file is not the source's."""
        assert isinstance(self.source, HasPlaces)
        found = self.source.item_at(address)
        return found if found or self.source.local else self.source.item_at(os.path.realpath(address))


def names_of(source: Source, owners: set[str]) -> set[str]:
    return owners.union(*source.names(owners).values()) if owners else set()
