"""Text files that are attached to a message in Base64, as models' APIs take them."""

import binascii
import re
from collections.abc import Iterator

from memory.search.encodings import is_utf8
from memory.search.folding import Span

MARK = "base64"  # Every API has this word beside the file, with the file's media type.
_TEXT_TYPE = re.compile(r"text\\*/|/json")
_ENCODED = re.compile(r"""["',](?P<file>[A-Za-z0-9+/]{4}(?:[A-Za-z0-9+/]++|\\++/)++={0,2})""")


def in_text(text: str) -> Iterator[tuple[Span, bytes]]:
    """Yields where each one is, and its bytes. An image or a PDF is passed over."""
    for found in _ENCODED.finditer(text) if MARK in text and _TEXT_TYPE.search(text) else ():
        try:
            content = binascii.a2b_base64(found["file"] + "==")
        except binascii.Error:
            continue
        if b"\0" not in content and is_utf8(content):
            yield found.span("file"), content


def revealed(content: bytes) -> bytes:
    """Returns the content, followed by the text of each file in it."""
    if MARK.encode() not in content:
        return content
    return b"\0".join([content, *(file for _, file in in_text(content.decode("latin-1")))])
