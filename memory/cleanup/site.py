"""A place, with the rules that a clean-up there obeys.

A place that is part of no connected source has no roles, holds or log, and keeps its backups beside its files.
The console's subclass adds those for a place that is.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

from memory.cleanup.base import Place
from memory.cleanup.disk_backups import BackupCopy, BackupFolder, stamp_of
from memory.sources.errors import on_disk

BACKUPS_KEPT = timedelta(days=30)

Step = Literal["examined", "intended", "done"]


class Site:
    rolls_back = False  # Whether a clean-up that fails half-way is undone.

    def __init__(self, place: Place) -> None:
        self.place = place

    def now(self) -> datetime:
        return datetime.now(UTC)

    def today(self) -> date:
        return self.now().date()  # Hermes' dates are UTC days.

    def guard(self, action: str) -> AbstractContextManager[Any]:
        """Refuses an action that is not allowed here."""
        return nullcontext()

    def record(self, step: Step, paths: Iterable[str] = (), **details: Any) -> None:
        """Logs a step, if there is a log."""

    def check_holds(self, paths: list[str]) -> object:
        """Raises Refused if these files must be kept as they are."""
        return None

    def unheld(self, paths: list[str]) -> AbstractContextManager[Any]:
        """A block in which no hold covers these files, and none can be placed."""
        return nullcontext()

    def changing(self) -> AbstractContextManager[Any]:
        """Surrounds all of one clean-up's changes."""
        return nullcontext()

    def stored_copies(self) -> list[BackupCopy]:
        with on_disk():
            return [copy for folder in self.place.backup_folders() for copy in folder.copies()]

    def save_copy(self, path: str, copy: BackupCopy) -> None:
        if folder := self.place.backup_folder(path):
            folder.save(copy)

    def discard_copy(self, path: str, copy: BackupCopy) -> None:
        """Drop the copy of a file that was not changed after all."""
        if folder := self.place.backup_folder(path):
            folder.discard(copy)

    def expire_copies(self) -> None:
        limit = stamp_of(self.now() - BACKUPS_KEPT)
        with on_disk():
            folders = self.place.backup_folders()
            old = [(folder, copy) for folder in folders for copy in folder.copies() if copy.stamp < limit]
            for folder, copy in self.may_expire(old) if old else ():
                folder.discard(copy)

    def may_expire(self, old: list[tuple[BackupFolder, BackupCopy]]) -> list[tuple[BackupFolder, BackupCopy]]:
        """Returns those of the old copies on disk that nothing holds."""
        return old
