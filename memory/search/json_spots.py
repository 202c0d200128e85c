"""Mentions in JSON text, and in JSON or prose inside its strings. Every way to cut one leaves it valid."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memory import json_text
from memory.errors import Invalid
from memory.json_text import JsonValue, Shape
from memory.search import about, cuts, prose_spots, record_spots
from memory.search.cuts import COMMA, REDACTED, Cut, Extent, JsonString, Spot, Ways, replacements, within
from memory.search.folding import Span

_OPENING = re.compile(r'\{\s*"|\[\s*[{\["]')
_MOST_MISSES = 50  # Each can cost a pass over the text.
# A message, a tool call or a part of one. Its members hold the transcript together.
_PROTOCOL = re.compile(
    r'"(?:\w*(?:text|message|thinking|reasoning|tool_use|tool_result|_call|_output)|function|human|ai|tool)"'
)


def in_document(text: str, spans: Sequence[Span]) -> list[Spot] | None:
    """Returns None unless the whole text is a JSON object or array."""
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    try:
        if text[start : start + 1] not in ("{", "[") or json_text.end_of(text, start) != end:
            return None
    except (ValueError, RecursionError, Invalid):
        return None
    return in_value(text, spans, start, Cut(start, end, "{}"))


def in_value(text: str, spans: Sequence[Span], start: int = 0, removal: Cut | None = None) -> list[Spot]:
    """Returns the spots in the valid JSON at `start`. `removal` takes all of it out, if it may go."""
    return list(_JsonWalk(text, spans).spots(json_text.tree(text, start, levels=0), removal))


def in_prose(text: str, spans: Sequence[Span]) -> list[Spot]:
    """Returns the spots in prose and in the records that stand in it, as in `Results: [...]` or JSON cut short."""
    found: list[Spot] = []
    at = misses = 0
    while spans and misses < _MOST_MISSES and (opening := _OPENING.search(text, at, spans[-1][1])):
        try:
            at = json_text.end_of(text, opening.start())
            found += in_value(text, spans, opening.start(), Cut(opening.start(), at, "{}"))
        except (ValueError, RecursionError, Invalid):
            at, misses = opening.start() + 1, misses + 1
    found += record_spots.spots(text, beyond(spans, found))
    return [*found, *prose_spots.spots(text, beyond(spans, found))]


def beyond(spans: Sequence[Span], found: Sequence[Spot]) -> list[Span]:
    """Returns the spans that lie in none of these spots."""
    taken = sorted((spot.start, spot.end) for spot in found)
    return [span for span in spans if not within(taken, *span)]


def together(found: Sequence[Spot]) -> tuple[Ways, Extent]:
    """Returns the ways, and the best of them, for a string, an entry or a message that has these spots in it."""
    theirs = any(spot.best != Extent.NAME for spot in found)

    def wider(spot: Spot) -> list[Cut]:
        extent = min(spot.best, Extent.BLOCK, key=lambda each: each.width) if theirs else Extent.SENTENCE
        return spot.ways.get(extent) or spot.ways[Extent.NAME]

    sentences = [cut for spot in found for cut in wider(spot)]
    ways = {Extent.NAME: cuts.name_cuts(found), Extent.SENTENCE: sentences}
    return ways, Extent.SENTENCE if theirs else Extent.NAME


@dataclass
class _JsonWalk:
    """Opens only the values that hold a span, so the rest of a large text is skipped."""

    text: str
    spans: Sequence[Span]

    def spots(
        self, value: JsonValue, removal: Cut | None = None, around: Cut | None = None
    ) -> Iterator[Spot]:
        """`removal` takes the value out, and `around` the record that it is in."""
        at = value.start, value.end
        if not (inside := within(self.spans, *at)):
            return
        if value.shape in (Shape.STRING, Shape.BARE):
            yield Spot.value(at, inside, *self._scalar_ways(value), around)
            return
        members, is_object = self._members(value), value.shape == Shape.OBJECT
        if is_object and any(map(self._is_protocol, members)):
            yield from self._in_object(members, None, fixed=True)
        elif removal and (self._is_theirs(members) if is_object else self._is_their_row(members, removal)):
            yield Spot.record(at, inside, self.spots(value), removal)
        elif is_object:
            yield from self._in_object(members, removal, fixed=False)
        else:
            for item in members:
                yield from self.spots(item, _without(item), around)

    def _in_object(self, members: Sequence[JsonValue], around: Cut | None, *, fixed: bool) -> Iterator[Spot]:
        """The members of a `fixed` object can be emptied, but not removed."""
        for member in filter(self._names_them, members):
            if member.key_at and within(self.spans, member.key_at[0] + 1, member.key_at[1] - 1):
                yield self._keyed_by_them(member, member.key_at)
                continue
            emptied = Cut(member.start, member.end, "{}") if member.shape == Shape.OBJECT else None
            for spot in self.spots(member, emptied if fixed else _without(member), around):
                if not spot.beside:
                    spot.beside.extend([member.key, *self._plain_fields(members)])
                yield spot

    def _keyed_by_them(self, member: JsonValue, key_at: Span) -> Spot:
        in_key = within(self.spans, key_at[0] + 1, key_at[1] - 1)
        names = replacements(in_key) + cuts.name_cuts(self.spots(member))
        theirs = about.is_only_them(member.key, JsonString(self.text, key_at).spans_in_value(self.spans))
        best, at = Extent.BLOCK if theirs else Extent.NAME, _with_key(member)
        return Spot.value(at, within(self.spans, *at), {Extent.NAME: names}, best, _without(member))

    def _scalar_ways(self, value: JsonValue) -> tuple[Ways, Extent]:
        if value.shape == Shape.STRING:
            said, string = value.read(self.text), JsonString(self.text, (value.start, value.end))
            inside = string.spans_in_value(self.spans)
            found = in_document(said, inside)
            if found := in_prose(said, inside) if found is None else found:
                ways, best = together(found)
                return {extent: string.cuts_in_text(_not_empty(said, ways[extent])) for extent in ways}, best
        return {Extent.NAME: [Cut(value.start, value.end, f'"{REDACTED}"')]}, Extent.NAME

    def _plain_fields(self, members: Sequence[JsonValue]) -> Iterator[str]:
        """Yields the short members that no cut changes, as they are spelt."""
        for member in members:
            start, end = _with_key(member)
            short = end - start < 100 and member.shape in (Shape.STRING, Shape.BARE)
            if short and not self._names_them(member) and REDACTED not in self.text[start:end]:
                yield self.text[start:end]

    def _is_theirs(self, members: Sequence[JsonValue]) -> bool:
        filled = (each for each in members if not self.text.startswith(("null", '""'), each.start))
        return about.record_is_theirs((each.key, self._is_only_them(each)) for each in filled)

    def _is_only_them(self, value: JsonValue) -> bool:
        if not within(self.spans, value.start, value.end):
            return False
        if value.shape == Shape.OBJECT:  # Such as a `name` with its parts.
            return self._is_theirs(self._members(value))
        if value.shape == Shape.STRING:
            string = JsonString(self.text, (value.start, value.end))
            return about.is_only_them(value.read(self.text), string.spans_in_value(self.spans))
        return value.shape == Shape.BARE

    def _is_their_row(self, items: Sequence[JsonValue], removal: Cut) -> bool:
        """Only an array in an array is a row, and not if it is a list of people."""
        if not (removal.separator and self.text[removal.start] == "["):
            return False
        cells = [(each.start, each.end) for each in items]
        others = [self.text[a:b].strip('"') for a, b in cells if not within(self.spans, a, b)]
        is_list = any(each[:1] in "{[" or about.names_another(each) for each in filter(None, others))
        return bool(others) and not is_list and prose_spots.row_is_theirs(self.text, self.spans, [], cells)

    def _is_protocol(self, member: JsonValue) -> bool:
        typed = member.key == "type" and _PROTOCOL.fullmatch(self.text, member.start, member.end)
        return bool(typed) or member.key in ("role", "arguments")

    def _names_them(self, member: JsonValue) -> bool:
        return bool(within(self.spans, *_with_key(member)))

    def _members(self, value: JsonValue) -> Sequence[JsonValue]:
        return json_text.tree(self.text, value.start, levels=1).inner


def _with_key(member: JsonValue) -> Span:
    return member.key_at[0] if member.key_at else member.start, member.end


def _without(member: JsonValue) -> Cut:
    return Cut(*_with_key(member), "", COMMA)


def _not_empty(said: str, made: list[Cut]) -> list[Cut]:
    """No string is left empty, which some models' APIs refuse."""
    return cuts.settled(said, made) if cuts.apply(said, made).strip() else [Cut(0, len(said), REDACTED)]
