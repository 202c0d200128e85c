"""What one place holds, as read at one moment. Reports and plans are worked out from this alone."""

from dataclasses import dataclass, field
from typing import Any

from memory.health.entries import Entry, parse
from memory.search import encodings

DELIMITED = ("memory", "user", "failure", "project")  # The roles of Hermes' own files.


@dataclass(frozen=True)
class File:
    path: str  # Relative to the place, with slashes.
    content: bytes
    role: str  # memory, user, failure, project, standing, index or note.
    project: str = ""

    @property
    def delimited(self) -> bool | None:
        return self.role in DELIMITED or None

    @property
    def has_nul(self) -> bool:
        return "\0" in encodings.decode(self.content)[0]

    def entries(self) -> list[Entry]:
        return [] if self.role == "standing" else parse(self.path, self.content, delimited=self.delimited)


@dataclass(frozen=True)
class MeasuredFile:
    """A file that is measured, and not read."""

    path: str
    size: int
    kind: str  # recovery, retired, conflict, backup, database, transcript, skill or other.


@dataclass(frozen=True)
class Snapshot:
    files: list[File]
    others: list[MeasuredFile] = field(default_factory=list)
    hermes: dict[str, Any] | None = None  # A Hermes store's configuration, with its defaults.
    warnings: list[str] = field(default_factory=list)

    def entries(self) -> list[Entry]:
        return [entry for file in self.files for entry in file.entries()]
