"""A Chroma folder. It is read through SQLite, and changed only by a rebuild."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from memory.sources.abilities import Scrub
from memory.sources.base import SourceError
from memory.sources.errors import on_disk
from memory.sources.support import activity, chroma_rebuild, chroma_tables, sqlite
from memory.sources.support.chroma import DATABASE, TENANT, Record, Store

_PATIENCE = 60  # Seconds to wait for another of Expunge's own processes.
_REBUILT = Scrub(
    True, "Its Chroma folder was rebuilt from the remaining records, so it holds no deleted byte."
)


class Folder(Store):
    def __init__(self, path: str, tenant: str = TENANT, database: str = DATABASE) -> None:
        self._path, self._place = Path(path), (tenant, database)
        self._file = self._path / chroma_tables.FILE
        self._rebuilt: tuple[int, int] | None = None  # The file's stamp after this object's last rebuild.

    def collections(self) -> list[str]:
        with self._reading() as database:
            return list(self._listed(database))

    def descriptions(self) -> dict[str, dict[str, Any]]:
        with self._reading() as database:
            return {
                name: chroma_tables.metadata(database, each) for name, each in self._listed(database).items()
            }

    def other_databases(self) -> list[str]:
        with self._reading() as database:
            places = {(each.tenant, each.database) for each in chroma_tables.collections(database)}
        return sorted(map("/".join, places - {self._place}))

    def records(self, collection: str, ids: Collection[str] | None = None) -> Iterator[Record]:
        """A page at a time, so that the app's writes never wait long. IDs keep their order through a rebuild."""
        if ids is not None:
            yield from self._page(collection, ids, None)
            return
        after = None
        while page := self._page(collection, None, after):
            activity.note()
            yield from page
            after = max(each.id for each in page)

    def _page(self, collection: str, ids: Collection[str] | None, after: str | None) -> list[Record]:
        for _ in range(10):  # A running app applies its writes within moments.
            with self._reading() as database:
                if not (listed := self._listed(database).get(collection)):
                    return []
                if after is not None or not chroma_tables.is_behind(database, listed):
                    keys = chroma_tables.next_ids(database, listed, after) if ids is None else ids
                    return chroma_tables.records(database, listed, keys)
            time.sleep(0.1)
        raise SourceError(chroma_rebuild.BEHIND)

    def delete(self, ids: Mapping[str, Collection[str]]) -> int:
        there = {name: {each.id for each in self.records(name, keys)} for name, keys in ids.items() if keys}
        if count := sum(map(len, there.values())):
            self._rebuild({(*self._place, name): keys for name, keys in there.items()})
        return count

    def scrub(self) -> Scrub:
        """Even if nothing was found: what the app has deleted leaves vectors that name nobody."""
        if self._rebuilt != self._stamp():
            self._rebuild({})
        return _REBUILT

    def _rebuild(self, without: chroma_rebuild.Without) -> None:
        with self._locked(fcntl.LOCK_EX) as lock, sqlite.errors():
            self._rebuilt = None
            chroma_rebuild.rebuild(self._path, without, lock)
            self._rebuilt = self._stamp()

    def _stamp(self) -> tuple[int, int]:
        with on_disk():
            status = self._file.stat()
        return status.st_mtime_ns, status.st_size

    def _listed(self, database: sqlite3.Connection) -> dict[str, chroma_tables.Listed]:
        every = chroma_tables.collections(database)
        named = database.execute("SELECT 1 FROM databases WHERE tenant_id = ? AND name = ?", self._place)
        if not named.fetchall():
            raise SourceError("It has no such tenant or database.")
        return {each.name: each for each in every if (each.tenant, each.database) == self._place}

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        with self._locked(fcntl.LOCK_SH):
            if self._needs_rollback():
                with sqlite.connect(self._file, write=True):
                    pass
            with sqlite.connect(self._file) as database:
                yield database

    def _needs_rollback(self) -> bool:
        """Whether a crash cut a commit short. SQLite undoes that only for a connection that may write."""
        database = None
        try:
            database = sqlite.opened(self._file)
            database.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return error.sqlite_errorname == "SQLITE_READONLY_ROLLBACK"
        finally:
            if database:
                database.close()
        return False

    @contextmanager
    def _locked(self, mode: int) -> Iterator[int]:
        """Keeps Expunge's own look-ups and rebuilds apart. Chroma knows nothing of this lock."""
        # Said at once, and not first when an approved erasure runs.
        if not find_spec("chromadb_rust_bindings"):
            raise SourceError("chromadb is not installed. Install Expunge with its `chroma` extra.")
        with on_disk():
            if not self._file.is_file():
                raise SourceError("Its Chroma folder, or the database in it, is missing.")
            lock, deadline = os.open(self._path, os.O_RDONLY), time.monotonic() + _PATIENCE
            try:
                while not _take(lock, mode):
                    if time.monotonic() > deadline:
                        raise SourceError("Another request is using its Chroma folder. Try again later.")
                    time.sleep(0.05)
                yield lock
            finally:
                os.close(lock)


def _take(lock: int, mode: int) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
