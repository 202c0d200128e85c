"""Finding the JSON in a text, and marking what a mask must leave for a transcript to stay valid."""

import json
import re
from collections.abc import Iterator

from memory import json_text, transcripts
from memory.errors import Invalid
from memory.identity import identifiers
from memory.json_text import JsonValue, Shape
from memory.search.folding import Span
from memory.search.passages import STRUCTURAL_KEYS

_TOO_DEEP = 1000  # Characters to pass over, since trying each of a run of brackets takes minutes.
_MAX_MISSES = 1000  # Each costs a pass over the text. What follows them is masked as prose.
_OPENING = re.compile(r'\{\s*"|\[\s*[{"]|^\ufeff?[ \t]*\[\s*[-\d\[tfn]|\A"(?=\s*[\[{])', re.MULTILINE)
_ESCAPES = re.compile(r'(?<!\\)(?:(?:\\+u[0-9a-fA-F]{4})+|\\+[nrt"/])')
# In a transcript: the keys that lead to messages and their parts.
_FRAMES = {"messages", "content", "tool_calls", "function", "function_call", "summary"}
_FORMAT_KEYS = {*_FRAMES, *STRUCTURAL_KEYS, "name", "text", "arguments", "input", "output"}
_SPEAKERS = ("user", "assistant", "system", "developer")


def documents(text: str, *, transcript: bool = False) -> list[JsonValue]:
    """Returns each stretch of the text that is JSON: all of it, a line, a code block or any other.

    In a `transcript`, the format's own values are `structural`, and its own keys have no `key_at`.
    """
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
            found.append(json_text.tree(text, start))
    if transcript and found and not found[0].start:
        _mark_envelope(text, found[0])
    return found


def spans_outside(spans: list[Span], trees: list[JsonValue]) -> Iterator[Span]:
    """Yields the parts of these spans that lie in none of the documents. Both lists are in order."""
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
    """Returns a stretch of JSON as a person reads it, however many strings deep it lay."""
    return _ESCAPES.sub(lambda found: json.loads('"' + re.sub(r"\\+", r"\\", found[0]) + '"'), text)


def _mark_envelope(text: str, line: JsonValue) -> None:
    """A conversation's ID is its name, and like a file's it may name someone."""
    line.structural = True
    for value in line.inner:
        if value.key in transcripts.KEYS:
            own = value.key == "owner_key" and value.read(text).startswith(identifiers.CONVERSATION)
            value.key_at, value.structural = None, not (own or value.key == "conversation_id")
        if value.key == "messages":
            _mark_frames(text, value)


def _mark_frames(text: str, frame: JsonValue) -> None:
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
        if value.key in STRUCTURAL_KEYS or (
            value.key == "name" and not speaks
        ):  # A tool's name, not a speaker's.
            value.structural = True
        elif value.key in _FRAMES:
            _mark_frames(text, value)
