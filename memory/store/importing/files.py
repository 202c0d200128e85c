"""Finding the memory files under a PATH without following links, and storing them byte for byte."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from memory import layout
from memory.batching import batches
from memory.errors import Invalid, TooLarge
from memory.identity import identifiers
from memory.models import MemoryFile, MemoryScope
from memory.store import content, limits, versions
from memory.store.importing import members
from memory.store.importing.job import BATCH_BYTES, BATCH_ROWS, Job, at

# A file may be swapped for a link or a pipe after it was listed. Windows has neither flag.
_PLAIN = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class DiskFile(NamedTuple):
    """A memory file on disk, and its place in the store."""

    source: Path
    owner: str
    environment: str
    path: str


@dataclass
class Inputs:
    members: list[Path] = field(default_factory=list)
    conversations: list[Path] = field(default_factory=list)
    files: list[Iterator[DiskFile]] = field(default_factory=list)


def survey(job: Job, path: Path, inputs: Inputs) -> None:
    """Add what one PATH holds. A PATH that is itself a link is followed, as /dev/stdin must be."""
    if not path.exists():
        raise Invalid(f"{path}: There is no such file or folder.")
    if not path.is_dir():
        (inputs.members if path.name.lower() == layout.MEMBERS else inputs.conversations).append(path)
    elif _is_root(job, path):
        _survey_root(job, path, inputs)
    elif _has_owners(path) or (not job.owner and path.resolve().name == layout.MEMORY):
        inputs.files.append(_memory(job, path))
        beside = path.resolve().parent / layout.MEMBERS
        if beside.is_symlink():
            job.skip(beside, "a symbolic link")
        elif beside.is_file():
            inputs.members.append(beside)
    elif job.owner:
        inputs.files.append(_notes(job, path, job.owner, job.environment))
    elif any(path.glob("*.jsonl")):
        _survey_root(job, path, inputs)
    else:
        raise Invalid(
            f"{path}: This folder holds no memory/ folder and no .jsonl file. "
            "If it is one person’s notes, say whose with --owner."
        )


def _is_root(job: Job, path: Path) -> bool:
    memory = path / layout.MEMORY
    # One person's notes may have a memory/ folder too, but it has no owners inside.
    return memory.is_dir() and (
        not job.owner or (path / layout.MEMBERS).exists() or (not memory.is_symlink() and _has_owners(memory))
    )


def _has_owners(memory: Path) -> bool:
    return any(
        layout.names_owner(owner.name) for environment in _folders(memory) for owner in _folders(environment)
    )


def _folders(folder: Path) -> Iterator[Path]:
    with os.scandir(folder) as entries:
        yield from (Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False))


def _survey_root(job: Job, root: Path, inputs: Inputs) -> None:
    for path, is_folder in _entries(job, root, litter=False):
        if is_folder and path.name == layout.MEMORY:
            inputs.files.append(_memory(job, path))
        elif not is_folder and path.name.lower() == layout.MEMBERS:
            inputs.members.append(path)
        elif not is_folder and path.suffix.lower() == ".jsonl":
            inputs.conversations.append(path)
        else:
            job.skip(path, "neither memory/ nor a .jsonl file")


def _memory(job: Job, memory: Path) -> Iterator[DiskFile]:
    for environment in _layout_folders(job, memory):
        with at(environment):
            identifiers.check_name(environment.name, "environment")
            if layout.names_owner(environment.name):
                raise Invalid("An owner’s folder goes inside an environment’s, such as memory/production/.")
        for folder in _layout_folders(job, environment):
            with at(folder):
                owner = layout.parse_owner(folder.name)
            yield from _notes(job, folder, owner, environment.name)


def _layout_folders(job: Job, parent: Path) -> Iterator[Path]:
    for path, is_folder in _entries(job, parent, litter=False):
        if is_folder and (layout.names_owner(path.name) or not path.name.startswith(".")):
            yield path
        else:
            job.skip(path, "not inside an owner’s folder")


def _notes(job: Job, top: Path, owner: str, environment: str) -> Iterator[DiskFile]:
    waiting = [(top, "")]
    while waiting:
        folder, prefix = waiting.pop()
        for path, is_folder in _entries(job, folder, litter=True):
            if is_folder and path.name in (layout.BACKUPS, ".git"):
                job.skip(path, "old copies, which would bring back removed text")
            elif is_folder:
                waiting.append((path, f"{prefix}{path.name}/"))
            else:
                yield DiskFile(path, owner, environment, prefix + path.name)


def _entries(job: Job, folder: Path, *, litter: bool) -> Iterator[tuple[Path, bool]]:
    """The plain files and folders in a folder, by name, and whether each is a folder."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if not litter and layout.is_litter(entry.name):
            continue
        if entry.is_symlink():
            job.skip(entry.path, "a symbolic link")
        elif entry.is_dir() or entry.is_file():
            yield folder / entry.name, entry.is_dir()
        else:
            job.skip(entry.path, "not a regular file")


