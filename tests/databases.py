"""Databases that stand for an app's own, on each server that a link can read."""

import getpass
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import pymysql
import pytest

from tests.faults.servers import free_port, until
from tests.support import need


class App(NamedTuple):
    url: str
    connection: object

    def run(self, statement):
        cursor = self.connection.cursor()
        cursor.execute(statement)
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else None


@contextmanager
def sqlite(folder):
    with closing(sqlite3.connect(folder / "shop.db", isolation_level=None)) as connection:
        yield App(f"sqlite:///{folder}/shop.db", connection)


@contextmanager
def postgresql():
    if not (server := os.environ.get("TEST_DATABASE_URL")):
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
def mariadb(port):
    name = f"app_{uuid4().hex}"
    with pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True) as connection:
        connection.cursor().execute(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        connection.select_db(name)
        yield App(f"mariadb://root@127.0.0.1:{port}/{name}", connection)


@contextmanager
def mariadb_server(folder):
    """A server of its own, so that no other is needed or touched. Gives its port."""
    program = shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")
    need(program and shutil.which("mariadb-install-db"), "MariaDB's server is not installed")
    port, common = free_port(), ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
    install = ["mariadb-install-db", *common, "--auth-root-authentication-method=normal", "--skip-test-db"]
    subprocess.run(install, check=True, capture_output=True)
    listen = [f"--port={port}", "--bind-address=127.0.0.1", "--socket=socket"]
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
