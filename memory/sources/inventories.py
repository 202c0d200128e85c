"""One inventory of each source, for everyone who is waiting."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy

from memory.identity.links import CONV, Walk
from memory.models import Workspace
from memory.sources import linking
from memory.sources.abilities import Relational
from memory.sources.base import Listing, Source, SourceError
from memory.sources.coverage import Coverage, Ownership
from memory.sources.holdings import Holding, side_by_side

_GONE_MEANWHILE = 1000  # More unattributed conversations than this are not worth listing again.


class Inventories:
    """Each is taken when it is first needed, and then kept. A look that must be fresh needs new ones."""

    def __init__(self, workspace: Workspace, keys: Iterable[Mapping[str, Collection[str]]] = ()) -> None:
        """`keys` are those that each person's erasure has kept, by source. See `Relational`."""
        self._workspace, self.links = workspace, linking.links_of(workspace)
        self._keys: dict[str, set[str]] = defaultdict(set)
        for kept in keys:
            for name, each in kept.items():
                self._keys[name].update(each)
        self._taken: dict[str, Coverage | SourceError] = {}

    def take(self, sources: Sequence[Source]) -> None:
        """Take these now, side by side. One that falls silent is waited for once, and not for each person."""
        due = [each for each in sources if not (each.all_owned or each.name in self._taken)]
        slow = [each.name for each in due if isinstance(each, Relational)]
        for taken in side_by_side(due, self._holding, waiting_for=slow):
            self._taken[taken.source.name] = taken.coverage or SourceError(taken.error)

    def of(self, source: Source) -> Coverage:
        """Raises SourceError. A source that has failed is not asked again."""
        if source.name not in self._taken:
            try:
                self._taken[source.name] = self._coverage(source)
            except SourceError as error:
                self._taken[source.name] = error
        taken = self._taken[source.name]
        if isinstance(taken, SourceError):
            raise taken
        return taken

    @contextmanager
    def for_everyone(self, source: Source) -> Iterator[Source]:
        """One person's source, as a pass that serves them all must see it."""
        if not isinstance(source, Relational):
            yield source
            return
        whole = copy(source)  # The person's own must go on deleting by their keys alone.
        keys = sorted(self._keys.get(source.name, ()))
        with whole.surveying(keys, [link.reads for link in self.links], quick=False):
            yield whole

    def _holding(self, source: Source) -> Holding:
        return Holding(source, Listing([]), coverage=self._coverage(source))

    def _coverage(self, source: Source) -> Coverage:
        with self.for_everyone(source) as whole:
            return self._sorted(whole)

    def _sorted(self, source: Source) -> Coverage:
        links = [each for each in self.links if each.source in ("", source.name)]
        walk = Walk(links)
        coverage = Coverage.of_source(self._workspace, source, walk)
        if walk.failed or not any(CONV in link.kinds for link in links):
            return coverage
        # The links were asked after the listing. A conversation that went in between, and its link's row with it,
        # would pass for nobody's.
        in_conversations = (item for item in coverage.items if item.conversation)
        unknown = [item for item in in_conversations if coverage.ownership(item) == Ownership.UNATTRIBUTED]
        if not 0 < len(unknown) <= _GONE_MEANWHILE:
            return coverage
        still = {name for item in source.inventory() for name in (item.handle, item.conversation)}
        gone = {item for item in unknown if still.isdisjoint([item.handle, item.conversation])}
        left = (item for item in coverage.items if item not in gone)
        return Coverage(self._workspace, source, left, walk) if gone else coverage
