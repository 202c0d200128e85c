"""Reading the objects of a JSON Lines file or a JSON array one at a time, and their values as texts or times."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from memory import json_text
from memory.errors import Invalid, TooLarge
from memory.store import limits

CHUNK = 2**18  # Characters.
# Joining files leaves a byte-order mark between their records.
_GAP = re.compile(r"[ \t\n\ufeff]*")
_BREAK = re.compile(r"\n[ \t]*")
# A token that the end of the buffer cuts, such as an escaped surrogate pair, fails this close to that end.
_TOKEN = 16
MISSING = ("null", '""')
# Wider dates are placeholders, such as year 1, that overflow when shown in another time zone.
YEARS = range(1900, 3000)
# Unix time since 2001. A shorter number may be a date, such as 20260102.
_UNIX = re.compile(r'"?(?:(?P<seconds>\d{10}(?:\.\d+)?)|(?P<milliseconds>\d{13}))"?')


@dataclass
class Record:
    where: str
    spellings: dict[str, str]  # Each value as the file spells it, on one line.
    array: int = 0  # Which of the file's arrays it is in, from 1.

    @cached_property
    def values(self) -> dict[str, Any]:
        return {key: json_text.DECODER.decode(spelt) for key, spelt in self.spellings.items()}


def too_large() -> TooLarge:
    return TooLarge(
        f"It is larger than {limits.MAX_CONVERSATION / 2**20:g} MiB, the limit for a conversation."
    )


def read(path: Path) -> Iterator[Record]:
    """Yields each object. Raises Invalid, naming the line, for what is not JSON in UTF-8, UTF-16 or UTF-32."""
    with path.open("rb") as stream, io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4))) as text:
        reader = _JsonReader(iter(lambda: text.readline(CHUNK), ""), str(path))
        while reader.peek():
            if reader.take("["):
                yield from reader.items()
            else:
                yield reader.record()


def one(body: bytes) -> Record:
    """The object in a request's body."""
    text = body.decode(json.detect_encoding(body), "surrogatepass").encode(errors="backslashreplace").decode()
    return _JsonReader(iter([text.replace("\r", "\n")]), "The body").record()


class _JsonReader:
    def __init__(self, pieces: Iterator[str], name: str) -> None:
        self.pieces = pieces
        self.name = name
        self.text = ""
        self.position = 0
        self.line = 1
        self.arrays = 0

    def peek(self) -> str:
        """The next character past any gap, or nothing at the end of the file."""
        while True:
            gap = _GAP.match(self.text, self.position)
            self._advance(gap.end() if gap else self.position)
            if self.position < len(self.text) or not self._read_more():
                return self.text[self.position : self.position + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self.position += found
        return found

    def items(self) -> Iterator[Record]:
        count = 0
        self.arrays += 1
        while not self.take("]"):
            if not self.peek() or (count and not self.take(",")):
                raise Invalid(f"{self.name}, line {self.line}: The array needs “,” or its closing “]” here.")
            count += 1
            yield self.record(f", item {count}", self.arrays)

    def record(self, item: str = "", array: int = 0) -> Record:
        first = self.peek()
        where = f"{self.name}, line {self.line}{item}"
        if first != "{":
            found = repr(first) if first else "the end of the file"
            raise Invalid(f"{where}: Expected a JSON object, starting with “{{”, but found {found}.")
        while True:
            record = Record(where, {}, array)
            try:
                self._advance(_parse_object(self.text, self.position, record))
                return record
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos >= len(self.text) - _TOKEN
                if cut and len(self.text) - self.position > limits.MAX_CONVERSATION + CHUNK:
                    problem: Invalid = too_large()
                elif cut and self._read_more():
                    continue
                else:
                    problem = self._syntax(error)
            except RecursionError:
                problem = TooLarge(f"It nests arrays and objects more than {limits.MAX_NESTING} levels deep.")
            except Invalid as error:
                problem = error
            raise Invalid(f"{where}: {problem}", code=problem.code)

    def _syntax(self, error: json.JSONDecodeError) -> Invalid:
        line_start = max(self.text.rfind("\n", 0, error.pos) + 1, self.position)
        line = self.line + self.text.count("\n", self.position, error.pos)
        cause = re.sub(r"( starting)? at$", "", error.msg)
        if not self.text[error.pos :].strip():
            return Invalid("This is not valid JSON: the file ends before the object does.")
        if self.text[error.pos] == "\n":
            cause = "The line ends inside a string"
        place = f"character {error.pos - line_start + 1}" + (f" of line {line}" if line > self.line else "")
        return Invalid(f"This is not valid JSON: {cause} at {place}.")

    def _advance(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def _read_more(self) -> bool:
        """Double the unread text, so that a long record is parsed only a few times."""
        parts = [self.text[self.position :]]
        wanted = max(CHUNK, min(len(parts[0]), limits.MAX_CONVERSATION - len(parts[0])))
        try:
            while wanted > 0 and (piece := next(self.pieces, "")):
                parts.append(piece)
                wanted -= len(piece)
        except UnicodeDecodeError as error:
            before = "".join(parts) + error.object[: error.start].decode(error.encoding)
            line = self.line + before.count("\n")
            raise Invalid(
                f"{self.name}, line {line}: The byte 0x{error.object[error.start]:02X} is not valid "
                f"{error.encoding.upper()}. Save the file as plain UTF-8 text.",
                code="bad_encoding",
            ) from None
        if len(parts) == 1:
            return False
        self.text, self.position = "".join(parts), 0
        return True


def _parse_object(text: str, position: int, record: Record) -> int:
    """Fill the record and give the position after it."""
    end = position + 1
    spans: dict[str, tuple[int, int]] = {}
    for key, start, end in json_text.children(text, position, limits.MAX_NESTING):
        if key in spans:
            raise Invalid(f"The key “{key}” is there twice.")
        if len(spans) == limits.MAX_KEYS:
            raise TooLarge(f"It has more than {limits.MAX_KEYS:,} top-level keys.")
        spans[key] = start, end
    for key, span in spans.items():
        # JSON allows a raw line break only between tokens.
        spelt = text[slice(*span)]
        record.spellings[key] = _BREAK.sub("", spelt) if "\n" in spelt else spelt
    return text.index("}", end) + 1


def text_of(key: str, spelt: str | None) -> str | None:
    """A string or a whole number, as text. Null and the empty string count as missing."""
    if spelt is None or spelt in MISSING:
        return None
    if spelt.removeprefix("-").isdigit():
        return spelt
    if spelt[0] != '"':
        raise Invalid(f"“{key}” must be text.")
    return str(json_text.DECODER.decode(spelt))


def time_of(spelt: str) -> datetime | None:
    """An ISO 8601 time, in UTC unless it names a zone, or Unix time. None for anything else."""
    if unix := _UNIX.fullmatch(spelt):
        return datetime.fromtimestamp(float(unix["seconds"] or int(unix["milliseconds"]) / 1000), UTC)
    if spelt[0] != '"':
        return None
    try:
        found = datetime.fromisoformat(json_text.DECODER.decode(spelt).strip().upper())
    except ValueError:
        return None
    if found.year not in YEARS:
        return None
    return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
