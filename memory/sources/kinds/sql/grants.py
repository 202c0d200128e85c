"""What an erasure needs and the database's role may not do."""

import os
import re
from collections import defaultdict

import sqlalchemy as sa

from memory.sources.kinds.sql.maps import Erase
from memory.sources.kinds.sql.rows import Reader
from memory.sources.support import sql

_NAMED = 8  # Tables in one message.
_POSTGRESQL = """
SELECT has_table_privilege(c.oid, 'DELETE'), has_any_column_privilege(c.oid, 'UPDATE'),
  pg_has_role(relowner, 'USAGE') OR pg_has_role(datdba, 'USAGE') OR CASE
    WHEN current_setting('server_version_num')::int >= 170000 THEN has_table_privilege(c.oid, 'MAINTAIN') ELSE false END
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_database ON datname = current_database()
WHERE nspname = :schema AND relname = :name
"""
_STATISTICS = (
    "ownership (or MAINTAIN, from PostgreSQL 17), without which statistics keep samples of deleted rows,"
)
UNSEEN = "SELECT on the whole database, without which some tables may be hidden from it"


def missing_grants(database: sql.Database, reader: Reader) -> list[str]:
    """Returns each grant that an erasure needs and the role lacks, with its tables."""
    changed = {
        name: entry.erase
        for name, entry in reader.map.entries.items()
        if entry.erase in (Erase.DELETE, Erase.BLANK) and entry.is_tied
    }
    if database.path:
        writable = os.access(database.path, os.W_OK) and os.access(database.path.parent, os.W_OK)
        return [] if writable else ["the right to write its file and that file’s folder"]
    lacking: dict[str, list[str]] = defaultdict(list)
    for name, erase in changed.items():
        table, needed = reader.tables[name], "DELETE" if erase == Erase.DELETE else "UPDATE"
        if database.postgresql:
            asked = reader.connection.execute(
                sa.text(_POSTGRESQL), {"schema": table.schema, "name": table.bare_name}
            )
            deletes, updates, analyses = asked.one()
            lacking[needed] += [name] * (not (deletes if erase == Erase.DELETE else updates))
            lacking[_STATISTICS] += [name] * (not analyses)
        else:
            held = _mysql_grants(reader.connection, name)
            for each in (needed, *["INSERT"] * table.full_text):  # OPTIMIZE TABLE asks for INSERT.
                lacking[each] += [name] * held.isdisjoint([each, "ALL PRIVILEGES"])
    said = [f"{grant} on {_listed(names)}" for grant, names in lacking.items() if names]
    return said + [UNSEEN] * may_miss_tables(reader)


def may_miss_tables(reader: Reader) -> bool:
    """MariaDB and MySQL do not show a role the tables on which it has no grant."""
    return reader.dialect == "mysql" and _mysql_grants(reader.connection, "*").isdisjoint(
        ["SELECT", "ALL PRIVILEGES"]
    )


def _mysql_grants(connection: sa.Connection, table: str) -> set[str]:
    current, held = connection.exec_driver_sql("SELECT database()").scalar() or "", set[str]()
    for (line,) in connection.exec_driver_sql("SHOW GRANTS"):
        if found := re.match(r"GRANT (.+?) ON `?(.+?)`?\.`?(.+?)`? TO ", line):
            form = re.sub(
                r"\\(.)|(.)",
                lambda mark: {"%": ".*", "*": ".*", "_": "."}.get(mark[2]) or re.escape(mark[1] or mark[2]),
                found[2],
            )
            if re.fullmatch(form, current) and found[3] in ("*", table):
                held.update(found[1].split(", "))
    return held


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)
