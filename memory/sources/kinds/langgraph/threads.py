"""A LangGraph database's threads: whose each is, and all that its checkpoints and writes hold."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from memory.batching import batches
from memory.search.folding import fold
from memory.search.name_fields import is_for_a_part
from memory.sources.kinds.langgraph.serialised import NOT_DECODED, PLAIN, chat, decode
from memory.sources.support import sql, sql_keys

TABLES = {  # In the order of deleting.
    "checkpoint_writes": "thread_id checkpoint_ns checkpoint_id task_id idx channel type blob",
    "checkpoint_blobs": "thread_id checkpoint_ns channel version type blob",
    "writes": "thread_id checkpoint_ns checkpoint_id task_id idx channel type value",
    "checkpoints": "thread_id checkpoint_ns checkpoint_id type checkpoint metadata",
}
_CHECKPOINTS = sql.table("checkpoints", TABLES["checkpoints"])
_ASKED = ("__interrupt__", "__resume__")  # What a paused graph asked the person, and their answer.
_INTERNAL = ("branch:", "__")  # How the names of LangGraph's own channels begin.
_SPEAKERS = ("user", "human", "ai", "assistant", "system")
_OWN_METADATA = {"source", "step", "parents", "counters_since_delta_snapshot"}
_IN_CHAT = {"type", "content", "tool_calls", "id"}  # With those that `chat` keeps under their own names.

Record = list[tuple[str, Any]]  # Channels that were stored together, each with its value.


@dataclass
class ThreadOutline:
    """What a thread's metadata says."""

    users: set[str] = field(default_factory=set)
    anonymous: bool = False  # One of its checkpoints names nobody.
    ends: list[str] = field(default_factory=list)  # IDs of its first and last checkpoints, among others.


@dataclass
class Checkpoint:
    saved: bool = False  # Writes can be stored before their checkpoint is.
    values: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    writes: list[tuple[str, Any]] = field(default_factory=list)


class Thread:
    def __init__(self) -> None:
        self.steps: dict[tuple[str, str], Checkpoint] = defaultdict(Checkpoint)  # By namespace and ID.
        self.blobs: dict[tuple[str, str, str], Any] = {}  # By namespace, channel and version.

    def transcript(self) -> list[dict[str, Any]]:
        """Every message that it has held, trimmed ones too, then the rest of the newest state."""
        merged, rest = _Messages(), {}
        in_order = sorted(self.steps.items(), key=lambda each: each[0][1])
        for (namespace, _), step in in_order:
            listed = step.values.get("messages")
            merged.add_state(listed if isinstance(listed, list) else [])
            # A channel that keeps only changes has its newest messages in the writes alone.
            for channel, value in step.writes:
                if channel == "messages":
                    merged.add_written(value)
            if step.saved and not namespace:
                rest = {name: value for name, value in step.values.items() if _is_state(name, value)}
        # Writes to a channel that the newest state lacks, such as a second one that keeps only changes.
        written = defaultdict(list)
        for channel, value in (write for _, step in in_order for write in step.writes):
            shown = channel in _ASKED or not channel.startswith(_INTERNAL)
            if shown and value is not None and channel not in (*rest, "messages"):
                written[channel].append(value)
        state = {"role": "system", "name": "state", "content": json.dumps(rest | written, ensure_ascii=False)}
        return merged.chat() + ([state] if rest or written else [])

    def everything(self) -> list[dict[str, Any]]:
        """Each distinct value that it stores anywhere, earlier versions too, as one message."""
        messages = (message for record in self._records() for message in _as_messages(record))
        return list({json.dumps(message): message for message in messages}.values())

    @property
    def undecodable(self) -> bool:
        return any(value == NOT_DECODED for record in self._records() for _, value in record)

    def _records(self) -> Iterator[Record]:
        for step in self.steps.values():
            yield from _with_input(step.values.items())
            yield step.writes
            yield [(key, value) for key, value in step.metadata.items() if key not in _OWN_METADATA]
        for (_, name, _), value in self.blobs.items():
            yield from _with_input([(name, value)])


