"""What a clean-up would change, worked out from a snapshot. Nothing here touches a file."""

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from memory import prompt
from memory.errors import Invalid, Refused
from memory.health import contexts, entries, injection, similarity
from memory.health import dedupe as duplicates
from memory.health.entries import Entry, Pick
from memory.health.snapshot import File, MeasuredFile, Snapshot
from memory.search import encodings, passages

KEEP = 10
SNAPSHOT = re.compile(r"\.(.+)\.(recovery|retired|conflict)(?:-local)?-(\d+)-[0-9a-fA-F-]+")
_MARK = 12  # Hex digits for each entry in a trim's digest.


class Stale(Refused):
    code = "plan_changed"

    def __init__(self, message: str = "The memory has changed since that preview. Preview it again.") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class FileChange:
    file: File
    after: bytes
    picks: Sequence[Pick] = ()  # A restore has none.

    def on(self, content: bytes) -> bytes:
        """Returns these bytes with the same entries cut, wherever they now are. Raises Stale if they differ."""
        if content == self.file.content:
            return self.after
        now = File(self.file.path, content, self.file.role)
        was, present = _by_text(self.file), _by_text(now)
        keepers = {pick.kept.raw for pick in self.picks if pick.kept}
        texts = keepers | {pick.entry.raw for pick in self.picks}
        if not self.picks or any(len(was[raw]) != len(present[raw]) for raw in texts):
            raise Stale
        moved = {old.number: new for raw in texts for old, new in zip(was[raw], present[raw], strict=True)}
        return cut(now, [Pick(moved[pick.entry.number]) for pick in self.picks]).after


@dataclass(frozen=True)
class CleanupPlan:
    action: str  # trim, dedupe, prune or restore.
    digest: str
    changes: Sequence[FileChange] = ()
    snapshots: Sequence[MeasuredFile] = ()
    restored: Sequence[Entry] = ()  # Numbered as in the backup.
    changes_prompt: bool = False
    warnings: list[str] = field(default_factory=list)
    basis: Snapshot | None = field(default=None, repr=False, compare=False)  # What it was worked out from.

    @property
    def state(self) -> str:
        """A stricter `digest`, which any change to a memory file, a snapshot or Hermes' settings alters."""
        basis = self.basis or Snapshot([])
        return fingerprint(
            self.action,
            repr(basis.hermes),
            *sorted(fingerprint(file.path, file.content) for file in basis.files),
            *sorted(each.path for each in basis.others if SNAPSHOT.fullmatch(posixpath.basename(each.path))),
            *(fingerprint(each.file.path, each.file.content, each.after) for each in self.changes),
            *self.removed,
        )

    @property
    def picks(self) -> list[Pick]:
        return [pick for change in self.changes for pick in change.picks]

    @property
    def removed(self) -> list[str]:
        return [pick.entry.ref for pick in self.picks] + [each.path for each in self.snapshots]

    @property
    def files(self) -> list[dict[str, Any]]:
        """Each file's size in bytes, before and after."""
        sizes = [(each.file.path, len(each.file.content), len(each.after)) for each in self.changes]
        sizes += [(each.path, each.size, 0) for each in self.snapshots]
        return [{"path": path, "before": before, "after": after} for path, before, after in sizes]

    @property
    def bytes_freed(self) -> int:
        return sum(each["before"] - each["after"] for each in self.files)


def trim(snapshot: Snapshot, refs: Iterable[str], *, today: date, digest: str = "") -> CleanupPlan:
    """Plans to cut these entries. With a preview's `digest`, raises Stale unless it finds the same ones."""
    wanted = sorted({_locate(snapshot, ref) for ref in refs}, key=lambda pair: (pair[0].path, pair[1]))
    if not wanted:
        raise Invalid("Choose at least one entry to remove.", field="remove")
    if digest and len(digest) != _MARK * len(wanted):
        raise Stale
    marked = {file: _marks(file) for file in {file for file, _ in wanted}}
    picks: dict[File, list[Pick]] = defaultdict(list)
    marks = []
    for position, (file, number) in enumerate(wanted):
        found = marked[file][number : number + 1]
        if shown := digest[position * _MARK : (position + 1) * _MARK]:
            found = [pair for pair in marked[file] if pair[0] == shown]
            if not found or Pick(found[0][1]) in picks[file]:
                raise Stale
        if not found:
            count = len(marked[file])
            raise Invalid(f"There is no entry {file.path}#{number}. That file has {count:,}, counted from 0.")
        marks.append(found[0][0])
        picks[file].append(Pick(found[0][1]))
    return of("trim", "".join(marks), snapshot, [cut(*pair) for pair in picks.items()], today)


