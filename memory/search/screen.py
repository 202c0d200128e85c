"""Ruling text out without decoding it: one pass over its bytes, at the same speed in every script.

The pattern lists every way in which each letter of a word can be written, so the text itself is never folded.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from itertools import chain
from typing import Any, NamedTuple

import re2

from memory.search.encodings import decode
from memory.search.folding import BASIC, fold_character, readings

_ENOUGH = 12  # Letters of a word. More would only make the pattern longer.
_AT_ONCE = 100  # Needles in one pattern. RE2 refuses one with thousands.
_MEMORY = 32 * 2**20  # The most that RE2 may use for each.
# What the patterns do not spell out: URLs' and HTML's escapes, colour codes, mathematical letters and UTF-16.
_DISGUISES = (
    r"%[0-9a-f][0-9a-f]|&#?\w+;|[%&]#?\w*\\+u|\x1b|\\u(?:001b|002[56]|d835)|\xf0\x9d|^\xff\xfe|^\xfe\xff"
)
_BEFORE_A_WORD = r"(?:^|[^a-z]|\\[nrt]|\\u....)"
_BETWEEN_DIGITS = r"(?:[^0-9a-z]|\\[nrt]|\\u....)*"


class Needle(NamedTuple):
    """Folded letters or digits that a mention must hold."""

    text: str
    starts_a_word: bool = False
    spread: bool = False  # Punctuation may come between its characters.


class Screen:
    def __init__(self, needles: Iterable[Needle]) -> None:
        self.needles = sorted(set(needles))

    def passes(self, content: bytes | str) -> bool:
        """False only if no reading of the content holds a needle."""
        encoded = _encode(content) if isinstance(content, str) else content
        if not _any_matches(self._suspects, encoded):
            return False
        if _any_matches(self._exact, encoded):
            return True
        text = content if isinstance(content, str) else decode(content)[0]
        return any(_any_matches(self._exact, _encode(each.folded)) for each in readings(text))

    def ascii_patterns(self) -> list[str]:
        """Simple patterns for a database. ASCII text with no escapes that matches none of them holds no needle."""
        return [
            "(?:^|[^a-z])" * each.starts_a_word + ("[^0-9a-z]*" * each.spread).join(map(re.escape, each.text))
            for each in self.needles
            if each.text.isascii()
        ]

    @cached_property
    def _suspects(self) -> list[Any]:
        return [_compile(f"{pattern}|{_DISGUISES}") for pattern in self._patterns()]

    @cached_property
    def _exact(self) -> list[Any]:
        return list(map(_compile, self._patterns()))

    def _patterns(self) -> list[str]:
        starts = range(0, len(self.needles), _AT_ONCE)
        return ["|".join(map(_pattern, self.needles[at : at + _AT_ONCE])) for at in starts]


def _any_matches(patterns: list[Any], content: bytes) -> bool:
    return any(pattern.search(content) for pattern in patterns)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.encoding, options.case_sensitive = re2.Options.Encoding.LATIN1, False
    options.max_mem, options.log_errors = _MEMORY, False  # An error would print the person's name.
    return re2.compile(pattern.encode("latin-1"), options)


@lru_cache(maxsize=1024)
def _pattern(needle: Needle) -> str:
    text, sources = needle.text[:_ENOUGH], _sources()
    places, covered = [], 0
    for at, letter in enumerate(text):
        characters, optional = {letter}, at < covered
        for character, folded, index in sources.get(letter, ()):
            # ß or 김 stands for several letters, so the places of the later ones may be empty.
            rest = folded[index:]
            if (index == 0 or at == 0) and text[at : at + len(rest)] == rest[: len(text) - at]:
                characters.add(character)
                covered = max(covered, at + len(rest))
        places.append(_written(frozenset(characters)) + "?" * optional)
    silent = frozenset(character for character, _, _ in sources[""])
    between = _BETWEEN_DIGITS if needle.spread else _written(silent) + "*"
    return _BEFORE_A_WORD * needle.starts_a_word + between.join(places)


@cache
def _sources() -> dict[str, list[tuple[str, str, int]]]:
    """For each letter, the characters that fold to it: each with all that it folds to, and the letter's index."""
    sources = defaultdict(list)
    for character in map(chr, chain(*BASIC)):
        if (folded := fold_character(character)) != character:
            for index, letter in enumerate(folded or [""]):
                sources[letter].append((character, folded, index))
    return dict(sources)


@lru_cache(maxsize=1024)
def _written(characters: frozenset[str]) -> str:
    """Any of the characters, as UTF-8, as a stray byte or as JSON's escape."""
    encoded = set(map(_encode, characters))
    encoded |= {each.encode(errors="surrogateescape") for each in characters if "\udc80" <= each <= "\udcff"}
    escapes = {f"u{ord(each):04x}" for each in characters if each <= "\uffff"} | (characters & {"/"})
    pairs = (each.encode("utf-16-be").hex() for each in characters if each > "\uffff")
    ways = [
        _one_of(each.decode("latin-1") for each in encoded),
        *(rf"\\+u{pair[:4]}\\+u{pair[4:]}" for pair in pairs),
    ]
    return "(?:" + "|".join([*ways, rf"\\+{_one_of(escapes)}"] if escapes else ways) + ")"


def _one_of(strings: Iterable[str]) -> str:
    """The strings as one pattern, in which those that start alike share their start."""
    rests = defaultdict(set)
    for each in sorted(strings):
        rests[each[:1]].add(each[1:])
    optional = rests.pop("", None) is not None
    firsts: dict[str, str] = defaultdict(str)
    for first, rest in rests.items():
        firsts["" if rest == {""} else _one_of(rest)] += re.escape(first)
    return "(?:" + "|".join(f"[{first}]{rest}" for rest, first in firsts.items()) + ")" + "?" * optional
