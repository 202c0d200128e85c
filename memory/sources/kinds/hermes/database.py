"""Reading, changing and scrubbing `sessions.db`, whichever version of Hermes made it."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from memory.sources.base import SourceError
from memory.sources.kinds.hermes import inventory
from memory.sources.kinds.hermes.store import HermesStore
from memory.sources.kinds.hermes.writing import STALE_MS
from memory.sources.support import sqlite

TableRow = dict[str, Any]

INDEXES = ("memory_fts", "message_fts")
# With the column that holds the session's ID, and in the order that their foreign keys allow deleting.
SESSION_TABLES = {"messages": "session_id", "session_files": "session_id", "sessions": "id"}
_KNOWN = {
    "memories",
    "extension_metadata",
    "sqlite_sequence",
    "sqlite_stat1",
    "sqlite_stat4",
    *SESSION_TABLES,
}
_KNOWN |= {index + end for index in INDEXES for end in ("", "_data", "_idx", "_docsize", "_config")}
_METADATA = ("fts5_tokenizer_version", "last_session_backfill")


class SessionsDatabase:
    """A connection to `sessions.db`, in which a missing table reads as an empty one."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.execute = connection.execute
        self.tables = {
            name for (name,) in self.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        }

    def select(self, table: str, columns: str = "*", rest: str = "", *values: object) -> Iterator[TableRow]:
        if table in self.tables:
            cursor = self.execute(f"SELECT {columns} FROM {quoted(table)} {rest}", values)
            names = [column[0] for column in cursor.description]
            for row in cursor:
                cells = (each.decode(errors="replace") if isinstance(each, bytes) else each for each in row)
                yield dict(zip(names, cells, strict=True))

    def delete(self, table: str, column: str, value: object) -> int:
        if table not in self.tables:
            return 0
        return self.execute(f"DELETE FROM {table} WHERE {column} = ?", [value]).rowcount

    def sessions(self) -> dict[str, TableRow]:
        """Every session that any row belongs to."""
        found: dict[str, TableRow] = {}
        for table, column in SESSION_TABLES.items():
            for row in self.select(table, f"{column} AS session, count(*) AS total", "GROUP BY 1"):
                found.setdefault(row["session"], {})[table] = row["total"]
        for row in self.select("sessions"):
            found[row["id"]] |= row
        return found

    def unrecognised(self) -> Iterator[TableRow]:
        for table in sorted(self.tables - _KNOWN):
            yield from self.select(table)
        known = {*_METADATA, *self.sync_keys()}
        yield from (row for row in self.select("extension_metadata") if row.get("key") not in known)

    def sync_keys(self) -> list[str]:
        """Returns the keys of the rows that hold a memory file's hash and project. Hermes remakes them."""
        keys = (str(row.get("key")) for row in self.select("extension_metadata"))
        return [key for key in keys if key.startswith("mdsync:v1:")]

    def transcript_paths(self) -> list[tuple[str, Path]]:
        """Each session that was indexed from a file, with that file."""
        return [(row["session_id"], Path(str(row["path"]))) for row in self.select("session_files")]

    def tell_indexes(self, command: str, rank: int | None = None) -> None:
        for index in self.tables.intersection(INDEXES):
            self.execute(f"INSERT INTO {index}({index}, rank) VALUES (?, ?)", [command, rank])


@contextmanager
def reading(path: Path, *, frozen: bool = False) -> Iterator[SessionsDatabase]:
    """A missing database reads as an empty one. A `frozen` one is read without its log."""

    def state() -> tuple[int, bool]:
        return path.stat().st_mtime_ns, any(Path(f"{path}-{end}").exists() for end in ("wal", "journal"))

    if not path.exists():
        with closing(sqlite3.connect(":memory:")) as empty:
            yield SessionsDatabase(empty)
        return
    before = state()
    # Opening it read-only would leave -wal and -shm files behind. Immutable does not, but takes no lock.
    immutable = frozen or not before[1]
    with sqlite.connect(path, immutable=immutable) as opened:
        yield SessionsDatabase(opened)
    if immutable and state() != before:
        raise SourceError("Its database changed while it was being read. Try again.")


def change(store: HermesStore, work: Callable[[SessionsDatabase], int]) -> int:
    """Do the work in one transaction, if there is a database."""
    if not store.database.exists():
        return 0
    try:
        with _writing(store.database) as database:
            return work(database)
    except SourceError:  # An index that is out of step with its table makes the triggers fail.
        with _writing(store.database) as database:
            database.tell_indexes("rebuild")
            return work(database)


def scrub(store: HermesStore) -> None:
    inventory.check(store)
    if store.database.exists():
        # Always: a deleted row's trigrams stay in the index's pages, where no search would show them.
        with _writing(store.database) as database:
            database.tell_indexes("rebuild")
        sqlite.scrub([store.database])
        with _writing(store.database) as database:
            database.tell_indexes("integrity-check", 1)
            if database.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
                raise SourceError("Its database fails SQLite’s integrity check.")
    for path in filter(Path.exists, inventory.lock_databases(store)):
        with _writing(path) as locks:
            if "locks" in locks.tables:  # An abandoned lock's key is a path.
                locks.execute("DELETE FROM locks WHERE acquired_at <= ?", [time.time() * 1000 - STALE_MS])
        sqlite.scrub([path])


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def _writing(path: Path) -> Iterator[SessionsDatabase]:
    with sqlite.connect(path, write=True) as connection:
        yield SessionsDatabase(connection)
