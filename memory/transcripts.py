"""The conversation format: UTF-8 JSON Lines, one conversation a line."""

import json
from datetime import UTC, datetime
from typing import Any

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def dumps(value: Any) -> str:
    """Compact JSON that is valid UTF-8: a lone surrogate stays an escape."""
    return _encode(value).encode(errors="backslashreplace").decode()


def line(
    *,
    conversation_id: str,
    owner_key: str,
    project: str,
    environment: str,
    agent: str,
    created_at: datetime | None,
    source: str,
    messages: str | bytes,
    restricted: bool = False,
) -> bytes:
    """One line of an export. `messages` is a JSON array, already encoded on one line."""
    envelope = _encode(
        {
            "conversation_id": conversation_id,
            "owner_key": owner_key,
            "project": project,
            "environment": environment,
            "agent": agent or None,
            "created_at": timestamp(created_at) if created_at else None,
            "source": source,
            **({"restricted": True} if restricted else {}),
        }
    )
    body = messages if isinstance(messages, bytes) else messages.encode(errors="backslashreplace")
    return b"".join((envelope[:-1].encode(errors="backslashreplace"), b',"messages":', body, b"}\n"))


def moment(value: object) -> datetime | None:
    """A time in ISO form, in UTC unless it says otherwise. None for anything else."""
    try:
        parsed = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
