"""Other programs' databases, through SQLAlchemy Core."""

import re
import sqlite3
import time
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any

import psycopg
import pymysql
import sqlalchemy as sa
from pydantic import AfterValidator, Field

from memory import addresses
from memory.sources.abilities import Scrub, Scrubs
from memory.sources.base import PLACE, Item, Kind, Settings, Source, SourceError
from memory.sources.support import activity, files, kept_connections, sqlite

SQLITE = "sqlite:///"
REWRITTEN = Scrub(
    True, "Its SQLite files were rewritten and their logs emptied, so they hold no deleted byte."
)
_DEAD_ROWS = "PostgreSQL keeps dead rows in its files until VACUUM FULL, and in its write-ahead log."
_GUARDS = {
    "sqlite": "PRAGMA foreign_keys = ON",
    "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    "mysql": "SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE",
}
_SCHEMES = {"postgres": "postgresql", "postgresql": "postgresql", "mysql": "mysql", "mariadb": "mysql"}


class DatabaseError(SourceError):
    """`said` is the database's own message. It can quote a value, so it is shown to the operator and never stored."""

    def __init__(self, what: str, why: str, said: str) -> None:
        super().__init__(f"{what} ({why}).")
        self.why, self.said = why, said


def clean_url(url: str, *, mysql: bool = False) -> str:
    """Returns the address without a driver's name, and with an absolute path. Raises ValueError."""
    scheme, found, rest = url.partition("://")
    scheme = scheme.partition("+")[0]
    if scheme == "sqlite" and rest.startswith("/"):
        path = Path(rest[1:]).expanduser()
        rooted = Path("/") / path  # Three slashes before an absolute path are an easy slip.
        return SQLITE + files.absolute(str(rooted if rooted.is_file() and not path.is_file() else path))
    if not found or _SCHEMES.get(scheme) not in ("postgresql", "mysql" if mysql else ""):
        raise ValueError(f"Give sqlite:///PATH{', mariadb://…' * mysql} or postgresql://…")
    return f"{_SCHEMES[scheme]}://{rest}"


class SqlSettings(Settings):
    url: Annotated[str, AfterValidator(clean_url)] = Field(
        title="Database address", description="sqlite:///PATH or postgresql://…"
    )
    schema_name: str = Field(
        "",
        alias="schema",
        title="Schema",
        description="On PostgreSQL, if its tables are not on the search path",
    )


def table(name: str, columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns.split()))


