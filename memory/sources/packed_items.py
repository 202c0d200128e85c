"""A source's whole inventory in little memory. Its items are kept in compressed pages."""

import pickle
import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, compress

from memory.batching import batches
from memory.sources.base import CONTENT, Item
from memory.sources.support import activity

PAGE = 128
_OPEN_PAGES = 32  # So a small inventory is unpacked only once.
_NONE = -1


class PackedItems(Sequence[Item]):
    """Items in their order, and by handle. Those with one handle are an item and what is derived from it."""

    def __init__(self, items: Iterable[Item]) -> None:
        pages: list[bytes] = []
        self._page = lru_cache(_OPEN_PAGES)(lambda number: _unpacked(pages[number]))
        self._last: dict[str, int] = {}  # The position of each handle's last item.
        self._earlier = array("q")  # For each position, the one before it with the same handle.
        self._is_main = bytearray()
        has_content = bytearray()  # For each position, whether its handle has had any so far.
        for page in batches(items, PAGE):
            for item in page:
                earlier = self._last.get(item.handle, _NONE)
                had_content = earlier != _NONE and has_content[earlier]
                first_content = item.kind in CONTENT and not had_content
                if first_content and earlier != _NONE:
                    self._is_main[min(self._positions(item.handle))] = False
                self._is_main.append(first_content or earlier == _NONE)
                has_content.append(had_content or first_content)
                self._last[item.handle] = len(self._earlier)
                self._earlier.append(earlier)
            pages.append(zlib.compress(pickle.dumps(list(map(tuple, page))), 1))
            activity.note()
        self._pages = len(pages)

    def __len__(self) -> int:
        return len(self._earlier)

    def __getitem__(self, position: int) -> Item:  # type: ignore[override]
        return self._page(position // PAGE)[position % PAGE]

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(map(self._page, range(self._pages)))

    def with_handle(self, handle: str) -> list[Item]:
        return [self[position] for position in sorted(self._positions(handle))]

    def are_first(self) -> Iterator[bool]:
        """Yields for each item whether it is the first with its handle."""
        return map(_NONE.__eq__, self._earlier)

    def main(self, handles: Iterable[str] | None = None) -> Iterator[Item]:
        """Yields one item for each handle, or each of these: its first with content, or else its first."""
        if handles is None:
            return compress(self, self._is_main)
        positions = {position for handle in handles for position in self._positions(handle)}
        return (self[position] for position in sorted(positions) if self._is_main[position])

    def _positions(self, handle: str) -> Iterator[int]:
        position = self._last.get(handle, _NONE)
        while position != _NONE:
            yield position
            position = self._earlier[position]


def _unpacked(page: bytes) -> list[Item]:
    """The bytes are this process's own. Nothing that a store holds is ever unpickled here."""
    return list(map(Item._make, pickle.loads(zlib.decompress(page))))
