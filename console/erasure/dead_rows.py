"""Rewriting PostgreSQL's tables without their dead rows, or refusing if some would stay."""

import time
from typing import Any

from django.db import OperationalError, connection
from psycopg.errors import LockNotAvailable

from memory.errors import Problem, Refused

# Seconds to wait for older transactions. By default a standby reports on its own only every 10.
PATIENCE: float = 25
# Seconds to wait for a table's lock. Every other query on that table queues behind the wait.
LOCK_TIMEOUT: float = 2
LOCK_ATTEMPTS = 3

# VACUUM keeps the dead rows that any of these might still see, and does not say so. A transaction that has
# written counts in any database, since VACUUM FULL's own snapshot reaches back to it.
_OLDER = """
SELECT what FROM (
    SELECT CASE WHEN datid IS NULL THEN 'a standby with hot_standby_feedback' ELSE 'a transaction' END
        || ' (process ' || pid || ')',
        greatest(age(backend_xid),
            CASE WHEN datid IS NULL OR datname = current_database() THEN age(backend_xmin) END)
    FROM pg_stat_activity
    WHERE pid <> pg_backend_pid() AND coalesce(backend_type, '') NOT LIKE 'autovacuum%%'
    UNION ALL SELECT 'the replication slot ' || slot_name, age(xmin) FROM pg_replication_slots
    UNION ALL SELECT 'the prepared transaction ' || gid, age(transaction) FROM pg_prepared_xacts
) AS holder (what, age) WHERE age > age(%s::xid8::xid) ORDER BY what
"""


def remove(tables: list[str]) -> None:
    """When it returns, no row deleted before the call is in their files. Raises Problem otherwise."""
    [start] = _query("SELECT pg_current_xact_id()::text")
    deadline = time.monotonic() + PATIENCE
    while older := _query(_OLDER, start):
        if time.monotonic() >= deadline:
            raise Refused(
                f"Nothing was rewritten, because PostgreSQL still keeps deleted rows for {', '.join(older)}. "
                "Try again when that has ended or caught up.",
                code="blocked",
            )
        time.sleep(0.2)
    _query("SELECT set_config('lock_timeout', %s, false)", f"{LOCK_TIMEOUT * 1000:.0f}")
    try:
        for table in tables:
            _rewrite(table, start)
    finally:
        _query("RESET lock_timeout")


def _rewrite(table: str, start: str) -> None:
    before = _query("SELECT pg_relation_filenode(%s)", table)
    _vacuum(table)
    # For a role that does not own the table, VACUUM only warns.
    if _query("SELECT pg_relation_filenode(%s)", table) == before:
        raise Problem(f"{table} was not rewritten. Run this with the DATABASE_URL of the tables’ owner.")
    # VACUUM FULL leaves the cut-off that it used in relfrozenxid, so this holds whatever kept it back.
    kept = "SELECT 1 FROM pg_class WHERE oid = %s::regclass AND age(relfrozenxid) > age(%s::xid8::xid)"
    if _query(kept, table, start):
        raise Refused(
            f"PostgreSQL rewrote {table} but may have kept its dead rows, for a standby that has just "
            "connected or because vacuum_defer_cleanup_age is set. The scrub is not done.",
            code="blocked",
        )


def _vacuum(table: str) -> None:
    for attempt in range(LOCK_ATTEMPTS):
        time.sleep(LOCK_TIMEOUT if attempt else 0)  # For the queries that queued.
        try:
            _query(f'VACUUM (FULL, ANALYZE) "{table}"')
            return
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                raise
    raise Refused(
        f"Another session keeps a lock on {table}, so the scrub is not done. Try again later.", code="blocked"
    )


def _query(statement: str, *values: str) -> list[Any]:
    """The first column."""
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)
        return [row[0] for row in cursor.fetchall()] if cursor.description else []
