"""Mentions in JSON text, and in JSON or prose inside its strings. Every way to cut one leaves it valid."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memory import json_text
from memory.errors import Invalid
from memory.search import about, cuts, data_spots, prose_spots
from memory.search.cuts import COMMA, REDACTED, Cut, Extent, Spot, masks, within
from memory.search.folding import Span

_ESCAPE = re.compile(r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\.")
_OPENING = re.compile(r'\{\s*"|\[\s*[{\["]')
_MOST_MISSES = 50  # Each can cost a pass over the text.
_BETWEEN = re.compile(r"[\s,]*")
_KEY = re.compile(r'"(?:[^"\\]|\\.)*"')
# A message, a tool call or a part of one. Its members hold the transcript together.
_PROTOCOL = re.compile(
    r'"(?:\w*(?:text|message|thinking|reasoning|tool_use|tool_result|_call|_output)|function|human|ai|tool)"'
)


class _Member(NamedTuple):
    key: str
    start: int  # Of its key, if it has one.
    value: int
    end: int


def extent_of(text: str) -> Span | None:
    """Where the object or array lies, if the text is one."""
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    try:
        return (
            (start, end)
            if text[start : start + 1] in ("{", "[") and json_text.end_of(text, start) == end
            else None
        )
    except (ValueError, RecursionError, Invalid):
        return None


def spots(
    text: str, spans: Sequence[Span], start: int, end: int, removal: Cut | None, around: Cut | None = None
) -> Iterator[Spot]:
    """In the value from `start` to `end`. `removal` takes all of it out, and `around` the record that it is in."""
    if not (inside := within(spans, start, end)):
        return
    if text[start] not in "{[":
        yield _scalar(text, inside, start, end, around)
        return
    members = list(_members(text, start))
    is_record = text[start] == "{"
    fixed = is_record and any(
        key in ("role", "arguments") or (key == "type" and _PROTOCOL.fullmatch(text, a, b))
        for key, _, a, b in members
    )
    is_row = (
        not is_record
        and removal
        and text[removal.start] == "["
        and removal.separator
        and _is_their_row(text, inside, members)
    )
    if removal and (is_row or (is_record and not fixed and _is_theirs(text, inside, members))):
        yield _record(text, inside, start, end, removal)
        return
    around = (None if fixed else removal) if is_record else around
    for member in (each for each in members if within(inside, each.start, each.end)):
        emptied = Cut(member.value, member.end, "{}") if text[member.value] == "{" else None
        gone = emptied if fixed else Cut(member.start, member.end, "", COMMA)
        if is_record and (in_key := _in_key(text, inside, member)):
            inner = spots(text, inside, member.value, member.end, None)
            ways = {Extent.NAME: [*masks(in_key), *(cut for each in inner for cut in each.ways[Extent.NAME])]}
            ways[Extent.BLOCK] = [Cut(member.start, member.end, "", COMMA)]
            key_end = _key_end(text, member)
            theirs = about.is_only_them(*_opened(text, in_key, member.start, key_end)[:2])
            found = within(inside, member.start, member.end)
            yield Spot(
                "value",
                member.start,
                member.end,
                found,
                ways,
                Extent.BLOCK if theirs else Extent.NAME,
                "record",
            )
            continue
        for spot in spots(text, inside, member.value, member.end, gone, around):
            if is_record and not spot.beside:
                plain = (
                    each
                    for each in members
                    if each.end - each.start < 100 and not within(inside, each.start, each.end)
                )
                spot.beside.extend(
                    [
                        member.key,
                        *(
                            text[each.start : each.end]
                            for each in plain
                            if REDACTED not in text[each.start : each.end] and text[each.value] not in "{["
                        ),
                    ]
                )
            yield spot


def in_prose(text: str, spans: Sequence[Span]) -> list[Spot]:
    """With the JSON and the other records that stand in it, as in `Results: [...]` or a result that was cut short."""
    found: list[Spot] = []
    at = misses = 0
    while spans and misses < _MOST_MISSES and (opening := _OPENING.search(text, at, spans[-1][1])):
        try:
            at = json_text.end_of(text, opening.start())
            found += spots(text, spans, opening.start(), at, Cut(opening.start(), at, "{}"))
        except (ValueError, RecursionError, Invalid):
            at, misses = opening.start() + 1, misses + 1
    found += data_spots.spots(text, beyond(spans, found))
    return [*found, *prose_spots.spots(text, beyond(spans, found))]


def beyond(spans: Sequence[Span], found: Sequence[Spot]) -> list[Span]:
    """Those that lie in none of these places."""
    taken = sorted((spot.start, spot.end) for spot in found)
    return [span for span in spans if not within(taken, *span)]


def together(found: Sequence[Spot]) -> tuple[dict[Extent, list[Cut]], Extent]:
    """The ways, and the best of them, for a string, an entry or a message that has these places in it."""
    theirs = any(spot.best != Extent.NAME for spot in found)

    def wider(spot: Spot) -> list[Cut]:
        extent = min(spot.best, Extent.BLOCK, key=lambda each: each.width) if theirs else Extent.SENTENCE
        return spot.ways.get(extent) or spot.ways[Extent.NAME]

    ways = {
        Extent.NAME: [cut for spot in found for cut in spot.ways[Extent.NAME]],
        Extent.SENTENCE: [cut for spot in found for cut in wider(spot)],
    }
    return ways, Extent.SENTENCE if theirs else Extent.NAME


def _members(text: str, at: int) -> Iterator[_Member]:
    after = at + 1
    for key, value, end in json_text.children(text, at):
        yield _Member(key, _BETWEEN.match(text, after).end(), value, end)  # type: ignore[union-attr]
        after = end


def _key_end(text: str, member: _Member) -> int:
    return _KEY.match(text, member.start).end()  # type: ignore[union-attr]


def _in_key(text: str, spans: Sequence[Span], member: _Member) -> list[Span]:
    return within(spans, member.start + 1, _key_end(text, member) - 1)


def _is_theirs(text: str, spans: Sequence[Span], members: Sequence[_Member]) -> bool:
    def only_them(member: _Member) -> bool:
        if not (inside := within(spans, member.value, member.end)):
            return False
        if text[member.value] == "{":  # Such as a `name` with its parts.
            return _is_theirs(text, inside, list(_members(text, member.value)))
        if text[member.value] == '"':
            return about.is_only_them(*_opened(text, inside, member.value, member.end)[:2])
        return text[member.value] != "["

    filled = (
        each
        for each in members
        if text[each.value : each.value + 4] != "null"
        and each.end - each.value > 2 * (text[each.value] == '"')
    )
    return about.record_is_theirs((each.key, only_them(each)) for each in filled)


def _is_their_row(text: str, spans: Sequence[Span], members: Sequence[_Member]) -> bool:
    """Of an array in an array, unless it is a list of people."""
    cells = [(each.value, each.end) for each in members]
    others = [text[a:b].strip('"') for a, b in cells if not within(spans, a, b)]
    is_list = any(each[:1] in "{[" or about.names_another(each) for each in filter(None, others))
    return bool(others) and not is_list and prose_spots.row_is_theirs(text, spans, [], cells)


def _record(text: str, spans: Sequence[Span], start: int, end: int, removal: Cut) -> Spot:
    names = [cut for spot in spots(text, spans, start, end, None) for cut in spot.ways[Extent.NAME]]
    return Spot(
        "value", start, end, spans, {Extent.NAME: names, Extent.BLOCK: [removal]}, Extent.BLOCK, "record"
    )


def _scalar(text: str, spans: Sequence[Span], start: int, end: int, around: Cut | None) -> Spot:
    ways, best = {Extent.NAME: [Cut(start, end, f'"{REDACTED}"')]}, Extent.NAME
    if text[start] == '"':
        inner, inside, breaks = _opened(text, spans, start, end)
        whole = extent_of(inner)
        found = list(spots(inner, inside, *whole, Cut(*whole, "{}"))) if whole else in_prose(inner, inside)
        if found:
            ways, best = together(found)
            ways = {extent: _closed(inner, each, breaks) for extent, each in ways.items()}
    return Spot(
        "value", start, end, spans, ways | ({Extent.BLOCK: [around]} if around else {}), best, "record"
    )


def _opened(text: str, spans: Sequence[Span], start: int, end: int) -> tuple[str, list[Span], list[Span]]:
    """A string's value, the spans in it, and pairs of offsets that correspond, in the value and in the text."""
    breaks = [(0, start + 1)]
    for escape in _ESCAPE.finditer(text, start + 1, end - 1):
        breaks.append((breaks[-1][0] + escape.start() - breaks[-1][1] + 1, escape.end()))
    outer = [at for _, at in breaks]

    def inward(offset: int) -> int:
        value, at = breaks[bisect_right(outer, offset) - 1]
        return value + offset - at

    inside = [(inward(a), inward(b)) for a, b in within(spans, start + 1, end - 1)]
    return json.loads(text[start:end]), inside, breaks


def _closed(inner: str, inside: list[Cut], breaks: list[Span]) -> list[Cut]:
    """Cuts in a string's value, as cuts in the text. No string is left empty, which some models' APIs refuse."""
    values = [value for value, _ in breaks]

    def outward(offset: int) -> int:
        value, at = breaks[bisect_right(values, offset) - 1]
        return at + offset - value

    made = (
        cuts.settled(inner, inside) if cuts.apply(inner, inside).strip() else [Cut(0, len(inner), REDACTED)]
    )
    return [Cut(outward(cut.start), outward(cut.end), json_text.dumps(cut.new)[1:-1]) for cut in made]
