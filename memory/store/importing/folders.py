"""Working out what a PATH holds, and walking it without following links."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from memory import layout
from memory.errors import Invalid
from memory.identity import identifiers
from memory.store.importing.job import Job, at


class Found(NamedTuple):
    """A memory file on disk, and its place in the store."""

    source: Path
    owner: str
    environment: str
    path: str


@dataclass
class Contents:
    members: list[Path] = field(default_factory=list)
    conversations: list[Path] = field(default_factory=list)
    files: list[Iterator[Found]] = field(default_factory=list)


def survey(job: Job, path: Path, contents: Contents) -> None:
    """Add what one PATH holds. A PATH that is itself a link is followed, as /dev/stdin must be."""
    if not path.exists():
        raise Invalid(f"{path}: There is no such file or folder.")
    if not path.is_dir():
        (contents.members if path.name.lower() == layout.MEMBERS else contents.conversations).append(path)
    elif _is_root(job, path):
        _survey_root(job, path, contents)
    elif _has_owners(path) or (not job.owner and path.resolve().name == layout.MEMORY):
        contents.files.append(_memory(job, path))
        beside = path.resolve().parent / layout.MEMBERS
        if beside.is_symlink():
            job.skip(beside, "a symbolic link")
        elif beside.is_file():
            contents.members.append(beside)
    elif job.owner:
        contents.files.append(_notes(job, path, job.owner, job.environment))
    elif any(path.glob("*.jsonl")):
        _survey_root(job, path, contents)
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


def _survey_root(job: Job, root: Path, contents: Contents) -> None:
    for path, is_folder in _entries(job, root, litter=False):
        if is_folder and path.name == layout.MEMORY:
            contents.files.append(_memory(job, path))
        elif not is_folder and path.name.lower() == layout.MEMBERS:
            contents.members.append(path)
        elif not is_folder and path.suffix.lower() == ".jsonl":
            contents.conversations.append(path)
        else:
            job.skip(path, "neither memory/ nor a .jsonl file")


def _memory(job: Job, memory: Path) -> Iterator[Found]:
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


def _notes(job: Job, top: Path, owner: str, environment: str) -> Iterator[Found]:
    waiting = [(top, "")]
    while waiting:
        folder, prefix = waiting.pop()
        for path, is_folder in _entries(job, folder, litter=True):
            if is_folder and path.name in (layout.BACKUPS, ".git"):
                job.skip(path, "old copies, which would bring back removed text")
            elif is_folder:
                waiting.append((path, f"{prefix}{path.name}/"))
            else:
                yield Found(path, owner, environment, prefix + path.name)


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