def load(job: Job, files: Iterable[DiskFile]) -> Iterator[None]:
    """Stores the files, and yields after each batch."""
    read = ((found, _read(job, found)) for found in files)
    for batch in batches(read, BATCH_ROWS, weigh=lambda pair: pair[1].size, weight=BATCH_BYTES):
        _place(job, batch)
        _store(job, batch)
        yield


def _read(job: Job, found: DiskFile) -> MemoryFile:
    with at(found.source):
        identifiers.check_path(found.path)
        with open(found.source, "rb", opener=lambda path, flags: os.open(path, flags | _PLAIN)) as stream:
            status = os.fstat(stream.fileno())
            if status.st_size > limits.MAX_FILE:
                raise TooLarge(f"It is larger than {limits.MAX_FILE / 2**20:g} MiB, the limit for a file.")
            data = stream.read(status.st_size)
    changed_at = datetime.fromtimestamp(status.st_mtime, UTC)
    file = MemoryFile(path=found.path, created_at=job.now, updated_at=changed_at)
    content.set_file(file, data)
    return file


def _place(job: Job, batch: list[tuple[DiskFile, MemoryFile]]) -> None:
    """Give each file its scope."""
    owner_of = members.owners_of(job, {found.owner: str(found.source) for found, _ in reversed(batch)})
    places = [(owner_of[found.owner], found.environment) for found, _ in batch]
    known = MemoryScope.objects.filter(owner__in=owner_of.values(), project=job.project)
    scopes = {(scope.owner_id, scope.environment): scope for scope in known}
    new = {
        place: MemoryScope(owner_id=place[0], environment=place[1], project=job.project)
        for place in dict.fromkeys(places)
        if place not in scopes
    }
    MemoryScope.objects.bulk_create(new.values())
    scopes |= new
    for place, (_, file) in zip(places, batch, strict=True):
        file.scope_id = scopes[place].pk


def _store(job: Job, batch: list[tuple[DiskFile, MemoryFile]]) -> None:
    candidates = MemoryFile.objects.select_for_update().filter(
        scope__in={file.scope_id for _, file in batch}, path__in={file.path for _, file in batch}
    )
    kept = {(file.scope_id, file.path): file for file in content.deferred(candidates)}
    new, replaced = {}, {}
    for found, file in batch:
        place = (file.scope_id, file.path)
        stored = kept.get(place)
        if stored is None:
            job.counts["files"] += 1
            job.wrote(found.owner)
            kept[place] = new[place] = file
        elif stored.sha256 == file.sha256:
            job.counts["unchanged"] += 1
        elif stored.updated_at > file.updated_at:
            job.skip(found.source, "the store has a newer copy")
        else:
            if stored.created_at == job.now:
                job.skip(found.source, "this import has two copies of it for one member, and kept this one")
            else:
                job.counts["updated"] += 1
            job.wrote(found.owner)
            content.set_file(stored, content.file_bytes(file))
            stored.updated_at, stored.written_at, stored.is_template = file.updated_at, job.now, False
            if place not in new:
                replaced[stored.pk] = stored
    versions.before_replacing(job.workspace, replaced)
    for stored in replaced.values():
        content.save(stored, "updated_at", "is_template")
    content.insert(MemoryFile, list(new.values()))
