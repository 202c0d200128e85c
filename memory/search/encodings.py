"""Bytes as text, in a way that gives the same bytes back after an edit."""

import codecs

_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def decode(content: bytes) -> tuple[str, str]:
    """Returns the text and its encoding, and never fails. `encode` gives the same bytes back."""
    if content.startswith(_UTF16) and len(content) % 2 == 0:
        encoding = "utf-16-le" if content.startswith(codecs.BOM_UTF16_LE) else "utf-16-be"
        return content.decode(encoding, "surrogatepass"), encoding
    return content.decode(errors="surrogateescape"), "utf-8"


def encode(text: str, encoding: str) -> bytes:
    return text.encode(encoding, "surrogateescape" if encoding == "utf-8" else "surrogatepass")


def is_text(content: bytes) -> bool:
    """Whether it is text in any encoding, and not an image or the like."""
    return b"\0" not in content or content.startswith(_UTF16)


def readable(content: bytes) -> str:
    """Returns its text for a page or for JSON. A byte that is not UTF-8 becomes an escape, which the search reads."""
    return content.decode("utf-16" if content.startswith(_UTF16) else "utf-8", "backslashreplace")


def is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True
