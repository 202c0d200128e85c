"""What a mask would hide, in context."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from console.desk.packages.json_values import unescaped
from console.desk.packages.masking import Masker
from console.desk.packages.masks import Mask
from console.desk.packages.texts import PackageText
from memory.search import cuts
from memory.search.cuts import Cut

AROUND = 60  # Characters on each side.
MAX_SHOWN = 10  # For each mask, and as many again of those that hide the requester's own details.
_MAX_EDITS = 20  # In one excerpt.


class ExcerptPart(NamedTuple):
    before: str
    after: str

    @property
    def hidden(self) -> bool:
        return self.before != self.after


@dataclass
class Excerpt:
    where: PackageText  # Less the text.
    pieces: list[ExcerptPart]
    own: bool  # It hides something of the requester's.

    @property
    def before(self) -> str:
        return "".join(piece.before for piece in self.pieces)

    @property
    def after(self) -> str:
        return "".join(piece.after for piece in self.pieces)


@dataclass
class MaskEffect:
    """What one mask would hide in the whole package."""

    mask: Mask
    parts: list[str]  # Of a name. Alone they may be anyone's, so they are counted but not masked.
    places: int = 0
    own: int = 0
    shown: int = 0
    items: set[str] = field(default_factory=set)
    excerpts: list[Excerpt] = field(default_factory=list)
    alone: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._masker = Masker([self.mask])
        self._parts = {part: Masker([Mask(part)]) for part in self.parts}

    def add(self, text: PackageText, own: list[Cut]) -> None:
        """`own` is where the requester's details stand in it."""
        edits = self._masker.edits(text.text, transcript=text.transcript)
        self.places += len(edits)
        own_spans = [cut[:2] for cut in own]
        for run in cuts.close_together(edits, AROUND, _MAX_EDITS):
            self.items.add(text.entry.ref)
            theirs = sum(bool(cuts.touching(own_spans, edit.start, edit.end)) for edit in run)
            self.own += theirs
            if sum(each.own == bool(theirs) for each in self.excerpts) < MAX_SHOWN:
                self.excerpts.append(Excerpt(text._replace(text=""), _pieces(text.text, run), bool(theirs)))
                self.shown += len(run)
        for part, masker in self._parts.items():
            if count := len(masker.edits(cuts.apply(text.text, edits), transcript=text.transcript)):
                self.alone[part] = self.alone.get(part, 0) + count


def _pieces(text: str, run: list[Cut]) -> list[ExcerptPart]:
    at, end = max(run[0].start - AROUND, 0), run[-1].end + AROUND
    pieces = [("…", "…")] * bool(at)
    for edit in run:
        pieces += [(text[at : edit.start],) * 2, (text[edit.start : edit.end], edit.new)]
        at = edit.end
    pieces.append((text[at:end].rstrip("\\") + "…" * (end < len(text)),) * 2)
    return [ExcerptPart(_readable(before), _readable(after)) for before, after in pieces]


def _readable(text: str) -> str:
    return re.sub(r"[\s\0]+", " ", unescaped(text)).encode(errors="replace").decode()
