"""Rebuilding a Chroma folder from the records that stay, which is the only way to get deleted bytes out of it.

- Chroma's engine only ever opens copies, in a working folder inside the store's own.
- SQLite's exclusive lock is held throughout, so an app that starts meanwhile waits, and then sees the new store.
- New indexes get new folder names, so they can stand beside the old ones. One SQLite transaction then replaces
  the database, which says which of them count. A crash leaves the old store or the new one, whole.
- Whatever else a crash leaves is removed by the next rebuild.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path
from uuid import uuid4

from memory.sources.base import SourceError
from memory.sources.support import chroma_tables, open_files, sqlite
from memory.sources.support.chroma_tables import FILE, Listed

Without = Mapping[tuple[str, str, str], Collection[str]]  # IDs, by tenant, database and collection.
WORK = ".expunge-rebuild"
IN_USE = "Another program has its Chroma folder open. Stop it, then retry."
BEHIND = "Chroma has writes in its queue that it has not applied. Let the app write to it once, then retry."
_FAILED = "Its Chroma folder could not be rebuilt, and is as it was: {}."
_INDEX = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_INDEX_FILES = {"header.bin", "data_level0.bin", "length.bin", "link_lists.bin", "index_metadata.pickle"}
_ENGINE = Path(__file__).with_name("chroma_engine.py")


def rebuild(folder: Path, without: Without, lock: int) -> None:
    """`lock` is the descriptor that keeps Expunge's other processes out."""
    work = folder / WORK
    _refuse_if_open([folder / FILE])
    with closing(sqlite.opened(folder / FILE, write=True)) as live:
        # In this mode the journal, which has the old pages, outlives its commit unless it is cut.
        live.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_size_limit = 0; PRAGMA synchronous = FULL;"
            "BEGIN EXCLUSIVE; COMMIT"
        )
        # After the lock, from when nobody can load an index.
        _refuse_if_open([file for index in _indexes(folder) for file in index.iterdir()])
        collections = chroma_tables.collections(live)
        if any(chroma_tables.is_behind(live, each) for each in collections):
            raise SourceError(BEHIND)
        try:
            _copy(live, folder, work)
            _make_empty_store(live, work / "new")
            _write_plan(live, collections, without, work)
            for step in ("export", "load", "compare"):
                _run_engine(step, work, lock)
            with closing(sqlite.opened(work / "new" / FILE)) as new:
                _compare(live, new, collections, without)
                _move_indexes(work / "new", folder)
                _commit(new, live)
        finally:
            _tidy(live, folder)


def _refuse_if_open(paths: list[Path]) -> None:
    if any(path.is_symlink() or path.stat().st_nlink > 1 for path in paths):
        raise SourceError(_FAILED.format("one of its files is a link, whose other end would keep the data"))
    if any(map(open_files.is_open, paths)):
        raise SourceError(IN_USE)


def _indexes(folder: Path) -> list[Path]:
    """Those of dropped collections too. A folder that Chroma did not make is not one, whatever its name."""
    named = [each for each in folder.iterdir() if _INDEX.fullmatch(each.name) and each.is_dir()]
    indexes = [each for each in named if {file.name for file in each.iterdir()} <= _INDEX_FILES]
    if any(each.is_symlink() or (each not in indexes and (each / "header.bin").exists()) for each in named):
        raise SourceError(
            _FAILED.format("an index folder is a link, or has files that Expunge does not know")
        )
    return indexes


def _copy(live: sqlite3.Connection, folder: Path, work: Path) -> None:
    if work.exists():
        shutil.rmtree(work)
    work.mkdir(mode=0o700)
    (work / "old").mkdir()
    with closing(sqlite3.connect(work / "old" / FILE)) as copy:
        live.backup(copy)
    for index in _indexes(folder):
        shutil.copytree(index, work / "old" / index.name)


