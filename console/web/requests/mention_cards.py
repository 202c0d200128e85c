"""Mentions and possible matches as a reviewer reads them: the words in context, before and after."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from console.desk.packages.json_values import unescaped
from console.erasure.blockers import Blocker
from console.erasure.plans import Hit, Plan
from memory.search import cuts
from memory.search.cuts import Change, Extent
from memory.sources.mention_choices import KEEP

WHOLE = "whole"  # The choice to remove, where a source offers only one way.
_AS_SHOWN = {
    "line": "line",
    "value": "value",
    "entry": "entry",
    "message": "message",
    "file": "file",
    "index": "line",
}

Piece = tuple[str, bool]  # Some text, and whether it names the person.


class CutPreview(NamedTuple):
    lead: str
    gone: list[Piece]
    new: str
    trail: str


class Choice(NamedTuple):
    value: str
    label: str
    previews: list[CutPreview]


class Card(NamedTuple):
    hit: Hit
    choices: list[Choice]
    chosen: str
    index_lines: list[str]  # Those that go with its file.

    @property
    def current(self) -> Choice:
        """What goes or, for one that is kept, would go."""
        wanted = self.hit.extent or WHOLE
        return next(choice for choice in self.choices if choice.value == wanted)

    @property
    def can_go(self) -> bool:
        return self.hit.stays != Blocker.UNSUPPORTED


class Group(NamedTuple):
    """Like cases: the same words, and the same proposal."""

    key: str
    cards: list[Card]

    @property
    def words(self) -> str:
        return readable(" ".join(self.cards[0].hit.words[:2]))

    @property
    def choices(self) -> list[tuple[str, str]]:
        shared = set.intersection(*({choice.value for choice in card.choices} for card in self.cards))
        return [(choice.value, choice.label) for choice in self.cards[0].choices if choice.value in shared]


def cards(plan: Plan) -> list[Card]:
    index_lines = defaultdict(list)
    for hit in plan.hits:
        if hit.part == "index":
            index_lines[hit.key].append(readable(hit.text))
    return [
        Card(
            hit,
            _choices(hit),
            KEEP if hit.stays == Blocker.STRUCK else hit.extent or WHOLE,
            index_lines[hit.key],
        )
        for hit in plan.hits
        if hit.part != "index"
    ]


def groups(every: Iterable[Card]) -> list[Group]:
    alike: dict[object, list[Card]] = defaultdict(list)
    for card in every:
        hit = card.hit
        alike[
            readable(" ".join(hit.words)).casefold(), hit.proposed or hit.part, hit.block, card.can_go
        ].append(card)
    return [Group(each[0].hit.key, each) for each in alike.values()]


def previews(changes: Iterable[Sequence[str]], words: Sequence[str]) -> list[CutPreview]:
    shown = [Change(*map(readable, change)) for change in changes]
    return [CutPreview(each.lead, marked(each.gone, words), each.new, each.trail) for each in shown]


def marked(text: str, words: Sequence[str]) -> list[Piece]:
    pattern = "|".join(map(re.escape, sorted(filter(None, map(readable, words)), key=len, reverse=True)))
    pieces = re.split(f"({pattern})", text) if pattern else [text]
    return [(piece, bool(at % 2)) for at, piece in enumerate(pieces) if piece]


def readable(text: str) -> str:
    """With JSON's escapes undone, and nothing that a page cannot hold."""
    return unescaped(text).encode(errors="backslashreplace").decode().replace("\0", "\\0")


def _choices(hit: Hit) -> list[Choice]:
    keep = Choice(KEEP, "Keep it: this is about someone else", [])
    if not hit.ways:
        whole = cuts.changes(hit.text, [cuts.Cut(0, len(hit.text))]) if hit.text else []
        label = f"Remove the whole {_AS_SHOWN[hit.part]}"
        label = "It is about them, and must be removed by hand" if hit.stays == Blocker.UNSUPPORTED else label
        return [Choice(WHOLE, label, previews(whole, hit.words)), keep]
    labels: dict[str, str] = {
        Extent.NAME: "Remove only the highlighted words",
        Extent.SENTENCE: "Remove what it says about them"
        if hit.block in ("message", "entry")
        else "Remove the sentence",
        Extent.BLOCK: f"Remove the whole {hit.block}",
        Extent.FILE: "Delete the whole file",
    }
    offered = [each.value for each in Extent if each in hit.ways]
    return [
        *(Choice(extent, labels[extent], previews(hit.ways[extent], hit.words)) for extent in offered),
        keep,
    ]
