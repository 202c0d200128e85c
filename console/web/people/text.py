"""A file's bytes as numbered lines, a part at a time, or as a short hex view."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

from django.core.paginator import Page, Paginator

from console.web.transcript import visible
from memory import prompt

PART_LINES = 2000
PART_CHARACTERS = 100_000
HEX_BYTES = 64

_SAMPLE = 8192
_WHOLE_LINES = re.compile(rf"(?:[^\n]*+\n){{1,{PART_LINES}}}")
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = [
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
]


@dataclass(frozen=True)
class Line:
    """A line, or a piece of one. With no number, it stands for the prompt's limit."""

    number: int | None
    text: str = ""


@dataclass(frozen=True)
class Text:
    lines: list[Line]
    page: Page
    encoding: str
    damaged: bool  # Some bytes are not valid in that encoding.
    over_limit: bool


def read(content: bytes, *, part: str | None, is_index: bool) -> Text | None:
    """One part of the file, or None if it is not text."""
    encoding = _encoding(content)
    if encoding is None:
        return None
    text = _decode(content, encoding)
    limit = _limit(content, text, encoding) if is_index else None
    page = Paginator(list(_parts(text)), 1).get_page(part)
    start, end = page[0]
    if limit is not None and start <= limit < end:
        lines = [*_lines(text, start, limit), Line(None), *_lines(text, limit, end)]
    else:
        lines = _lines(text, start, end)
    return Text(lines, page, encoding, not _valid(content, encoding), over_limit=limit is not None)


def hex_view(content: bytes) -> str:
    rows = [(at, content[at : at + 8]) for at in range(0, min(len(content), HEX_BYTES), 8)]
    return "\n".join(
        f"{at:02x}  {row.hex(' '):23}  {re.sub(rb'[^ -~]', b'.', row).decode()}" for at, row in rows
    )


def _encoding(content: bytes) -> str | None:
    """Returns what the byte-order mark says, or else UTF-8. Returns None for a binary file."""
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    sample = content[:_SAMPLE]
    controls = len(_CONTROLS.findall(sample))
    tolerated = 0.3 if _valid(content, "UTF-8") else 0.02
    return "UTF-8" if controls <= len(sample) * tolerated else None


def _valid(content: bytes, encoding: str) -> bool:
    try:
        content.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True


def _decode(content: bytes, encoding: str, *, whole: bool = True) -> str:
    decoder = codecs.getincrementaldecoder(encoding)("backslashreplace")
    return decoder.decode(content, final=whole).removeprefix("\ufeff")


def _limit(content: bytes, text: str, encoding: str) -> int | None:
    """How many characters reach the prompt, if some do not."""
    kept = prompt.head(content)
    if len(kept) == len(content):
        return None
    limit = len(_decode(kept, encoding, whole=False))
    # A cut just before a line's ending would leave an empty piece of it below the mark.
    ending = re.match(r"\r?\n", text[limit : limit + 2])
    if ending and text[limit - 1] != "\n":
        limit += ending.end()
    return limit if limit < len(text) else None


def _parts(text: str) -> Iterator[tuple[int, int]]:
    """Where each part starts and ends. Only a line that is longer than a part is divided."""
    start = 0
    while len(text) - start > PART_CHARACTERS or text.count("\n", start, len(text) - 1) >= PART_LINES:
        lines = _WHOLE_LINES.match(text, start, start + PART_CHARACTERS)
        end = lines.end() if lines else start + PART_CHARACTERS
        yield start, end
        start = end
    yield start, len(text)


def _lines(text: str, start: int, end: int) -> list[Line]:
    if start == end:
        return []
    pieces = text[start:end].replace("\r\n", "\n").removesuffix("\n").split("\n")
    first = text.count("\n", 0, start) + 1
    return [Line(number, visible(piece)) for number, piece in enumerate(pieces, first)]
