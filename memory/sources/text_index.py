"""Finding, among very many names, the few that hold a fragment."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable
from io import StringIO
from itertools import accumulate


class TextIndex:
    """Keeps the texts as one string, so that a question is one `str.find` and not a loop over them."""

    def __init__(self, texts: Iterable[str]) -> None:
        joined = StringIO()
        self._ends = array("q", accumulate(joined.write(f"{text.casefold()}\0") for text in texts))
        self._text = joined.getvalue()

    def holding(self, fragments: Iterable[str]) -> list[int]:
        """Returns, in order, the positions of at least the texts that hold one of the fragments in any case."""
        found = set()
        for fragment in {each.casefold() for each in fragments}:
            at = 0
            while 0 <= (at := self._text.find(fragment, at)) < len(self._text):
                found.add(position := bisect_right(self._ends, at))
                at = self._ends[position]
        return sorted(found)