def dedupe(snapshot: Snapshot, *, today: date, digest: str = "") -> CleanupPlan:
    changes, warnings = [], list(snapshot.warnings)
    for file in snapshot.files:
        if not is_delimited(file) and any(entry.raw == "§" for entry in file.entries()):
            warnings.append(
                f"{file.path} was skipped: its § lines have stray spaces or bare CR line endings."
            )
            continue
        if file.has_nul:
            warnings.append(f"{file.path} was skipped: it holds a NUL byte, so it may not be text.")
            continue
        unsent = _past_the_prompt(file)
        picks = [
            pick
            for peers in ([file.entries()] if is_delimited(file) else contexts.of_lines(file))
            if len(peers) > 1
            for pick in duplicates.plan(peers, similarity.analyse(peers), unsent)
        ]
        changes += [cut(file, picks)] if picks else []
    shown = sorted(
        fingerprint(pick.entry.path, pick.entry.raw, pick.kept.raw if pick.kept else "")
        for change in changes
        for pick in change.picks
    )
    return of("dedupe", agreed(digest, *shown), replace(snapshot, warnings=warnings), changes, today)


def prune(snapshot: Snapshot, *, keep: int = KEEP, digest: str = "") -> CleanupPlan:
    if keep < 0:
        raise Invalid("The number of snapshots to keep must be 0 or more.", field="keep")
    series: dict[tuple[str, str], list[tuple[int, str, MeasuredFile]]] = defaultdict(list)
    for other in snapshot.others:
        folder, name = posixpath.split(other.path)
        if (found := SNAPSHOT.fullmatch(name)) and found[2] == other.kind:
            series[folder, found[1]].append((int(found[3]), name, other))
    old = [other for each in series.values() for *_, other in sorted(each, reverse=True)[keep:]]
    old.sort(key=lambda other: other.path)
    return CleanupPlan("prune", agreed(digest, *(other.path for other in old)), snapshots=old, basis=snapshot)


def cut(file: File, picks: Sequence[Pick]) -> FileChange:
    numbers = {pick.entry.number for pick in picks}
    if len(numbers) >= len(file.entries()):
        raise Refused(f"That would empty {file.path}. Leave at least one entry.", code="would_empty")
    after = entries.without(file.content, numbers, delimited=file.delimited)
    return FileChange(file, after, sorted(picks, key=lambda pick: pick.entry.number))


def of(
    action: str, digest: str, snapshot: Snapshot, changes: Sequence[FileChange], today: date
) -> CleanupPlan:
    seen = any(
        _injected(each.file, each.file.content, snapshot.hermes, today)
        != _injected(each.file, each.after, snapshot.hermes, today)
        for each in changes
    )
    return CleanupPlan(
        action, digest, changes, changes_prompt=seen, warnings=list(snapshot.warnings), basis=snapshot
    )


def fingerprint(*parts: str | bytes) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def agreed(digest: str, *parts: str | bytes) -> str:
    """Returns the digest of these parts. Raises Stale if a different one was previewed."""
    if digest not in ("", present := fingerprint(*parts)):
        raise Stale
    return present


def _locate(snapshot: Snapshot, ref: str) -> tuple[File, int]:
    path, _, number = ref.strip().rpartition("#")
    if not (path and re.fullmatch(r"[0-9]{1,9}", number)):
        raise Invalid(f"“{ref}” is not an entry’s reference, such as MEMORY.md#3.", field="remove")
    found = [file for file in snapshot.files if file.path == posixpath.normpath(path)] or [
        file
        for file in snapshot.files
        if file.role in ("memory", "user", "failure") and posixpath.basename(file.path) == path
    ]
    if len(found) != 1 or found[0].role == "standing":
        raise Invalid(f"“{ref}” names no file of entries here.", field="remove")
    return found[0], int(number)


def _by_text(file: File) -> dict[str, list[Entry]]:
    found = defaultdict(list)
    for entry in file.entries():
        found[entry.raw].append(entry)
    return found


def _marks(file: File) -> list[tuple[str, Entry]]:
    """Each entry with a mark that survives a move. Twins are counted, so that a plan cannot be used twice."""
    marks = [
        (fingerprint(file.path, raw, f"{nth}/{len(twins)}")[:_MARK], entry)
        for raw, twins in _by_text(file).items()
        for nth, entry in enumerate(twins)
    ]
    return sorted(marks, key=lambda pair: pair[1].number)


def is_delimited(file: File) -> bool:
    return next(passages.pieces(encodings.decode(file.content)[0], file.delimited))[0].kind == "entry"


def _past_the_prompt(file: File) -> set[Entry]:
    """The entries that an agent which loads this file is not given whole. Hermes has no such cut."""
    if file.delimited:
        return set()
    start = prompt.head(encodings.decode(file.content)[0].encode(errors="replace"))
    sent = {(entry.number, entry.raw) for entry in replace(file, content=start).entries()}
    return {entry for entry in file.entries() if (entry.number, entry.raw) not in sent}


def _injected(file: File, content: bytes, config: dict[str, Any] | None, today: date) -> object:
    """What of this content an agent is given with every request."""
    if file.role == "index":
        return prompt.head(content)
    if not (file.delimited and config and config["memoryMode"] == "legacy-inject"):
        return None
    version = replace(file, content=content)
    if file.role == "failure":
        return injection.Prompt(Snapshot([version]), config, today).sent_failures
    return injection.loaded(version)
