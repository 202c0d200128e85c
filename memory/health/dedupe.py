"""Which entries can go without losing anything that they say."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from memory.health import conflicts, similarity, tokens
from memory.health.entries import Entry


class Removal(NamedTuple):
    entry: Entry
    kept: Entry
    why: Literal["exact", "superseded"]


def plan(entries: Sequence[Entry], findings: similarity.Findings) -> list[Removal]:
    """In the order of `entries`. Each `kept` stays and is in the same file, so no file is emptied."""
    successors = {pair.first: pair.second for pair in findings.superseded}
    heirs: dict[Entry, Entry] = {}
    # The largest first, so that a successor's own fate is known before anything relies on it.
    for older in sorted(successors, key=lambda entry: -len(tokens.tokens(entry.text))):
        survivor = heirs.get(successors[older], successors[older])
        if _replaces(survivor, older):
            heirs[older] = survivor

    removals = {older: Removal(older, survivor, "superseded") for older, survivor in heirs.items()}
    for group in findings.exact:
        keepers = similarity.freshest(group)
        for entry in group:
            keeper = keepers[entry.path]
            if keeper in heirs:
                removals[entry] = Removal(entry, heirs[keeper], "superseded")
            elif entry != keeper:
                removals[entry] = Removal(entry, keeper, "exact")
    return [removals[entry] for entry in entries if entry in removals]


def _replaces(survivor: Entry, older: Entry) -> bool:
    return (
        (survivor.path, survivor.project) == (older.path, older.project)
        and tokens.restates(survivor.text, older.text)
        and not conflicts.between(conflicts.claims(older.text), conflicts.claims(survivor.text))
    )
