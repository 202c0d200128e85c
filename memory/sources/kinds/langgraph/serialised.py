"""LangGraph's stored values as plain data. Nothing that they name is imported, built or unpickled."""

import json
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import ormsgpack

from memory import transcripts
from memory.search import encodings

PLAIN = ("msgpack", "json", "bytes", "bytearray", "empty", "null")  # The rest are pickled or encrypted.
NOT_DECODED = "(stored in a form that is not plain data, and not decoded)"
_NUMPY_ARRAY, _DELTA_SNAPSHOT = 6, 7
_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}


def decode(kind: str | None, blob: bytes | None) -> Any:
    """Returns the value, or NOT_DECODED for what it cannot read."""
    if kind in ("empty", "null") or blob is None:
        return None
    try:
        if kind == "msgpack":
            return _plain(unpack(bytes(blob), _as_data))
        if kind == "json":
            return json.loads(bytes(blob), parse_constant=str)
    except (ValueError, TypeError, RecursionError):
        return NOT_DECODED
    return _plain(bytes(blob)) if kind in PLAIN else NOT_DECODED


def unpack(blob: bytes, objects: Callable[[int, bytes], Any]) -> Any:
    """`objects` is given the code and the bytes of each object, and says what stands in its place."""
    return ormsgpack.unpackb(blob, ext_hook=objects, option=ormsgpack.OPT_NON_STR_KEYS)


def fields(code: int, value: Any) -> Any:
    """An object is stored as its module, its class and its fields."""
    if code == _DELTA_SNAPSHOT or not isinstance(value, list) or len(value) < 3:
        return value
    if code == _NUMPY_ARRAY and str(value[0]).startswith("<U") and isinstance(value[-1], bytes):
        width, text = int(value[0][2:]) or 1, value[-1].decode("utf-32-le", "replace")
        return [text[at : at + width].rstrip("\0") for at in range(0, len(text), width)]
    if value[:2] == ["uuid", "UUID"] and isinstance(value[2], str):  # Stored without its dashes.
        return "-".join(value[2][start:end] for start, end in pairwise((0, 8, 12, 16, 20, 32)))
    return value[2] if isinstance(value[0], str) and isinstance(value[1], str) else value


def _as_data(code: int, packed: bytes) -> Any:
    return fields(code, unpack(packed, _as_data))


def _plain(value: Any) -> Any:
    """With only what JSON can hold."""
    if isinstance(value, dict):
        return {
            key if isinstance(key, str) else str(_plain(key)): _plain(each) for key, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, bytes):
        return encodings.readable(value)
    finite = not isinstance(value, float) or abs(value) < float("inf")
    return value if finite and isinstance(value, str | int | float | None) else str(value)


def chat(message: Any) -> dict[str, Any]:
    """One of LangChain's messages, in any of its forms, in the common chat format."""
    if isinstance(message, list) and len(message) == 2:
        return {"role": _ROLES.get(str(message[0]), message[0]), "content": message[1]}
    if not isinstance(message, dict):
        return {"role": "user", "content": message}
    if "role" in message or str(message.get("type")) not in _ROLES:
        return message
    said = {"role": _ROLES[message["type"]], "content": message.get("content")}
    kept = ("name", "tool_call_id", "additional_kwargs", "artifact")
    said |= {key: message[key] for key in kept if message.get(key)}
    calls = [
        transcripts.tool_call(call.get("id"), call.get("name"), json.dumps(call.get("args")))
        for call in message.get("tool_calls") or ()
        if isinstance(call, dict)
    ]
    return said | ({"tool_calls": calls} if calls else {})
