"""What a place is: a Hermes store, a folder of memory files, one file, or a scope of the built-in store."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from memory import prompt
from memory.health.snapshot import File, MeasuredFile, Snapshot

if TYPE_CHECKING:
    from memory.cleanup.disk_backups import BackupFolder

TEXT = (".md", ".markdown", ".txt")


@dataclass(frozen=True)
class PlaceLabel:
    """How a source lists a place."""

    key: str = ""  # Finds it again. It names nobody, so it may be in a URL.
    owner: str = ""
    project: str = ""
    environment: str = ""
    size: int = 0  # In bytes.


class Place(ABC):
    """A `path` is relative to the place. An `address` means the same file from anywhere."""

    label = PlaceLabel()

    @abstractmethod
    def snapshot(self) -> Snapshot:
        """Returns what it holds now, without writing anything."""

    @abstractmethod
    def rewrite(self, path: str, edit: Callable[[bytes], bytes]) -> None:
        """Replace a file with `edit` of its present bytes, which may raise to change nothing."""

    @abstractmethod
    def address(self, path: str) -> str: ...

    @abstractmethod
    def path_at(self, address: str) -> str | None:
        """Returns the path of the file at an address, or None if it is not in this place."""

    def remove(self, snapshot: MeasuredFile) -> bool:
        """Deletes one of Hermes' snapshot files. Returns False if it was not there."""
        return False

    def old_copies(self) -> dict[str, File]:
        """For a file's path, the file that its agent merges back into it."""
        return {}

    def backup_folder(self, path: str) -> "BackupFolder | None":
        """Where this file's backups can be kept on disk."""
        return None

    def backup_folders(self) -> "list[BackupFolder]":
        return []


def note(path: str, content: bytes) -> File:
    """Returns a file that is not Hermes' own, as an index or a note."""
    return File(path, content, "index" if path.rpartition("/")[2] == prompt.INDEX else "note")
