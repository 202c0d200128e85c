"""Pi's transcripts: reading them as chat messages, and blanking lines without breaking their tree."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from memory import transcripts
from memory.search import encodings, passages, removal
from memory.search.cuts import Extent
from memory.search.matcher import Matcher
from memory.search.passages import REDACTED

JsonObject = dict[str, Any]

# Nobody's words, and full of chance matches: Ada in a hexadecimal ID, or a model with a person's name.
_MACHINE = {"id", "parentId", "toolCallId", "firstKeptEntryId", "fromId", "targetId", "type", "role"}
_MACHINE |= {"timestamp", "version", "api", "provider", "model", "modelId", "usage", "stopReason", "mimeType"}
_LABELS = {"name", "toolName", "customType", "thinkingLevel"}  # Kept, unless they name the person.
_PAYLOADS = {"arguments", "details", "data"}  # Of any shape, so no key inside them means anything.
_LINK = re.compile(r'"(id|parentId|timestamp)"\s*:\s*("[\w:.-]*"|null)')
_DAMAGED = "damaged"


def read(content: bytes) -> list[JsonObject]:
    return [_parse(text) for text in _split(encodings.decode(content)[0])[::2] if text.strip()]


def header(lines: list[JsonObject]) -> JsonObject:
    return next((line for line in lines if line.get("type") == "session"), {})


def session_id(lines: list[JsonObject], path: Path) -> str:
    name = str(header(lines).get("id") or path.stem.rpartition("_")[2])
    return name.encode(errors="backslashreplace").decode()


def messages(lines: list[JsonObject]) -> list[JsonObject]:
    """Every branch, in the order written."""
    return [message for line in lines if line.get("type") != "session" and (message := _message(line))]


def redacted(content: bytes, matcher: Matcher, extent_of: Callable[[str], str]) -> bytes:
    """Edit or blank each line that names the person, as `extent_of` its text says. The others keep their bytes."""
    text, encoding = encodings.decode(content)
    pieces = _split(text)
    for at in range(0, len(pieces), 2):
        line = _parse(pieces[at])
        named = any(map(matcher.finds, _texts(line, labels=True)))
        if named and (extent := extent_of("\n".join(_words(line, matcher)))):
            left = line if extent == Extent.BLOCK else _edited(line, extent, matcher)
            still_named = any(map(matcher.finds, _texts(left, labels=True)))
            pieces[at] = transcripts.dumps(_blank(line, matcher) if still_named else left)
    return encodings.encode("".join(pieces), encoding)


def _split(text: str) -> list[str]:
    """Lines at the even places, and what separates them at the odd."""
    return re.split("(^\ufeff|\r\n|\r|\n)", text)


def _parse(text: str) -> JsonObject:
    def unrepeated(pairs: list[tuple[str, Any]]) -> JsonObject:
        if len(found := dict(pairs)) < len(pairs):  # The earlier value would be hidden from a search.
            raise ValueError
        return found

    try:
        line = json.loads(text, object_pairs_hook=unrepeated, parse_constant=str)
    except (ValueError, RecursionError):
        line = None
    if isinstance(line, dict):
        return line
    links = {key: json.loads(value) for key, value in reversed(_LINK.findall(text))}
    return {"type": "custom", "customType": _DAMAGED, **links, "text": text}


def _is_image(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") == "image"


def _texts(value: Any, *, labels: bool = False) -> Iterator[str]:
    """What was said and, with `labels`, the keys and tool names around it."""
    if isinstance(value, list):
        for each in value:
            yield from _texts(each, labels=labels)
    elif isinstance(value, dict):
        for key, each in value.items():
            if labels and key.endswith("Signature") and str(each).startswith("{"):  # A reasoning summary.
                yield each
            if key in _MACHINE or key.endswith("Signature") or (key == "data" and _is_image(value)):
                continue
            if labels:
                yield key
            if key in _PAYLOADS:
                yield from passages.strings(each) if labels else [transcripts.dumps(each)]
            elif labels or key not in _LABELS or value.get("type") == "session_info":
                yield from _texts(each, labels=labels)
    else:
        yield from passages.strings(value)


def _words(line: JsonObject, matcher: Matcher) -> list[str]:
    said = list(_texts(line))
    return (
        said if any(map(matcher.finds, said)) else [*filter(matcher.finds, _texts(line, labels=True)), *said]
    )


def _edited(value: Any, extent: str, matcher: Matcher) -> Any:
    if isinstance(value, dict) and not _is_image(value):
        return {
            key: each if key in _MACHINE else _edited(each, extent, matcher)
            for key, each in value.items()
            if not key.endswith("Signature")
        }
    if isinstance(value, list):
        return [_edited(each, extent, matcher) for each in value]
    return removal.from_passage(value, extent, matcher) if isinstance(value, str) else value


def _blank(value: Any, matcher: Matcher, key: str = "") -> Any:
    if key in _MACHINE:
        return value
    if key in _PAYLOADS:
        return {}
    if _is_image(value):
        return {"type": "text", "text": REDACTED}
    if isinstance(value, dict):  # A signature can hold the model's reasoning, encrypted.
        kept = (name for name in value if name in _MACHINE or not matcher.finds(name))
        return {name: _blank(value[name], matcher, name) for name in kept if not name.endswith("Signature")}
    if isinstance(value, list):
        return [_blank(each, matcher) for each in value]
    if isinstance(value, str):
        return value if key in _LABELS and not matcher.finds(value) else REDACTED
    return 0 if type(value) in (int, float) and matcher.finds(str(value)) else value


def _message(line: JsonObject) -> JsonObject | None:
    said = line.get("message")
    if not isinstance(said, dict) or said.get("role") not in ("user", "assistant", "system", "toolResult"):
        text = "\n".join(_texts(line))
        ran = isinstance(said, dict) and said.get("role") == "bashExecution"
        return {"role": "user" if ran else "system", "content": text} if text else None
    content = said.get("content") or []
    blocks = [
        each if isinstance(each, dict) else {"type": "text", "text": each}
        for each in (content if isinstance(content, list) else [content])
    ]
    calls = [each for each in blocks if each.get("type") == "toolCall"]
    thoughts = [each for each in blocks if each.get("type") == "thinking"]
    rest = [each for each in blocks if each.get("type") not in ("toolCall", "thinking")]
    message = {"role": said["role"], "content": "\n".join(_texts(rest))}
    if any(map(_is_image, rest)):
        message["content"] = [_part(each) for each in rest]
    if thoughts:
        message["reasoning_content"] = "\n".join(_texts(thoughts))
    if calls:
        message["tool_calls"] = [_call(each) for each in calls]
    if said["role"] == "toolResult":
        message |= {"role": "tool", "tool_call_id": said.get("toolCallId"), "name": said.get("toolName")}
    return message | ({"details": said["details"]} if said.get("details") else {})


def _part(block: JsonObject) -> JsonObject:
    if _is_image(block):
        address = f"data:{block.get('mimeType')};base64,{block.get('data')}"
        return {"type": "image_url", "image_url": {"url": address}}
    return {"type": "text", "text": "\n".join(_texts(block))}


def _call(block: JsonObject) -> JsonObject:
    arguments = transcripts.dumps(block.get("arguments", {}))
    return transcripts.tool_call(block.get("id"), block.get("name"), arguments)
