"""The small SQL layer that the sources over an agent framework's own database share."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg

from memory.sources import outside
from memory.sources.bare import BareIds
from memory.sources.base import Scrub, SourceError
from memory.sources.outside import Setting
from memory.sources.support import sqlite
from memory.store.subjects import Subject

SQLITE = "sqlite:///"
URL = Setting("url", "Database address", "sqlite:///PATH or postgresql://…")
REWRITTEN = Scrub(
    True, "Its SQLite files were rewritten and their logs emptied, so they hold no deleted byte."
)
_DEAD_ROWS = "PostgreSQL keeps dead rows in its files until VACUUM FULL, and in its write-ahead log."


class Session:
    """One transaction. Statements mark their values with `?` on either database."""

    def __init__(self, connection: Any, postgresql: bool) -> None:
        self._connection, self.postgresql = connection, postgresql

    def rows(self, statement: str, *values: Any) -> list[tuple[Any, ...]]:
        return self._execute(statement, values).fetchall()

    def column(self, statement: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.rows(statement, *values)]

    def run(self, statement: str, *values: Any) -> int:
        return self._execute(statement, values).rowcount

    def schema(self, known: Mapping[str, str], family: tuple[str, ...] = ()) -> set[str]:
        """Which of the known tables are there. Refuses one that lacks a column, or a new one of their family."""
        listing = (
            "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table'"
        )
        if self.postgresql:  # information_schema would leave out the tables that this role cannot read.
            listing = (
                "SELECT relname::text, attname::text FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid "
                "WHERE relkind IN ('r', 'p') AND pg_table_is_visible(c.oid) AND NOT relispartition"
            )
        found = set(
            self.rows(listing if self.postgresql else f"{listing} AND m.sql NOT LIKE 'CREATE VIRTUAL%'")
        )
        tables = {table for table, _ in found}
        odd = {table for table in tables - known.keys() if table.startswith(family)} if family else set()
        odd |= {
            table
            for table in tables & known.keys()
            for column in known[table].split()
            if (table, column) not in found
        }
        if odd:
            raise SourceError(f"Its schema is not one that Expunge knows: see the table {min(odd)}.")
        if not tables & known.keys():
            raise SourceError("It has none of the framework’s tables. Is it the right database?")
        return tables & known.keys()

    def _execute(self, statement: str, values: Sequence[Any]) -> Any:
        return self._connection.execute(
            statement.replace("?", "%s") if self.postgresql else statement, values
        )


class Database:
    def __init__(self, url: str) -> None:
        self._url = url
        self.path = Path(url.removeprefix(SQLITE)) if url.startswith(SQLITE) else None

    @contextmanager
    def open(self, *, write: bool = False) -> Iterator[Session]:
        """Read-only unless asked. A database that is missing is never created."""
        if self.path:
            if not self.path.is_file():
                raise SourceError("Its database file is missing.")
            with sqlite.connect(self.path, write=write) as database:
                yield Session(database, False)
            return
        with self._postgresql() as connection:
            connection.read_only = not write
            # With row security on, a policy would hide rows without a word. Off, it is an error.
            connection.execute(
                "SET LOCAL lock_timeout = '10s'; "
                "SET LOCAL statement_timeout = '5min'; SET LOCAL row_security = off"
            )
            yield Session(connection, True)

    def scrub(self, tables: Collection[str]) -> Scrub:
        if self.path:
            sqlite.scrub([self.path])
            return REWRITTEN
        warnings: list[object] = []
        with self._postgresql(autocommit=True) as connection:
            # For a role that owns no table, ANALYZE only warns.
            connection.add_notice_handler(warnings.append)
            stale = False
            for table in sorted(tables):
                connection.execute(f"ANALYZE {table}")
                if not connection.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone():
                    # ANALYZE leaves an empty table's old samples, and only a superuser can drop them.
                    with suppress(psycopg.errors.InsufficientPrivilege):
                        connection.execute("DELETE FROM pg_statistic WHERE starelid = %s::regclass", [table])
                    sampled = "SELECT 1 FROM pg_stats WHERE tablename = %s AND schemaname = ANY(current_schemas(false))"
                    stale |= bool(connection.execute(sampled, [table]).fetchone())
        if stale or warnings:
            return Scrub(
                False,
                f"Its planner statistics may still show samples of the data. {_DEAD_ROWS}",
                readable=True,
            )
        return Scrub(False, f"Its planner statistics were renewed. {_DEAD_ROWS}")

    @contextmanager
    def _postgresql(self, *, autocommit: bool = False) -> Iterator[psycopg.Connection[Any]]:
        """The server's own message can quote a value or a password, so only its kind is passed on."""
        try:
            with psycopg.connect(self._url, connect_timeout=5, autocommit=autocommit) as connection:
                yield connection
        except psycopg.Error as error:
            why = type(error).__name__ if error.sqlstate else "no connection, or the sign-in was refused"
            raise SourceError(f"Its database cannot be used ({why}).") from None


class SqlSource(BareIds):
    """A source that is one database, named by the setting `URL`."""

    batch_size = 1000

    @classmethod
    def clean(cls, config: dict[str, str]) -> dict[str, str]:
        return config | {"url": _clean_url(config["url"])}

    @property
    def database(self) -> Database:
        return Database(self.config["url"])

    @abstractmethod
    def tables(self, session: Session) -> Collection[str]:
        """Those of its tables that are there and hold people's data. See `Session.schema`."""

    def check(self) -> None:
        self.find(Subject(()))

    def scrub(self) -> Scrub:
        with self.database.open() as session:
            tables = self.tables(session)
        return self.database.scrub(tables)


def _clean_url(url: str) -> str:
    if url.startswith(SQLITE):
        path = Path(url.removeprefix(SQLITE)).expanduser()
        rooted = Path("/") / path  # Three slashes before an absolute path are an easy slip.
        return SQLITE + outside.absolute(str(rooted if rooted.is_file() and not path.is_file() else path))
    scheme, found, rest = url.partition("://")
    known = found and scheme.partition("+")[0] in ("postgres", "postgresql")
    outside.require(known, "url", "Give sqlite:///PATH or postgresql://…")
    return f"postgresql://{rest}"