class _Messages:
    """Each message once. One may be written with no ID, and have one by the time that a checkpoint holds it."""

    def __init__(self) -> None:
        self._said: list[Any] = []
        self._by_id: dict[str, int] = {}
        self._by_text: dict[str, list[int]] = defaultdict(list)

    def add_state(self, messages: list[Any]) -> None:
        repeats: Counter[str] = Counter()
        for message in messages:
            key, text = _id_of(message), _text_of(message)
            if key in self._by_id:
                self._said[self._by_id[key]] = message
                continue
            # One that was written with no ID, or that an earlier state had at this count.
            waiting = self._by_text[text]
            if key and waiting:
                self._by_id[key] = waiting.pop(0)
                self._said[self._by_id[key]] = message
            elif key or repeats[text] >= len(waiting):
                self._append(message)
            repeats[text] += not key

    def add_written(self, value: Any) -> None:
        pair = isinstance(value, list) and len(value) == 2 and value[0] in _SPEAKERS
        for message in value if isinstance(value, list) and not pair else [value]:
            removal = isinstance(message, dict) and message.get("type") == "remove"
            if message is not None and not removal and _id_of(message) not in self._by_id:
                self._append(message)

    def chat(self) -> list[dict[str, Any]]:
        return [chat(message) for message in self._said]

    def _append(self, message: Any) -> None:
        if key := _id_of(message):
            self._by_id[key] = len(self._said)
        else:
            self._by_text[_text_of(message)].append(len(self._said))
        self._said.append(message)


def ranges(connection: sa.Connection, tables: set[str], rows: int = 0) -> Iterator[sql_keys.Where]:
    """Divides the threads into runs of about this many checkpoints."""
    there = [name for name in TABLES if name in tables]
    return sql_keys.ranges(connection, table(there[-1]), "thread_id", rows) if there else iter(())


def users(connection: sa.Connection, user_key: str) -> sa.Select[Any]:
    """Each checkpoint's thread, and as `named` the user in its metadata."""
    user: sa.ColumnElement[Any]
    metadata = _CHECKPOINTS.c.metadata
    if connection.dialect.name == "postgresql":
        user = metadata.op("->>")(sa.cast(user_key, sa.Text))
    else:
        user = sa.func.json_extract(sa.cast(metadata, sa.Text), f'$."{user_key}"')
    return sa.select(_CHECKPOINTS.c.thread_id, user.label("named"))


def outlines(
    connection: sa.Connection, tables: set[str], user_key: str, where: sql_keys.Where
) -> dict[str, ThreadOutline]:
    # A late write can outlive its thread's checkpoints. These come first, so that a new thread is not taken for one.
    written = {
        thread
        for stored in map(table, tables & TABLES.keys() - {"checkpoints"})
        for thread in connection.scalars(sa.select(stored.c.thread_id).where(where(stored)).distinct())
    }
    found: dict[str, ThreadOutline] = defaultdict(ThreadOutline)
    if "checkpoints" in tables:
        checkpoints = _CHECKPOINTS.c
        ends = sa.func.min(checkpoints.checkpoint_id), sa.func.max(checkpoints.checkpoint_id)
        listing = users(connection, user_key).add_columns(*ends).where(where(_CHECKPOINTS))
        for thread, named, *span in connection.execute(
            listing.group_by(checkpoints.thread_id, sa.text("named"))
        ):
            outline = found[thread]
            outline.anonymous |= named in (None, "")
            outline.users |= set() if named in (None, "") else {str(named)}
            outline.ends += span
    return found | {thread: ThreadOutline() for thread in sorted(written - found.keys())}


def undecodable(connection: sa.Connection, tables: set[str], threads: Collection[str]) -> set[str]:
    """Those of these threads that hold something encrypted or pickled."""
    return {
        thread
        for stored in map(table, tables & TABLES.keys())
        for some in batches(threads)
        for thread in connection.scalars(
            sa.select(stored.c.thread_id)
            .where(stored.c.thread_id.in_(some), stored.c.type.not_in(PLAIN))
            .distinct()
        )
    }


