"""Ruling threads out of a search at about the cost of unpacking them. Only the rest are laid out as messages."""

import json
from collections import defaultdict
from itertools import chain
from typing import Any

import sqlalchemy as sa

from memory.search.matcher import Matcher
from memory.sources.kinds.langgraph import serialised, threads
from memory.sources.support import sql_keys

_DUMP = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, default=lambda raw: bytes.decode(raw, errors="backslashreplace")
).encode
_FAULTS = (ValueError, TypeError, KeyError, RecursionError)
_INLINE = "empty"  # Stands for the type of a checkpoint that has no bytes beside its JSON.


class _Values:
    """Everything that one thread stores. Each checkpoint repeats the earlier messages, which are unpacked once."""

    def __init__(self) -> None:
        self.found: list[Any] = []
        self.texts: set[str] = set()  # What is JSON already.
        self._seen: set[bytes] = set()

    def decode(self, kind: str | None, blob: bytes | None) -> Any:
        if kind == "msgpack" and blob is not None:
            return serialised.unpack(blob, self._set_aside)
        if (value := serialised.decode(kind, blob)) == serialised.NOT_DECODED:
            raise ValueError("Not plain data")
        return value

    def content(self) -> bytes:
        return "\n".join([_DUMP(self.found), *self.texts]).encode(errors="surrogatepass")

    def _set_aside(self, code: int, packed: bytes) -> list[Any]:
        """Keeps an object's fields the first time. An empty list takes its place."""
        if packed not in self._seen:
            self._seen.add(packed)
            self.found.append(serialised.fields(code, serialised.unpack(packed, self._set_aside)))
        return []


def suspects(connection: sa.Connection, tables: set[str], where: sql_keys.Where, wanted: Matcher) -> set[str]:
    """Returns those of these threads that may name someone who is wanted, or that cannot be ruled out here."""
    held: dict[str, _Values] = defaultdict(_Values)
    found = set()
    for name in tables & threads.TABLES.keys():
        table = threads.table(name)
        is_state = name == "checkpoints"
        columns = _state(connection, table) if is_state else (table.c.channel, *list(table.c)[-2:])
        rows = connection.execute(sa.select(table.c.thread_id, *columns).where(where(table)))
        for thread, text, kind, blob in chain.from_iterable(rows.partitions(100)):
            values = held[thread]
            values.texts.add(text or "")
            try:
                value = values.decode(kind, blob)
                values.found.append(value["channel_values"] if is_state and kind != _INLINE else value)
            except _FAULTS:
                found.add(thread)
    for thread in held.keys() - found:
        try:
            if wanted.may_find(held[thread].content()):
                found.add(thread)
        except _FAULTS:
            found.add(thread)
    return found


def _state(connection: sa.Connection, table: sa.TableClause) -> tuple[Any, Any, Any]:
    """A checkpoint's JSON, and the type and bytes of the rest. PostgreSQL has only plain values in the row."""
    text = sa.cast(table.c.metadata, sa.Text)
    if connection.dialect.name != "postgresql":
        return text, table.c.type, table.c.checkpoint
    inline = table.c.checkpoint.op("->>")(sa.literal_column("'channel_values'"))
    is_usual = sa.func.jsonb_typeof(table.c.checkpoint) == "object"
    return sa.func.concat(text, inline), sa.case((is_usual, _INLINE)), sa.null()