class Database:
    def __init__(self, url: str, schema: str = "", *, seconds: float = 300) -> None:
        """A statement is stopped after `seconds`."""
        self._url, self._schema, self._seconds = addresses.escaped(url), schema, seconds
        self.path = Path(url.removeprefix(SQLITE)) if url.startswith(SQLITE) else None
        self.postgresql = url.startswith("postgresql:")

    @contextmanager
    def open(self, *, write: bool = False, guarded: bool = False) -> Iterator[sa.Connection]:
        """One transaction, which the database itself keeps read-only unless asked. A missing one is never created.

        A `guarded` one enforces foreign keys, and cannot cascade to a row that was written since it looked.
        """
        if self.path and not self.path.is_file():
            raise SourceError("Its database file is missing.")
        with errors():
            engine = self._engine(write)
        with errors(), kept_connections.using(engine), engine.begin() as connection:
            if guarded:
                connection.exec_driver_sql(_GUARDS[connection.dialect.name])
            if self.path:
                self._begin_sqlite(connection, write)
            elif self.postgresql:
                self._begin_postgresql(connection, write)
            else:
                self._begin_mysql(connection, write)
            yield connection

    @contextmanager
    def open_briefly(self) -> Iterator[sa.Connection]:
        """For many small reads. On SQLite, where a reader can keep the app from writing, each lets go at once."""
        with self.open() as connection:
            if self.path:
                connection.exec_driver_sql("COMMIT")
                _driver(connection).set_progress_handler(activity.note, 100_000)
            yield connection

    def tables(
        self, connection: sa.Connection, known: Mapping[str, str], family: tuple[str, ...] = ()
    ) -> set[str]:
        """Returns the known tables that are there. Raises SourceError for none, a changed one or a new relative."""
        there = set(sa.inspect(connection).get_table_names())
        odd = {name for name in there - known.keys() if name.startswith(family)}
        odd |= {name for name in there & known.keys() if set(known[name].split()) - columns(connection, name)}
        if odd:
            raise SourceError(f"Its schema is not one that Expunge knows: see the table {min(odd)}.")
        if not there & known.keys():
            hint = "Is it the right database?"
            if others := ", ".join(self._other_schemas(connection, known)):
                hint = f"They are in: {others}. Name one in the `schema` setting."
            raise SourceError(f"It has none of the framework’s tables. {hint}")
        return there & known.keys()

    def elsewhere(self, connection: sa.Connection, known: Collection[str]) -> list[Item]:
        """An item that cannot be read, for each other schema with such tables, unless the settings name a schema.

        They are not searched, since each may be another tenant's, whose users have the same IDs.
        """
        return [
            Item(Kind.RECORDS, "", *PLACE, f"schema {name}", f"schema {name}", fixed=True, undecodable=True)
            for name in ([] if self._schema else self._other_schemas(connection, known))
        ]

    def scrub(self, tables: Collection[sa.TableClause]) -> Scrub:
        if self.path:
            sqlite.scrub([self.path])
            return REWRITTEN
        if not self.postgresql:
            return Scrub(False, "Its database may keep deleted rows in its files and logs.")
        warnings: list[object] = []
        stale = False
        with self.open(write=True) as connection:
            # For a role that owns no table, ANALYZE only warns.
            _driver(connection).add_notice_handler(warnings.append)
            connection.detach()  # So that the handler serves nobody else.
            for each in sorted(tables, key=lambda each: each.fullname):
                quoted = connection.dialect.identifier_preparer.format_table(each)
                connection.exec_driver_sql(f"ANALYZE {quoted}")
                if not connection.execute(sa.select(1).select_from(each).limit(1)).first():
                    stale |= _keeps_samples(connection, quoted)
        if stale or warnings:
            note = f"Its planner statistics may still show samples of the data. {_DEAD_ROWS}"
            return Scrub(False, note, readable=True)
        return Scrub(False, f"Its planner statistics were renewed. {_DEAD_ROWS}")

    def _other_schemas(self, connection: sa.Connection, known: Collection[str]) -> list[str]:
        if not self.postgresql:
            return []
        listing = sa.text(
            "SELECT DISTINCT nspname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
            "WHERE relkind IN ('r', 'p') AND relname = ANY(:names) AND NOT pg_table_is_visible(c.oid) ORDER BY 1"
        )
        return list(connection.scalars(listing, {"names": list(known)}))

    def _engine(self, write: bool) -> sa.Engine:
        if self.path:
            return _sqlite_engine(self.path, write)
        return _postgresql_engine(self._url) if self.postgresql else _mysql_engine(self._url, self._seconds)

    def _begin_sqlite(self, connection: sa.Connection, write: bool) -> None:
        deadline = time.monotonic() + self._seconds

        def is_late() -> bool:
            activity.note()
            return time.monotonic() > deadline

        _driver(connection).set_progress_handler(is_late, 100_000)
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

    def _begin_postgresql(self, connection: sa.Connection, write: bool) -> None:
        # With row security on, a policy would hide rows without a word. Off, it is an error.
        settings = [
            f"TRANSACTION READ {'WRITE' if write else 'ONLY'}",
            "LOCAL lock_timeout = '10s'",
            f"LOCAL statement_timeout = {self._seconds * 1000:.0f}",
            "LOCAL row_security = off",
        ]
        if self._schema:
            settings.append('LOCAL search_path = "' + self._schema.replace('"', '""') + '"')
        statements = "; ".join(f"SET {each}" for each in settings)
        connection.exec_driver_sql(statements, execution_options={"no_parameters": True})

    def _begin_mysql(self, connection: sa.Connection, write: bool) -> None:
        limit = f"max_execution_time = {self._seconds * 1000:.0f}"
        if getattr(connection.dialect, "is_mariadb", False):
            limit = f"max_statement_time = {self._seconds}"
        connection.exec_driver_sql(f"SET SESSION {limit}")
        connection.exec_driver_sql(f"START TRANSACTION READ {'WRITE' if write else 'ONLY'}")


# An engine is kept, since its first connection costs several queries and it remembers compiled statements.
# Each hides parameters, because an error must not quote the values, which are IDs.


@lru_cache(maxsize=64)
def _sqlite_engine(path: Path, write: bool) -> sa.Engine:
    return sa.create_engine(
        "sqlite://",
        creator=lambda: sqlite.opened(path, write=write),
        poolclass=sa.NullPool,
        hide_parameters=True,
    )