def load(connection: sa.Connection, tables: set[str], names: list[str]) -> dict[str, Thread]:
    def rows(name: str) -> Iterator[Any]:
        if name in tables:
            stored = table(name)
            yield from connection.execute(
                sa.select(stored).where(stored.c.thread_id.in_(names)).order_by(*list(stored.c)[:-3])
            )

    threads = {name: Thread() for name in names}
    for thread, namespace, channel, version, kind, blob in rows("checkpoint_blobs"):
        threads[thread].blobs[namespace, channel, version] = decode(kind, blob)
    for thread, namespace, key, kind, stored, metadata in rows("checkpoints"):
        step, blobs = threads[thread].steps[namespace, key], threads[thread].blobs
        checkpoint = stored if isinstance(stored, dict) else decode(kind, stored)
        if not isinstance(checkpoint, dict):
            checkpoint = {"channel_values": {"state": NOT_DECODED}}
        step.saved = True
        step.values = dict(checkpoint.get("channel_values") or {})
        for channel, version in (checkpoint.get("channel_versions") or {}).items():
            if (value := blobs.get((namespace, channel, str(version)))) is not None:
                step.values[channel] = value
        if not isinstance(metadata, dict):
            metadata = decode("json", metadata.encode() if isinstance(metadata, str) else metadata)
        step.metadata = metadata if isinstance(metadata, dict) else {"metadata": metadata}
    for name in ("checkpoint_writes", "writes"):
        for thread, namespace, key, _, _, channel, kind, blob in rows(name):
            threads[thread].steps[namespace, key].writes.append((channel, decode(kind, blob)))
    return threads


def last_saved(connection: sa.Connection, thread: str) -> datetime | None:
    checkpoints = _CHECKPOINTS.c
    newest = sa.select(sa.func.max(checkpoints.checkpoint_id)).where(checkpoints.thread_id == thread)
    return taken_at(connection.scalar(newest) or "")


def taken_at(checkpoint_id: str) -> datetime | None:
    """A checkpoint's ID is a version 6 UUID, which starts with its time in tenths of a microsecond."""
    digits = checkpoint_id.replace("-", "")
    if not re.fullmatch(r"1[0-9a-f]{11}6[0-9a-f]{19}", digits):
        return None
    ticks = int(digits[:12] + digits[13:16], 16)
    return datetime(1582, 10, 15, tzinfo=UTC) + timedelta(microseconds=ticks // 10)


def table(name: str) -> sa.TableClause:
    return sql.table(name, TABLES[name])


def _is_state(channel: str, value: Any) -> bool:
    is_transcript = channel == "messages" and isinstance(value, list)
    return not (value is None or is_transcript or channel.startswith(_INTERNAL))


def _id_of(message: Any) -> str:
    return str(message.get("id") or "") if isinstance(message, dict) else ""


def _text_of(message: Any) -> str:
    said = chat(message)
    role = str(said.get("role"))
    return json.dumps([{"human": "user", "ai": "assistant"}.get(role, role), said.get("content") or ""])


def _with_input(channels: Iterable[tuple[str, Any]]) -> Iterator[Record]:
    """The graph's input is one channel that holds others, which the writes repeat."""
    record = dict(channels)
    if isinstance(record.get("__start__"), dict):
        yield list(record.pop("__start__").items())
    yield list(record.items())


def _as_messages(record: Record) -> Iterator[dict[str, Any]]:
    for channel, value in record:
        if channel != "messages":
            yield {"role": "system", "state": {channel: value}}
            continue
        for message in value if isinstance(value, list) else [value]:
            yield _said(message)
            if key := _id_of(message):
                yield {"role": "system", "name": "message_id", "content": key}
    name = {key: value for key, value in record if isinstance(value, str) and is_for_a_part(fold(key))}
    if len(name) > 1:  # Only together do they name someone.
        yield {"role": "system", "state": name}


def _said(message: Any) -> dict[str, Any]:
    """In the chat format with the fields that it drops, less the ID, so that two forms of one message are one."""
    said = {key: value for key, value in chat(message).items() if key != "id"}
    fields = message.items() if isinstance(message, dict) else ()
    more = {key: value for key, value in fields if value and key not in said and key not in _IN_CHAT}
    return said | ({"more": more} if more else {})
