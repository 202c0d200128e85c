"""Opening and scrubbing another program's SQLite database, with errors that are safe to store."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from memory import scrubbing
from memory.sources.base import SourceError

_PATIENCE = 5  # Seconds to wait for another writer.


def opened(path: Path, *, write: bool = False, immutable: bool = False) -> sqlite3.Connection:
    """With no transaction begun. A database that is missing is never created."""
    address = f"{path.as_uri()}?mode={'rw' if write else 'ro'}&immutable={immutable:d}"
    return sqlite3.connect(address, uri=True, timeout=_PATIENCE, isolation_level=None)


@contextmanager
def connect(path: Path, *, write: bool = False, immutable: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction, committed unless it raises."""
    with errors(), closing(opened(path, write=write, immutable=immutable)) as database, database:
        database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield database


def scrub(paths: Iterable[Path]) -> None:
    with errors():
        try:
            for path in paths:
                scrubbing.scrub_sqlite(path)
        except scrubbing.Blocked:
            raise SourceError(
                "Another program is reading its database, so deleted text may remain. Stop it, then retry."
            ) from None


@contextmanager
def errors() -> Iterator[None]:
    """SQLite's own message can quote a value, so only its code is passed on."""
    try:
        yield
    except sqlite3.Error as error:
        raise SourceError(
            f"Its database cannot be used ({getattr(error, 'sqlite_errorname', 'error')})."
        ) from None
