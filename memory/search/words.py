"""What every kind of search term shares: whole words, certainty, and the phrase that is matched as typed."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Protocol

from memory.search.byte_patterns import Needle, unescaped_part
from memory.search.folding import LETTER, UNSPACED, Reading, Span, fold

# Spaces, Markdown's emphasis and one line break, but no blank line or bullet. Or what joins the words of a slug.
SPACE = r"(?:[*_`]{0,3}(?:[^\S\r\n]{0,8}(?:\r\n?|\n)[ \t>]{0,40}|[^\S\r\n\t]{1,40})[*_`]{0,3})"
GAP = rf"(?:{SPACE}|[-_+]{{1,2}}|[*`]{{1,4}})"

is_letter = re.compile(LETTER).match
has_unspaced = re.compile(f"[{UNSPACED}]").search
_CONTINUES_A_SYLLABLE = re.compile("[\u1160-\u11ff\u3099\u309a\u0e31\u0e33-\u0e3a\u0e47-\u0e4e]").match


class Certainty(IntEnum):
    NONE = 0
    WEAK = 1  # A possible match.
    SURE = 2  # A mention.


Found = tuple[Span, Certainty]  # The offsets are in the folded text.


class Term(Protocol):
    def needles(self, loosely: bool) -> list[Needle]:
        """Returns text for the quick test. Every match of `find` holds one of these."""

    def find(self, reading: Reading, loosely: bool) -> Iterator[Found]:
        """Yields each match with its certainty. Unless `loosely`, it may skip the weaker forms."""


class Phrase:
    """Whole words in their order, such as a nickname or a street address."""

    def __init__(self, term: str) -> None:
        words = re.findall(r"[^\s_*`>+-]+", fold(term))
        self._needle = Needle(max(map(unescaped_part, words), key=len, default=""))
        gap = rf"(?:{GAP}|[ _*`>+-]+)" + "?" * bool(has_unspaced(term))
        self._pattern = re.compile(gap.join(map(re.escape, words)) or "(?!)")

    def needles(self, loosely: bool) -> list[Needle]:
        return [self._needle]

    def find(self, reading: Reading, loosely: bool) -> Iterator[Found]:
        return ((found.span(), Certainty.SURE) for found in whole_words(self._pattern, reading.folded))


def whole_words(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Matches that neither start nor end inside a word. They may overlap."""
    at = 0
    while found := pattern.search(text, at):
        start, end = found.span()
        joined = start and is_letter(text, start - 1) and is_letter(text, start)
        goes_on = (is_letter(text, end - 1) and is_letter(text, end)) or _CONTINUES_A_SYLLABLE(text, end)
        if not (joined or goes_on):
            yield found
        at = start + 1
