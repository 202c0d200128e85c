"""Blanking lines of a file, or messages of a conversation, in the package's copy only.

A passage is named by a keyed hash of its text. If an agent rewrites a redacted passage, nothing says where the
other person's data now is, so the whole item stays out.
"""

import json
from collections.abc import Collection, Iterable
from typing import Any

from memory import transcripts
from memory.models import Workspace

REDACTED = "[Redacted]"


def marks(workspace: Workspace, ref: str, passages: Iterable[Any]) -> list[str]:
    """Of an item's lines or messages. Those that read the same share a mark."""
    stamp = workspace.hasher("passage")
    texts = (
        each.strip().hex() if isinstance(each, bytes) else json.dumps(each, sort_keys=True)
        for each in passages
    )
    return [stamp(f"{ref} {text}") for text in texts]


def file(workspace: Workspace, ref: str, data: bytes, chosen: Collection[str]) -> bytes | None:
    lines = data.splitlines(keepends=True)
    found = marks(workspace, ref, lines)
    if not set(chosen) <= set(found):
        return None
    pairs = zip(lines, found, strict=True)
    return b"".join(f"{REDACTED}\n".encode() if mark in chosen else line for line, mark in pairs)


def conversation(workspace: Workspace, ref: str, line: bytes, chosen: Collection[str]) -> bytes | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):  # Valid JSON that Python will not parse, such as a huge integer.
        return None
    found = marks(workspace, ref, record["messages"])
    if not set(chosen) <= set(found):
        return None
    pairs = zip(record["messages"], found, strict=True)
    record["messages"] = [_blank(message) if mark in chosen else message for message, mark in pairs]
    return f"{transcripts.dumps(record)}\n".encode()


def _blank(message: Any) -> dict[str, Any]:
    role = {"role": message["role"]} if isinstance(message, dict) and "role" in message else {}
    return role | {"content": REDACTED}
