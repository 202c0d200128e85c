"""Reading a thread's checkpoints as plain data. Nothing that they name is imported, built or unpickled."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import ormsgpack

from memory.sources.support.sql import Session

_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}
_NOT_DECODED = "(stored in a form that is not plain data, and not decoded)"


def messages(session: Session, thread: str) -> list[dict[str, Any]]:
    """Every message that any checkpoint holds, trimmed ones too, then the rest of the newest state."""
    state: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for state in _states(session, thread):
        listed = state.pop("messages") if isinstance(state.get("messages"), list) else []
        for place, each in enumerate(listed):
            merged[str(each["id"]) if isinstance(each, dict) and each.get("id") else f"{place}:{each}"] = each
    said = list(merged.values())
    if not said:  # Its checkpoints keep only changes, so the messages are in its writes.
        table, column = ("checkpoint_writes", "blob") if session.postgresql else ("writes", "value")
        statement = f"SELECT type, {column} FROM {table} WHERE thread_id = ? AND channel = 'messages'"
        written = [
            decode(*row) for row in session.rows(f"{statement} ORDER BY checkpoint_id, task_id, idx", thread)
        ]
        said = [each for value in written for each in (value if isinstance(value, list) else [value])]
    rest = {
        name: value
        for name, value in state.items()
        if value is not None and not name.startswith(("branch:", "__"))
    }
    other = (
        [{"role": "system", "name": "state", "content": json.dumps(rest, ensure_ascii=False)}] if rest else []
    )
    return [*map(_chat, said), *other]


def taken_at(checkpoint_id: str) -> datetime | None:
    """A checkpoint's ID is a version 6 UUID, which starts with its time in tenths of a microsecond."""
    digits = checkpoint_id.replace("-", "")
    if not re.fullmatch(r"1[0-9a-f]{11}6[0-9a-f]{19}", digits):
        return None
    return datetime(1582, 10, 15, tzinfo=UTC) + timedelta(
        microseconds=int(digits[:12] + digits[13:16], 16) // 10
    )


def decode(kind: str | None, blob: bytes | None) -> Any:
    if kind in ("empty", "null") or blob is None:
        return None
    try:
        if kind == "json":
            return json.loads(bytes(blob))
        return (
            json.loads(json.dumps(_unpack(bytes(blob)), default=repr)) if kind == "msgpack" else _NOT_DECODED
        )
    except (ValueError, TypeError, RecursionError):
        return _NOT_DECODED


def _unpack(blob: bytes) -> Any:
    def as_data(_: int, packed: bytes) -> Any:
        """An object is stored as its module, its class and its fields."""
        value = _unpack(packed)
        is_object = (
            isinstance(value, list) and len(value) >= 3 and all(isinstance(each, str) for each in value[:2])
        )
        return value[2] if is_object else value

    return ormsgpack.unpackb(blob, ext_hook=as_data, option=ormsgpack.OPT_NON_STR_KEYS)


def _states(session: Session, thread: str) -> Iterator[dict[str, Any]]:
    """Oldest first, and the main graph's after its subgraphs'."""
    listing = "SELECT checkpoint_ns, checkpoint_id FROM checkpoints WHERE thread_id = ? ORDER BY checkpoint_ns = '', 2"
    one = "SELECT type, checkpoint FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"
    blob = "SELECT type, blob FROM checkpoint_blobs "
    blob += "WHERE thread_id = ? AND checkpoint_ns = ? AND channel = ? AND version = ?"
    for namespace, key in session.rows(listing, thread):
        for kind, stored in session.rows(one, thread, namespace, key):
            checkpoint = stored if session.postgresql else decode(kind, stored)
            if not isinstance(checkpoint, dict):
                checkpoint = {"channel_values": {"state": _NOT_DECODED}}
            state = dict(checkpoint.get("channel_values") or {})
            versions = checkpoint.get("channel_versions") if session.postgresql else None
            for channel, version in (versions or {}).items():
                for row in session.rows(blob, thread, namespace, channel, str(version)):
                    state[channel] = decode(*row)
            yield state


def _chat(message: Any) -> dict[str, Any]:
    if isinstance(message, list) and len(message) == 2:
        return {"role": _ROLES.get(str(message[0]), message[0]), "content": message[1]}
    if not isinstance(message, dict):
        return {"role": "user", "content": message}
    if "role" in message or message.get("type") not in _ROLES:
        return message
    chat = {"role": _ROLES[message["type"]], "content": message.get("content")}
    chat |= {
        key: message[key]
        for key in ("name", "tool_call_id", "additional_kwargs", "artifact")
        if message.get(key)
    }
    calls = [
        {
            "id": call.get("id"),
            "type": "function",
            "function": {"name": call.get("name"), "arguments": json.dumps(call.get("args"))},
        }
        for call in message.get("tool_calls") or ()
    ]
    return chat | ({"tool_calls": calls} if calls else {})
