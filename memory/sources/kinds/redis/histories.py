"""LangChain's and the Agents SDK's stored messages, in the common chat format."""

from typing import Any

from memory import transcripts
from memory.sources.kinds.langgraph import serialised
from memory.sources.kinds.redis import values


def message(stored: bytes) -> dict[str, Any]:
    """Returns one message with every field that the library wrote."""
    found = values.plain(stored)
    return (
        found if isinstance(found, dict) and values.is_text(stored) else {"role": "unknown", "content": found}
    )


def is_encrypted(stored: dict[str, Any]) -> bool:
    return "__enc__" in stored


def chat(stored: dict[str, Any]) -> dict[str, Any]:
    kind, data = stored.get("type"), stored.get("data")
    if is_encrypted(stored):
        return {"role": "unknown", "content": "(encrypted, and not decoded)"}
    if "role" in stored:
        return stored
    if isinstance(data, dict):  # LangChain's.
        said = {"role": "unknown"} | serialised.chat(data | {"type": kind})
        return said | {
            name: data[name] for name in ("id", "response_metadata", "invalid_tool_calls") if data.get(name)
        }
    return transcripts.from_responses(stored)
