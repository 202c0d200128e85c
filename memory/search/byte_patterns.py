"""A pattern that finds needles in undecoded bytes, at the same speed in every script.

It lists every way in which each letter can be written, so the text itself is never folded.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

from memory.search.folding import BASIC, fold_character

# What the pattern does not spell out: URLs', HTML's and Python's escapes, colour codes, mathematical letters, UTF-16.
DISGUISES = (
    rb"%[0-9a-f][0-9a-f]|&#?\w+;|[%&]#?\w*\\+u|\x1b|\\u(?:001b|002[56]|d835)|\xf0\x9d|\xff\xfe|\xfe\xff"
    rb"|\\x[89a-f][0-9a-f]"
)
_ENOUGH = 12  # Letters of a word. More would only make the pattern longer.
_BEFORE_A_WORD = r"(?:^|[^a-z]|\\[bfnrtv]|\\u....)"
_BETWEEN_DIGITS = r"(?:[^0-9a-z]|\\[nrt]|\\u....)*"


class Needle(NamedTuple):
    """Folded letters or digits that a mention must hold."""

    text: str
    starts_a_word: bool = False
    spread: bool = False  # Punctuation may come between its characters.
    followed_by: tuple[str, ...] = ()  # If known: how the text goes on where the word does not end.
    # If known: an RE2 pattern that the folded text around it matches. It spans none of the screen's breaks.
    outline: str = ""


def any_of(needles: Iterable[Needle]) -> bytes:
    """For RE2, in Latin-1 and without regard to case."""
    return _shared({steps for needle in needles for steps in _spellings(needle)}).encode("latin-1")


def in_plain_ascii(needles: Iterable[Needle]) -> list[str]:
    """Patterns that any engine reads, for text with no escape and no other script. Case must be ignored."""
    return [
        "(?:^|[^a-z])" * needle.starts_a_word
        + ("[^0-9a-z]*" * needle.spread).join(map(re.escape, needle.text))
        for needle in needles
        if needle.text.isascii()
    ]


def unescaped_part(text: str) -> str:
    """Its longest stretch with no escape and nothing that JSON escapes, for a store is screened undecoded."""
    return max(re.split(r'(?i)["\\\0-\x1f]|%[0-9a-f]{2}|&#?\w+;', text), key=len)


def encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _shared(sequences: Iterable[Sequence[str]]) -> str:
    """Those that start alike share their start, which keeps RE2's states few and small however many there are."""
    rests = defaultdict(list)
    for steps in sequences:
        if not steps:  # Whatever is longer holds this one too.
            return ""
        rests[steps[0]].append(steps[1:])
    return "(?:" + "|".join(first + _shared(rests[first]) for first in sorted(rests)) + ")"


def _spellings(needle: Needle) -> Iterator[tuple[str, ...]]:
    """The patterns of each letter in turn, of what may lie between two, and of what may follow the last."""
    text, sources = needle.text[:_ENOUGH], _sources()
    silent = frozenset(character for character, _, _ in sources[""])
    between = _BETWEEN_DIGITS if needle.spread else _written(silent) + "*"
    followed_by = needle.followed_by if text == needle.text else ()
    steps, covered = [_BEFORE_A_WORD] * needle.starts_a_word, 0
    for at, letter in enumerate(text):
        characters, longer, optional = {letter}, set[str](), at < covered
        for character, folded, index in sources.get(letter, ()):
            # ß or 김 stands for several letters, so the places of the later ones may be empty.
            rest = folded[index:]
            if (index == 0 or at == 0) and text[at : at + len(rest)] == rest[: len(text) - at]:
                (longer if followed_by and at + len(rest) > len(text) else characters).add(character)
                covered = max(covered, at + len(rest))
        steps += [between] * (at > 0)
        if longer:  # What follows the needle starts inside one of these.
            yield *steps, _written(frozenset(longer))
        steps.append(_written(frozenset(characters)) + "?" * optional)
    yield (*steps, _ahead(followed_by)) if followed_by else tuple(steps)


def _ahead(starts: Iterable[str]) -> str:
    """Anything but ASCII letters that none of these start with."""
    rests = defaultdict(set)
    for each in starts:
        if not each:
            return ""
        rests[each[0]].add(each[1:])
    letters = (first + _ahead(rests[first]) for first in sorted(rests) if "a" <= first <= "z")
    return "(?:" + "|".join(["$", "[^a-z]", *letters]) + ")"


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
    encoded = set(map(encode, characters))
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
