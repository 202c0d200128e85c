"""A file's lines or entries and a transcript's messages, and dropping or blanking whole ones."""

import hashlib
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from memory import json_text
from memory.search.cuts import ENTRY_BREAK, REDACTED, Extent, Spot
from memory.search.encodings import decode, encode
from memory.search.matcher import Matcher

_DELIMITER = re.compile(ENTRY_BREAK)
# The keys whose values tie a transcript's messages, calls and results together.
STRUCTURAL_KEYS = {"role", "type", "id", "status", "tool_call_id", "tool_use_id", "call_id"}
_KEPT_IN_A_BLANK = {*STRUCTURAL_KEYS, "name", "index"}
# The parts of a message that cannot be emptied, by the type of the text that takes their place.
_AS_TEXT = dict.fromkeys(
    ["image", "image_url", "input_audio", "file", "document", "thinking", "redacted_thinking"], "text"
)
_AS_TEXT |= dict.fromkeys(["input_image", "input_file"], "input_text")


class Part(NamedTuple):
    """A piece of a document: a `line`, an `entry`, a JSON or YAML `value`, a `message` or the whole `file`."""

    kind: str
    text: str
    # Where a source can cut more or less: the place, and how much of it this is.
    place: "Location | None" = None
    extent: str = ""

    @property
    def digest(self) -> str:
        place, text = self.place, self.text
        if place and self.kind != "file":
            text += f"\0{self.extent}" if self.extent != place.spot.best else ""
            text += f"\0{place.context}" if place.repeated else ""
        return hashlib.sha256(f"{self.kind}:{text}".encode(errors="surrogatepass")).hexdigest()


class Location(NamedTuple):
    """A spot in the file or the message that it was found in."""

    document: str
    spot: Spot
    context: str
    repeated: bool = False  # The same words stand elsewhere in the file or the transcript.

    @property
    def anchor(self) -> str:
        """The words by which a decision about it is remembered. They outlast edits to other places."""
        spot, text = self.spot, self.document
        if spot.kind != "entry":
            return text[spot.start : spot.end].strip()
        start = max(text.rfind("\n", spot.start, spot.spans[0][0]) + 1, spot.start)
        return text[start : spot.end].partition("\n")[0].strip()

    def part(self, extent: Extent) -> Part:
        if extent == Extent.FILE:
            return Part("file", self.document, self, extent)
        text = self.document[slice(*self.spot.reach(extent))].rstrip("\r\n")
        return Part(self.spot.kind, text, self, extent)


def lines(content: bytes, delimited: bool | None = None) -> list[Part]:
    """A file's lines or, if it has `§` between them, its entries."""
    return [part for part, _ in pieces(decode(content)[0].removeprefix("\ufeff"), delimited)]


def pointing_to(path: str, index: bytes) -> list[Part]:
    """The lines of an index that name this file and no other."""
    names = re.compile(rf"(?<![\w./-])(?:\./)?(?:{re.escape(path)}|{re.escape(quote(path))})(?![\w/-]|\.\w)")
    found = dict.fromkeys(part for part in lines(index) if names.search(part.text))
    return [part for part in found if not re.search(r"\w\.(md|txt|json)\b", names.sub("", part.text))]


def cut(content: bytes, goes: Callable[[Part], bool], delimited: bool | None = None) -> bytes:
    """Returns the content less the parts that go, each with one of its breaks. Every other byte stays."""
    text, encoding = decode(content)
    mark, text = ("\ufeff", text[1:]) if text.startswith("\ufeff") else ("", text)
    kept = [(part, ending) for part, ending in pieces(text, delimited) if not goes(part)]
    if kept and kept[-1][0].kind == "entry":  # Nothing follows the last entry.
        kept[-1] = kept[-1][0], ""
    return encode(mark + "".join(part.text + ending for part, ending in kept), encoding)


def in_messages(messages: str, matcher: Matcher) -> list[Part]:
    found = (
        spelt
        for _, spelt, message in each_message(messages)
        if any(map(matcher.finds, strings(message))) or matcher.finds(spelt)  # A name can span two fields.
    )
    return [Part("message", spelt) for spelt in dict.fromkeys(found)]


def strings(value: Any) -> Iterator[str]:
    """Every string and number in a JSON value, keys included."""
    if isinstance(value, str):
        yield value
    elif type(value) in (int, float):
        yield str(value)
    elif isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from strings(each)


def blank(value: Any, matcher: Matcher, key: str = "") -> Any:
    """Returns the message with all of its text gone, in a shape that its model's API still takes."""
    if isinstance(value, dict):
        if key == "content" and (kind := _AS_TEXT.get(str(value.get("type")))):
            return {"type": kind, "text": REDACTED}
        if key == "input" and "role" not in value:  # A tool's, where no key holds anything together.
            return {}
        return {name: blank(each, matcher, name) for name, each in value.items() if not matcher.finds(name)}
    if isinstance(value, list):
        kept = [] if key in ("annotations", "citations", "logprobs") else value
        return [blank(each, matcher, "content" * (key == "content")) for each in kept]
    if type(value) in (int, float) and key not in _KEPT_IN_A_BLANK:
        return None
    if not isinstance(value, str) or (key in _KEPT_IN_A_BLANK and not matcher.finds(value)):
        return value
    return {"arguments": "{}", "name": "erased"}.get(key, REDACTED)


def pieces(text: str, delimited: bool | None = None) -> Iterator[tuple[Part, str]]:
    """Yields each entry of a file with `§` between them, or else each line, with the break that follows it."""
    if delimited is None:  # A file with one entry has no `§`, but ends with that entry's trailer.
        delimited = bool(_DELIMITER.search(text)) or (
            text.count("<!-- created=") == 1 and text.rstrip().endswith("-->")
        )
    kind, breaks = ("entry", _DELIMITER) if delimited else ("line", re.compile(r"\r\n|\r|\n"))
    start = 0
    for found in breaks.finditer(text):
        yield Part(kind, text[start : found.start()]), found[0]
        start = found.end()
    yield Part(kind, text[start:]), ""


def each_message(messages: str) -> Iterator[tuple[int, str, Any]]:
    """Yields the start, the spelling and the value of each message in a JSON array."""
    between = re.compile(r"[\s,]*")
    at = messages.index("[") + 1
    while messages[(at := between.match(messages, at).end())] != "]":  # type: ignore[union-attr]
        message, end = json_text.READABLE.raw_decode(messages, at)
        yield at, messages[at:end], message
        at = end
