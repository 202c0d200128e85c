"""Changing a memory file as Hermes does: under its lock, atomically, and with its SQLite mirror in step."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from uuid import uuid4

from memory import disk
from memory.health import entries
from memory.sources.errors import SourceError
from memory.sources.kinds.hermes.store import HermesStore, LiveFile
from memory.sources.support import sqlite

LOCKS = ".pi-hermes-locks.sqlite"
PATIENCE = 10.0  # Seconds.
STALE_MS = 300_000
_CATEGORIES = ("failure", "correction", "insight", "preference", "convention", "tool-quirk")
_TABLE = (
    "CREATE TABLE IF NOT EXISTS locks (lock_key TEXT PRIMARY KEY, token TEXT NOT NULL, pid INTEGER NOT NULL, "
    "incarnation TEXT, acquired_at INTEGER NOT NULL)"
)


@contextmanager
def lock(file: Path) -> Iterator[None]:
    """Hermes' lock is a row in a database. Hold it briefly: the agent gives up on a write after five seconds."""
    file = file.resolve()
    path, key, token = file.parent.parent / LOCKS, f"mutation:{file}", str(uuid4())
    if not path.exists():
        path.touch(mode=0o600)
        disk.give(path, file.parent.stat())
    with sqlite.errors(), closing(sqlite3.connect(path, timeout=5, isolation_level=None)) as locks:
        locks.executescript(f"PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON; {_TABLE}")
        deadline = time.monotonic() + PATIENCE
        while not _take(locks, key, token):
            if time.monotonic() > deadline:
                raise SourceError(
                    "Hermes is holding its lock on a memory file. Try again, or stop the agent."
                )
            time.sleep(0.01)
        try:
            yield
        finally:
            locks.execute("DELETE FROM locks WHERE lock_key = ? AND token = ?", [key, token])


def rewrite(store: HermesStore, live: LiveFile, edit: Callable[[bytes], bytes]) -> None:
    """Replace a live file with `edit` of its present bytes, which may raise to change nothing."""
    path = live.path.resolve()
    with lock(path):
        before = path.read_bytes()
        after = edit(before)
        if after == before:
            return
        # The mirror's transaction commits after the file is replaced, so a busy database changes neither.
        mirror = sqlite.connect(store.database, write=True) if store.database.is_file() else nullcontext()
        with mirror as database:
            if database:
                _reconcile(database, live, after)
            disk.replace(path, after, was=before)  # The lock does not reach an agent in another container.


def _reconcile(database: sqlite3.Connection, live: LiveFile, content: bytes) -> None:
    """Make the file's rows match it. A row of a multi-line entry has the trailer in its text, and no project."""
    columns = {row[1] for row in database.execute("PRAGMA table_info(memories)")}
    if not columns:
        return
    wanted = {}
    for entry in entries.parse("", content.decode(errors="replace").encode(), delimited=True):
        project = (live.project or entry.project) if "project" in columns else ""
        wanted[project, entry.text] = entry
    spelt_whole = {entry.raw: key for key, entry in wanted.items()}
    project = "coalesce(project, '')" if "project" in columns else "''"
    present = set()
    rows = database.execute(f"SELECT id, {project}, content FROM memories WHERE target = ?", [live.target])
    for pk, scope, text in rows.fetchall():
        if live.target == "failure" or scope == live.project:
            key = (scope, text) if (scope, text) in wanted else spelt_whole.get(text)
            present.add(key)
            if key is None:
                database.execute("DELETE FROM memories WHERE id = ?", [pk])
    today = time.strftime("%Y-%m-%d", time.gmtime())
    for (scope, text), entry in wanted.items():
        if (scope, text) not in present and ("project" in columns or not live.project):
            labels = (each for each in _CATEGORIES if text.startswith(f"[{each}]"))
            category = next(labels, None) if live.target == "failure" else None
            row = {"project": scope or None, "target": live.target, "category": category, "content": text}
            row |= {"created": entry.created or today, "last_referenced": entry.last or today}
            row = {name: value for name, value in row.items() if name in columns}
            names, marks = ", ".join(row), ", ".join("?" * len(row))
            database.execute(f"INSERT INTO memories ({names}) VALUES ({marks})", [*row.values()])


def _take(locks: sqlite3.Connection, key: str, token: str) -> bool:
    now = int(time.time() * 1000)
    locks.execute("BEGIN IMMEDIATE")
    holders = locks.execute("SELECT pid, incarnation, acquired_at FROM locks WHERE lock_key = ?", [key])
    holder = holders.fetchone()
    free = holder is None or now - holder[2] >= STALE_MS or not _alive(holder[0], holder[1])
    if free:
        pid = os.getpid()
        locks.execute("REPLACE INTO locks VALUES (?, ?, ?, ?, ?)", [key, token, pid, _incarnation(pid), now])
    locks.execute("COMMIT")
    return free


def _alive(pid: int, incarnation: str | None) -> bool:
    if os.name != "posix":  # There, signal 0 is not a question.
        return True
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return incarnation is None or _incarnation(pid) in (None, incarnation)


def _incarnation(pid: int) -> str | None:
    """The process's start time, which tells it from an earlier one with the same ID."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
    except (OSError, IndexError):
        return None
