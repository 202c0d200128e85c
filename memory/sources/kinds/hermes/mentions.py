"""Where a Hermes store names someone other than its owner, and taking that out."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from uuid import uuid4

from memory import disk
from memory.health import entries
from memory.search import cuts, encodings, passages, prose_spots, removal
from memory.search.cuts import ENTRY_BREAK, Cut, Extent
from memory.search.passages import REDACTED, Part
from memory.sources.base import Kind
from memory.sources.kinds.hermes import database, inventory, transcripts, writing
from memory.sources.kinds.hermes.database import SessionsDatabase, TableRow
from memory.sources.kinds.hermes.inventory import Form, HermesFile, Stage
from memory.sources.kinds.hermes.matcher import HermesMatcher
from memory.sources.kinds.hermes.store import HermesStore

# These stand for every file and row that has the text, so a hit stays the same while its copies go.
ENTRIES = "Memory entries"
RULES = "Standing rules"
WHOLE_COPY = "A copy that cannot be edited, such as a quarantined database. All of it goes."
_FIELD = re.compile(r"([\w-]+):")
_MACHINE = {"rowid", "id", "session_id", "role", "target", "category", "size", "mtime_ms", "message_count"}


class MentionSweep:
    """One pass over the store. It asks how much of each mention goes, so a search is a pass in which nothing does."""

    def __init__(
        self, store: HermesStore, names: HermesMatcher, extent_of: Callable[[Kind, str, Part], str]
    ) -> None:
        self.store, self.names, self._extent_of = store, names, extent_of

    def run(self, files: list[HermesFile]) -> None:
        for file in files:
            with suppress(FileNotFoundError):  # Removed since it was listed.
                self._file(file)
        with database.reading(self.store.database) as opened:
            due = bool(self._row_changes(opened))
        if due:
            database.change(
                self.store, lambda opened: len([opened.execute(*each) for each in self._row_changes(opened)])
            )

    def goes(self, kind: Kind, document: str, part: str, text: str) -> bool:
        return bool(self._extent_of(kind, document, Part(part, _as_hermes_reads(text))))

    def extent(self, kind: Kind, document: str, part: str, text: str) -> str:
        """Returns how much of an entry or a message goes. Empty if it stays."""
        return self._extent_of(kind, document, removal.in_passage(part, _as_hermes_reads(text), self.names))

    def _file(self, file: HermesFile) -> None:
        named = self.names.among(file.names)
        shown = inventory.shown(self.store, file.path)
        if file.form == Form.UNKNOWN:
            return
        if file.form == Form.OPAQUE:
            self._whole_copy(file, named, shown)
            return
        content = disk.read(file.path)
        if not (named or self.names.may_find(content)):
            return
        if file.form == Form.TRANSCRIPT:
            self._transcript(file, named, content)
        elif file.form == Form.ENTRIES and entries.parse("", content, delimited=True):
            self._entries(file, named, content)
        elif named:
            if self.goes(Kind.FILES, shown, "file", encodings.decode(content)[0] or shown):
                file.remove()
        elif file.form in (Form.RULES, Form.SKILL):
            _replace(file, content, self._lines(file, content))

    def _whole_copy(self, file: HermesFile, named: list[str], shown: str) -> None:
        document = inventory.SIDECAR.sub("", shown)
        if (named or self.names.in_file(file.path)) and self.goes(Kind.DERIVED, document, "file", WHOLE_COPY):
            main = inventory.SIDECAR.sub("", str(file.path))
            # The one that holds the name goes last, so that an interrupted delete is found again.
            for path in {Path(main + end) for end in ("", "-wal", "-shm", "-journal")} - {file.path}:
                path.unlink(missing_ok=True)
            file.remove()

    def _entry_left(self, raw: str, projects: list[str], more: list[str]) -> str | None:
        """What is left of it, or None if it goes whole. One that is filed under the person's name can only do that."""
        entry = entries.read(raw.strip(entries.SPACE))
        projects = projects or self.names.among([entry.project])
        text = entry.text + (f"\n(project: {projects[0]})" if projects else "")
        if projects or not self.names.finds(text):
            more = [] if projects else more or self.names.among([entry.created, entry.last])
            goes = (projects or more) and self.goes(Kind.FILES, ENTRIES, "entry", "\n".join([text, *more]))
            return None if goes else raw
        if not (extent := self.extent(Kind.FILES, ENTRIES, "entry", text)):
            return raw
        if extent == Extent.BLOCK:
            return None
        left = raw.replace(text, removal.from_passage(text, extent, self.names), 1)
        return None if self.names.finds(left) else left

    def _entries(self, file: HermesFile, named: list[str], content: bytes) -> None:
        def edit(content: bytes) -> bytes:
            text, encoding = encodings.decode(content)
            made, at = [], int(text.startswith("\ufeff"))
            for piece, ending in passages.pieces(text[at:], delimited=True):
                blank = not piece.text.strip(entries.SPACE)
                left = piece.text if blank else self._entry_left(piece.text, named, [])
                if left != piece.text:
                    made.append(Cut(at, at + len(piece.text), left or "", ENTRY_BREAK * (left is None)))
                at += len(piece.text + ending)
            return encodings.encode(cuts.apply(text, made), encoding)

        if (after := edit(content)) == content:
            return
        if live := file.live(self.store):
            writing.rewrite(self.store, live, edit)
            if named:
                with writing.lock(file.path):
                    _remove_if_empty(file)
        else:
            _replace(file, content, after)
            if named:
                _remove_if_empty(file)

    def _lines(self, file: HermesFile, content: bytes) -> bytes:
        text, encoding = encodings.decode(content)
        mark = "\ufeff" * text.startswith("\ufeff")
        pieces = list(passages.pieces(text.removeprefix(mark), delimited=False))
        lines = [part.text for part, _ in pieces]
        hit = list(map(self.names.finds, lines))
        for at in range(len(lines) - 1):  # A name that was wrapped over two lines.
            if not (hit[at] or hit[at + 1]) and self.names.finds("\n".join(lines[at : at + 2])):
                hit[at] = hit[at + 1] = True
        fences = [at for at, line in enumerate(lines) if line.rstrip() == "---"]
        skill = file.form == Form.SKILL
        body = fences[1] if skill and len(fences) > 1 and fences[0] == 0 else 0
        document = inventory.shown(self.store, file.path.with_name(inventory.SKILL)) if skill else RULES
        kept, plain, gone_until = [mark], text.removeprefix(mark), 0
        starts = [0, *accumulate(len(part.text + ending) for part, ending in pieces)]
        # What stands under a line that is about them goes with it, or it would read as someone else's.
        blocks = {
            spot.start: spot.reach(Extent.BLOCK)[1]
            for spot in prose_spots.spots(plain, self.names.spans(plain))
            if spot.best.width >= Extent.BLOCK.width and spot.start > starts[body] - (not body)
        }
        for at, (part, ending) in enumerate(pieces):
            until = blocks.get(starts[at], 0)
            shown = plain[starts[at] : until].rstrip("\r\n") or part.text
            if starts[at] < gone_until:
                continue
            if not (hit[at] and self.goes(Kind.FILES, document, "line", shown)):
                kept.append(part.text + ending)
            elif until:
                gone_until = until
            elif at < body and (field := _FIELD.match(part.text)) and not self.names.finds(field[1]):
                value = file.path.parent.name if field[1] == "name" else REDACTED
                continued = lines[at + 1].startswith((" ", "\t"))
                kept.append(f"{field[1]}: >-{ending}" if continued else f'{field[1]}: "{value}"{ending}')
        return encodings.encode("".join(kept), encoding)

    def _transcript(self, file: HermesFile, named: list[str], content: bytes) -> None:
        session = transcripts.session_id(transcripts.read(content), file.path)
        after = transcripts.redacted(
            content, self.names, lambda text: self.extent(Kind.CONVERSATIONS, session, "message", text)
        )
        _replace(file, content, after)
        if named and self.goes(Kind.CONVERSATIONS, session, "value", "/".join(file.names)):
            folder = file.top / "--erased--"
            if not folder.exists():
                folder.mkdir(mode=0o700)
                disk.give(folder, file.facts)
            moved = disk.inside(file.top, f"{folder.name}/{file.path.name}")
            taken = moved.name in named or os.path.lexists(moved)
            file.path.rename(moved.with_name(f"{uuid4()}.jsonl") if taken else moved)
            file.tidy()

    def _row_changes(self, opened: SessionsDatabase) -> list[tuple[str, list[object]]]:
        changes: list[tuple[str, list[object]]] = []
        for row in opened.select("memories", "rowid AS rowid, *"):
            found = self._named_cells(row)
            projects = self.names.among([row.get("project")])
            content = str(row.get("content"))
            left = self._entry_left(content, projects, list(found.values())) if found else content
            if left is None or (left != content and found.keys() != {"content"}):
                changes.append(("DELETE FROM memories WHERE rowid = ?", [row["rowid"]]))
            elif left != content:
                changes.append(("UPDATE memories SET content = ? WHERE rowid = ?", [left, row["rowid"]]))
        for key in self.names.among(opened.sync_keys()):
            if self.goes(Kind.DERIVED, "extension_metadata", "value", key):
                changes.append(("DELETE FROM extension_metadata WHERE key = ?", [key]))
        elsewhere = inventory.transcripts_elsewhere(self.store, opened.transcript_paths())
        for table, session in database.SESSION_TABLES.items():
            for row in opened.select(table, "rowid AS rowid, *"):
                if table == "session_files" and row[session] in elsewhere:
                    continue  # Without this row, nothing would show that the transcript remains.
                for column, text in self._named_cells(row).items():
                    part = "message" if column in ("content", "cwd") else "value"
                    ask = self.extent if part == "message" else self.goes
                    if not (extent := ask(Kind.CONVERSATIONS, str(row[session]), part, text)):
                        continue
                    if table == "session_files":  # Only a note that the file has been indexed.
                        changes.append(("DELETE FROM session_files WHERE rowid = ?", [row["rowid"]]))
                    else:  # A deleted message would be indexed again, where a blanked one is passed over.
                        update = f"UPDATE {table} SET {database.quoted(column)} = ? WHERE rowid = ?"
                        left = "[]" if column == "tool_calls" else REDACTED
                        if extent in (Extent.NAME, Extent.SENTENCE):
                            left = removal.from_passage(text, str(extent), self.names)
                        changes.append((update, [left, row["rowid"]]))
        return changes

    def _named_cells(self, row: TableRow) -> dict[str, str]:
        return {
            key: str(value) for key, value in row.items() if key not in _MACHINE and self.names.among([value])
        }


def _as_hermes_reads(text: str) -> str:
    """So that a file with a stray byte and its row give one hit."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _remove_if_empty(file: HermesFile) -> None:
    if not entries.parse("", disk.read(file.path), delimited=True):
        file.remove()


def _replace(file: HermesFile, before: bytes, after: bytes) -> None:
    """With a new file, never in place: a snapshot can be a hard link to the live file."""
    if after == before:
        return
    disk.replace(file.path, after, was=before)
    if file.stage == Stage.COPY:  # Hermes expires snapshots by this time.
        os.utime(file.path, ns=(file.facts.st_atime_ns, file.facts.st_mtime_ns))
