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

Highlight = tuple[str, bool]  # Some text, and whether it names the person.


class CutPreview(NamedTuple):
    lead: str
    gone: list[Highlight]
    new: str
    trail: str


class MentionChoice(NamedTuple):
    value: str
    label: str
    previews: list[CutPreview]


class MentionCard(NamedTuple):
    hit: Hit
    choices: list[MentionChoice]
    index_lines: list[str]  # Those that go with its file.

    @property
    def chosen(self) -> str:
        return KEEP if self.hit.stays == Blocker.STRUCK else self.hit.extent or WHOLE

    @property
    def current(self) -> MentionChoice:
        """What goes or, for one that is kept, would go."""
        wanted = self.hit.extent or WHOLE
        return next(choice for choice in self.choices if choice.value == wanted)

    @property
    def can_go(self) -> bool:
        return self.hit.stays != Blocker.UNSUPPORTED


class MentionGroup(NamedTuple):
    """Like cases: the same words, and the same proposal."""

    key: str
    cards: list[MentionCard]

    @property
    def words(self) -> str:
        return readable(" ".join(self.cards[0].hit.words[:2]))

    @property
    def choices(self) -> list[tuple[str, str]]:
        shared = set.intersection(*({choice.value for choice in card.choices} for card in self.cards))
        return [(choice.value, choice.label) for choice in self.cards[0].choices if choice.value in shared]


def cards(plan: Plan) -> list[MentionCard]:
    index_lines = defaultdict(list)
    for hit in plan.hits:
        if hit.part == "index":
            index_lines[hit.key].append(readable(hit.text))
    return [MentionCard(hit, _choices(hit), index_lines[hit.key]) for hit in plan.hits if hit.part != "index"]


def groups(every: Iterable[MentionCard]) -> list[MentionGroup]:
    alike: dict[object, list[MentionCard]] = defaultdict(list)
    for card in every:
        hit, words = card.hit, readable(" ".join(card.hit.words)).casefold()
        alike[words, hit.proposed or hit.part, hit.block, card.can_go].append(card)
    return [MentionGroup(each[0].hit.key, each) for each in alike.values()]


def previews(changes: Iterable[Sequence[str]], words: Sequence[str]) -> list[CutPreview]:
    shown = [Change(*map(readable, change)) for change in changes]
    return [CutPreview(each.lead, marked(each.gone, words), each.new, each.trail) for each in shown]


def marked(text: str, words: Sequence[str]) -> list[Highlight]:
    pattern = "|".join(map(re.escape, sorted(filter(None, map(readable, words)), key=len, reverse=True)))
    pieces = re.split(f"({pattern})", text) if pattern else [text]
    return [(piece, bool(at % 2)) for at, piece in enumerate(pieces) if piece]


def readable(text: str) -> str:
    """Returns the text with JSON's escapes undone, and nothing that a page cannot hold."""
    return unescaped(text).encode(errors="backslashreplace").decode().replace("\0", "\\0")


def _choices(hit: Hit) -> list[MentionChoice]:
    keep = MentionChoice(KEEP, "Keep it: this is about someone else", [])
    if not hit.ways:
        whole = cuts.changes(hit.text, [cuts.Cut(0, len(hit.text))]) if hit.text else []
        label = f"Remove the whole {hit.part}"
        label = "It is about them, and must be removed by hand" if hit.stays == Blocker.UNSUPPORTED else label
        return [MentionChoice(WHOLE, label, previews(whole, hit.words)), keep]
    several = hit.block in ("message", "entry")
    labels = {
        Extent.NAME: f"Remove {'the attached file and any' if hit.attached else 'only the'} highlighted words",
        Extent.SENTENCE: "Remove what it says about them" if several else "Remove the sentence",
        Extent.BLOCK: f"Remove the whole {hit.block}",
        Extent.FILE: "Delete the whole file",
    }
    offered = [(each.value, label) for each, label in labels.items() if each in hit.ways]
    return [*(MentionChoice(way, label, previews(hit.ways[way], hit.words)) for way, label in offered), keep]
