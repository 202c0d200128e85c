"""The contract's fixtures: for each kind of source, a module of that name with a `World`."""

import hashlib
import os
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from importlib.util import find_spec
from unittest.mock import patch

from memory.sources.testing import World
from tests.fakes.server import Reply
from tests.support import need


class Served(World):
    """A store behind a fake HTTP server, which is `self.fake`."""

    def break_down(self):
        working = self.fake.interfere
        self.fake.interfere = lambda call, answer: Reply(503, headers={"Retry-After": "0"})
        return lambda: setattr(self.fake, "interfere", working)

    def stop(self):
        self.fake.__exit__()


class Framework(World):
    """A store that the real library writes, with its telemetry off and SQLite's secure_delete off."""

    many = 250
    needs = ""

    def __init__(self, *args):
        need(find_spec(self.needs), f"{self.needs} is not installed: make .venv/with-frameworks")
        os.environ |= {
            "MEM0_TELEMETRY": "False",
            "LANGSMITH_TRACING": "false",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
        }
        self.stack = ExitStack()
        connect = sqlite3.connect

        def leaving_deleted_bytes(*args, **options):
            """Debian's SQLite zeroes freed space by default, which would hide a missing scrub."""
            connection = connect(*args, **options)
            if "expunge.sqlite3" not in str(args[:1]):
                connection.execute("PRAGMA secure_delete=OFF")
                connection.execute("PRAGMA synchronous=OFF")
            return connection

        self.stack.enter_context(patch("sqlite3.connect", leaving_deleted_bytes))
        super().__init__(*args)

    def library_delete(self, identifier):
        """Delete the person as the library's own documentation says to."""
        raise NotImplementedError

    def vectors(self, identifier):
        """How many of their embeddings are in a table that holds no text. None if there is no such table."""

    def rows_with(self, text):
        """How many rows of any table hold the text."""
        rows = 0
        for path in [*self.folder.rglob("*.db"), *self.folder.rglob("*.sqlite")]:
            with closing(sqlite3.connect(path)) as database:
                for (table,) in database.execute(
                    "SELECT name FROM sqlite_master WHERE type = 'table'"
                ).fetchall():
                    rows += sum(text in str(row) for row in database.execute(f"SELECT * FROM {table}"))
        return rows

    def holds(self, text):
        return bool(self.rows_with(text))

    def bytes_with(self, text):
        """In another process: closing a database's file here would drop this one's locks on it."""
        count = "import sys, pathlib; files = filter(pathlib.Path.is_file, pathlib.Path(sys.argv[1]).rglob('*')); "
        count += "print(sum(file.read_bytes().count(sys.argv[2].encode()) for file in files))"
        return int(subprocess.check_output([sys.executable, "-c", count, self.folder, text]))

    def break_down(self):
        away = self.folder.with_name("away")
        self.folder.rename(away)
        return lambda: away.rename(self.folder)

    def stop(self):
        self.stack.close()


def embedding(text):
    """Stands in for a model."""
    return [byte / 255 for byte in hashlib.sha256(text.encode()).digest()[:8]]
