"""An e-mail address in any case, with a plus part, or inside a URL."""

import re
import unicodedata
from collections.abc import Iterator

from memory.search.byte_patterns import Needle, unescaped_part
from memory.search.folding import LETTER, Reading, fold
from memory.search.words import Certainty, Found, whole_words

ADDRESS = re.compile(r"[^\s@+<>][^\s@<>]*@[^\s@<>]+")

# ann@ex.com is not mary.ann@ex.com, nor ann@ex.com.au. It is ann@ex.com.json.
_LONGER_BEFORE = re.compile(rf"{LETTER}[._+-]\Z|\b[od]'\Z")
_LONGER_AFTER = re.compile(rf"(?!\.(?:md|txt|jsonl?|ya?ml|csv|eml|vcf|html|pdf)(?!\.?\w))[.-]{LETTER}")
_IN_A_QUERY = re.compile(r"[?&]\w+=[^\s&]*\+\Z")  # Where a plus is a space.
_AT, _DOT = r"(?:@| ?[\[(]at[\])] ?| at )", r"(?:\.| ?[\[(]dot[\])] ?| dot )"


class Address:
    def __init__(self, term: str) -> None:
        local, _, domain = fold(term).partition("@")
        self._mailbox, _, self._tag = local.partition("+")
        self._domain, self._accents = domain, _accents(term)
        host = _DOT.join(map(re.escape, domain.split(".")))
        self._pattern = re.compile(
            rf"{re.escape(self._mailbox)}(?:\+(?P<tag>[\w.+='-]{{0,64}}))?(?P<host>{_AT}{host})"
        )

    def needles(self, loosely: bool) -> list[Needle]:
        spelt_out = ("[at", "(at", " [at", " (at", " at ") if loosely else ()
        common = len(self._mailbox) < 7  # By itself, it would be in many texts.
        endings = ("@", "+", *spelt_out) if common else ("",)
        return [Needle(unescaped_part(self._mailbox + each)) for each in endings]

    def find(self, reading: Reading, loosely: bool) -> Iterator[Found]:
        text = reading.folded
        for found in whole_words(self._pattern, text):
            start, end = found.span()
            if _LONGER_AFTER.match(text, end):
                continue
            if _LONGER_BEFORE.search(text, max(0, start - 2), start):
                if _IN_A_QUERY.search(text, max(0, start - 200), start):
                    yield (start, end), Certainty.WEAK
                continue
            # A team may share one mailbox, each with a plus part of their own.
            exact = found["host"] == f"@{self._domain}" and self._tag in ("", found["tag"])
            same = exact and _accents(reading.spelling((start, end))) == self._accents
            yield (start, end), Certainty.SURE if same else Certainty.WEAK


def _accents(address: str) -> list[str]:
    """Returns its accents, which folding drops although they tell one mailbox from another."""
    return list(filter(unicodedata.combining, unicodedata.normalize("NFD", re.sub(r"\+[^@]*", "", address))))
