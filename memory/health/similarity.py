"""Entries that repeat, extend or contradict each other."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from sys import intern
from typing import NamedTuple

from memory.health import conflicts, tokens
from memory.health.entries import Entry

SHARED = 5
NEAR = 0.6
SUPERSEDED = 0.7
# An entry is paired with at most this many larger ones, or a thousand lookalikes would make half a
# million pairs. A pair that is left out can only mean that an entry stays.
PARTNERS = 10
_INDEX_BITS = 2**30

TokenSet = tuple[str, ...]  # A fifth of the memory of a frozenset.
Overlap = tuple[int, int, int]  # The position of a set, that of an earlier one, and the tokens shared.
Search = Callable[[Sequence[TokenSet]], Iterable[Overlap]]


class Pair(NamedTuple):
    first: Entry
    second: Entry
    score: float
    why: str = ""


@dataclass(frozen=True)
class Similarities:
    exact: list[list[Entry]] = field(default_factory=list)
    near: list[Pair] = field(default_factory=list)
    superseded: list[Pair] = field(default_factory=list)  # The older, then the one that supersedes it.
    conflicts: list[Pair] = field(default_factory=list)


def analyse(entries: Sequence[Entry], *, search: Search | None = None) -> Similarities:
    """Compares the entries of one store. Among a file's exact copies, only the freshest is paired."""
    copies: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        copies[entry.project, tokens.canonical(entry.text)].append(entry)
    found = Similarities(exact=[group for group in copies.values() if len(group) > 1])

    pools: dict[str, list[tuple[Entry, str]]] = defaultdict(list)
    for (project, text), group in copies.items():
        pools[project] += [(entry, text) for entry in freshest(group).values()]
    for pool in pools.values():
        _compare(pool, search or overlaps, found)
    for pairs in (found.near, found.superseded, found.conflicts):
        pairs.sort(key=lambda pair: (-pair.score, _place(pair.first), _place(pair.second)))
    return found


def freshest(copies: list[Entry]) -> dict[str, Entry]:
    """The most recently edited in each file."""
    if len(copies) > 1:
        copies = sorted(copies, key=lambda entry: (edited(entry), _day(entry.created), entry.number))
    return {entry.path: entry for entry in copies}


def edited(entry: Entry) -> date:
    """Returns the day of its last edit, or `date.min` if it has no date that can be read."""
    return max(_day(entry.last), _day(entry.created))


def overlaps(sets: Sequence[TokenSet]) -> Iterator[Overlap]:
    """For sets of `SHARED` tokens or more, largest first: each one's near partners before it, the closest first.

    A partner lacks at most `spare` of a set's tokens, so it has four of any `spare + 4`. Trying the
    rarest leaves few candidates, and an integer with a bit for each set tries all sets at once.
    """
    counts = Counter(chain.from_iterable(sets))
    rank = {token: at for at, token in enumerate(sorted(counts, key=counts.__getitem__, reverse=True))}
    repeated = sum(count > 1 for count in counts.values())
    # Bit sets for a huge vocabulary would not fit in memory, so its rarer tokens get lists.
    dense = min(repeated, _INDEX_BITS // max(len(sets), 1))
    bits = [0] * dense
    lists: dict[int, list[int]] = defaultdict(list)

    for position, own in enumerate(sets):
        ranks = sorted(itemgetter(*own)(rank), reverse=True)
        needed = _needed(len(own))
        probes = len(own) - needed + 4
        once = twice = thrice = likely = 0
        for token in ranks[:probes]:
            if token >= repeated:
                continue
            holders = bits[token] if token < dense else sum(1 << at for at in lists[token])
            if second := once & holders:
                if third := twice & second:
                    likely |= thrice & third
                    thrice |= third
                twice |= second
            once |= holders

        room, wanted = PARTNERS, set(own if likely else ())
        while likely and room:
            other = likely.bit_length() - 1
            likely ^= 1 << other
            if (shared := len(wanted.intersection(sets[other]))) >= needed:
                room -= 1
                yield position, other, shared

        bit = 1 << position
        for token in ranks:
            if token < dense:
                bits[token] |= bit
            elif token < repeated:
                lists[token].append(position)


@lru_cache(1024)
def _needed(size: int) -> int:
    return next(shared for shared in range(SHARED, size + 1) if shared / size >= NEAR)


def _compare(pool: list[tuple[Entry, str]], search: Search, found: Similarities) -> None:
    rows = [(tuple(map(intern, tokens.tokens(entry.text))), entry, text) for entry, text in pool]
    rows = sorted((row for row in rows if len(row[0]) >= SHARED), key=lambda row: -len(row[0]))
    claims = lru_cache(2048)(conflicts.claims)
    successors: dict[int, list[Pair]] = defaultdict(list)

    for position, other, shared in search([row[0] for row in rows]):
        (own, small, text), (theirs, large, their_text) = rows[position], rows[other]
        if text == their_text:
            continue
        score = shared / len(own)
        why = conflicts.between(claims(small.text), claims(large.text))
        first, second = sorted((small, large), key=_place)
        (found.conflicts if why else found.near).append(Pair(first, second, score, why))
        grew = score >= SUPERSEDED and len(theirs) > len(own)
        if grew and not why and date.min < edited(small) <= edited(large):
            successors[position].append(Pair(small, large, score))
    found.superseded.extend(max(pairs, key=_merit) for pairs in successors.values())


def _merit(pair: Pair) -> tuple[bool, float, int]:
    """A successor that lets the older entry go comes before any other."""
    older, newer, score, _ = pair
    replaces = score == 1 and older.path == newer.path and tokens.restates(newer.text, older.text)
    return replaces, score, len(newer.text)


def _place(entry: Entry) -> tuple[str, int]:
    return entry.path, entry.number


@lru_cache(4096)
def _day(written: str) -> date:
    try:
        return date.fromisoformat(written[:10])
    except ValueError:
        return date.min
