"""Scores the matcher on the model-labelled sets: python -m tests.search.labelled

In a set, `=` gives an invented person's terms, `+` a text about them, and `-` a text that only looks so.
`⏎` is a line break.
"""

from pathlib import Path
from typing import NamedTuple

from memory.search.terms import Terms

SETS = sorted(Path(__file__).with_name("sets").glob("*.txt"))


class Line(NamedTuple):
    text: str
    theirs: bool
    planned: bool
    shown: bool


def judge(path):
    for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
        label, text = line[0], line[2:].replace("⏎", "\n")
        if label == "=":
            terms = Terms(tuple(text.split(" | ")))
        else:
            planned = terms.mentions.finds(text)
            shown = terms.hints.may_find(text.encode()) and (planned or terms.hints.finds(text))
            yield Line(text, label == "+", planned, shown)


if __name__ == "__main__":
    for path in SETS:
        lines = list(judge(path))
        for theirs, name in ((True, "about them"), (False, "about others")):
            some = [line for line in lines if line.theirs == theirs]
            shown, planned = sum(line.shown for line in some), sum(line.planned for line in some)
            print(f"{path.stem}: {len(some)} {name}, {shown} shown, {planned} planned")
        for line in lines:
            if not line.shown if line.theirs else line.planned:
                print("  missed" if line.theirs else "  wrongly planned", repr(line.text))
