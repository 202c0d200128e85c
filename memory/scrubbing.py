"""Getting deleted bytes out of a SQLite database's files."""

import sqlite3
from contextlib import closing
from pathlib import Path

PATIENCE = 3  # Seconds to wait for another connection.


class Blocked(Exception):
    """Another connection is using the database, so deleted bytes may remain."""


def scrub_sqlite(path: Path) -> None:
    """Rewrite the database and empty its write-ahead log.

    secure_delete is not enough: rows that moved between pages leave copies, and only VACUUM drops those.
    """
    address = f"{path.resolve().as_uri()}?mode=rw"
    with closing(sqlite3.connect(address, uri=True, timeout=PATIENCE, isolation_level=None)) as database:
        try:
            # Trying this first keeps each blocked attempt from adding a whole copy to the log.
            _empty_log(database)
            database.execute("VACUUM")
            _empty_log(database)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise Blocked from None
            raise


def _empty_log(database: sqlite3.Connection) -> None:
    # A reader does not make this raise. It only sets the first column.
    if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise Blocked