@lru_cache(maxsize=64)
def _mysql_engine(address: str, seconds: float) -> sa.Engine:
    url = sa.make_url(address.replace("mysql", "mysql+pymysql", 1))
    _, options = sa.create_engine(url).dialect.create_connect_args(url)
    waits = {"connect_timeout": 5, "read_timeout": seconds + 5}
    # Making one loads every trusted certificate, which takes far longer than connecting.
    unconnected = pymysql.Connection(**{**options, **waits}, defer_connect=True)

    def connect() -> Any:
        connection = copy(unconnected)
        connection.connect()
        return connection

    return sa.create_engine(url, creator=connect, poolclass=sa.NullPool, hide_parameters=True)


@lru_cache(maxsize=64)
def _postgresql_engine(url: str) -> sa.Engine:
    """Its pool is emptied by `kept_connections`."""
    return sa.create_engine(
        "postgresql+psycopg://",
        # libpq reads the address, so that all of its options work. A prepared statement would outlive a migration.
        creator=lambda: psycopg.connect(url, connect_timeout=5, prepare_threshold=None),
        use_native_hstore=False,
        hide_parameters=True,
        max_overflow=-1,
        pool_pre_ping=True,
        pool_recycle=30,  # Seconds. A firewall may drop an idle connection without a word.
    )


class SqlSource(Source, Scrubs):
    """A kind whose data is in one SQL database. It names its tables, and gets `check` and the scrub from that."""

    settings: SqlSettings
    batch_size = 1000

    @abstractmethod
    def tables(self, connection: sa.Connection) -> Collection[str]:
        """Returns the names of its tables that are there. Raises SourceError for a schema that it does not know."""

    @cached_property
    def database(self) -> Database:
        return Database(self.settings.url, self.settings.schema_name)

    def check(self) -> None:
        with self.database.open() as connection:
            self.tables(connection)

    def sqlite_files(self) -> list[Path]:
        return [self.database.path] if self.database.path else []

    def scrub(self) -> Scrub:
        with self.database.open() as connection:
            tables = self.tables(connection)
        return self.database.scrub(list(map(sa.table, tables)))


def delete(connection: sa.Connection, name: str, /, **where: object) -> bool:
    """Deletes a table's rows whose columns have these values. Returns whether there were any."""
    rows = table(name, " ".join(where))
    tests = (rows.c[column] == value for column, value in where.items())
    return connection.execute(rows.delete().where(*tests)).rowcount > 0


def totals(text: sa.ColumnElement[Any], time: sa.ColumnElement[Any]) -> tuple[Any, Any, Any, Any]:
    """Returns the aggregates for a group of messages: their count, their size, and the first and last time."""
    return sa.func.count(), sa.func.sum(sa.func.length(text)), sa.func.min(time), sa.func.max(time)


def columns(connection: sa.Connection, name: str) -> set[str]:
    return set(connection.execute(sa.select(sa.text("*")).select_from(sa.table(name)).limit(0)).keys())


def _keeps_samples(connection: sa.Connection, name: str) -> bool:
    """ANALYZE leaves an empty table's old samples, and only a superuser can drop them."""
    with suppress(sa.exc.ProgrammingError), connection.begin_nested():
        connection.execute(
            sa.text("DELETE FROM pg_statistic WHERE starelid = CAST(:name AS regclass)"), {"name": name}
        )
    sampled = sa.text(
        "SELECT 1 FROM pg_stats WHERE (schemaname, tablename) = "
        "(SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
        "WHERE c.oid = CAST(:name AS regclass))"
    )
    return bool(connection.execute(sampled, {"name": name}).first())


def _driver(connection: sa.Connection) -> Any:
    return connection.connection.driver_connection


@contextmanager
def errors(what: str = "Its database cannot be used") -> Iterator[None]:
    """Raises DatabaseError, with `what` and a code for the cause, in place of the driver's error."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        cause = error.orig
        if isinstance(cause, sqlite3.Error):
            lacking = re.fullmatch(r"no such (module|function|tokenizer|collation sequence): \w+", str(cause))
            why = lacking[0] if lacking else getattr(cause, "sqlite_errorname", "error")
        elif isinstance(cause, psycopg.Error):
            why = type(cause).__name__ if cause.sqlstate else "no connection, or the sign-in was refused"
        else:
            why = f"error {next((each for each in getattr(cause, 'args', ()) if isinstance(each, int)), 0)}"
        raise DatabaseError(what, why, addresses.without_password(str(cause).strip())) from None
