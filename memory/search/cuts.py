"""The ways to take one mention out of a text, and making the cuts. Every other character stays."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from memory.search.folding import Span

REDACTED = "[erased]"
COMMA, ENTRY_BREAK = r"\s*,\s*", r"\r?\n§\r?\n"
AROUND, LONGEST = 120, 2000  # Characters in a preview: beside a cut, and of the cut.


class Extent(StrEnum):
    """How much goes, from least to most."""

    NAME = "name"
    SENTENCE = "sentence"
    BLOCK = "block"
    FILE = "file"

    @property
    def width(self) -> int:
        return list(Extent).index(self)


class Cut(NamedTuple):
    start: int
    end: int
    new: str = ""
    separator: str = ""  # The pattern of what stands between it and its neighbours. One of those goes too.


class Change(NamedTuple):
    """A cut in its context, for a reviewer."""

    lead: str
    gone: str
    new: str
    trail: str


@dataclass(frozen=True, eq=False)
class Spot:
    """One place that names the person, and so one decision: a line, an entry, a value, a record or a message."""

    kind: str
    start: int
    end: int
    spans: Sequence[Span]
    ways: dict[Extent, list[Cut]]
    best: Extent  # The least that takes their data out.
    block: str = ""  # What its block is called, such as `section`.
    beside: list[str] = field(
        default_factory=list
    )  # What tells it from an identical one, if its text does not.

    def reach(self, extent: Extent) -> Span:
        cuts = self.ways.get(extent, ())
        return min([self.start, *(cut.start for cut in cuts)]), max([self.end, *(cut.end for cut in cuts)])


def masks(spans: Iterable[Span]) -> list[Cut]:
    return [Cut(start, end, REDACTED) for start, end in spans]


def within(spans: Sequence[Span], start: int, end: int) -> list[Span]:
    """Those of the sorted spans that touch this stretch, cut down to it."""
    first = max(bisect_left(spans, (start, start)) - 1, 0)
    touching = spans[first : bisect_left(spans, (end, end))]
    return [(max(a, start), min(b, end)) for a, b in touching if b > start]


def relative(spans: Sequence[Span], start: int, end: int) -> list[Span]:
    """As `within`, counted from the stretch's start."""
    return [(a - start, b - start) for a, b in within(spans, start, end)]


def settled(text: str, cuts: Iterable[Cut]) -> list[Cut]:
    """In order, with none inside another, and with the separators that go."""
    merged: list[Cut] = []
    for cut in sorted(cuts, key=lambda cut: (cut.start, -cut.end, bool(cut.new))):
        last = merged[-1] if merged else None
        if last and cut.start < last.end:
            merged[-1] = last._replace(end=max(last.end, cut.end))
        elif (
            last
            and last.separator
            and cut.separator
            and re.fullmatch(cut.separator, text[last.end : cut.start])
        ):
            merged[-1] = last._replace(end=cut.end)
        else:
            merged.append(cut)
    return [_with_separator(text, cut) if cut.separator else cut for cut in merged]


def apply(text: str, cuts: Iterable[Cut]) -> str:
    kept, at = [], 0
    for cut in settled(text, cuts):
        kept += [text[at : cut.start], cut.new]
        at = cut.end
    return "".join(kept) + text[at:]


def changes(text: str, cuts: Iterable[Cut]) -> list[Change]:
    """Cuts that lie close together are shown as one."""
    groups: list[list[Cut]] = []
    for cut in settled(text, cuts):
        if groups and cut.start - groups[-1][-1].end <= AROUND:
            groups[-1].append(cut)
        else:
            groups.append([cut])
    return [_change(text, group) for group in groups]


def _change(text: str, cuts: list[Cut]) -> Change:
    start, end = cuts[0].start, cuts[-1].end
    new = apply(text[start:end], (Cut(cut.start - start, cut.end - start, cut.new) for cut in cuts))
    lead = "…" * (start > AROUND) + text[max(start - AROUND, 0) : start]
    trail = text[end : end + AROUND] + "…" * (len(text) > end + AROUND)
    return Change(lead, _shortened(text[start:end]), _shortened(new), trail)


def _shortened(text: str) -> str:
    more = len(text) - LONGEST
    return f"{text[:LONGEST]}… (and {more:,} more characters)" if more > 0 else text


def _with_separator(text: str, cut: Cut) -> Cut:
    if after := re.compile(cut.separator).match(text, cut.end):
        return Cut(cut.start, after.end())
    before = re.search(rf"(?:{cut.separator})\Z", text[max(cut.start - 200, 0) : cut.start])
    return Cut(cut.start - len(before[0]) if before else cut.start, cut.end)
