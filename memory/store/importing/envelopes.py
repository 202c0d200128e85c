"""Checking one conversation of a file and making it a row.

Its extras are the top-level keys that our format has no place for. None is dropped.
"""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from memory import json_text, transcripts
from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Conversation
from memory.search.passages import REDACTED
from memory.store import content, limits
from memory.store.importing import records
from memory.store.importing.job import Job, at
from memory.store.importing.mapping import RecordField
from memory.store.importing.shapes import RawConversation

_FLAGS = {"true": True, "1": True, "false": False, "0": False}
RENAMED = "imported_"  # Before a key whose name an export uses for something else.
OTHER_VALUES = "other_values"  # Where a key's value goes when two copies of a conversation disagree.
_OUR_SOURCE = '"builtin"'


class CheckedConversation(NamedTuple):
    where: str
    row: Conversation  # Unsaved, with its `owner_key` but not yet its owner.
    plain_key: str  # The ID that it would have without its other keys.


def parse(job: Job, found: RawConversation) -> CheckedConversation:
    fields = found.fields
    with at(found.where):
        messages, others = fields["messages"].spelt, _extras_of(found)
        count = _count(messages)
        owner, key = _owner(job, fields), _text(fields, "conversation_id")
        ours = {name: field for name, field in fields.items() if field.path == name}
        plain_key = key if key and "conversation_id" in ours else _plain_key(job, ours, messages)
        key = key or (_digest([plain_key], json_text.canonical(others)) if others else plain_key)
        own_key = identifiers.conversation_key(identifiers.check_conversation_id(key))
        if owner and owner.startswith(identifiers.CONVERSATION) and owner != own_key:
            raise Invalid(f"Its owner is {owner}, but a conversation can only own itself ({own_key}).")
        created = _moment(fields, "created_at")
        row = Conversation(
            workspace_id=job.workspace.pk,
            key=key,
            owner_key=owner or own_key,
            message_count=count,
            restricted=_restricted(fields),
            created_at=created or job.now,
            updated_at=_moment(fields, "updated_at") or created or job.now,
            **_place(job, fields),
        )
        content.set_transcript(row, others, messages)
        if row.size > limits.MAX_CONVERSATION:
            raise records.too_large()
    job.read_as.update((name, field.path) for name, field in fields.items() if field.path != name)
    job.unmet.difference_update(fields)
    job.first_keys = job.first_keys or list(found.record)
    return CheckedConversation(found.where, row, plain_key)


def _count(messages: str) -> int:
    number = 0
    for number, (_, start, _) in enumerate(json_text.children(messages), 1):
        if messages[start] != "{":
            raise Invalid(f"Message {number} is not a JSON object.")
    return number


def _owner(job: Job, fields: dict[str, RecordField]) -> str | None:
    named = _text(fields, "owner_key")
    if not named:
        return job.owner
    # An app's own UUID for a user is not one of our members'.
    if fields["owner_key"].path != "owner_key" and identifiers.UUID_FORM.fullmatch(named.strip()):
        return identifiers.USER + named.strip()
    return identifiers.parse_loose_id(named)


def _place(job: Job, fields: dict[str, RecordField]) -> dict[str, str]:
    return {"project": job.project, "environment": job.environment} | {
        name: identifiers.check_name(value, name)
        for name in ("project", "environment", "agent")
        if (value := _text(fields, name))
    }


def _text(fields: dict[str, RecordField], name: str) -> str | None:
    try:
        return records.text_of(*fields[name]) if name in fields else None
    except Invalid as error:
        raise Invalid(f"{error} {_or_map(name)}") from None


def _moment(fields: dict[str, RecordField], name: str) -> datetime | None:
    if name not in fields:
        return None
    path, spelt = fields[name]
    if moment := records.time_of(spelt):
        return moment
    raise Invalid(
        f"“{path}” is {spelt[:60]}. It must be Unix time, or an ISO 8601 date or time from the years "
        f"{records.YEARS[0]} to {records.YEARS[-1]}, such as 2026-03-01T09:00:00Z. {_or_map(name)}"
    )


def _restricted(fields: dict[str, RecordField]) -> bool:
    path, spelt = fields.get("restricted", ("", "false"))
    flag = _FLAGS.get(spelt.strip('"').lower())
    if flag is None:
        raise Invalid(f"“{path}” is {spelt[:60]}. It must be true or false. {_or_map('restricted')}")
    return flag


def _or_map(name: str) -> str:
    return f"If it means something else, add --map {name}=KEY, or --map {name}= for none."


def _plain_key(job: Job, ours: dict[str, RecordField], messages: str) -> str:
    """Changing this recipe would make every conversation without an ID import a second time."""
    facts = [_owner(job, ours), _place(job, ours), str(_moment(ours, "created_at"))]
    return _digest([json.dumps(facts, sort_keys=True)[:-1], ", "], json_text.canonical(messages), "]")


def _digest(*pieces: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for piece in chain(*pieces):
        digest.update(piece.encode())
    return digest.hexdigest()[:32]


def _extras_of(found: RawConversation) -> str:
    """Returns the extras as a JSON object, or an empty string."""
    kept = {}
    for key, spelt in found.record.items():
        # An export writes this one only if it has changed.
        dates_it = key == "updated_at" and (spelt in records.MISSING or records.time_of(spelt))
        if key in transcripts.KEYS and not dates_it:
            used = key in found.fields and found.fields[key].path == key
            if used or spelt in records.MISSING or (key, spelt) == ("source", _OUR_SOURCE):
                continue
            while key in found.record:
                key = RENAMED + key
        kept[key] = spelt
    return json_text.joined(kept) if kept else ""


def merged_extras(stored: str, copy: str, *, newer: bool) -> str:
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
        if same_json(kept.setdefault(key, spelt), spelt) or marker in kept[key]:
            continue
        if newer:
            kept[key], spelt = spelt, kept[key]
        if key != "updated_at":
            displaced.append(json_text.joined({key: spelt}))
    if not any(marker in each for each in others):
        others += [each for each in displaced if not any(same_json(each, other) for other in others)]
    if others:
        kept[OTHER_VALUES] = f"[{','.join(others)}]"
    return stored if kept == before else json_text.joined(kept)


def same_json(one: str, other: str) -> bool:
    return one == other or "".join(json_text.canonical(one)) == "".join(json_text.canonical(other))


def _listed(spelt: str) -> list[str]:
    return list(json_text.items(spelt)) if spelt[0] == "[" else [spelt]
