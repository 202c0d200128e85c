"""Ruling threads out of a search at about the cost of unpacking them. Only the rest are laid out as messages."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from memory.search.matcher import Matcher
from memory.sources.kinds.langgraph import serialised, threads
from memory.sources.support import sql_keys

_FAULTS = (ValueError, TypeError, KeyError, RecursionError)
_INLINE = "empty"  # Stands for the type of a checkpoint that has no bytes beside its JSON.
# Stands for an object. As a key it fails, where any other value would hide its twins.
_ELSEWHERE: list[Any] = []


class _Values:
    """Everything that one thread stores. Each checkpoint repeats the earlier messages, which are unpacked once."""

    def __init__(self) -> None:
        self._texts: set[str | None] = set()  # Channels' names, and what the database has as JSON.
        self._dumped: list[bytes] = []
        self._found: list[Any] = []  # Values that are not JSON yet.
        self._seen: set[bytes] = set()

    def add(self, rows: Iterable[Sequence[Any]], *, is_state: bool) -> None:
        """Each row is its thread, some text, and a value's type and bytes. Raises one of `_FAULTS`."""
        set_aside = self._set_aside
        for _, text, kind, blob in rows:
            self._texts.add(text)
            if kind == "msgpack" and blob is not None:
                value = serialised.unpack(blob, set_aside)
            elif (value := serialised.decode(kind, blob)) == serialised.NOT_DECODED:
                raise ValueError("Not plain data")
            self._found.append(value["channel_values"] if is_state and kind != _INLINE else value)
        # At once, since values that stay about keep Python's collector busy.
        self._dumped.append(to_json(self._found))
        self._found.clear()

    def content(self, thread: str) -> bytes:
        texts = "\n".join([thread, *filter(None, self._texts)])
        return b"\n".join([texts.encode(errors="surrogatepass"), *self._dumped])

    def _set_aside(self, code: int, packed: bytes) -> list[Any]:
        """Keeps an object's fields the first time."""
        if packed not in self._seen:
            self._seen.add(packed)
            self._found.append(serialised.fields(code, serialised.unpack(packed, self._set_aside)))
        return _ELSEWHERE


def suspects(connection: sa.Connection, tables: set[str], where: sql_keys.Where, wanted: Matcher) -> set[str]:
    """Returns those of these threads that may name someone who is wanted, or that cannot be ruled out here."""
    held: dict[str, _Values] = defaultdict(_Values)
    unsure = set()
    for name in tables & threads.TABLES.keys():
        table = threads.table(name)
        is_state = name == "checkpoints"
        columns = _state(connection, table) if is_state else (table.c.channel, *list(table.c)[-2:])
        rows = connection.execute(sa.select(table.c.thread_id, *columns).where(where(table)))
        for thread, own in groupby(chain.from_iterable(rows.partitions(100)), itemgetter(0)):
            try:
                held[thread].add(own, is_state=is_state)
            except _FAULTS:
                unsure.add(thread)
    names = list(held.keys() - unsure)
    passing = wanted.screen.passing([held.pop(thread).content(thread) for thread in names])
    return unsure.union(names[at] for at in passing)


def _state(connection: sa.Connection, table: sa.TableClause) -> tuple[Any, Any, Any]:
    """A checkpoint's JSON, and the type and bytes of the rest. PostgreSQL has only plain values in the row."""
    text = sa.cast(table.c.metadata, sa.Text)
    if connection.dialect.name != "postgresql":
        return text, table.c.type, table.c.checkpoint
    inline = table.c.checkpoint.op("->>")(sa.literal_column("'channel_values'"))
    is_usual = sa.func.jsonb_typeof(table.c.checkpoint) == "object"
    return sa.func.concat(text, inline), sa.case((is_usual, _INLINE)), sa.null()
