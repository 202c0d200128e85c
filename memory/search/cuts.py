"""The ways to take one mention out of a text, and making the cuts. Every other character stays."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from memory.search.folding import Rewrite, Span

REDACTED = "[erased]"
COMMA, ENTRY_BREAK = r"\s*,\s*", r"\r?\n§\r?\n"
AROUND, LONGEST = 120, 2000  # Characters in a preview: beside a cut, and of the cut.
_JSON_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")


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

    def moved(self, by: int) -> "Cut":
        return self._replace(start=self.start + by, end=self.end + by)


Ways = dict[Extent, list[Cut]]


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
    ways: Ways
    best: Extent  # The least that takes their data out.
    block: str = ""  # What its block is called, such as `section`.
    beside: list[str] = field(default_factory=list)  # The fields that tell it from an identical one.

    @classmethod
    def value(cls, at: Span, spans: Sequence[Span], ways: Ways, best: Extent, record: Cut | None) -> "Spot":
        """A value in JSON, YAML or the like. `record` removes the record that it is, or is in."""
        return cls("value", *at, spans, ways | ({Extent.BLOCK: [record]} if record else {}), best, "record")

    @classmethod
    def record(cls, at: Span, spans: Sequence[Span], inner: Iterable["Spot"], removal: Cut) -> "Spot":
        """A record about the person, with the spots that lie inside it."""
        return cls.value(at, spans, {Extent.NAME: name_cuts(inner)}, Extent.BLOCK, removal)

    def moved(self, by: int) -> "Spot":
        ways = {extent: [cut.moved(by) for cut in made] for extent, made in self.ways.items()}
        spans = [(start + by, end + by) for start, end in self.spans]
        return replace(self, start=self.start + by, end=self.end + by, spans=spans, ways=ways)

    def reach(self, extent: Extent) -> Span:
        """Returns the stretch that holds the spot and all of that extent's cuts."""
        cuts = self.ways.get(extent, ())
        return min([self.start, *(cut.start for cut in cuts)]), max([self.end, *(cut.end for cut in cuts)])


class JsonString:
    """Carries offsets between a JSON string's value and the text in which it is spelt, quotes included, `at`."""

    def __init__(self, text: str, at: Span) -> None:
        self._start, self._end = at[0] + 1, at[1] - 1
        self._escapes = Rewrite.of(text[self._start : self._end], _JSON_ESCAPE, lambda escape: "?")

    def spans_in_value(self, spans: Sequence[Span]) -> list[Span]:
        return list(map(self._escapes.forth, relative(spans, self._start, self._end)))

    def cuts_in_text(self, cuts: Iterable[Cut]) -> list[Cut]:
        spelt = (Cut(*self._escapes.back(cut[:2]), json.dumps(cut.new)[1:-1]) for cut in cuts)
        return [cut.moved(self._start) for cut in spelt]


def replacements(spans: Iterable[Span], new: str = REDACTED) -> list[Cut]:
    return [Cut(start, end, new) for start, end in spans]


def name_cuts(spots: Iterable[Spot]) -> list[Cut]:
    return [cut for spot in spots for cut in spot.ways[Extent.NAME]]


def touching(spans: Sequence[Span], start: int, end: int) -> Sequence[Span]:
    """Returns those of the spans, which are sorted and apart, that overlap this stretch."""
    near = spans[max(bisect_left(spans, (start, start)) - 1, 0) : bisect_left(spans, (end, end))]
    return [span for span in near if span[1] > start]


def within(spans: Sequence[Span], start: int, end: int) -> list[Span]:
    """As `touching`, clipped to the stretch."""
    return [(max(a, start), min(b, end)) for a, b in touching(spans, start, end)]


def relative(spans: Sequence[Span], start: int, end: int) -> list[Span]:
    """As `within`, counted from the stretch's start."""
    return [(a - start, b - start) for a, b in within(spans, start, end)]


def settled(text: str, cuts: Iterable[Cut]) -> list[Cut]:
    """Returns the cuts in order, merged where they overlap, and each widened by the separator that goes with it."""
    merged: list[Cut] = []
    for cut in sorted(cuts, key=lambda cut: (cut.start, -cut.end, bool(cut.new))):
        last = merged[-1] if merged else None
        if last and (cut.start < last.end or _are_neighbours(text, last, cut)):
            merged[-1] = last._replace(end=max(last.end, cut.end))
        else:
            merged.append(cut)
    return [_with_separator(text, cut) if cut.separator else cut for cut in merged]


def apply(text: str, cuts: Iterable[Cut]) -> str:
    kept, at = [], 0
    for cut in settled(text, cuts):
        kept += [text[at : cut.start], cut.new]
        at = cut.end
    return "".join(kept) + text[at:]


def close_together(cuts: Iterable[Cut], gap: int, most: int | None = None) -> list[list[Cut]]:
    """Groups sorted cuts that lie at most `gap` characters apart, up to `most` in a group."""
    groups: list[list[Cut]] = []
    for cut in cuts:
        if not groups or cut.start - groups[-1][-1].end > gap or len(groups[-1]) == most:
            groups.append([])
        groups[-1].append(cut)
    return groups


def changes(text: str, cuts: Iterable[Cut]) -> list[Change]:
    """Returns the cuts in context, with those that lie close together shown as one."""
    return [_change(text, group) for group in close_together(settled(text, cuts), AROUND)]


def _are_neighbours(text: str, a: Cut, b: Cut) -> bool:
    return bool(a.separator and b.separator and re.fullmatch(b.separator, text[a.end : b.start]))


def _change(text: str, cuts: list[Cut]) -> Change:
    start, end = cuts[0].start, cuts[-1].end
    new = apply(text[start:end], (cut.moved(-start) for cut in cuts))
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
