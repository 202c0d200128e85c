"""What a folder and a bucket have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from memory.sources.base import SourceError
from memory.sources.support.patterns import Start


class Form(StrEnum):
    FILE = "file"  # Or one version of an object.
    MARKER = "marker"  # A delete marker.
    UPLOAD = "upload"  # One that was begun, and neither finished nor aborted.
    FOLDER = "folder"  # An empty one, or an empty object that stands for one.
    LINK = "link"  # Or a pipe, a socket or a device. It is never opened or deleted.


class Lock(StrEnum):
    LEGAL_HOLD = "a legal hold"
    RETENTION = "a retention period"


class Entry(NamedTuple):
    path: str  # From the top of the source, with `/` between its parts, and after a folder's name.
    form: Form
    size: int = 0
    modified: datetime | None = None
    version: str = ""  # The ID of the version or the upload.
    current: bool = True
    inode: tuple[int, int] | None = None
    hard_links: int = 1
    lock: Lock | None = None


class Unreadable(SourceError):
    """The store answers, but one file's bytes cannot be had."""


class Store(ABC):
    """Every method raises SourceError when it cannot tell."""

    @abstractmethod
    def check(self) -> None: ...

    @abstractmethod
    def entries(self, folder: str = "") -> Iterator[Entry]:
        """Everything below a folder, whose path is empty or ends in `/`, apart from uploads.

        A path's versions come together, and so does all that one folder holds.
        """

    @abstractmethod
    def starting(self, start: Start) -> Iterator[Entry]:
        """At least the entries whose paths begin so."""

    @abstractmethod
    def has_more_than(self, count: int) -> bool: ...

    @abstractmethod
    def read(self, path: str, version: str, most: int) -> bytes:
        """At most this many bytes. Raises NotFound if it has gone, or Unreadable."""

    @abstractmethod
    def remove(self, going: Sequence[Entry], listed: Sequence[Entry]) -> set[Entry]:
        """Returns those that went. `listed` is the fresh listing that they were picked from."""

    def uploads(self) -> list[Entry]:
        return []

    def with_locks(self, entries: Sequence[Entry], wanted: Callable[[Entry], bool]) -> list[Entry]:
        """The same entries, with the lock of each that is wanted. A listing alone does not show locks."""
        return list(entries)

    def locks_met(self) -> set[Lock]:
        """Those that have stopped a delete."""
        return set()

    def copies_elsewhere(self) -> str:
        """Why a copy may outlive a delete here. Empty if nothing says so."""
        return ""

    def caveat(self) -> str:
        """What its listings are known to miss. Empty if nothing."""
        return ""

    def prune(self, path: str, spared: int) -> None:  # noqa: B027
        """Remove the folders above a path while they are empty, but for the top `spared` levels."""
