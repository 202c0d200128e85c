"""A conversation as a lay reader follows it: what was said, with the machinery between folded away."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from django.utils.html import escape

YOU, ASSISTANT = "You", "Assistant"
INSTRUCTIONS = "Instructions to the assistant"
CALL, RESULT = "The assistant used a tool", "What a tool returned"
THINKING, DETAILS = "The assistant’s reasoning", "Technical details"

_SPEAKERS = {"user": YOU, "human": YOU, "assistant": ASSISTANT, "ai": ASSISTANT, "model": ASSISTANT}
_FOLDED_ROLES = {"system": INSTRUCTIONS, "developer": INSTRUCTIONS, "tool": RESULT, "function": RESULT}


class Turn(NamedTuple):
    label: str  # Who spoke, or what is folded.
    text: str
    folded: bool = True


def of(messages: Iterable[Any], *, shared: bool) -> Iterator[Turn]:
    """For OpenAI's chat and Responses shapes and Anthropic's. In a `shared` channel, a user may be anyone."""
    for message in messages:
        for turn in _of_message(message):
            yield turn._replace(label="A participant") if shared and turn.label == YOU else turn


def of_extras(extras: dict[str, Any]) -> Iterator[Turn]:
    """A conversation's other keys. Anthropic's system prompt and that of Responses are among them."""
    prompts = [key for key in ("system", "instructions") if extras.get(key)]
    for key in prompts:
        yield from _of_message({"role": "system", "content": extras[key]})
    if rest := {key: value for key, value in extras.items() if key not in prompts}:
        yield Turn(DETAILS, as_json(rest))


def as_html(turns: Iterable[Turn]) -> Iterator[str]:
    for speaker, group in groupby(turns, lambda turn: "" if turn.folded else turn.label):
        run = list(group)
        if speaker:
            said = "".join(f'<p class="said" dir="auto">{escape(turn.text)}</p>' for turn in run)
            side = ' class="you"' if speaker == YOU else ""
            yield f"<div{side}><h4>{escape(speaker)}</h4>{said}</div>\n"
            continue
        labels = dict.fromkeys(turn.label for turn in run)
        summary = " · ".join(label for label in labels if label != DETAILS) or DETAILS
        body = "".join(f'<p class="about">{turn.label}</p><pre>{escape(turn.text)}</pre>' for turn in run)
        yield f"<details><summary>{summary}</summary>{body}</details>\n"


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def _of_message(message: Any) -> Iterator[Turn]:
    """Plain text is shown as such, and all else as JSON, so that nothing is dropped."""
    rest = dict(message) if isinstance(message, dict) else {"content": message}
    role = rest.pop("role") if isinstance(rest.get("role"), str) else ""
    if not role and str(rest.get("type")) in (*_SPEAKERS, *_FOLDED_ROLES):
        role = rest.pop("type")
    if not role and (label := _machinery(rest)):
        yield Turn(label, as_json(rest))
        return
    folded, content = _FOLDED_ROLES.get(role.lower()), rest.pop("content", None)
    speaker = _SPEAKERS.get(role.lower(), role.capitalize() or "Unknown speaker")
    for part in content if isinstance(content, list) else [] if content in (None, "") else [content]:
        text, more = _said(part)
        if text:
            yield Turn(folded or speaker, text, bool(folded))
        if more is not None:
            yield Turn(folded or _machinery(more) or DETAILS, as_json(more))
    if rest := {key: value for key, value in rest.items() if value not in (None, [], "message")}:
        yield Turn(CALL if rest.keys() & {"tool_calls", "function_call"} else DETAILS, as_json(rest))


def _said(part: Any) -> tuple[str, Any]:
    """A part's words, and whatever else it holds."""
    match part:
        case str():
            return part, None
        case {"type": "text" | "input_text" | "output_text", "text": str(text), **more} | {
            "type": "refusal",
            "refusal": str(text),
            **more,
        }:
            return text, {key: value for key, value in more.items() if value not in (None, [])} or None
    return "", part


def _machinery(part: Any) -> str:
    kind = str(part.get("type")) if isinstance(part, dict) else ""
    if kind.endswith(("_output", "tool_result")):
        return RESULT
    if kind.endswith(("_call", "tool_use")):
        return CALL
    return THINKING if kind.endswith(("reasoning", "thinking")) else ""
