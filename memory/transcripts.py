"""The conversation format: UTF-8 JSON Lines, one conversation a line."""

import json
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from memory import json_text

# What `line` writes. A conversation's other keys are its extras.
KEYS = [
    "conversation_id",
    "owner_key",
    "project",
    "environment",
    "agent",
    "created_at",
    "updated_at",
    "source",
    "restricted",
    "messages",
]

# An import takes the start for a missing `updated_at`, which would let retention delete a long conversation early.
_AT_ONCE = timedelta(minutes=1)
_MESSAGES = ',"messages":'  # The last key.

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_quote = json.encoder.encode_basestring  # As `_encode` does a string, without its set-up for each call.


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
    extras: str = "",
    updated_at: datetime | None = None,
) -> bytes:
    """One line of an export. `messages` is a JSON array and `extras` an object, each already on one line."""
    head = (
        f'{{"conversation_id":{_quote(conversation_id)},"owner_key":{_quote(owner_key)},'
        f'"project":{_quote(project)},"environment":{_quote(environment)},'
        f'"agent":{_quote(agent) if agent else "null"},'
        f'"created_at":{_quote(timestamp(created_at)) if created_at else "null"},"source":{_quote(source)}'
    ) + ',"restricted":true' * bool(restricted)
    if created_at and updated_at and updated_at - created_at > _AT_ONCE:
        kept = json_text.members(extras)
        if moment(kept.get("updated_at", "").strip('"')) != updated_at:
            extras = json_text.joined(kept | {"updated_at": dumps(timestamp(updated_at))})
    body = messages if isinstance(messages, bytes) else messages.encode(errors="backslashreplace")
    head += f",{extras[1:-1]}" if extras else ""
    return b"".join((head.encode(errors="backslashreplace"), _MESSAGES.encode(), body, b"}\n"))


def tool_call(call_id: object, name: object, arguments: object) -> dict[str, Any]:
    """Returns one of a message's `tool_calls`, in the common chat format."""
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def split(exported: bytes) -> tuple[dict[str, str], str, str]:
    """A line's own keys, its extras and its messages, each as it is spelt."""
    text, spelt, end = exported.decode(), {}, 0
    for key, start, end in json_text.children(text):
        spelt[key] = text[start:end]
        if text.startswith(_MESSAGES, end):
            break
    messages = text[end + len(_MESSAGES) : text.rindex("}")]
    extras = {key: value for key, value in spelt.items() if key not in KEYS}
    own = {key: value for key, value in spelt.items() if key in KEYS}
    return own, json_text.joined(extras) if extras else "", messages


def passages(extras: str, messages: str) -> str:
    """One JSON array to search or redact: an object for each of the extras, then the messages."""
    if not extras:
        return messages
    keys = ",".join(json_text.joined({key: spelt}) for key, spelt in json_text.members(extras).items())
    return f"[{keys}]" if next(json_text.children(messages), None) is None else f"[{keys},{messages[1:]}"


def from_passages(edited: str, extras: str) -> tuple[str, str]:
    """The extras and the messages again, after an edit to `passages` that kept their number."""
    if not extras:
        return "", edited
    kept: dict[str, str] = {}
    end = 1
    for _, start, end in islice(json_text.children(edited), len(json_text.members(extras))):
        kept |= json_text.members(edited[start:end])
    return json_text.joined(kept) if kept else "", "[" + edited[end:].lstrip().removeprefix(",")


def moment(value: object) -> datetime | None:
    """A time in ISO form, in UTC unless it says otherwise. None for anything else."""
    try:
        parsed = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def from_responses(item: dict[str, Any]) -> dict[str, Any]:
    """One of the Responses API's items, as the Agents SDK stores them, in the common chat format."""
    if item.get("type") == "function_call":
        call = tool_call(item.get("call_id"), item.get("name"), item.get("arguments"))
        return {"role": "assistant", "content": None, "tool_calls": [call]}
    if item.get("type") == "function_call_output":
        return {"role": "tool", "tool_call_id": item.get("call_id"), "content": item.get("output")}
    return item if "role" in item else {"role": "assistant", "content": None, **item}
