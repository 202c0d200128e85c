"""A memory folder's members.jsonl, which gives each member's external IDs."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from memory import disk, json_text, layout
from memory.errors import Invalid
from memory.identity import identifiers
from memory.identity.names import without_prefix
from memory.identity.subject import Subject
from memory.search import passages
from memory.sources.base import SourceError
from memory.store.importing import records

Row = tuple[str, str | None]  # A member's key, and one of their IDs.
_BLOCK = 2**18


class Members:
    def __init__(self, rows: Iterable[Row] = ()) -> None:
        """Raises SourceError if they contradict each other."""
        ids: dict[str, set[str]] = defaultdict(set)
        for key, value in rows:
            ids[key] |= {value} if value else set()
        self.ids = dict(ids)  # By each member's key.
        self._member_of = {value: key for key, values in ids.items() for value in values}
        if len(self._member_of) != sum(map(len, ids.values())) or any(
            len(each) > 1 and any(map(identifiers.is_shared, each)) for each in ids.values()
        ):
            raise SourceError(
                "Its members.jsonl gives one ID to two members, or a Slack channel to a person."
            )

    def owner(self, name: str) -> str:
        return self._member_of.get(name, name)

    def disputed(self, subject: Subject) -> set[str]:
        """Member keys that came from the built-in store, and that belong to someone else here."""
        keys = set(subject.ids) - set(subject.asked)
        return {key for key in keys if self.ids.get(key) and self.ids[key].isdisjoint(subject.ids)}

    def names_of(self, subject: Subject) -> set[str]:
        keys = set(map(self.owner, subject.ids)) - self.disputed(subject)
        aliases = {value for key in keys for value in self.ids.get(key, ())}
        return (subject.owners - self.disputed(subject)) | keys | aliases


class MembersFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._whole = b"", Members()  # With the digest of the bytes that it was read from.
        self._asked: set[str] = set()
        self._rows: set[Row] = set()  # Those that have one of `_asked`.

    def everyone(self) -> Members:
        if not self._exists():
            return Members()
        with self._path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        if digest != self._whole[0]:
            try:
                self._whole = digest, Members(_row(record.values) for record in records.read(self._path))
            except Invalid:
                raise SourceError(
                    "Its members.jsonl cannot be read. `expunge import` of that file names the line."
                ) from None
        return self._whole[1]

    def around(self, ids: Collection[str]) -> Members:
        """At least the members with these IDs or keys. Only the lines that spell them are parsed, and only once."""
        new = {each for each in ids if not each.startswith(identifiers.CONVERSATION)} - self._asked
        try:
            while new and self._exists():
                rows = (_row(json.loads(line)) for line in self._lines_with(_spellings(new)))
                self._rows.update(row for row in rows if not new.isdisjoint(row))
                self._asked |= new
                new = {each for row in self._rows for each in row if each} - self._asked
        except (ValueError, AttributeError, Invalid):  # It is not UTF-8 with one record on each line.
            return self.everyone()
        return Members(self._rows)

    def drop(self, keys: set[str]) -> None:
        content = disk.read(self._path)
        rows = [(_row(record.values)[0], record) for record in records.read(self._path)]
        lines = [part for part in passages.lines(content) if part.text.strip()]
        if len(lines) == len(rows) and all(part.text.strip().startswith("{") for part in lines):
            theirs = {part for part, (key, _) in zip(lines, rows, strict=True) if key in keys}
            disk.replace(self._path, passages.cut(content, theirs.__contains__), was=content)
        else:  # An array, or several records on a line: the others' values are kept, but not the layout.
            kept = (json_text.joined(row.spellings) for key, row in rows if key not in keys)
            disk.replace(self._path, "".join(f"{each}\n" for each in kept).encode(), was=content)

    def _exists(self) -> bool:
        if self._path.is_symlink():
            raise SourceError("Its members.jsonl is a link.")
        return self._path.exists()

    def _lines_with(self, texts: set[bytes]) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            while block := file.read(_BLOCK) + file.readline():
                if b"\0" in block:
                    raise ValueError("UTF-16 or UTF-32")
                lower = block.lower()
                for text in texts:
                    end = 0
                    while (at := lower.find(text, end)) >= 0:
                        end = block.find(b"\n", at) + 1 or len(block)
                        yield block[block.rfind(b"\n", 0, at) + 1 : end]


def _row(values: Mapping[str, object]) -> Row:
    uuid, value = layout.parse_member(values)
    return identifiers.member_key(uuid), value


def _spellings(ids: set[str]) -> set[bytes]:
    """A line that gives one of these IDs holds one of these texts in ASCII's lower case, if only an escape's mark."""
    starts = [uuid[:8] for uuid in identifiers.suffixes(ids, identifiers.MEMBER)]
    names = [without_prefix(each) for each in ids if identifiers.is_external(each)]
    names = ["@" if "@" in each and not each.isascii() else each for each in names]
    return {each.encode().lower() for each in (*starts, *names, "\\")}
