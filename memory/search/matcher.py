"""Recognising a person in a piece of text."""

import html
import json
import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import unquote

from memory.errors import Invalid
from memory.identity import identifiers
from memory.search.encodings import decode

MAX_TERMS = 20

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Scripts with no space around a name.
_LETTER = rf"[^\W_{_UNSPACED}]"
_GAP = r"[\s_*`>+-]+"  # Markdown and addresses put these between the words of a name.
_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_ENCODED = re.compile(r"%[0-9A-Fa-f]{2}|&#?\w+;")
_DISGUISED = re.compile(rb"\\u|\x1b|" + _ENCODED.pattern.encode())
_ESCAPE = re.compile(r"(?:\\+u[0-9a-fA-F]{4})+|\\+[nrt/]")
# Stray bytes are read as Latin-1, curly apostrophes as straight ones, and invisible marks not at all.
_PLAIN = {0xDC00 + byte: byte for byte in range(0x80, 0x100)} | dict.fromkeys(
    [0xAD, 0x200B, 0x200C, 0x200D, 0xFEFF]
)
_PLAIN |= {0x2019: 0x27, 0x2010: 0x2D, 0x2011: 0x2D}


def fold(text: str) -> str:
    """One spelling for every case and Unicode form, with JSON's, URLs' and HTML's escapes undone."""
    if "\\" in text:
        text = f"{text}\0{_ESCAPE.sub(_unescape, text)}"
    if ("%" in text or "&" in text) and _ENCODED.search(text):
        text = f"{text}\0{html.unescape(unquote(text))}"
    if "\x1b" in text:  # A terminal's colour code ends in a letter, which would join the name.
        text = _COLOUR.sub("", text)
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text.translate(_PLAIN)).casefold())


def check_terms(terms: Iterable[str]) -> tuple[str, ...]:
    checked = tuple(
        dict.fromkeys(filter(None, (identifiers.check_text(term, "name", 200) for term in terms)))
    )
    if len(checked) > MAX_TERMS:
        raise Invalid(f"A request can search for at most {MAX_TERMS} names and addresses.")
    for term in checked:
        if len(re.findall(r"[^\W_]", fold(term))) < (2 if re.search(f"[{_UNSPACED}]", term) else 3):
            raise Invalid(f"“{term}” is too short to search for. Give a whole name or address.")
    return checked


class Matcher:
    """Matches whole words only, so that Ann is not found in Annual."""

    def __init__(self, terms: Iterable[str]) -> None:
        words = [list(filter(None, re.split(_GAP, fold(term).partition("\0")[0]))) for term in terms]
        self._needles = [max(re.split(r"[\W_]+", " ".join(each)), key=len) for each in words]
        # Plain ASCII text that lacks all of these does not name the person.
        self.ascii_words = [needle for needle in self._needles if needle.isascii()]
        self._pattern = re.compile("|".join(map(_whole, words)) or "(?!)")

    def finds(self, text: str) -> bool:
        folded = fold(text)
        return any(needle in folded for needle in self._needles) and bool(self._pattern.search(folded))

    def may_find(self, content: bytes) -> bool:
        """A quick test that is never wrongly false."""
        plain = content.isascii() and not _DISGUISED.search(content)
        folded = content.decode().lower() if plain else fold(decode(content)[0])
        return any(needle in folded for needle in self._needles)


def _whole(words: list[str]) -> str:
    unspaced = re.search(f"[{_UNSPACED}]", words[0])
    before = f"(?<!{_LETTER})" if re.match(_LETTER, words[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, words[-1][-1:]) else ""
    if "@" in "".join(words):  # ann@ex.com is not mary.ann@ex.com, nor ann@ex.com.au.
        before, after = r"(?<![^\W_])(?<![^\W_][._+-])", r"(?![^\W_]|[.-][^\W_])"
    return before + (r"[\s_-]*" if unspaced else _GAP).join(map(re.escape, words)) + after


def _unescape(found: re.Match[str]) -> str:
    return json.loads('"' + re.sub(r"\\+", r"\\", found[0]) + '"')
