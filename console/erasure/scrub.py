"""Getting deleted data out of the console's own database, and saying exactly how far that went."""

from collections.abc import Callable

from django.db import connection

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import dead_rows, rewrites
from console.erasure.models import Erasure
from console.erasure.stored_fields import personal_columns
from memory import scrubbing
from memory.errors import Refused

Report = dict[str, list[str]]

_DISK = "Blocks that the file system has freed, snapshots and replicas."
_NO_STATISTICS = "PostgreSQL keeps no planner statistics for the columns that hold personal data."
_STATISTICS = "PostgreSQL’s planner statistics, which may hold samples of deleted values."
_DEAD_ROWS = "Dead rows in PostgreSQL’s table and index files, until `expunge scrub` rewrites them."
_LOGS = "PostgreSQL’s write-ahead log, its archives and the server’s own log."


def after(erasure: Erasure, gather: Callable[[], None]) -> bool:
    """Scrub for an erasure whose traces are cleared. False if it must wait, for its turn or for a reader."""
    if connection.vendor != "sqlite":
        report = _postgresql(["The rows were deleted, and no query returns them."], [_DEAD_ROWS])
        Erasure.objects.filter(pk=erasure.pk, scrub__isnull=True).update(scrub=report)
    elif not rewrites.serve(erasure, gather):
        return False
    erasure.refresh_from_db(fields=["scrub"])
    return True


@action(May.OPERATE, "scrub.rewrite", "Rewrite the database")
def rewrite(*, actor: Actor) -> Report:
    """The heavy scrub, for every workspace at once. It locks each table while it rewrites it."""
    report = _rewrite_sqlite() if connection.vendor == "sqlite" else _rewrite_postgresql()
    log.record(actor, Event.SCRUBBED, database=connection.vendor)
    return report


def keep_no_statistics(**_: object) -> None:
    """Runs after every migration.

    ANALYZE copies sample values into pg_stats, where they outlive a DELETE, and even a later ANALYZE if the
    table is empty by then. So they are never gathered.
    """
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        for table, column in personal_columns():
            cursor.execute(
                "SELECT 1 FROM pg_attribute WHERE attrelid = to_regclass(%s) AND attname = %s "
                "AND attstattarget IS DISTINCT FROM 0",
                [table, column],
            )
            if cursor.fetchone():
                cursor.execute(f'ALTER TABLE "{table}" ALTER COLUMN "{column}" SET STATISTICS 0')


def _rewrite_sqlite() -> Report:
    try:
        rewrites.now()
    except scrubbing.Blocked:
        raise Refused(
            "Another program is using the database. Close it and try again.", code="blocked"
        ) from None
    return rewrites.REPORT


def _rewrite_postgresql() -> Report:
    tables = sorted({table for table, _ in personal_columns()})
    dead_rows.remove(tables)
    return _postgresql(
        [f"{len(tables)} tables and their indexes were rewritten without their dead rows."], []
    )


def _postgresql(done: list[str], not_done: list[str]) -> Report:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stats WHERE schemaname = current_schema() AND tablename = ANY(%s::name[]) "
            "AND tablename || '.' || attname = ANY(%s)",
            [[table for table, _ in personal_columns()], [".".join(pair) for pair in personal_columns()]],
        )
        if cursor.fetchone():
            return {"done": done, "not_done": [_STATISTICS, *not_done, _LOGS, _DISK]}
    return {"done": [*done, _NO_STATISTICS], "not_done": [*not_done, _LOGS, _DISK]}
