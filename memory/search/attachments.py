"""Text files that are attached to a message in Base64, as models' and mail APIs carry them."""

import base64
import binascii
import re
from collections.abc import Iterator

import re2

from memory.search import encodings
from memory.search.cuts import REDACTED
from memory.search.folding import Span

# What stands before one: a data URL's head, or the end of its key. Media types are too often wrong to go by.
_BEFORE = r"""(?:;base64,|(?:base64|data|bytes|blob|content)\\*["'] ?: ?\\*["'])"""
_LETTER = r"(?:[a-z0-9+/_-]|\\+/)"
START = _BEFORE + _LETTER + "{16}"  # For Python, RE2 and PostgreSQL, each without regard to case.
# It takes a file's place, so that the message stays valid.
ERASED = base64.b64encode(REDACTED.encode()).decode()

_KEY_REACH = 100  # Characters before a part, where the key of a file that starts it lies.
_WHOLE = re.compile(
    rf"{_BEFORE}(?P<file>{_LETTER}{{16}}(?:[a-z0-9+/_-]++|\\++/)*+={{0,2}})", re.IGNORECASE | re.ASCII
)
_options = re2.Options()
_options.encoding, _options.case_sensitive = re2.Options.Encoding.LATIN1, False
_find_start = re2.compile(START.encode(), _options).search


def in_text(text: str, part: Span | None = None) -> Iterator[tuple[Span, str]]:
    """Yields the place and the text of each one in the text, or in that part. A binary file is passed over."""
    start, end = part or (0, len(text))
    for found in _WHOLE.finditer(text, max(start - _KEY_REACH, 0), end):
        if found.start("file") < start:
            continue
        try:
            content = base64.urlsafe_b64decode(found["file"] + "==")
        except binascii.Error:
            continue
        if encodings.is_text(content):
            yield found.span("file"), encodings.decode(content)[0]


def in_bytes(content: bytes) -> list[str]:
    """Returns the text of each one. It is quick where there is none."""
    return [text for _, text in in_text(content.decode("latin-1"))] if _find_start(content) else []
