"""Getting deleted bytes out of a SQLite database's files."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

PATIENCE: float = 3  # Seconds to wait for another connection.
_POLL = 0.02


class Blocked(Exception):
    """Another connection is using the database, so deleted bytes may remain."""


class Scrubber:
    """The steps of a scrub. Deleted bytes are gone after a `rewrite` and any later `empty_log`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.seconds = 0.0  # For which it has kept the disk or the write lock busy.
        self.rewrote = False

    def rewrite(self) -> None:
        """secure_delete is not enough: rows that moved between pages leave copies, and only VACUUM drops those."""
        # Where SQLite is built to, ANALYZE copies samples of each index there. The planner does without them.
        for table in ("sqlite_stat2", "sqlite_stat3", "sqlite_stat4"):
            if self._run(f"SELECT 1 FROM sqlite_master WHERE name = '{table}'"):
                self._run(f"DELETE FROM {table}")
        self._run("VACUUM")
        self.rewrote = True

    def empty_log(self) -> None:
        """Raises Blocked if a reader stays. The work so far is kept, so only this step needs repeating."""
        # The larger the rewrite, the longer another connection may spend on copying it from the log.
        deadline = time.monotonic() + PATIENCE + self.seconds
        wanted = None
        while True:
            # TRUNCATE keeps writers out while it waits, so PASSIVE first shows that no old reader is left.
            # Neither raises when busy, and neither waits for another connection's checkpoint.
            busy, frames, copied = self._run("PRAGMA wal_checkpoint(PASSIVE)")
            if not busy:
                wanted = frames if wanted is None else min(wanted, frames)
                if copied >= wanted and not self._run("PRAGMA wal_checkpoint(TRUNCATE)")[0]:
                    return
            if time.monotonic() >= deadline:
                raise Blocked
            time.sleep(_POLL)

    def _run(self, statement: str) -> Any:
        began = time.monotonic()
        try:
            return self._database.execute(statement).fetchone()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                began = time.monotonic()  # It only waited.
                raise Blocked from None
            raise
        finally:
            self.seconds += time.monotonic() - began


@contextmanager
def scrubber(path: Path) -> Iterator[Scrubber]:
    address = f"{path.resolve().as_uri()}?mode=rw"
    with closing(sqlite3.connect(address, uri=True, timeout=PATIENCE, isolation_level=None)) as database:
        yield Scrubber(database)


def scrub_sqlite(path: Path) -> None:
    """Rewrite the database and empty its write-ahead log."""
    with scrubber(path) as steps:
        steps.empty_log()  # Trying this first keeps each blocked attempt from adding a whole copy to the log.
        steps.rewrite()
        steps.empty_log()
