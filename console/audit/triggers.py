"""The database's own refusal to change the log."""

from django.db import connection

from console.audit.models import Entry

TABLE = Entry._meta.db_table
_REFUSAL = "The audit log is append-only"
_ABORT = f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"

_SQLITE = {
    "log_no_update": f"BEFORE UPDATE ON {TABLE} {_ABORT}",
    "log_no_delete": f"BEFORE DELETE ON {TABLE} {_ABORT}",
    # INSERT OR REPLACE deletes without firing the trigger above, unless the connection opts in.
    "log_no_replace": f"BEFORE INSERT ON {TABLE} WHEN EXISTS (SELECT 1 FROM {TABLE} WHERE id = NEW.id "
    f'OR (workspace_id = NEW.workspace_id AND "index" = NEW."index")) {_ABORT}',
}
_CREATE_SQLITE = [f"CREATE TRIGGER {name} {body}" for name, body in _SQLITE.items()]
_POSTGRESQL = [
    "CREATE OR REPLACE FUNCTION log_refuse() RETURNS trigger LANGUAGE plpgsql AS "
    f"$$ BEGIN RAISE EXCEPTION '{_REFUSAL}' USING ERRCODE = 'integrity_constraint_violation'; END $$",
    f"CREATE OR REPLACE TRIGGER log_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON {TABLE} "
    "FOR EACH STATEMENT EXECUTE FUNCTION log_refuse()",
    f"ALTER TABLE {TABLE} ENABLE ALWAYS TRIGGER log_no_change",
]


def install(**_: object) -> None:
    """Runs after every migration, because SQLite drops a table's triggers when a column is altered."""
    if TABLE not in connection.introspection.table_names():
        return
    pairs = zip(_SQLITE, _CREATE_SQLITE, strict=True)
    sqlite = [each for name, create in pairs for each in (f"DROP TRIGGER IF EXISTS {name}", create)]
    with connection.cursor() as cursor:
        for statement in sqlite if connection.vendor == "sqlite" else _POSTGRESQL:
            cursor.execute(statement)


def installed() -> bool:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT sql FROM sqlite_master WHERE type = 'trigger'")
            return set(_CREATE_SQLITE) <= {sql for (sql,) in cursor}
        cursor.execute(
            "SELECT 1 FROM pg_trigger WHERE tgrelid = %s::regclass AND tgname = 'log_no_change' "
            "AND tgenabled IN ('A', 'O')",
            [TABLE],
        )
        return cursor.fetchone() is not None
