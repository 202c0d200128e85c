"""Finding, among very many names, the few that hold a fragment."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Generic, TypeVar

T = TypeVar("T")


class TextIndex(Generic[T]):
    """Keeps the texts as one string, so that a question is one `str.find` and not a loop over them."""

    def __init__(self, entries: Iterable[tuple[T, str]]) -> None:
        self._values: list[T] = []
        texts = []
        for value, text in entries:
            self._values.append(value)
            texts.append(f"{text.casefold()}\0")
        self._text, self._ends = "".join(texts), list(accumulate(map(len, texts)))

    def holding(self, fragments: Iterable[str]) -> list[T]:
        """Returns, in order, at least the values whose text holds one of the fragments in any case."""
        found = set()
        for fragment in {each.casefold() for each in fragments}:
            at = 0
            while 0 <= (at := self._text.find(fragment, at)) < len(self._text):
                found.add(number := bisect_right(self._ends, at))
                at = self._ends[number]
        return [self._values[number] for number in sorted(found)]
