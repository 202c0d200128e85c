"""The top-level keys of a conversation that our format has no place for. None is dropped."""

from memory import json_text, transcripts
from memory.search.passages import REDACTED
from memory.store.importing import values
from memory.store.importing.shapes import Found

RENAMED = "imported_"  # Before a key whose name an export uses for something else.
OTHER_VALUES = "other_values"  # Where a key's value goes when two copies of a conversation disagree.
_OUR_SOURCE = '"builtin"'


def of(found: Found) -> str:
    """As a JSON object, or nothing."""
    kept = {}
    for key, spelt in found.record.items():
        # An export writes this one only if it has changed.
        dates_it = key == "updated_at" and (spelt in values.MISSING or values.moment(spelt))
        if key in transcripts.KEYS and not dates_it:
            used = key in found.fields and found.fields[key].path == key
            if used or spelt in values.MISSING or (key, spelt) == ("source", _OUR_SOURCE):
                continue
            while key in found.record:
                key = RENAMED + key
        kept[key] = spelt
    return json_text.joined(kept) if kept else ""


def merged(stored: str, copy: str, *, newer: bool) -> str:
    """Every key of both. Where they disagree, the copy's value leads only if it is `newer`."""
    if copy in ("", stored):
        return stored
    kept = json_text.members(stored)
    before = dict(kept)
    others = _listed(kept.pop(OTHER_VALUES, "[]"))
    given = json_text.members(copy)
    displaced = _listed(given.pop(OTHER_VALUES, "[]"))
    marker = json_text.dumps(REDACTED)
    for key, spelt in given.items():
        # An erasure that blanked a value is not undone.
        if same(kept.setdefault(key, spelt), spelt) or marker in kept[key]:
            continue
        if newer:
            kept[key], spelt = spelt, kept[key]
        if key != "updated_at":
            displaced.append(json_text.joined({key: spelt}))
    if not any(marker in each for each in others):
        others += [each for each in displaced if not any(same(each, other) for other in others)]
    if others:
        kept[OTHER_VALUES] = f"[{','.join(others)}]"
    return stored if kept == before else json_text.joined(kept)


def same(one: str, other: str) -> bool:
    return one == other or "".join(json_text.canonical(one)) == "".join(json_text.canonical(other))


def _listed(spelt: str) -> list[str]:
    return list(json_text.items(spelt)) if spelt[0] == "[" else [spelt]
