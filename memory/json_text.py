"""Walking JSON text without building its values.

Every value keeps its spelling, and memory does not grow with their number: parsed, 60 MB of digits take 1 GB.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NoReturn

from memory.errors import Invalid

WINDOW = 2**16  # Text this long is safe to parse whole.
_ROOM = 200  # Levels of nesting, for text that has been checked already.
_LEVELS = 3  # How deep one match goes. The pattern doubles with each level.

_S = r"[ \t\r\n]*+"
_STRING = r'"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4}|)*+"'
_SCALAR = rf"{_STRING}|-?(?:0|[1-9][0-9]*+)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false|null"


def _nested(levels: int) -> str:
    if not levels:
        return f"(?>{_SCALAR})"
    inner = _nested(levels - 1)
    # Each repeat ends in an empty choice: before Python 3.11.5, a possessive one that fails keeps its place.
    array = rf"\[{_S}(?:{inner}{_S}(?:,{_S}(?!\])|(?=\]))|)*+\]"
    record = rf"\{{{_S}(?:{_STRING}{_S}:{_S}{inner}{_S}(?:,{_S}(?!\}})|(?=\}}))|)*+\}}"
    return f"(?>{_SCALAR}|{array}|{record})"


_SPACE, _PLAIN, _SHALLOW = re.compile(_S), re.compile(_nested(0)), re.compile(_nested(_LEVELS))
# Several items or members, each with the comma after it.
_RUNS = {
    "[": re.compile(rf"(?:{_nested(_LEVELS)}{_S},{_S}|)*+"),
    "{": re.compile(rf"(?:{_STRING}{_S}:{_S}{_nested(_LEVELS)}{_S},{_S}|)*+"),
}
_CLOSING = {"[": "]", "{": "}"}


def _refuse_constant(name: str) -> NoReturn:
    raise Invalid(f"{name} is not a JSON value. Write null or a string in its place.")


# A number becomes the bytes of its spelling: exact at any size, and equal to no string and no boolean.
DECODER = json.JSONDecoder(parse_int=str.encode, parse_float=str.encode, parse_constant=_refuse_constant)
# Python refuses to read an integer of over 4,300 digits, which JSON allows.
READABLE = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 100 else digits)
# NaN marks a number's spelling, because no input can hold one.
_sorted = json.JSONEncoder(sort_keys=True, default=lambda number: [float("nan"), number.decode()]).encode


class Shape(Enum):
    OBJECT = auto()
    ARRAY = auto()
    STRING = auto()
    BARE = auto()  # A number, true, false or null.


_SHAPES = {"{": Shape.OBJECT, "[": Shape.ARRAY, '"': Shape.STRING}


@dataclass(slots=True, eq=False)
class JsonValue:
    """Where a value is spelt in a text."""

    shape: Shape
    start: int
    end: int
    key: str = ""  # An array's items have the array's.
    key_at: tuple[int, int] | None = None  # With its quotes.
    inner: Sequence["JsonValue"] = ()
    structural: bool = False  # For a reader of transcripts to mark what holds one together.

    def read(self, text: str) -> str:
        """Returns a string without its escapes, and anything else as it is spelt."""
        spelt = text[self.start : self.end]
        if self.shape != Shape.STRING:
            return spelt
        return json.loads(spelt) if "\\" in spelt else spelt[1:-1]


def tree(text: str, start: int, levels: int = _ROOM, key: str = "") -> JsonValue:
    """Returns the valid value at `start`, with `inner` filled in so many levels down. Each value takes memory."""
    opening = text[start]
    shape = _SHAPES.get(opening, Shape.BARE)
    if opening not in _CLOSING or not levels:
        return JsonValue(shape, start, end_of(text, start), key)
    inner, at = [], _past_space(text, start + 1)
    more = text[at] != _CLOSING[opening]
    while more:
        its_key, value_at = _key(text, at) if opening == "{" else (key, at)
        inner.append(value := tree(text, value_at, levels - 1, its_key))
        if opening == "{":
            value.key_at = at, text.rindex('"', at, value_at) + 1
        at, more = _next(text, value.end, opening)
    return JsonValue(shape, start, at + 1, key, inner=inner)


def end_of(text: str, at: int, room: int = _ROOM) -> int:
    """Where the value at `at` ends. Raises JSONDecodeError, or RecursionError if it nests more than `room` deep."""
    opening = text[at : at + 1]
    if opening not in _CLOSING:
        found = _PLAIN.match(text, at)
        return found.end() if found else DECODER.raw_decode(text, at)[1]
    if not room:
        raise RecursionError
    if room >= _LEVELS and (found := _SHALLOW.match(text, at, at + WINDOW)):
        return found.end()
    at = _past_space(text, at + 1)
    more = not text.startswith(_CLOSING[opening], at)
    while more:
        if room > _LEVELS and (after := _past_run(text, at, opening)) > at:
            at = after
            continue
        if opening == "{":
            at = _key(text, at)[1]
        at, more = _next(text, end_of(text, at, room - 1), opening)
    return at + 1


def children(text: str, at: int = 0, room: int = _ROOM) -> Iterator[tuple[str, int, int]]:
    """The key, start and end of each value in the object or array at `at`. An array's keys are empty."""
    opening, key = text[at], ""
    at = _past_space(text, at + 1)
    more = not text.startswith(_CLOSING[opening], at)
    while more:
        if opening == "{":
            key, at = _key(text, at)
        end = end_of(text, at, room)
        yield key, at, end
        at, more = _next(text, end, opening)


