"""A row as a record, and a conversation's rows as a transcript in the common chat format."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from memory.search import encodings
from memory.sources.kinds.sql import secrets
from memory.sources.kinds.sql.maps import EVERY, Conversation, Entry, Field
from memory.sources.kinds.sql.rows import Row, at, parsed

_ROLES = {
    "user": "user human customer client visitor member inbound incoming in question",
    "assistant": "assistant ai model bot agent chatbot llm outbound outgoing out answer",
    "system": "system developer",
    "tool": "tool function",
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}
_UNREADABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffd]+")


def role_of(value: object) -> str:
    """Returns the common name for a speaker such as `human` or `assistant_message`, or "" for any other."""
    said = [each for each in secrets.words(str(value)[:40]) if each not in ("message", "chunk")]
    return _ROLE_OF.get(said[0], "") if len(said) == 1 else ""


def record(table: str, entry: Entry, columns: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the row as plain data, without its secrets. Nothing in it is unpickled."""
    shown = {name: secrets.HIDDEN if name in entry.hide else _plain(value) for name, value in columns.items()}
    return dict(secrets.without(shown, table))


def transcript(entry: Entry, rows: Iterable[tuple[Row, Mapping[str, Any]]]) -> list[dict[str, Any]]:
    """Returns the messages. What else a row holds goes with its last message, under `row`."""
    talk = entry.conversation
    assert talk
    records = [(record(row.table, entry, columns), row.key) for row, columns in rows]
    records.sort(key=lambda pair: [_in_order(each) for each in (*_values(pair[0], talk.order)[:1], *pair[1])])
    messages = []
    for rest, _ in records:
        said = list(_messages(talk, rest)) or [{"role": "unknown", "content": None}]
        said[-1]["row"] = {name: value for name, value in rest.items() if value not in (None, {}, [])}
        messages += said
    return messages


def _messages(talk: Conversation, row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Takes what it yields out of the row."""
    if talk.user and talk.assistant:
        for role, field in ("user", talk.user), ("assistant", talk.assistant):
            if (content := _content(_take(row, field))) is not None:
                yield {"role": role, "content": content}
        return
    assert talk.role
    assert talk.text
    for holder in map(parsed, _take(row, talk.messages)) if talk.messages else [row]:
        if not isinstance(holder, dict):
            yield {"role": "unknown", "content": holder}
            continue
        speaker = next(iter(_values(holder, talk.role)), None)
        role = role_of(speaker)
        if role == speaker:
            _take(holder, talk.role)
        message = {"role": role or str(speaker or "unknown"), "content": _content(_take(holder, talk.text))}
        yield message | ({"message": holder} if talk.messages and holder else {})


def _values(row: Mapping[str, Any], field: Field | None) -> list[Any]:
    return at(row.get(field.column), field.path) if field else []


def _take(holder: Any, field: Field) -> list[Any]:
    """As `_values`, and removes them. JSON in a string on the way is replaced by its value."""
    return _pop(holder, (field.column, *field.path))


def _pop(holder: Any, path: Sequence[str]) -> list[Any]:
    step, *rest = path
    if isinstance(holder, dict):
        keys: list[Any] = list(holder) if step == EVERY else [step] * (step in holder)
    else:
        keys = list(range(len(holder))) if isinstance(holder, list) and step == EVERY else []
    taken = []
    for key in keys:
        if rest:
            holder[key] = parsed(holder[key])
        taken += _pop(holder[key], rest) if rest else [holder[key]]
    for key in reversed(keys):
        if not rest or holder[key] in ({}, []):
            del holder[key]
    return taken


def _content(found: list[Any]) -> Any:
    found = [each for each in found if each is not None]
    if all(isinstance(each, str) for each in found):
        return "\n".join(found) if found else None
    return found[0] if len(found) == 1 else found


def _in_order(value: Any) -> tuple[int, Any]:
    number = isinstance(value, int | float) or re.fullmatch(r"-?\d{1,19}", str(value))
    return (0, value if isinstance(value, int | float) else int(value)) if number else (1, str(value or ""))


def _plain(value: Any) -> Any:
    found = parsed(value)
    if isinstance(found, bytes):
        return _text_in(found)
    if isinstance(found, float) and not math.isfinite(found):
        return str(found)
    if isinstance(found, Decimal) or not isinstance(found, str | int | float | list | dict | None):
        return str(found)
    return found


def _text_in(binary: bytes) -> Any:
    """Bytes that are not text, such as a pickle, show as the text that can be read in them."""
    if not _UNREADABLE.search(text := encodings.readable(binary)):
        return text
    pieces = _UNREADABLE.split(binary.decode(errors="replace"))
    return {"bytes": len(binary), "text": [each for each in pieces if len(each) > 3]}
