"""Backups on disk, as `.cleanup-backups/<stamp>/<path>`."""

import json
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from memory import disk
from memory.health.plans import fingerprint
from memory.layout import BACKUPS

# What each clean-up took and left. It has only fingerprints, so an erasure need not edit it.
RECORD = ".cleanup.json"


@dataclass(frozen=True)
class BackupCopy:
    """One file as it was before a clean-up."""

    stamp: str
    address: str
    content: bytes
    after: str = ""
    removed: list[str] | None = None  # See `restoring.put_back`.


def stamp_of(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H-%M-%S}-{moment.microsecond // 1000:03}Z"


def moment_of(stamp: str) -> datetime | None:
    with suppress(ValueError):
        if re.fullmatch(r"[\dT-]{23}Z", stamp):
            return datetime.strptime(stamp, "%Y-%m-%dT%H-%M-%S-%fZ").replace(tzinfo=UTC)
    return None


@dataclass(frozen=True)
class BackupFolder:
    home: Path  # Resolved. The backups are in here, and so are the files that they name with no folder.
    root: Path  # What their other names are relative to.
    erasable: bool = False  # Its source's erasure covers it.

    def save(self, copy: BackupCopy) -> None:
        path = self._path(copy)
        for folder in reversed(path.parents):
            if not folder.exists():
                folder.mkdir(mode=0o700)
                disk.give(folder, self.home.stat())
        like = Path(copy.address).stat()
        with disk.whole_file(path, like=like) as stream:
            stream.write(copy.content)
        folder = self.home / BACKUPS / copy.stamp
        record = _record(folder) | {fingerprint(self._name(copy)): [copy.after, copy.removed]}
        with disk.whole_file(folder / RECORD, like=like) as stream:
            stream.write(json.dumps(record).encode())

    def copies(self) -> Iterator[BackupCopy]:
        top = self.home / BACKUPS
        for folder in sorted(top.iterdir()) if top.is_dir() and not top.is_symlink() else ():
            if moment_of(folder.name) and folder.is_dir() and not folder.is_symlink():
                record = _record(folder)
                for path, facts in disk.walk(folder):
                    name = path.relative_to(folder).as_posix()
                    if name != RECORD and stat.S_ISREG(facts.st_mode):
                        address = str((self.root if "/" in name else self.home) / name)
                        yield BackupCopy(
                            folder.name, address, disk.read(path), *record.get(fingerprint(name), ())
                        )

    def discard(self, copy: BackupCopy) -> None:
        self._path(copy).unlink(missing_ok=True)
        folder = self.home / BACKUPS / copy.stamp
        if folder.is_dir() and all(path.name == RECORD for path, _ in disk.walk(folder)):
            (folder / RECORD).unlink(missing_ok=True)
        disk.prune(folder)
        with suppress(OSError):
            folder.parent.rmdir()

    def _name(self, copy: BackupCopy) -> str:
        file = Path(copy.address)
        return file.name if file.parent == self.home else file.relative_to(self.root).as_posix()

    def _path(self, copy: BackupCopy) -> Path:
        return disk.inside(self.home, f"{BACKUPS}/{copy.stamp}/{self._name(copy)}")


def _record(folder: Path) -> dict[str, tuple[str, list[str]]]:
    try:
        return {
            name: (after, list(removed))
            for name, (after, removed) in json.loads(disk.read(folder / RECORD)).items()
        }
    except (FileNotFoundError, ValueError, TypeError, AttributeError):
        return {}
