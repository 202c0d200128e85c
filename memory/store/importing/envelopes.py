"""One record of a conversation file, checked and made into a row."""

import hashlib
import json
import math
from datetime import UTC, datetime
from typing import Any

from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Conversation
from memory.store import limits
from memory.store.importing import records
from memory.store.importing.job import Job, at

# Wider dates are placeholders, such as year 1, that overflow when shown in another time zone.
_YEARS = range(1900, 3000)


def parse(job: Job, record: records.Record) -> Conversation:
    """The unsaved row, with its `owner_key` but not yet its owner."""
    with at(record.where):
        messages = _messages(record)
        text = record.source("messages")
        size = len(text.encode())
        if size > limits.MAX_CONVERSATION:
            raise records.too_large()
        named = record.text("owner_key")
        owner = identifiers.parse_loose_id(named) if named else job.owner
        names = {
            key: identifiers.check_name(value, key)
            for key in ("project", "environment", "agent")
            if (value := record.text(key))
        }
        place = {"project": job.project, "environment": job.environment} | names
        created = _moment(record, "created_at")
        key = record.text("conversation_id") or _derive_id([owner, place, str(created), messages])
        own_key = identifiers.conversation_key(identifiers.check_conversation_id(key))
        if owner and owner.startswith(identifiers.CONVERSATION) and owner != own_key:
            raise Invalid(f"Its owner is {owner}, but a conversation can only own itself ({own_key}).")
        return Conversation(
            workspace_id=job.workspace.pk,
            key=key,
            owner_key=owner or own_key,
            messages=text,
            message_count=len(messages),
            size=size,
            restricted=record.values.get("restricted") is True,
            created_at=created or job.now,
            updated_at=_moment(record, "updated_at") or created or job.now,
            **place,
        )


def _messages(record: records.Record) -> list[Any]:
    messages = record.values.get("messages")
    if not isinstance(messages, list):
        raise Invalid("A conversation needs “messages”, an array of objects.")
    for number, message in enumerate(messages, 1):
        if not isinstance(message, dict):
            raise Invalid(f"Message {number} is not a JSON object.")
    level = messages
    for _ in range(limits.MAX_NESTING - 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return messages
    raise records.too_deep()


def _moment(record: records.Record, key: str) -> datetime | None:
    value = record.values.get(key)
    if value is None or value == "":
        return None
    try:
        moment = datetime.fromisoformat(value.strip().upper()) if isinstance(value, str) else None
    except ValueError:
        moment = None
    if not moment or moment.year not in _YEARS:
        raise Invalid(
            f"“{key}” is {record.source(key)[:60]}. It must be an ISO 8601 date or time from the years "
            f"{_YEARS[0]} to {_YEARS[-1]}, such as 2026-03-01T09:00:00Z."
        )
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _derive_id(content: list[Any]) -> str:
    """Changing this recipe would make every conversation without an ID import a second time."""
    # NaN marks a number's spelling, because no input can hold one.
    canonical = json.dumps(content, sort_keys=True, default=lambda number: [math.nan, number.decode()])
    return hashlib.sha256(canonical.encode()).hexdigest()[:32]
