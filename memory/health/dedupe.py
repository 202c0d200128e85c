"""Which entries can go without losing anything that they say."""

from collections.abc import Collection, Sequence

from memory.health import conflicts, similarity, tokens
from memory.health.entries import Entry, Pick


def plan(
    entries: Sequence[Entry], findings: similarity.Similarities, unsent: Collection[Entry] = ()
) -> list[Pick]:
    """Returns the entries that can go, in order. Each `kept` stays in the same file, so none is emptied.

    The `unsent` lie past the prompt's limit, so they never stand in for an entry that lies before it.
    """
    successors = {pair.first: pair.second for pair in findings.superseded}
    heirs: dict[Entry, Entry] = {}
    # The largest first, so that a successor's own fate is known before anything relies on it.
    for older in sorted(successors, key=lambda entry: -len(tokens.tokens(entry.text))):
        survivor = heirs.get(successors[older], successors[older])
        if _replaces(survivor, older) and (older in unsent or survivor not in unsent):
            heirs[older] = survivor

    removals = {older: Pick(older, survivor, "superseded") for older, survivor in heirs.items()}
    for group in findings.exact:
        keepers = similarity.freshest(group) | similarity.freshest([e for e in group if e not in unsent])
        for entry in group:
            keeper = keepers[entry.path]
            if keeper in heirs:
                removals[entry] = Pick(entry, heirs[keeper], "superseded")
            elif entry != keeper:
                removals[entry] = Pick(entry, keeper, "exact")
    return [removals[entry] for entry in entries if entry in removals]


def _replaces(survivor: Entry, older: Entry) -> bool:
    return (
        (survivor.path, survivor.project) == (older.path, older.project)
        and tokens.restates(survivor.text, older.text)
        and not conflicts.between(conflicts.claims(older.text), conflicts.claims(survivor.text))
    )
