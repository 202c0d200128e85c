"""The entries of a memory file, and taking some out without touching a byte of the others."""

import base64
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from memory.search import passages

DELIMITER = "\n§\n"
# What JavaScript's trim() removes, which is not what Python's strip() does.
SPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))
_TRAILER = re.compile(r"<!--\s*created=([^,<>]+),\s*last=([^,<>]+?)(?:,\s*project64=([\w-]+))?\s*-->\Z")


@dataclass(frozen=True, slots=True)
class Entry:
    path: str
    number: int  # From 0, within its file.
    raw: str  # With its trailer, trimmed. A byte that is not UTF-8 is a lone surrogate.
    text: str  # Without its trailer.
    created: str = ""  # As written, and not checked. Empty if it has no trailer.
    last: str = ""
    project: str = ""  # The one that a failure is scoped to.

    @property
    def ref(self) -> str:
        return f"{self.path}#{self.number}"


class Pick(NamedTuple):
    """An entry that a clean-up removes."""

    entry: Entry
    kept: Entry | None = None  # The entry that still says the same.
    why: str = "chosen"  # Or exact, superseded or old copy.


def parse(path: str, content: bytes, *, delimited: bool | None = None) -> list[Entry]:
    """Hermes' files are `delimited`. For another file it is worked out, and else each line is an entry."""
    trimmed = filter(None, (part.text.strip(SPACE) for part in passages.lines(content, delimited)))
    return [read(raw, path, number) for number, raw in enumerate(trimmed)]


def read(raw: str, path: str = "", number: int = 0) -> Entry:
    trailer = _TRAILER.match(raw, max(raw.rfind("<!--"), 0))
    if not trailer:
        return Entry(path, number, raw, raw)
    text = raw[: trailer.start()].strip(SPACE)
    return Entry(path, number, raw, text, trailer[1].strip(), trailer[2].strip(), _project(trailer[3] or ""))


def without(content: bytes, numbers: Collection[int], *, delimited: bool | None = None) -> bytes:
    position = -1

    def goes(part: passages.Part) -> bool:
        nonlocal position
        counts = bool(part.text.strip(SPACE))
        position += counts
        return counts and position in numbers

    return passages.cut(content, goes, delimited)


def units(text: str) -> int:
    """Its length as Hermes counts: in UTF-16 code units."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def _project(encoded: str) -> str:
    try:
        return base64.urlsafe_b64decode(encoded + "=" * (-len(encoded) % 4)).decode()
    except ValueError:
        return ""
