"""The spellings and the inflected forms of one word of a name."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import product

from memory.search import vocabulary
from memory.search.folding import fold
from memory.search.words import has_unspaced

_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "đ": "dj"})
_PAIR = re.compile("([aou]e|aa)")
_DOUBLED = re.compile(r"(?<=\w\w)([b-df-hj-np-tv-z])\1")  # Often typed once.
_LAST_VOWEL = re.compile(r"(?:ая|[iy][iy]|ии|ыи|[αηο]σ|[aiu]s|[aeiouyаяеиоьαηο])\Z")
_ENDING = "(?:" + "|".join(sorted(vocabulary.ENDINGS, key=lambda each: (-len(each), each))) + ")?"


class Word:
    def __init__(self, typed: str) -> None:
        dotted, typed = typed.endswith("."), typed.rstrip(".")
        self.folded, self.capitalised = fold(typed), typed[0].isupper()
        own = {self.folded, spelt_out(typed)}
        own |= {fold(typed.replace("\u200c", " "))}  # Persian's half space is often typed as a whole one.
        self._own = own | {each.replace("'", mark) for each in own for mark in ("", "-", "_", "''")}
        # Mueller is also Müller, which folds to "muller". But Michael is not Michal.
        pieces = [(one, one[0]) if _PAIR.fullmatch(one) else (one,) for one in _PAIR.split(self.folded, 3)]
        self._contracted = set(map("".join, product(*pieces))) - self._own
        self.spellings = self._own | self._contracted
        undoubled = _DOUBLED.sub(r"\1", self.folded)
        self.stems = {stem for each in (*self.spellings, undoubled) for stem in _stems(each)}
        dot = r"\.?" if dotted or len(self.folded) == 1 else ""
        self.pattern = _any(self.spellings) + dot
        self.inflected = _any(self.stems | self.spellings) + _ENDING + dot

    def is_misspelt_in(self, written: str) -> bool:
        """Whether the text lacks one of the word's letters, and has no umlaut to stand for it."""
        return any(
            fold(word) in self._contracted and spelt_out(word) != self.folded
            for word in (re.findall(r"[^\s,_.+*`-]+", written) if self._contracted else ())
        )


def spelt_out(word: str) -> str:
    return fold(unicodedata.normalize("NFC", word).lower().translate(_SPELT_OUT))


def _stems(word: str) -> list[str]:
    """Returns the stems, one of which starts each inflected form of the word."""
    if len(word) < 4 or has_unspaced(word):
        return [word]
    for last, changed in vocabulary.STEMS.items():
        if word.endswith(last) and len(word) > len(last) + 1:
            return [word.removesuffix(last) + each for each in changed]
    stem = _LAST_VOWEL.sub("", word)
    return [stem if len(stem) > 2 else word]


def _any(spellings: Iterable[str]) -> str:
    return "(?:" + "|".join(map(re.escape, sorted(spellings, key=lambda each: (-len(each), each)))) + ")"
