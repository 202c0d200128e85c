"""What agents wrote, as inert values for a template. A message of any shape can be shown."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from console.people import emphasis

LONG_PROMPT = 400
LONG_TEXT = 20_000
MAX_LABEL = 80

# Controls, direction overrides, zero-width and tag characters, and lone surrogates. The two joiners are
# left alone, because emoji and Persian need them.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    "\ud800-\udfff\ufeff\ufff9-\ufffb\U000e0000-\U000e007f]"
)
_PROMPTS = ("system", "developer")
_USERS = ("user", "human")
_SPEAKERS = ("from", "sender", "speaker", "author")
_WORDS = ("content", "text", "value", "message")
_RESULTS = ("tool", "function")
_TEXT_PARTS = ("text", "input_text", "output_text")
_PART_LABELS = {"tool_use": "Tool call", "tool_result": "Tool result", "thinking": "Reasoning"}


@dataclass(frozen=True)
class Block:
    """Part of a message. With a label, it is folded under it."""

    text: str
    label: str = ""
    open: bool = False

    @property
    def emphasised(self) -> SafeString:
        return mark_safe(emphasis.as_html(self.text, visible))


@dataclass(frozen=True)
class Turn:
    speaker: str
    blocks: list[Block]
    from_user: bool = False


def visible(text: str) -> SafeString:
    """Escaped, with each character that would hide or reorder text replaced by its code."""
    escaped = escape(text.replace("\r\n", "\n"))
    return mark_safe(_UNSEEN.sub(lambda found: f'<span class="tag">U+{ord(found[0]):04X}</span>', escaped))


def turn(message: Any) -> Turn:
    common = _in_common_form(message) if isinstance(message, dict) else {}
    role = common.get("role")
    if not isinstance(role, str) or not role.strip():
        return Turn("Unknown", [_folded("Message in an unfamiliar form", message)])
    blocks = list(_blocks(role, common)) or [_folded("Message with no text", message)]
    return Turn(role[:MAX_LABEL].capitalize(), blocks, from_user=role in _USERS)


def detail(extra: dict[str, Any]) -> Turn:
    """One of the other keys that a conversation was imported with."""
    return Turn("Imported with it", [_folded(key[:MAX_LABEL] or '""', value) for key, value in extra.items()])


def _in_common_form(message: dict[str, Any]) -> dict[str, Any]:
    """Other formats' names for who spoke and what they said. No value is left out."""
    match message:
        case {"role": _}:
            return message
        case {
            "message": {
                "author": {"role": str(role), **who},
                "content": {"parts": list(said), **how},
                **more,
            },
            **rest,
        }:
            return {
                "role": role,
                "content": said,
                "message": more | {"author": who, "content": how},
                "node": rest,
            }
    speaker = next((key for key in _SPEAKERS if isinstance(message.get(key), str)), None)
    words = next((key for key in _WORDS if message.get(key)), None)
    if "content" in message and words != "content":
        words = None
    names = {speaker: "role", words: "content"}
    return {names.get(key, key): value for key, value in message.items()}


def _blocks(role: str, message: dict[str, Any]) -> Iterator[Block]:
    rest = {key: value for key, value in message.items() if key != "role" and value is not None}
    content = rest.pop("content", "")
    if role in _RESULTS:
        # It only pairs a result with its call, which the order and the name show already.
        rest.pop("tool_call_id", None)
        name = rest.pop("name") if isinstance(rest.get("name"), str) else None
        yield _folded(_named("Tool result", name), content)
    elif content != "":
        yield from (_part(role, part) for part in (content if isinstance(content, list) else [content]))
    if isinstance(rest.get("tool_calls"), list):
        yield from map(_call, rest.pop("tool_calls"))
    if "function_call" in rest:
        yield _call({"function": rest.pop("function_call")})
    if rest:
        yield _folded("Other fields", rest)


def _part(role: str, part: Any) -> Block:
    match part:
        case str():
            return _said(role, part)
        case {"type": kind, "text": str(text), **rest} if kind in _TEXT_PARTS and not any(rest.values()):
            return _said(role, text)
        case {"type": str(kind)}:
            label = _PART_LABELS.get(kind) or _named("Content", kind)
            return _folded(_named(label, part.get("name")), part)
    return _folded("Content in an unfamiliar form", part)


def _said(role: str, text: str) -> Block:
    if role in _PROMPTS and len(text) > LONG_PROMPT:
        return _folded(f"System prompt, {len(text):,} characters", text)
    if len(text) > LONG_TEXT:
        return _folded(f"Long message, {len(text):,} characters", text)
    return Block(text)


def _call(call: Any) -> Block:
    match call:
        case {"function": {"name": str(name), "arguments": arguments, **inner}, **outer}:
            plain = not inner and outer.keys() <= {"id", "type"}
            return _folded(_named("Tool call", name), arguments if plain else call)
    return _folded("Tool call", call)


def _named(label: str, name: Any) -> str:
    return f"{label}: {name[:MAX_LABEL]}" if name and isinstance(name, str) else label


def _folded(label: str, value: Any) -> Block:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    return Block(text or "(empty)", label)
