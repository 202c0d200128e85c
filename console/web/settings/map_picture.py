"""A map as a picture: the person, the tables that name them, and further right the tables that those lead to."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from django.utils.text import Truncator

if TYPE_CHECKING:
    from memory.sources.kinds.sql.trial import TriedTable

WIDTH, HEIGHT, ACROSS, DOWN, PERSON = 212, 46, 252, 58, 130


class Box(NamedTuple):
    x: int
    y: int
    title: str
    detail: str
    tone: str


class Picture(NamedTuple):
    boxes: list[Box]
    lines: list[str]  # SVG paths.
    width: int
    height: int


def draw(tables: Sequence["TriedTable"]) -> Picture:
    """Empty tables are left out, unless they lie between others."""
    tied = {table.name: table for table in tables if table.entry.ties}
    above = {name: "" for name, table in tied.items() if any(not tie.table for tie in table.entry.ties)}
    while more := {
        name: tie.table
        for name, table in tied.items()
        for tie in table.entry.ties[::-1]
        if name not in above and tie.table in above
    }:
        above |= more
    shown = {name for name in above if tied[name].rows != 0}
    while between := {above[name] for name in shown} - shown - {""}:
        shown |= between
    boxes, lines = list[Box](), list[str]()

    def place(parent: str, depth: int, start: tuple[int, int], row: int) -> int:
        """Returns the first row that is still free."""
        for name in sorted(each for each in shown if above[each] == parent):
            table, x, y = tied[name], PERSON + ACROSS * depth, 2 + DOWN * row
            what = {"delete": "", "blank": " · blanked", "keep": " · kept"}[table.entry.erase]
            detail = f"{table.theirs:,} of {table.size}{what}"
            boxes.append(Box(x, y, Truncator(name).chars(25), detail, "theirs" if table.theirs else ""))
            lines.append(f"M{start[0]} {start[1]}H{x - 20}V{y + HEIGHT // 2}H{x}")
            row = max(place(name, depth + 1, (x + WIDTH, y + HEIGHT // 2), row), row + 1)
        return row

    rows = place("", 0, (PERSON - 40, 2 + HEIGHT // 2), 0)
    return Picture(boxes, lines, max((box.x for box in boxes), default=0) + WIDTH + 2, DOWN * rows)
