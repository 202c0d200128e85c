"""Records about the person in text that is neither JSON nor YAML: XML, TOML and INI, and printed objects."""

import re
from collections.abc import Iterator, Sequence

from memory.search import about
from memory.search.cuts import Cut, Extent, Spot, replacements, within
from memory.search.folding import Span

_Pair = tuple[str, int, int]  # A key, and where its value lies.

_PAIR = re.compile(r"""(?<![\w-])([\w-]{1,64})["']?[ \t]*[:=][ \t]*("[^"\n]*"|'[^'\n]*'|[^\r\n,{}]+)""")
_FLAT = re.compile(r"\{[^{}]*\}")
_TABLE = re.compile(
    r"^\[\[?[\w. \"-]+\]\]?[ \t]*\r?\n(?:(?:[\w.-]+[ \t]*=.*|[ \t\r]*)(?:\n|\Z))+", re.MULTILINE
)
_TAG = re.compile(r"<(/?)([\w:.-]+)([^<>]*)>")


def spots(text: str, spans: Sequence[Span]) -> Iterator[Spot]:
    """Yields the person's records in order, with none inside another."""
    flat = ((Cut(*found.span(), "{}"), _pairs(text, *found.span())) for found in _FLAT.finditer(text))
    tables = ((Cut(*found.span()), _pairs(text, *found.span())) for found in _TABLE.finditer(text))
    records, done = [*flat, *tables, *_elements(text)], 0
    for cut, pairs in sorted(records, key=lambda each: (each[0].start, -each[0].end)):
        if cut.start >= done and (inside := within(spans, cut.start, cut.end)):
            filled = ((key, a, b) for key, a, b in pairs if text[a:b].strip("\"' "))
            judged = ((key, about.is_only_them_in(text, inside, a, b)) for key, a, b in filled)
            if about.record_is_theirs(judged):
                done = cut.end
                yield Spot.value(cut[:2], inside, {Extent.NAME: replacements(inside)}, Extent.BLOCK, cut)


def _pairs(text: str, start: int, end: int) -> Iterator[_Pair]:
    return ((found[1], *found.span(2)) for found in _PAIR.finditer(text, start, end))


def _elements(text: str) -> Iterator[tuple[Cut, Iterator[_Pair]]]:
    """Yields each XML element below the outermost, with its attributes and its children as fields."""
    open_tags: list[tuple[re.Match[str], list[_Pair]]] = []
    for tag in _TAG.finditer(text):
        if not tag[1]:
            open_tags.append((tag, list(_pairs(text, *tag.span(3)))))
        if open_tags and open_tags[-1][0][2] == tag[2] and (tag[1] or tag[3].endswith("/")):
            opening, fields = open_tags.pop()
            if open_tags:
                if not fields:
                    open_tags[-1][1].append((tag[2], opening.end(), tag.start()))
                yield _with_its_lines(text, opening.start(), tag.end()), iter(fields)


def _with_its_lines(text: str, start: int, end: int) -> Cut:
    before = re.search(r"\n([ \t]*)\Z", text[max(start - 100, 0) : start])
    after = re.compile(r"[ \t]*\r?\n").match(text, end)
    return Cut(start - len(before[1]), after.end()) if before and after else Cut(start, end)
