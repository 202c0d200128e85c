"""Databases that stand for an app's own, on each server that Expunge can read."""

import getpass
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import pymysql
import pytest

from tests.faults.servers import free_port, postgres, until
from tests.support import lasting, lasting_folder, need, server_program

SERVERS = ["sqlite", "postgresql", "mariadb"]
on_each_server = pytest.mark.parametrize("server", SERVERS)


class App(NamedTuple):
    url: str
    connection: object

    @property
    def server(self):
        return self.url.partition(":")[0]

    def run(self, statement, *values):
        """Each `?` stands for a value."""
        cursor = self.connection.cursor()
        marked = statement if self.server == "sqlite" or not values else statement.replace("?", "%s")
        cursor.execute(marked, *[values] * bool(values))
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else None

    def script(self, statements):
        for statement in filter(str.strip, statements.split(";\n")):
            self.run(statement)

    def insert(self, table, **row):
        self.run(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values()
        )

    def rows(self):
        """Every row, by table."""
        listing = {
            "sqlite": "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'",
            "postgresql": "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = 'public'",
            "mariadb": "SHOW TABLES",
        }
        names = [name for (name,) in self.run(listing[self.server])]
        mark = '"' * (self.server == "sqlite")
        return {name: sorted(self.run(f"SELECT * FROM {mark}{name}{mark}"), key=repr) for name in names}

    def holds(self, text):
        """In a row, in PostgreSQL's statistics, or in a SQLite file's bytes."""
        seen = [self.rows()]
        if self.server == "postgresql":
            seen += self.run("SELECT s::text FROM pg_stats s WHERE schemaname = 'public'")
        if self.server == "sqlite":  # In another process: closing the file here would drop this one's locks.
            path = Path(self.url.removeprefix("sqlite:///"))
            seen.append(subprocess.check_output(["cat", *path.parent.glob(f"{path.name}*")]))
        return text.lower() in str(seen).lower()


def on(server, folder):
    return {"sqlite": lambda: sqlite(folder), "postgresql": postgresql, "mariadb": mariadb}[server]()


@contextmanager
def sqlite(folder):
    with closing(
        sqlite3.connect(folder / "shop.db", isolation_level=None, check_same_thread=False)
    ) as connection:
        # Debian's SQLite zeroes freed space by default, which would hide a missing scrub.
        connection.executescript("PRAGMA secure_delete = OFF; PRAGMA synchronous = OFF")
        yield App(f"sqlite:///{folder}/shop.db", connection)


@contextmanager
def postgresql(server=None):
    if not (server := server or os.environ.get("TEST_DATABASE_URL")):
        pytest.skip("Needs postgresql: set TEST_DATABASE_URL")
    name = f"expunge_app_{uuid4().hex}"
    url = urlsplit(server)._replace(path=f"/{name}").geturl()
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            with psycopg.connect(url, autocommit=True) as connection:
                yield App(url, connection)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def mariadb():
    name, port = f"app_{uuid4().hex}", _mariadb_port()
    with pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True) as connection:
        connection.cursor().execute(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        connection.select_db(name)
        yield App(f"mariadb://root@127.0.0.1:{port}/{name}", connection)


@cache
def pgvector_server():
    """The address of a PostgreSQL of its own, with pgvector."""
    return lasting.enter_context(
        postgres(lasting_folder() / "cluster", programs=server_program("initdb").parent)
    )


@cache
def _mariadb_port():
    return lasting.enter_context(_mariadb_server(lasting_folder()))


@contextmanager
def _mariadb_server(folder):
    """A server of its own, so that no other is needed or touched. Gives its port."""
    program = shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")
    need(program and shutil.which("mariadb-install-db"), "MariaDB's server is not installed")
    port, common = free_port(), ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
    install = ["mariadb-install-db", *common, "--auth-root-authentication-method=normal", "--skip-test-db"]
    subprocess.run(install, check=True, capture_output=True)
    listen = [
        f"--port={port}",
        "--bind-address=127.0.0.1",
        "--socket=socket",
        "--innodb-flush-log-at-trx-commit=0",
    ]
    server = subprocess.Popen([program, *common, *listen], stderr=subprocess.DEVNULL)

    def answers():
        with suppress(pymysql.Error), pymysql.connect(host="127.0.0.1", port=port, user="root"):
            return True

    try:
        until(answers, "MariaDB")
        yield port
    finally:
        server.kill()
        server.wait()
