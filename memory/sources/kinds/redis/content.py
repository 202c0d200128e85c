"""What an item's keys hold, as a transcript or a record."""

from typing import Any

from memory import transcripts
from memory.sources.base import Item, Kind
from memory.sources.kinds.redis import histories, values
from memory.sources.kinds.redis.layout import Entry, Form
from memory.sources.kinds.redis.servers import Key
from memory.sources.support import times

Held = dict[Key, Any]  # An entry's keys, with their values. None is the value of a type that cannot be read.


def _messages(item: Item, held: Held) -> list[dict[str, Any]]:
    """Oldest first. LangChain stores the newest first."""
    stored: list[bytes] = next((value for key, value in held.items() if key.type == "list"), [])
    return list(map(histories.message, stored[::-1] if Entry.of(item).form == Form.LANGCHAIN else stored))


def encoded(item: Item, held: Held) -> bytes:
    """Returns it as it is previewed and exported."""
    if item.kind == Kind.CONVERSATIONS:
        return transcripts.dumps(list(map(histories.chat, _messages(item, held)))).encode()
    [key] = held
    name = key.name.decode() if values.is_text(key.name) else values.plain(key.name)
    return transcripts.dumps({"key": name, "type": key.type, "value": _value(held[key])}).encode()


def searchable(item: Item, held: Held) -> bytes:
    """Returns it as stored, with a session's hash and the fields that the chat format drops."""
    if item.kind == Kind.CONVERSATIONS:
        rest = [{"content": _value(value)} for key, value in held.items() if key.type != "list"]
        return transcripts.dumps([*_messages(item, held), *rest]).encode()
    [key] = held
    # The search reads an item's name itself, but in a binary one an escape can run into an ID.
    name = {} if values.is_text(key.name) else {"key": values.plain(key.name)}
    return transcripts.dumps(name | {"value": _value(held[key])}).encode()


def _value(value: Any) -> Any:
    return values.NOT_READ if value is None else values.plain(value)


def is_readable(item: Item, held: Held) -> bool:
    if item.kind == Kind.CONVERSATIONS and any(map(histories.is_encrypted, _messages(item, held))):
        return False
    return all(value is not None and values.is_text(value) for value in held.values())


def with_facts(item: Item, held: Held) -> Item:
    item = item._replace(size=len(encoded(item, held)), undecodable=not is_readable(item, held))
    if item.kind != Kind.CONVERSATIONS:
        return item
    session: dict[bytes, bytes] = next((value for key, value in held.items() if key.type == "hash"), {})
    return item._replace(
        messages=sum(len(value) for key, value in held.items() if key.type == "list"),
        created_at=times.moment(session.get(b"created_at")),
        updated_at=times.moment(session.get(b"updated_at")),
    )
