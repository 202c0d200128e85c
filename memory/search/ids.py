"""Where IDs stand in a text, with no letter beside them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from memory.identity import uuids
from memory.search.folding import LETTER, Span


def standing(text: str, alone: Iterable[str] = (), loosely: Iterable[str] = ()) -> Iterator[Span]:
    """Yields their spans in order, with the longest where two overlap. `loosely`, a mark may join one to more."""
    found = [
        *(span for name in alone for span in _spans(text, name, *_edges(loosely=False))),
        *(span for name in loosely for span in _spans(text, name, *_edges(loosely=True))),
    ]
    reached = 0
    for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
        if start >= reached:
            reached = end
            yield start, end


def _spans(text: str, name: str, before: re.Pattern[str], after: re.Pattern[str]) -> Iterator[Span]:
    spelt, at = re.compile(re.escape(name), re.IGNORECASE if uuids.is_one(name) else 0), 0
    while at < len(text) and (found := spelt.search(text, at)):
        if before.match(text, found.start()) and after.match(text, found.end()):
            yield found.span()
        at = found.start() + 1


@cache
def _edges(*, loosely: bool) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Apart from any ID, since they take tens of milliseconds to compile."""
    if loosely:
        return re.compile(f"(?<!{LETTER})"), re.compile(f"(?!{LETTER})")
    return re.compile(f"(?<!{LETTER}|[_@])(?<!{LETTER}[.+-])"), re.compile(f"(?!{LETTER}|[_@]|[.+-]{LETTER})")
