"""Mentions in Markdown and plain text: the line that has each, and the section, list or row that it heads."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memory.search import about
from memory.search.cuts import REDACTED, Cut, Extent, Span, Spot, masks, within

HEADING, ITEM, ROW, PLAIN, CODE, BLANK = "heading", "item", "row", "plain", "code", "blank"
WRAPPED = 40  # A shorter line was not broken for its length.

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_MARKER = re.compile(
    r"(?P<indent>[ \t>]*)(?:(?P<heading>#{1,6})[ \t]+|(?P<item>[-*+•]|\d{1,3}[.)])[ \t]+(?:\[[ xX]\] )?)?"
)
_FIELD = re.compile(r"[*_]*([^\W\d_][\w -]{0,30}?)[*_]*:[*_]*\s+(?=\S)")
_BLOCKS = {HEADING: "section", ITEM: "list item", PLAIN: "paragraph"}


class Line(NamedTuple):
    start: int
    body: int  # Past its indentation and marker.
    stop: int  # Before its break.
    end: int
    kind: str
    depth: int  # A heading's level, or else its indentation.


def lines_of(text: str) -> list[Line]:
    lines: list[Line] = []
    fenced = False
    for found in _LINE.finditer(text):
        marker = _MARKER.match(text, found.start(), found.end(1))
        if not (found[0] and marker):
            continue
        words, depth = found[1].strip(), len(marker["indent"].expandtabs(4))
        fence = words.startswith(("```", "~~~"))
        fenced ^= fence
        kind = (
            HEADING if marker["heading"] else ITEM if marker["item"] else ROW if words[:1] == "|" else PLAIN
        )
        kind = BLANK if not words else CODE if fenced or fence else kind
        if kind == PLAIN and lines and lines[-1].kind == PLAIN and re.fullmatch(r"={2,}|-{2,}", words):
            lines[-1] = lines[-1]._replace(kind=HEADING, depth=1 + ("-" in words), end=found.end())
            continue
        depth = len(marker["heading"]) if kind == HEADING else depth
        lines.append(Line(found.start(), marker.end(), found.end(1), found.end(), kind, depth))
    return lines


def spots(text: str, spans: Sequence[Span]) -> Iterator[Spot]:
    page, done = _Page(text, spans), 0
    for start, _ in spans:
        if (at := page.line_at(start)) >= done:
            first, last = page.unit(at)
            done = last + 1
            yield page.spot(first, last)


def row_is_theirs(text: str, spans: Sequence[Span], header: Sequence[str], cells: Sequence[Span]) -> bool:
    """By the columns that say whose a row is or, with none, by its first."""
    theirs = [about.is_only_them(text[a:b], _relative(spans, a, b)) for a, b in cells]
    filled = [
        (name, own) for name, own, (a, b) in zip(header, theirs, cells, strict=False) if text[a:b].strip()
    ]
    says_whose = about.record_is_theirs((name, True) for name, _ in filled)
    return about.record_is_theirs(filled) if says_whose else any(theirs[:1])


def _relative(spans: Sequence[Span], start: int, end: int) -> list[Span]:
    return [(a - start, b - start) for a, b in within(spans, start, end)]


class _Page:
    def __init__(self, text: str, spans: Sequence[Span]) -> None:
        self.text, self.spans, self.lines = text, spans, lines_of(text)
        self._starts = [line.start for line in self.lines]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def unit(self, first: int) -> tuple[int, int]:
        """A line, with those that it was wrapped from and onto."""
        last = first
        while first and self._runs_on(first - 1):
            first -= 1
        while last + 1 < len(self.lines) and self._runs_on(last):
            last += 1
        return first, last

    def spot(self, first: int, last: int) -> Spot:
        line, final = self.lines[first], self.lines[last]
        spans = within(self.spans, line.start, final.stop)
        body = min(line.body, spans[0][0])
        words, inside = self.text[body : final.stop], _relative(spans, body, final.stop)
        sentences, theirs = about.sentences(words, inside)
        ways = {Extent.NAME: masks(spans)}
        if line.kind == ROW:
            return self._row(first, spans)
        headed = about.is_headed_by_them(words, inside)
        if headed and line.kind != HEADING:
            sentences, theirs = [Cut(0, len(words), REDACTED)], True
        ways[Extent.SENTENCE] = [
            cut._replace(start=cut.start + body, end=cut.end + body) for cut in sentences
        ]
        whole = sentences[0].start == 0 and not words[sentences[0].end :].strip()
        until, block, best = self._block_end(first, last, headed), _BLOCKS.get(line.kind, ""), Extent.NAME
        start = line.start
        if line.kind == CODE:
            return Spot("line", line.start, final.stop, spans, ways, best)
        if line.kind == HEADING:
            best = Extent.BLOCK if headed else best
        elif record := self._record(first):
            start, until, block, best = self.lines[record[0]].start, record[1], "record", Extent.BLOCK
        elif until > last:
            briefly = len(words.split()) <= 5 and not any(
                about.is_accompanied(words, each) for each in inside
            )
            best = Extent.BLOCK if (theirs and whole) or briefly else Extent.SENTENCE if theirs else best
        elif not (about.is_only_them(words, inside) and self._opens_a_paragraph(first, last)):
            # Had that line gone, the rest of its paragraph would read as part of the one above.
            best = Extent.SENTENCE if theirs else best
            ways[Extent.SENTENCE] = [Cut(line.start, final.end)] if whole else ways[Extent.SENTENCE]
        if (removal := [Cut(start, self.lines[until].end)]) != ways[Extent.SENTENCE]:
            ways[Extent.BLOCK] = removal
        if line.kind == HEADING and best == Extent.BLOCK and until == len(self.lines) - 1:
            best = best if self.text[: line.start].strip() else Extent.FILE
        return Spot("line", line.start, final.stop, spans, ways, best, block)

    def _runs_on(self, at: int) -> bool:
        line, after = self.lines[at : at + 2]
        if within(self.spans, line.stop, line.end):
            return True
        flows = (
            line.kind in (PLAIN, ITEM)
            and after.kind == PLAIN
            and self.text[after.body : after.body + 1].islower()
        )
        is_open = line.stop - line.start >= WRAPPED and self.text[line.stop - 1] not in ".!?:"
        return flows and is_open and not _FIELD.match(self.text, after.body)

    def _opens_a_paragraph(self, first: int, last: int) -> bool:
        before, after = self.lines[first - 1 : first], self.lines[last + 1 : last + 2]
        opens = self.lines[first].kind == PLAIN and all(each.kind in (BLANK, HEADING) for each in before)
        return opens and any(each.kind == PLAIN for each in after)

    def _block_end(self, first: int, last: int, headed: bool) -> int:
        """The last of the lines that stand under this one."""
        line, until = self.lines[first], last
        words = self.text[line.body : self.lines[last].stop].rstrip()
        is_label = line.kind == PLAIN and (words.endswith(":") or (headed and words.endswith(("**", "__"))))
        takes = {ITEM, ROW, PLAIN} if is_label else {ITEM} if headed and line.kind == PLAIN else set()
        for at in range(last + 1, len(self.lines)):
            below, adjoins = self.lines[at], at == until + 1
            if line.kind == HEADING:
                if below.kind == HEADING and below.depth <= line.depth:
                    break
            elif below.kind == BLANK:
                continue
            elif below.kind == HEADING or below.depth < line.depth:
                break
            elif below.depth == line.depth:
                is_next_label = below.kind == PLAIN and self.text[below.body : below.stop].rstrip().endswith(
                    (":", "**", "__")
                )
                goes_on = adjoins or (
                    below.kind != PLAIN and (until == last or self.lines[until].kind == ITEM)
                )
                if below.kind not in takes or is_next_label or not goes_on:
                    break
                takes = takes if below.kind == PLAIN else {below.kind}
            until = at
        return until

    def _record(self, at: int) -> tuple[int, int] | None:
        """The first and last of a run of `Label: value` lines that this one names as the person's."""
        line, seen, ends = self.lines[at], {}, []

        def field(index: int) -> tuple[str, bool] | None:
            other = self.lines[index] if 0 <= index < len(self.lines) else None
            found = other and other[4:] == line[4:] and _FIELD.match(self.text, other.body, other.stop)
            if not (other and found):
                return None
            value = found.end(), other.stop
            return found[1].lower(), about.is_only_them(
                self.text[slice(*value)], _relative(self.spans, *value)
            )

        if not ((own := field(at)) and about.record_is_theirs([own], by_contact=False)):
            return None
        seen[own[0]], last = True, at
        while (found := field(last + 1)) and found[0] not in seen:
            seen[found[0]], last = found[1], last + 1
        first = at
        while found := field(first - 1):
            ends.append(found)
            first -= 1
        # What stands above the name is theirs only if no other record shares the run.
        if field(last + 1) or len(seen | dict(ends)) < len(seen) + len(ends):
            first, ends = at, []
        if first == last or not about.record_is_theirs([*seen.items(), *ends], by_contact=False):
            return None
        return first, self._block_end(last, last, False)

    def _row(self, at: int, spans: list[Span]) -> Spot:
        line, top = self.lines[at], at
        while top and self.lines[top - 1].kind == ROW:
            top -= 1
        header = [self.text[a:b] for a, b in self._cells(self.lines[top])]
        ways = {Extent.NAME: masks(spans)} | ({Extent.BLOCK: [Cut(line.start, line.end)]} if at > top else {})
        theirs = at > top and row_is_theirs(self.text, spans, header, self._cells(line))
        return Spot(
            "line", line.start, line.stop, spans, ways, Extent.BLOCK if theirs else Extent.NAME, "row"
        )

    def _cells(self, line: Line) -> list[Span]:
        return [
            cell.span(1)
            for cell in re.compile(r"\|((?:\\.|[^|\\])*)").finditer(self.text, line.start, line.stop)
        ]