def _make_empty_store(live: sqlite3.Connection, new: Path) -> None:
    """Each collection keeps its ID, settings and metadata, since its rows are copied and never interpreted."""
    new.mkdir()
    schema = live.execute(
        "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL AND name NOT GLOB 'sqlite_*' "
        "AND NOT (type = 'table' AND name GLOB ?) ORDER BY type != 'table', rowid",
        (f"{chroma_tables.FULL_TEXT}_*",),
    ).fetchall()
    tables = {name for (name,) in live.execute("SELECT name FROM sqlite_master")}
    with closing(sqlite3.connect(new / FILE)) as empty, empty:
        empty.execute(f"PRAGMA page_size = {live.execute('PRAGMA page_size').fetchall()[0][0]}")
        empty.execute("BEGIN")
        for (statement,) in schema:
            empty.execute(statement)
        for table in tables.intersection(chroma_tables.CATALOGUE):
            for row in live.execute(f"SELECT * FROM {table}"):
                empty.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        for (old,) in empty.execute("SELECT id FROM segments WHERE scope = 'VECTOR'").fetchall():
            renamed = str(uuid4()), old
            empty.execute("UPDATE segments SET id = ? WHERE id = ?", renamed)
            empty.execute("UPDATE segment_metadata SET segment_id = ? WHERE segment_id = ?", renamed)


def _staying(live: sqlite3.Connection, collection: Listed, without: Without) -> list[chroma_tables.Record]:
    going = set(without.get((collection.tenant, collection.database, collection.name), ()))
    return [each for each in chroma_tables.records(live, collection) if each.id not in going]


def _write_plan(live: sqlite3.Connection, collections: list[Listed], without: Without, work: Path) -> None:
    plan = {
        "md5": all(len(digest) == 32 for (digest,) in live.execute("SELECT hash FROM migrations").fetchall()),
        "collections": [
            [each.id, each.tenant, each.database, [record.id for record in _staying(live, each, without)]]
            for each in collections
        ],
    }
    (work / "plan.json").write_text(json.dumps(plan))


def _run_engine(step: str, work: Path, lock: int) -> None:
    """It inherits the lock, so that if it outlives this process, the next rebuild waits for it."""
    ran = subprocess.run(
        [sys.executable, "-P", _ENGINE, step, work],
        stdin=subprocess.DEVNULL,
        capture_output=True,  # Its errors can quote a record.
        pass_fds=[lock],
    )
    if ran.returncode:
        hint = "Check that chromadb is the app’s version, and that the disk has room."
        raise SourceError(f"{_FAILED.format(f'chromadb failed to {step} the records')} {hint}")


def _compare(
    live: sqlite3.Connection, new: sqlite3.Connection, collections: list[Listed], without: Without
) -> None:
    same = chroma_tables.collections(new) == collections and all(
        chroma_tables.records(new, each) == _staying(live, each, without) for each in collections
    )
    if not same:
        raise SourceError(_FAILED.format("the copy differed from the original"))


def _move_indexes(new: Path, folder: Path) -> None:
    """They are on the disk, and the app's to write to, before the database names them."""
    database, parent = (folder / FILE).stat(), folder.stat()
    for index in _indexes(new):
        for path, like in [*((file, database) for file in index.iterdir()), (index, parent)]:
            if (path.stat().st_uid, path.stat().st_gid) != (like.st_uid, like.st_gid):
                os.chown(path, like.st_uid, like.st_gid)
            path.chmod(like.st_mode)
            _flush(path)
        index.rename(folder / index.name)
    _flush(folder)


def _commit(new: sqlite3.Connection, live: sqlite3.Connection) -> None:
    """Overwrites every page and cuts the file to its new length, in one transaction."""
    new.backup(live)


def _tidy(live: sqlite3.Connection, folder: Path) -> None:
    """Before the commit this removes the new indexes, and after it the old."""
    named = {name for (name,) in live.execute("SELECT id FROM segments")}
    for each in [*_indexes(folder), folder / WORK]:
        if each.name not in named and each.exists():
            shutil.rmtree(each)
    _flush(folder)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
