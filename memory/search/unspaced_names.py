"""A name in Chinese, Japanese, Korean or Thai, which have no capitals and need no spaces."""

import re
import unicodedata
from collections.abc import Iterator

from memory.search import name_fields, vocabulary
from memory.search.byte_patterns import Needle
from memory.search.folding import UNSPACED, Reading, fold
from memory.search.longer_names import is_whole
from memory.search.words import SPACE, Certainty, Found, whole_words

_TYPED = re.compile(f"[{UNSPACED}]+(?:[ ・·][{UNSPACED}]+){{0,3}}")
_GAP = rf"(?:{SPACE}|[_・·=-])?"
_TITLES = "|".join(sorted(vocabulary.UNSPACED_TITLES_AFTER))


class UnspacedName:
    def __init__(self, words: list[str]) -> None:
        if len(words) == 1 and len(words[0]) <= 5:  # The surname is one character, or two in a longer name.
            at = 1 if len(words[0]) < 4 else 2
            words = [words[0][:at], words[0][at:]]
        self._words = list(filter(None, map(fold, words)))
        first, *rest = self._words
        self._in_order = re.compile(_GAP.join(self._words))
        self._turned = re.compile(f"{_GAP.join(rest)}(?:{SPACE}|[_・·-]|, ){first}" if rest else "(?!)")
        either = "|".join(self._words)
        self._with_a_title = re.compile(f"(?:{either}) ?(?:{_TITLES})|คุณ ?(?:{either})")

    @classmethod
    def typed(cls, term: str) -> "UnspacedName | None":
        if not _TYPED.fullmatch(folded := fold(term)):
            return None
        return cls(re.split("[ ・·]", unicodedata.normalize("NFC", folded)))

    def needles(self, loosely: bool) -> list[Needle]:
        return [Needle(word) for word in (self._words if loosely else [max(reversed(self._words), key=len)])]

    def find(self, reading: Reading, loosely: bool) -> Iterator[Found]:
        text = reading.folded
        if all(word in text for word in self._words):
            for pattern in (self._in_order, self._turned):
                for found in whole_words(pattern, text):
                    yield found.span(), is_whole(reading, found.span())
            for fields in name_fields.records(text):
                given, family = fields[0].value, fields[-1].value
                if "".join(self._words) in (family + given, given + family):
                    yield from (((field.start, field.end), Certainty.SURE) for field in fields)
        if loosely:
            for found in whole_words(self._with_a_title, text):
                # The title is left, as it is after the whole name.
                word = next(word for word in self._words if word in found[0])
                start = found.start() + found[0].index(word)
                yield (start, start + len(word)), Certainty.WEAK
