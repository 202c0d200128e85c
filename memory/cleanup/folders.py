"""The scopes of a folder source."""

import heapq
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from memory import disk, prompt
from memory.cleanup.base import Label, Place
from memory.cleanup.on_disk import OnDisk
from memory.identity import identifiers

# Measuring a scope takes a call for each of its files, so only those with the largest indexes are measured.
MEASURED = 2000


def largest(
    scopes: list[tuple[str, Path]], hasher: Callable[[str], str], key: str, limit: int
) -> list[Place]:
    """`scopes` has each folder with its owner."""
    if key:
        scopes = [(owner, folder) for owner, folder in scopes if hasher(str(folder)) == key]
    if len(scopes) > MEASURED:
        scopes = heapq.nlargest(MEASURED, scopes, key=lambda scope: _index_size(scope[1]))
    sized = sorted(((_size(folder), owner, folder) for owner, folder in scopes), key=lambda each: -each[0])
    return [
        OnDisk(
            folder,
            label=Label(hasher(str(folder)), owner, identifiers.DEFAULT_PROJECT, folder.parent.name, size),
        )
        for size, owner, folder in sized[:limit]
    ]


def _index_size(folder: Path) -> int:
    with suppress(FileNotFoundError):
        return (folder / prompt.INDEX).lstat().st_size
    return 0


def _size(folder: Path) -> int:
    with suppress(FileNotFoundError):
        return sum(facts.st_size for _, facts in disk.walk(folder))
    return 0
