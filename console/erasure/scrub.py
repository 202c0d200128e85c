"""Getting deleted data out of the console's own database, and saying exactly how far that went."""

from pathlib import Path

from django.db import connection
from filelock import FileLock

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure.inventory import personal_columns
from console.erasure.models import Erasure
from memory import scrubbing
from memory.errors import Problem, Refused

Report = dict[str, list[str]]

_DISK = "Blocks that the file system has freed, snapshots and replicas."
_SQLITE: Report = {
    "done": [
        "The SQLite database was rewritten and its write-ahead log emptied, so its files hold no deleted byte."
    ],
    "not_done": [_DISK],
}
_NO_STATISTICS = "PostgreSQL keeps no planner statistics for the columns that hold personal data."
_STATISTICS = "PostgreSQL’s planner statistics, which may hold samples of deleted values."
_DEAD_ROWS = "Dead rows in PostgreSQL’s table and index files, until `expunge scrub` rewrites them."
_LOGS = "PostgreSQL’s write-ahead log, its archives and the server’s own log."


def after(erasure: Erasure) -> bool:
    """Scrub for an erasure whose traces are cleared, and for any others that wait. False if blocked."""
    waiting = Erasure.objects.filter(state=Erasure.State.CLEARED, scrub__isnull=True)
    if connection.vendor == "sqlite":
        with FileLock(f"{_sqlite_path()}.scrub-lock"):
            served = list(waiting.values_list("pk", flat=True))  # Before the scrub starts, not after.
            if erasure.pk in served:
                try:
                    scrubbing.scrub_sqlite(_sqlite_path())
                except scrubbing.Blocked:
                    return False
                waiting.filter(pk__in=served).update(scrub=_SQLITE)
    else:
        report = _postgresql(["The rows were deleted, and no query returns them."], [_DEAD_ROWS])
        waiting.filter(pk=erasure.pk).update(scrub=report)
    erasure.refresh_from_db(fields=["scrub"])
    return True


@action(May.OPERATE)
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
        scrubbing.scrub_sqlite(_sqlite_path())
    except scrubbing.Blocked:
        raise Refused(
            "Another program is reading the database. Close it and try again.", code="blocked"
        ) from None
    return _SQLITE


def _rewrite_postgresql() -> Report:
    tables = sorted({table for table, _ in personal_columns()})
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_current_xact_id()::text")
        [now] = cursor.fetchone()
        # VACUUM keeps the dead rows that an older transaction could still see, and does not say so.
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
            "AND pid <> pg_backend_pid() AND backend_type IS DISTINCT FROM 'autovacuum worker' "
            "AND greatest(age(backend_xmin), age(backend_xid)) > age(%s::xid8::xid)",
            [now],
        )
        if cursor.fetchone()[0]:
            raise Refused("An older transaction can still see deleted rows. Try again later.", code="blocked")
        for table in tables:
            cursor.execute("SELECT pg_relation_filenode(%s)", [table])
            before = cursor.fetchone()
            cursor.execute(f'VACUUM (FULL, ANALYZE) "{table}"')
            cursor.execute("SELECT pg_relation_filenode(%s)", [table])
            if cursor.fetchone() == before:  # For a role that does not own the table, VACUUM only warns.
                raise Problem(
                    f"{table} was not rewritten. Run this with the DATABASE_URL of the tables’ owner."
                )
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


def _sqlite_path() -> Path:
    return Path(connection.settings_dict["NAME"])
