"""Mentions in Markdown and plain text: the line that has each, and the section, list or row that it heads."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from memory.search import about
from memory.search.cuts import REDACTED, Cut, Extent, Spot, relative, replacements, within
from memory.search.folding import Span

HEADING, ITEM, ROW, PLAIN, CODE, BLANK = "heading", "item", "row", "plain", "code", "blank"
WRAPPED = 40  # A shorter line was not broken for its length.

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_MARKER = re.compile(
    r"(?P<indent>[ \t>]*)(?:(?P<heading>#{1,6})[ \t]+|(?P<item>[-*+•]|\d{1,3}[.)])[ \t]+(?:\[[ xX]\] )?)?"
)
_FIELD = re.compile(r"[*_]*([^\W\d_][\w -]{0,30}?)[*_]*:[*_]*\s+(?=\S)")
_LABEL = re.compile(r"(\*\*|__)[^*_]+\1:?\s*|[^:]{1,60}(:)\s*")  # A line that stands in for a heading.
_DATA = re.compile(r"""</\w+>|["']\s*:\s*["'\d\[{]|^\s*[\w.-]+\s*=\s*["'\[]""")
_CELL = re.compile(r"\|((?:\\.|[^|\\])*)")
_BLOCKS = {HEADING: "section", ITEM: "list item", PLAIN: "paragraph"}


class _ProseLine(NamedTuple):
    start: int
    body: int  # Past its indentation and marker.
    stop: int  # Before its break.
    end: int
    kind: str
    depth: int  # A heading's level, or else its indentation.


def _lines(text: str) -> list[_ProseLine]:
    lines: list[_ProseLine] = []
    fenced = False
    for found in _LINE.finditer(text):
        marker = _MARKER.match(text, found.start(), found.end(1))
        if not (found[0] and marker):
            continue
        words, depth = found[1].strip(), len(marker["indent"].expandtabs(4))
        fence = words.startswith(("```", "~~~"))
        fenced ^= fence
        kind = marker.lastgroup if marker.lastgroup in (HEADING, ITEM) else ROW if words[:1] == "|" else PLAIN
        kind = BLANK if not words else CODE if fenced or fence else kind
        if kind == PLAIN and lines and lines[-1].kind == PLAIN and re.fullmatch(r"={2,}|-{2,}", words):
            lines[-1] = lines[-1]._replace(kind=HEADING, depth=1 + ("-" in words), end=found.end())
            continue
        depth = len(marker["heading"]) if kind == HEADING else depth
        lines.append(_ProseLine(found.start(), marker.end(), found.end(1), found.end(), kind, depth))
    return lines


def spots(text: str, spans: Sequence[Span]) -> Iterator[Spot]:
    prose, done = _Prose(text, spans), 0
    for start, _ in spans:
        if (at := prose.line_at(start)) >= done:
            first, last = prose.unit(at)
            done = last + 1
            yield prose.spot(first, last)


def row_is_theirs(text: str, spans: Sequence[Span], header: Sequence[str], cells: Sequence[Span]) -> bool:
    """Decides by the columns that say whose a row is or, with none, by its first cell that has words."""
    judged = [(text[a:b], about.is_only_them_in(text, spans, a, b)) for a, b in cells]
    filled = [(name, own) for name, (cell, own) in zip(header, judged, strict=False) if cell.strip()]
    worded = [own for cell, own in judged if own or re.search(r"[^\W\d_]{2}", cell)]
    says_whose = about.record_is_theirs((name, True) for name, _ in filled)
    return about.record_is_theirs(filled) if says_whose else any(worded[:1])


class _Prose:
    def __init__(self, text: str, spans: Sequence[Span]) -> None:
        self.text, self.spans, self.lines = text, spans, _lines(text)
        self._starts = [line.start for line in self.lines]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def unit(self, first: int) -> tuple[int, int]:
        """Returns the first and last of the lines that this one was wrapped over."""
        last = first
        while first and self._runs_on(first - 1):
            first -= 1
        while last + 1 < len(self.lines) and self._runs_on(last):
            last += 1
        return first, last

    def spot(self, first: int, last: int) -> Spot:
        line, final = self.lines[first], self.lines[last]
        spans = within(self.spans, line.start, final.stop)
        if line.kind == ROW:
            return self._row(first, spans)
        body = min(line.body, spans[0][0])
        words, inside = self.text[body : final.stop], relative(spans, body, final.stop)
        ways = {Extent.NAME: replacements(spans)}
        if _DATA.search(words):  # A record that was not understood. Cutting more could break it.
            return Spot("line", line.start, final.stop, spans, ways, Extent.NAME)
        sentences, theirs = about.sentences(words, inside)
        headed, is_name = about.is_headed_by_them(words, inside), about.is_only_them(words, inside)
        if headed and line.kind != HEADING and not about.names_another(words, inside):
            sentences, theirs = [Cut(0, len(words), REDACTED)], True
        ways[Extent.SENTENCE] = [cut.moved(body) for cut in sentences]
        if line.kind == CODE:
            return Spot("line", line.start, final.stop, spans, ways, Extent.NAME)
        whole = sentences[0].start == 0 and not words[sentences[0].end :].strip()
        top, until = first, self._block_end(first, last, is_name)
        block, best = _BLOCKS[line.kind], Extent.NAME
        if line.kind == HEADING:
            best = Extent.BLOCK if headed else best
        elif record := self._record(first):
            (top, until), block, best = record, "record", Extent.BLOCK
        elif until > last:
            briefly = len(words.split()) <= 5 and not any(about.is_accompanied(words, at) for at in inside)
            best = Extent.BLOCK if (theirs and whole) or briefly else Extent.SENTENCE if theirs else best
        elif not (is_name and self._opens_a_paragraph(first, last)):
            # Had that line gone, what follows would read as part of what is above.
            best = Extent.SENTENCE if theirs else best
            ways[Extent.SENTENCE] = [Cut(line.start, final.end)] if whole else ways[Extent.SENTENCE]
        if (removal := [Cut(self.lines[top].start, self.lines[until].end)]) != ways[Extent.SENTENCE]:
            ways[Extent.BLOCK] = removal
        around = self._around_others(last, until) if best == Extent.BLOCK and block != "record" else None
        if around is not None:
            ways[Extent.SENTENCE], best = [Cut(body, final.stop, REDACTED), *around], Extent.SENTENCE
        elif line.kind == HEADING and best == Extent.BLOCK and until == len(self.lines) - 1:
            best = best if self.text[: line.start].strip() else Extent.FILE
        return Spot("line", line.start, final.stop, spans, ways, best, block)

    def _starts_with_another(self, at: int) -> bool:
        line = self.lines[at]
        words = self.text[line.body : line.stop]
        return about.names_another(words, relative(self.spans, line.body, line.stop), at_start=True)

    def _around_others(self, last: int, until: int) -> list[Cut] | None:
        """Returns cuts for a block's lines that spare those under other people's names. None if it has none."""
        made, at, spared = [], last + 1, False
        while at <= until:
            if self._starts_with_another(at):
                at, spared = self._block_end(at, at, False), True
            elif self.lines[at].kind != BLANK:
                made.append(Cut(self.lines[at].start, self.lines[at].end))
            at += 1
        return made if spared else None

    def _runs_on(self, at: int) -> bool:
        line, after = self.lines[at : at + 2]
        if within(self.spans, line.stop, line.end):
            return True
        starts_small = self.text[after.body : after.body + 1].islower()
        flows = line.kind in (PLAIN, ITEM) and after.kind == PLAIN and starts_small
        was_broken = line.stop - line.start >= WRAPPED or self.text[after.stop - 1] in ".!?"
        is_open = was_broken and self.text[line.stop - 1] not in ".!?:"
        return flows and is_open and not _FIELD.match(self.text, after.body)

    def _opens_a_paragraph(self, first: int, last: int) -> bool:
        """Whether the line starts a paragraph, and more text follows before the next heading."""
        above = self.lines[first - 1].kind if first else BLANK
        opens = self.lines[first].kind == PLAIN and above in (BLANK, HEADING)
        kinds = (self.lines[at].kind for at in range(last + 1, len(self.lines)))
        return opens and next((kind for kind in kinds if kind != BLANK), HEADING) != HEADING

    def _label_style(self, at: int) -> str:
        line = self.lines[at]
        found = _LABEL.fullmatch(self.text, line.body, line.stop) if line.kind == PLAIN else None
        return found[1] or found[2] if found else ""

    @cached_property
    def _label_styles(self) -> Counter[str]:
        return Counter(map(self._label_style, range(len(self.lines))))

    @cached_property
    def _has_paragraphs_by_name(self) -> bool:
        numbers = range(len(self.lines))
        return any(self._opens_a_paragraph(at, at) and self._starts_with_another(at) for at in numbers)

    def _block_end(self, first: int, last: int, is_name: bool) -> int:
        """Returns the last of the lines under this one. With `is_name`, it has only the person's name."""
        line, style = self.lines[first], self._label_style(first)
        if line.kind == HEADING:
            return self._before(last, lambda at: self._is_heading(at) and self.lines[at].depth <= line.depth)
        if style and self._label_styles[style] > 1 and (is_name or style != ":"):  # Labels divide this text.
            until = self._before(last, lambda at: self._is_heading(at) or self._label_style(at) == style)
            return next(at for at in range(until, last - 1, -1) if self.lines[at].kind != BLANK)
        takes = set()
        if line.kind == ITEM and self._is_numbered(line):
            takes = {ITEM}
        elif line.kind == PLAIN and (is_name or style == ":"):
            as_others = is_name and self._opens_a_paragraph(first, last) and self._has_paragraphs_by_name
            takes = {ITEM, ROW, PLAIN} if style or as_others else {ITEM}
        until = last
        for at in range(last + 1, len(self.lines)):
            below = self.lines[at]
            if below.kind == BLANK:
                continue
            if below.kind == HEADING or below.depth < line.depth:
                break
            if below.depth == line.depth:
                in_a_list = below.kind != PLAIN and (until == last or self.lines[until].kind == ITEM)
                is_next = self._label_style(at) or (line.kind == ITEM and self._is_numbered(below))
                if below.kind not in takes or is_next or not (at == until + 1 or in_a_list):
                    break
                takes = takes if below.kind == PLAIN else {below.kind}
            until = at
        return until

    def _before(self, last: int, ends: Callable[[int], bool]) -> int:
        return next(filter(ends, range(last + 1, len(self.lines))), len(self.lines)) - 1

    def _is_heading(self, at: int) -> bool:
        return self.lines[at].kind == HEADING

    def _is_numbered(self, line: _ProseLine) -> bool:
        return self.text[line.start : line.body].lstrip(" \t>")[:1].isdigit()

    def _record(self, at: int) -> tuple[int, int] | None:
        """Returns the first and last line of the person's `Label: value` record, if this line names one."""
        line = self.lines[at]

        def field(index: int) -> tuple[str, bool] | None:
            other = self.lines[index]
            if not (found := other[4:] == line[4:] and _FIELD.match(self.text, other.body, other.stop)):
                return None
            return found[1].lower(), about.is_only_them_in(self.text, self.spans, found.end(), other.stop)

        if not ((own := field(at)) and about.record_is_theirs([own], by_contact=False)):
            return None
        above = list(filter(None, takewhile(bool, map(field, range(at - 1, -1, -1)))))
        run = [*reversed(above), *filter(None, takewhile(bool, map(field, range(at, len(self.lines)))))]
        # Where several records share the run, each starts with the first label that recurs.
        counts = Counter(label for label, _ in run)
        opening = next((label for label, _ in run if counts[label] > 1), None)
        starts = [index for index, (label, _) in enumerate(run) if label == opening]
        first = max((index for index in starts if index <= len(above)), default=0)
        end = min((index for index in starts if index > len(above)), default=len(run))
        if end - first < 2 or not about.record_is_theirs(run[first:end], by_contact=False):
            return None
        last = at - len(above) + end - 1
        return at - len(above) + first, self._block_end(last, last, False)

    def _row(self, at: int, spans: list[Span]) -> Spot:
        line, top = self.lines[at], at
        while top and self.lines[top - 1].kind == ROW:
            top -= 1
        header = [self.text[a:b] for a, b in self._cells(self.lines[top])]
        ways = {Extent.NAME: replacements(spans)} | (
            {Extent.BLOCK: [Cut(line.start, line.end)]} if at > top else {}
        )
        theirs = at > top and row_is_theirs(self.text, spans, header, self._cells(line))
        best = Extent.BLOCK if theirs else Extent.NAME
        return Spot("line", line.start, line.stop, spans, ways, best, "row")

    def _cells(self, line: _ProseLine) -> list[Span]:
        return [cell.span(1) for cell in _CELL.finditer(self.text, line.start, line.stop)]
