"""Bytes as text, in a way that gives the same bytes back after an edit."""

import codecs


def decode(content: bytes) -> tuple[str, str]:
    """Returns the text and its encoding, and never fails. `encode` gives the same bytes back."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and len(content) % 2 == 0:
        encoding = "utf-16-le" if content.startswith(codecs.BOM_UTF16_LE) else "utf-16-be"
        return content.decode(encoding, "surrogatepass"), encoding
    return content.decode(errors="surrogateescape"), "utf-8"


def encode(text: str, encoding: str) -> bytes:
    return text.encode(encoding, "surrogateescape" if encoding == "utf-8" else "surrogatepass")


def is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True
