"""The JSON in a text, as a tree of values that know where they are spelt."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from memory import json_text, transcripts
from memory.errors import Invalid
from memory.identity import identifiers
from memory.search.folding import Span

_TOO_DEEP = 1000  # Characters to pass over, since trying each of a run of brackets takes minutes.
_MAX_MISSES = 1000  # Each costs a pass over the text. What follows them is masked as prose.
_OPENING = re.compile(r'\{\s*"|\[\s*[{"]|^\ufeff?[ \t]*\[\s*[-\d\[tfn]|\A"(?=\s*[\[{])', re.MULTILINE)
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]|[^\s,:\[\]{}"]+')
_ESCAPES = re.compile(r'(?<!\\)(?:(?:\\+u[0-9a-fA-F]{4})+|\\+[nrt"/])')
# In a transcript: the keys that lead to messages and their parts, and those whose values tie them together.
_FRAMES = {"messages", "content", "tool_calls", "function", "function_call", "summary"}
_TIES = {"role", "type", "id", "tool_call_id", "call_id", "tool_use_id", "status"}
_FORMAT_KEYS = {*_FRAMES, *_TIES, "name", "text", "arguments", "input", "output"}
_SPEAKERS = ("user", "assistant", "system", "developer")


class Shape(Enum):
    OBJECT = auto()
    ARRAY = auto()
    STRING = auto()
    BARE = auto()  # A number, true, false or null.


_SHAPES = {"{": Shape.OBJECT, "[": Shape.ARRAY, '"': Shape.STRING}


@dataclass(slots=True, eq=False)
class Value:
    shape: Shape
    start: int
    end: int
    key: str = ""  # An array's items have the array's.
    key_at: Span | None = None  # With its quotes. None if it has no key, or one that a transcript needs.
    inner: list["Value"] = field(default_factory=list)
    structural: bool = False  # It holds a transcript together.

    def read(self, text: str) -> str:
        """A string without its escapes, or a number as it is spelt."""
        spelt = text[self.start : self.end]
        return _unquoted(spelt) if self.shape == Shape.STRING else spelt

    def walk(self) -> Iterator["Value"]:
        waiting = [self]
        while waiting:
            yield (value := waiting.pop())
            waiting += reversed(value.inner)


def documents(text: str, *, transcript: bool = False) -> list[Value]:
    """The whole text if it is JSON, or else each line, code block or other stretch of it that is."""
    found, at, misses = [], 0, 0
    while misses < _MAX_MISSES and (opening := _OPENING.search(text, at)):
        start = opening.end() - len(opening[0].lstrip("\ufeff \t"))
        try:
            at = json_text.end_of(text, start)
        except (ValueError, Invalid):  # Whole records may lie inside a result that was cut short.
            at, misses = start + 1, misses + 1
        except RecursionError:
            at = start + _TOO_DEEP
        else:
            found.append(_tree(text, start, at))
    if transcript and found and not found[0].start:
        _mark_envelope(text, found[0])
    return found


def spans_outside(spans: list[Span], trees: list[Value]) -> Iterator[Span]:
    """The parts of these spans that lie in none of the documents. Both lists are in order."""
    first = 0
    for start, end in spans:
        while first < len(trees) and trees[first].end <= start:
            first += 1
        at, number = start, first
        while number < len(trees) and trees[number].start < end:
            if at < trees[number].start:
                yield at, trees[number].start
            at, number = trees[number].end, number + 1
        if at < end:
            yield at, end


def unescaped(text: str) -> str:
    """A stretch of JSON as a person reads it, however many strings deep it lay."""
    return _ESCAPES.sub(lambda found: json.loads('"' + re.sub(r"\\+", r"\\", found[0]) + '"'), text)


def _tree(text: str, start: int, end: int) -> Value:
    open_values = [Value(Shape.ARRAY, start, end)]
    key: re.Match[str] | None = None
    for token in _TOKEN.finditer(text, start, end):
        parent, first = open_values[-1], text[token.start()]
        if first in "]}":
            open_values.pop().end = token.end()
        elif parent.shape == Shape.OBJECT and key is None:
            key = token
        else:
            value = Value(_SHAPES.get(first, Shape.BARE), *token.span(), parent.key)
            if key:
                value.key, value.key_at, key = _unquoted(key[0]), key.span(), None
            parent.inner.append(value)
            if first in "[{":
                open_values.append(value)
    return open_values[0].inner[0]


def _unquoted(spelt: str) -> str:
    return json.loads(spelt) if "\\" in spelt else spelt[1:-1]


def _mark_envelope(text: str, line: Value) -> None:
    """A conversation's ID is its name, and like a file's it may name someone."""
    line.structural = True
    for value in line.inner:
        if value.key in transcripts.KEYS:
            own = value.key == "owner_key" and value.read(text).startswith(identifiers.CONVERSATION)
            value.key_at, value.structural = None, not (own or value.key == "conversation_id")
        if value.key == "messages":
            _mark_frames(text, value)


def _mark_frames(text: str, frame: Value) -> None:
    """An `id` inside a tool's input or result is data, so this follows only the format's own keys."""
    if frame.shape == Shape.ARRAY:
        for each in frame.inner:
            _mark_frames(text, each)
        return
    members = {value.key: value for value in frame.inner}
    if frame.key == "content" and "type" not in members:
        return
    frame.structural = frame.shape == Shape.OBJECT and frame.key == "messages"
    speaks = "role" in members and members["role"].read(text) in _SPEAKERS
    for value in frame.inner:
        if value.key in _FORMAT_KEYS:
            value.key_at = None
        if value.key in _TIES or (value.key == "name" and not speaks):  # A tool's name, not a speaker's.
            value.structural = True
        elif value.key in _FRAMES:
            _mark_frames(text, value)
