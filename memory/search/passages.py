"""The passages of a file or a conversation that mention a person, and cutting out only those."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import quote

from memory import transcripts
from memory.search.encodings import decode, encode
from memory.search.matcher import Matcher

REDACTED = "[erased]"
_JSON_VALUE = re.compile(r'"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*')
_DELIMITER = re.compile(r"\r?\n§\r?\n")
_STRUCTURE = {"role", "type", "id", "tool_call_id", "name"}
_LOSSLESS = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 100 else digits)


class Part(NamedTuple):
    """A piece of a document: a `line`, an `entry`, a JSON `value`, a `message` or the whole `file`."""

    kind: str
    text: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.kind}:{self.text}".encode(errors="surrogatepass")).hexdigest()


def in_file(path: str, content: bytes, matcher: Matcher, *, removable: bool = True) -> list[Part]:
    """The lines or entries that mention the person and, first, the whole file if it is about them."""
    text = decode(content)[0].removeprefix("\ufeff")
    if "\0" in text:  # Cutting a line out of a binary file would break it.
        return [Part("file", text)] if matcher.finds(f"{path} {text}") else []
    if path.lower().endswith(".json") and not matcher.finds(path):  # Cutting a line would leave it invalid.
        pairs = pairwise(["", *_JSON_VALUE.findall(text)])
        values = (
            value for key, value in pairs if matcher.finds(value) or matcher.finds_field(f"{key}:{value}")
        )
        return [Part("value", value) for value in dict.fromkeys(values)]
    parts = [part for part, _ in pieces(text) if part.text.strip()]
    hit = [matcher.finds(part.text) for part in parts]
    for at in range(len(parts) - 1):  # A name that was wrapped over two lines.
        pair = parts[at].text + "\n" + parts[at + 1].text
        if parts[at].kind == "line" and not (hit[at] or hit[at + 1]) and matcher.finds(pair):
            hit[at] = hit[at + 1] = True
    found = list(dict.fromkeys(part for part, mentioned in zip(parts, hit, strict=True) if mentioned))
    titled = bool(parts) and hit[0] and parts[0].text.startswith("# ")
    about_them = matcher.finds(path) or titled or (bool(parts) and all(hit))
    return [Part("file", text), *found] if removable and about_them else found


def lines(content: bytes, delimited: bool | None = None) -> list[Part]:
    """A file's lines or, if it has `§` between them, its entries."""
    return [part for part, _ in pieces(decode(content)[0].removeprefix("\ufeff"), delimited)]


def pointing_to(path: str, index: bytes) -> list[Part]:
    """The lines of an index that name this file and no other."""
    names = re.compile(rf"(?<![\w./-])(?:\./)?(?:{re.escape(path)}|{re.escape(quote(path))})(?![\w/-]|\.\w)")
    found = (part for part in lines(index) if names.search(part.text))
    return list(
        dict.fromkeys(
            part for part in found if not re.search(r"\w\.(md|txt|json)\b", names.sub("", part.text))
        )
    )


def without(content: bytes, digests: Collection[str]) -> tuple[bytes | None, set[str]]:
    """The file less those parts, or None if it goes whole; and the digests that were found in it."""
    found = {part.digest for part in lines(content)} & set(digests)
    if (whole := Part("file", decode(content)[0].removeprefix("\ufeff")).digest) in digests:
        return None, found | {whole}
    text, encoding = decode(content)
    if values := {Part("value", value).digest for value in _JSON_VALUE.findall(text)} & set(digests):
        text = _JSON_VALUE.sub(
            lambda at: f'"{REDACTED}"' if Part("value", at[0]).digest in values else at[0], text
        )
        return encode(text, encoding), values
    return cut(content, lambda part: part.digest in found), found


def cut(content: bytes, goes: Callable[[Part], bool], delimited: bool | None = None) -> bytes:
    """Every byte but those of the parts that go, each with one of its breaks."""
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
        if any(map(matcher.finds, strings(message))) or matcher.finds_field(spelt)
    )
    return [Part("message", spelt) for spelt in dict.fromkeys(found)]


def redacted(messages: str, digests: Collection[str], matcher: Matcher) -> tuple[str, set[str]]:
    """The JSON array with those messages blanked, and the digests that were found. Its shape stays valid."""
    found = set()
    for start, spelt, message in reversed(list(each_message(messages))):
        if (digest := Part("message", spelt).digest) in digests:
            found.add(digest)
            messages = (
                messages[:start] + transcripts.dumps(blank(message, matcher)) + messages[start + len(spelt) :]
            )
    return messages, found


def strings(value: Any) -> Iterator[str]:
    """Every string and number in a JSON value, keys included."""
    if isinstance(value, str):
        yield value
    elif type(value) in (int, float):
        yield str(value)
    elif isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from strings(each)


def blank(value: Any, matcher: Matcher, key: str = "", structure: Collection[str] = _STRUCTURE) -> Any:
    """A JSON value with all of its text gone, but for the keys that hold it together."""
    if isinstance(value, dict):
        return {
            name: blank(each, matcher, name, structure)
            for name, each in value.items()
            if not matcher.finds(name)
        }
    if isinstance(value, list):
        return [blank(each, matcher, "", structure) for each in value]
    if type(value) in (int, float) and key not in structure:
        return None
    if not isinstance(value, str) or (key in structure and not matcher.finds(value)):
        return value
    return "{}" if key == "arguments" else REDACTED


def pieces(text: str, delimited: bool | None = None) -> Iterator[tuple[Part, str]]:
    """Each entry, in a file with `§` between them, or else each line; with the break that follows it."""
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
    """Where each message starts, how it is spelt, and its value."""
    between = re.compile(r"[\s,]*")
    at = messages.index("[") + 1
    while messages[(at := between.match(messages, at).end())] != "]":  # type: ignore[union-attr]
        message, end = _LOSSLESS.raw_decode(messages, at)
        yield at, messages[at:end], message
        at = end