def items(array: str) -> Iterator[str]:
    return (array[start:end] for _, start, end in children(array))


def members(record: str) -> dict[str, str]:
    """Each value's spelling. Anything but an object has none."""
    return {key: record[start:end] for key, start, end in children(record)} if record[:1] == "{" else {}


def joined(spellings: Mapping[str, str]) -> str:
    """The object with these members."""
    return "{" + ",".join(f"{dumps(key)}:{spelt}" for key, spelt in spellings.items()) + "}"


def dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def canonical(text: str, start: int = 0, end: int | None = None) -> Iterator[str]:
    """Pieces of one spelling for a value, whatever its spaces, escapes and order of keys. IDs are derived from it."""
    end = len(text) if end is None else end
    opening = text[start]
    if end - start <= WINDOW or opening not in _CLOSING:
        yield _sorted(DECODER.raw_decode(text, start)[0])
        return
    yield opening
    if opening == "{":
        spans = {key: span for key, *span in children(text, start)}
        for number, key in enumerate(sorted(spans)):
            yield f"{', ' if number else ''}{_sorted(key)}: "
            yield from canonical(text, *spans[key])
    else:
        at = _past_space(text, start + 1)
        more = text[at] != "]"
        while more:
            if (after := _past_run(text, at, opening)) > at:
                yield _sorted(DECODER.decode(f"[{text[at:after]}null]"))[1:].removesuffix("null]")
            else:
                stop = end_of(text, at)
                yield from canonical(text, at, stop)
                after, more = _next(text, stop, opening)
                yield ", " * more
            at = after
    yield _CLOSING[opening]


def _past_space(text: str, at: int) -> int:
    return _SPACE.match(text, at).end()  # type: ignore[union-attr]


def _past_run(text: str, at: int, opening: str) -> int:
    return _past_space(text, _RUNS[opening].match(text, at, at + WINDOW).end())  # type: ignore[union-attr]


def _key(text: str, at: int) -> tuple[str, int]:
    """A member's key, and where its value starts."""
    if not text.startswith('"', at):
        raise json.JSONDecodeError("Expecting a key in double quotes", text, at)
    key, at = DECODER.raw_decode(text, at)
    if not text.startswith(":", at := _past_space(text, at)):
        raise json.JSONDecodeError("Expecting ':' delimiter", text, at)
    return key, _past_space(text, at + 1)


def _next(text: str, end: int, opening: str) -> tuple[int, bool]:
    """After a value: where the next one starts, or else the closing bracket; and whether there is a next one."""
    at = _past_space(text, end)
    if text.startswith(_CLOSING[opening], at):
        return at, False
    if not text.startswith(",", at):
        raise json.JSONDecodeError("Expecting ',' delimiter", text, at)
    return _past_space(text, at + 1), True
