"""From a conversation's trace spans to messages in the common chat format."""

import json
from collections.abc import Iterable
from typing import Any

Message = dict[str, Any]


def messages(spans: Iterable[dict[str, Any]]) -> list[Message]:
    """A span's input may repeat the history or give only what is new. Each message comes out once."""
    history: list[Message] = []
    for span in sorted(spans, key=lambda span: str(span.get("start_time") or "")):
        given = _of(span, "input")
        spoken = [each for each in history if each.get("role") != "system"]
        history += [each for each in given if each.get("role") == "system" and each not in history]
        given = [each for each in given if each.get("role") != "system"]
        repeated = next(
            size for size in range(len(given), -1, -1) if given[:size] == spoken[len(spoken) - size :]
        )
        history += given[repeated:] + _of(span, "output")
    return history


def _of(span: dict[str, Any], side: str) -> list[Message]:
    attributes = span.get("attributes") or {}
    found = ((attributes.get("gen_ai") or {}).get(side) or {}).get("messages") or attributes.get(
        f"gen_ai.{side}.messages"
    )
    return [_chat(each) for each in (json.loads(found) if isinstance(found, str) else found or ())]


def _chat(message: Message) -> Message:
    """Parts that the chat format has no place for, such as reasoning, are kept under `parts`."""
    chat: Message = {"role": message.get("role"), "content": message.get("content")}
    texts = []
    for part in message.get("parts") or ():
        if part.get("type") == "text":
            texts.append(_text(part.get("content")))
        elif part.get("type") == "tool_call":
            function = {"name": part.get("name"), "arguments": _text(part.get("arguments"))}
            chat.setdefault("tool_calls", []).append(
                {"id": part.get("id"), "type": "function", "function": function}
            )
        elif part.get("type") == "tool_call_response" and "tool_call_id" not in chat:
            chat["tool_call_id"] = part.get("id")
            texts.append(_text(part.get("response", part.get("result"))))
        else:
            chat.setdefault("parts", []).append(part)
    return chat | ({"content": "\n".join(texts)} if texts else {})


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
