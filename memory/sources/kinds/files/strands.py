"""Strands Agents' sessions: which paths are theirs, and their messages in the common chat format."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from memory import transcripts
from memory.search import encodings

ATTACHMENT = b'"__bytes_encoded__"'  # Marks an image or a document, which is stored in base64.
_SESSION = re.compile(
    r"(?:.*/)?(?:session_[^/]+/(?=session\.json$|agents/|multi_agents/)|session/[^/]+/(?=scopes/))", re.DOTALL
)
_MESSAGE = re.compile(r"(agents/agent_[^/]+/messages/)message_[0-9]+\.json")
_SNAPSHOT = re.compile(r"scopes/agent/[^/]+/snapshots/snapshot_latest\.json")


def session_of(path: str) -> str:
    """The folder of the session that a path lies in, or nothing."""
    found = _SESSION.match(path)
    return found[0] if found else ""


def transcript_of(path: str) -> str:
    """The path of the transcript that a file is part of: a folder of messages, or the latest snapshot itself."""
    if not (session := session_of(path)):
        return ""
    if message := _MESSAGE.fullmatch(path, len(session)):
        return session + message[1]
    return path if _SNAPSHOT.fullmatch(path, len(session)) else ""


def messages(files: Iterable[bytes]) -> bytes:
    """A JSON array in which no stored value is left out, so that it serves for the search and for a copy."""
    return transcripts.dumps([message for content in files for message in _in_file(content)]).encode()


def _in_file(content: bytes) -> Iterator[dict[str, Any]]:
    text = encodings.decode(content)[0]
    try:
        stored = json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        stored = None
    match stored:
        case {"message": message, **rest}:
            yield _chat(message) | {
                "stored": {key: value for key, value in rest.items() if value is not None}
            }
        case {"data": {"messages": list(said), **state}, **rest}:
            yield from map(_chat, said)
            yield {"role": "system", "content": None, "stored": rest | {"data": state}}
        case _:
            yield {"role": "unknown", "content": text}


def _chat(message: Any) -> dict[str, Any]:
    match message:
        case {"role": str(), "content": list(blocks)}:
            return {**message, "content": list(map(_part, blocks))}
    return {"role": "unknown", "content": transcripts.dumps(message)}


def _part(block: Any) -> Any:
    match block:
        case {"text": str()}:
            return {"type": "text", **block}
        case {"toolUse": dict(call), **rest} if not rest:
            return {"type": "tool_use", **call}
        case {"toolResult": dict(result), **rest} if not rest:
            return {"type": "tool_result", **result}
    return block
