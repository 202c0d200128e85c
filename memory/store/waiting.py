"""Keeping others from queueing behind an import, which is one transaction however long it takes.

While one runs, a write that needs what it has locked waits only briefly, and is then told to try again. Otherwise
waiting writers would use up the server's threads, and reads would stop too.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.db import OperationalError, connection, transaction
from filelock import FileLock, Timeout
from psycopg import errors

from memory.models import Workspace

# No longer than PostgreSQL's `deadlock_timeout`, so that the write gives way and the import does not.
WAIT_MILLISECONDS = 1000
RETRY_SECONDS = 5
_LOCK_SPACE = 0x45584950


@contextmanager
def importing(workspace: Workspace) -> Iterator[None]:
    """An import's transaction. A second import waits for the first."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", [_LOCK_SPACE, workspace.pk])
            yield
        return
    with _lock():
        _flag().touch()
        try:
            with transaction.atomic():
                yield
        finally:
            _flag().unlink(missing_ok=True)


@contextmanager
def for_a_request() -> Iterator[None]:
    """Shortens the wait for SQLite's one lock while an import holds it."""
    if connection.vendor != "sqlite" or not _import_is_running():
        yield
        return
    with connection.cursor() as cursor:
        [usual] = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {WAIT_MILLISECONDS}")
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")


def for_a_write(workspace: Workspace) -> None:
    """PostgreSQL locks only the import's own rows. Call this in a write's transaction, before it locks any."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT set_config('lock_timeout', %s, true) WHERE NOT pg_try_advisory_xact_lock_shared(%s, %s)",
                [str(WAIT_MILLISECONDS), _LOCK_SPACE, workspace.pk],
            )


def gave_up(error: BaseException | None) -> bool:
    """Whether an error only means that the database was busy, so that the same call may work later."""
    cause = error.__cause__ if isinstance(error, OperationalError) else None
    if isinstance(cause, sqlite3.OperationalError):
        return cause.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
    return isinstance(cause, errors.LockNotAvailable | errors.DeadlockDetected)


def _import_is_running() -> bool:
    """Looks for the flag file, which is quick, and then at the lock, since a killed import leaves its flag."""
    if not _flag().exists():
        return False
    with suppress(Timeout), _lock().acquire(blocking=False):
        _flag().unlink(missing_ok=True)
        return False
    return True


def _flag() -> Path:
    return Path(connection.settings_dict["NAME"]).with_name("importing")


def _lock() -> FileLock:
    return FileLock(_flag().with_name("import.lock"))
