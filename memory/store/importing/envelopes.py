"""One conversation of a file, checked and made into a row."""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from memory import json_text
from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Conversation
from memory.store import limits
from memory.store.importing import extras, records, values
from memory.store.importing.job import Job, at
from memory.store.importing.mapping import Field
from memory.store.importing.shapes import Found

_FLAGS = {"true": True, "1": True, "false": False, "0": False}


class Line(NamedTuple):
    where: str
    row: Conversation  # Unsaved, with its `owner_key` but not yet its owner.
    plain_key: str  # The ID that it would have without its other keys.


def parse(job: Job, found: Found) -> Line:
    fields = found.fields
    with at(found.where):
        messages, others = fields["messages"].spelt, extras.of(found)
        count = _count(messages)
        size = len(messages.encode()) + len(others.encode())
        if size > limits.MAX_CONVERSATION:
            raise records.too_large()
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
            messages=messages,
            extras=others,
            message_count=count,
            size=size,
            restricted=_restricted(fields),
            created_at=created or job.now,
            updated_at=_moment(fields, "updated_at") or created or job.now,
            **_place(job, fields),
        )
    job.read_as.update((name, field.path) for name, field in fields.items() if field.path != name)
    job.unmet.difference_update(fields)
    job.first_keys = job.first_keys or list(found.record)
    return Line(found.where, row, plain_key)


def _count(messages: str) -> int:
    number = 0
    for number, (_, start, _) in enumerate(json_text.children(messages), 1):
        if messages[start] != "{":
            raise Invalid(f"Message {number} is not a JSON object.")
    return number


def _owner(job: Job, fields: dict[str, Field]) -> str | None:
    named = _text(fields, "owner_key")
    if not named:
        return job.owner
    # An app's own UUID for a user is not one of our members'.
    if fields["owner_key"].path != "owner_key" and identifiers.UUID_FORM.fullmatch(named.strip()):
        return identifiers.USER + named.strip()
    return identifiers.parse_loose_id(named)


def _place(job: Job, fields: dict[str, Field]) -> dict[str, str]:
    return {"project": job.project, "environment": job.environment} | {
        name: identifiers.check_name(value, name)
        for name in ("project", "environment", "agent")
        if (value := _text(fields, name))
    }


def _text(fields: dict[str, Field], name: str) -> str | None:
    try:
        return values.text(*fields[name]) if name in fields else None
    except Invalid as error:
        raise Invalid(f"{error} {_or_map(name)}") from None


def _moment(fields: dict[str, Field], name: str) -> datetime | None:
    if name not in fields:
        return None
    path, spelt = fields[name]
    if moment := values.moment(spelt):
        return moment
    raise Invalid(
        f"“{path}” is {spelt[:60]}. It must be Unix time, or an ISO 8601 date or time from the years "
        f"{values.YEARS[0]} to {values.YEARS[-1]}, such as 2026-03-01T09:00:00Z. {_or_map(name)}"
    )


def _restricted(fields: dict[str, Field]) -> bool:
    path, spelt = fields.get("restricted", ("", "false"))
    flag = _FLAGS.get(spelt.strip('"').lower())
    if flag is None:
        raise Invalid(f"“{path}” is {spelt[:60]}. It must be true or false. {_or_map('restricted')}")
    return flag


def _or_map(name: str) -> str:
    return f"If it means something else, add --map {name}=KEY, or --map {name}= for none."


def _plain_key(job: Job, ours: dict[str, Field], messages: str) -> str:
    """Changing this recipe would make every conversation without an ID import a second time."""
    facts = [_owner(job, ours), _place(job, ours), str(_moment(ours, "created_at"))]
    return _digest([json.dumps(facts, sort_keys=True)[:-1], ", "], json_text.canonical(messages), "]")


def _digest(*pieces: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for piece in chain(*pieces):
        digest.update(piece.encode())
    return digest.hexdigest()[:32]
