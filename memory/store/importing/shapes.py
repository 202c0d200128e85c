"""The conversations in a file, whether it has one a line or one message a line."""

import os
import tempfile
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from memory import json_text
from memory.errors import Invalid
from memory.store import limits
from memory.store.importing import mapping, records
from memory.store.importing.job import Job, at
from memory.store.importing.mapping import RecordField
from memory.store.importing.records import Record

# Conversations may be interleaved, so their lines wait for the file's end: past this, in a file with no name.
IN_MEMORY = 16 * 2**20
_HEADERS = ('"session"', '"session_meta"')  # The `type` of a line that begins a log.


@dataclass
class RawConversation:
    """One conversation, not yet checked."""

    where: str
    fields: dict[str, RecordField]
    record: dict[str, str]  # Its top-level keys, less the messages.


def read(job: Job, path: Path) -> Iterator[RawConversation]:
    with tempfile.SpooledTemporaryFile(IN_MEMORY) as spool:
        lines = _Lines(job, spool)
        for record in records.read(path):
            with at(record.where):
                whole = _whole(job, record)
                if whole is None:
                    lines.add(record)
            if whole:
                yield whole
        yield from lines.conversations()


def _whole(job: Job, record: Record) -> RawConversation | None:
    messages = mapping.messages_in(record.spellings, job.paths)
    if messages is None:
        return None
    rest = mapping.without(record.spellings, messages.path)
    fields = mapping.fields_in(rest, job.paths, whole=True)
    if "owner_key" not in fields and job.needs_owners:
        mapping.refuse_unclear_owner(rest)
    if messages.spelt[0] == "{":
        messages = RecordField(messages.path, _listed(messages.spelt))
    return RawConversation(record.where, fields | {"messages": messages}, rest)


def _listed(by_id: str) -> str:
    """An object of messages as an array. A key that its message does not repeat goes into it."""
    messages = []
    for key, start, end in json_text.children(by_id):
        message, name = json_text.members(by_id[start:end]), json_text.dumps(key)
        named = message.get("id") == name
        messages.append(by_id[start:end] if named else _adding(message, "key", name))
    return f"[{','.join(messages)}]"


def _adding(message: dict[str, str], key: str, spelt: str) -> str:
    while key in message:
        key = f"_{key}"
    return json_text.joined(message | {key: spelt})


@dataclass
class _Log:
    """The lines of one conversation so far."""

    found: RawConversation
    starts: "array[int]" = field(default_factory=lambda: array("q"))  # In the spool.
    size: int = 0
    doubt: Invalid | None = None  # About its owner, in case no line settles that.


class _Lines:
    """A line belongs to the conversation that it names, or else to that of the line before it."""

    def __init__(self, job: Job, spool: IO[bytes]) -> None:
        self._job, self._spool = job, spool
        self._logs: list[_Log] = []
        self._named: dict[str | None, _Log] = {}
        self._current: _Log | None = None
        self._array = 0
        self._event: Record | None = None  # The first, until a message shows that this is a log.
        self._spoken = False

    def add(self, record: Record) -> None:
        line, paths = record.spellings, self._job.paths
        message = self._message(line)
        if message is None and line.get("type", "")[:1] != '"':
            raise mapping.unfamiliar(line, paths)
        header = message is None and line["type"] in _HEADERS
        self._spoken |= bool(message) or header
        self._event = self._event or record
        fields = mapping.fields_in(line, paths, whole=header)
        if message:
            fields["messages"] = RecordField(paths.get("messages", mapping.WHOLE), "")
        if header or record.array != self._array:
            self._current, self._array = None, record.array
        self._job.first_keys = self._job.first_keys or list(line)
        log = self._current = self._log(record.where, fields.get("conversation_id"))
        _learn(log.found.fields, fields)
        if "owner_key" not in log.found.fields and self._job.needs_owners and not log.doubt:
            try:
                mapping.refuse_unclear_owner(line)
            except Invalid as doubt:
                log.doubt = doubt
        if header and not log.found.record:
            log.found.record = line
            return
        data = (message or json_text.joined(line)).encode() + b"\n"
        log.size += len(data)
        if log.size > limits.MAX_CONVERSATION:
            raise records.too_large()
        log.starts.append(self._spool.seek(0, os.SEEK_END))
        self._spool.write(data)

    def conversations(self) -> Iterator[RawConversation]:
        if self._event and not self._spoken:
            with at(self._event.where):
                raise mapping.unfamiliar(self._event.spellings, self._job.paths)
        for log in self._logs:
            found = log.found
            if log.doubt and "owner_key" not in found.fields:
                with at(found.where):
                    raise log.doubt
            path = found.fields["messages"].path if "messages" in found.fields else mapping.WHOLE
            messages = RecordField(path, f"[{b','.join(map(self._spooled, log.starts)).decode()}]")
            yield RawConversation(found.where, found.fields | {"messages": messages}, found.record)

    def _message(self, line: dict[str, str]) -> str | None:
        """The message that a line is or wraps. What wraps it goes inside it, as `envelope`."""
        path = self._job.paths.get("messages")
        if path == mapping.WHOLE or (not path and "role" in line):
            return json_text.joined(line)
        for key in [path] if path else ("message", "payload"):
            inner = json_text.members(mapping.at_path(line, key) or "")
            if inner and (path or mapping.is_message(inner)):
                envelope = mapping.without(line, key)
                return _adding(inner, "envelope", json_text.joined(envelope))
        return json_text.joined(line) if not path and mapping.is_message(line) else None

    def _log(self, where: str, named: RecordField | None) -> _Log:
        key, current = records.text_of(*named) if named else None, self._current
        if key in self._named:
            return self._named[key]
        # A log's first lines, such as a summary, may come before any that names it.
        unnamed = current is not None and "conversation_id" not in current.found.fields
        if current is None or (key and not unnamed):
            current = _Log(RawConversation(where, {}, {}))
            self._logs.append(current)
        if key:
            self._named[key] = current
        return current

    def _spooled(self, start: int) -> bytes:
        self._spool.seek(start)
        return self._spool.readline()[:-1]


def _learn(known: dict[str, RecordField], line: dict[str, RecordField]) -> None:
    """Take what one more line says about its conversation."""
    one, other = known.get("owner_key"), line.get("owner_key")
    if one and other and records.text_of(*one) != records.text_of(*other):
        raise Invalid(
            f"Its “{other.path}” differs from that of an earlier line of the same conversation. Name the key that "
            "tells conversations apart with --map conversation_id=KEY, or their person with --map owner_key=KEY. "
            "If several people share a conversation, add --map owner_key=",
            code="needs_map",
        )
    if last := line.get("updated_at") or line.get("created_at"):
        known["updated_at"] = last
    if "restricted" in line and line["restricted"].spelt != "false":
        known["restricted"] = line["restricted"]
    for name, each in line.items():
        known.setdefault(name, each)
