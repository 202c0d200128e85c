"""An invented installation, as `writing.py` makes it and `test_upgrade.py` opens it again.

An archive holds only what Expunge wrote. The outside stores are made afresh each time, by the real libraries.
"""

import json
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path

from django.test import override_settings

from memory import vault
from memory.sources.testing import Ran
from tests import databases
from tests.serving import environment
from tests.support import ROOT

FOLDER = Path(__file__).parent
KINDS = {"1.0": ["folder", "hermes", "introspection", "langgraph", "mem0", "openai-agents", "pantheon"]}
KINDS["2.0"] = [*KINDS["1.0"], "chroma", "files", "http", "langfuse", "redis", "sql"]
# Everyone has a conversation in Expunge's own store, and the first three have two items in every other.
WAITING, HELD, KEPT = "user:invented-waiting", "user:invented-held", "user:invented-kept"
GONE, RUNNING, BOTH = "user:invented-gone", "user:invented-running", "user:invented-both"
COPIED, COPYING = "user:invented-copied", "user:invented-copying"
EVERYONE = [WAITING, HELD, KEPT, GONE, RUNNING, COPIED, COPYING, BOTH]
STAFF = {"ada": "admin", "olivia": "officer", "sam": "support", "aude": "auditor"}
WAITING_NAME = "Wanda Invented"
DUMP = "postgresql.sql"
# The settings that say where a store is, and so differ from run to run.
_PLACES = {"path", "url", "qdrant", "history", "public_key"}


def said_by(person):
    return f"zq9{person.removeprefix('user:invented-')}"


def unpack(archive, folder):
    with tarfile.open(archive) as opened:
        opened.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4.
        opened.extractall(folder)


class Installation:
    """Its data folder is `folder`/data. With no PostgreSQL database it uses the embedded one."""

    def __init__(self, folder, postgresql=None, checkout=ROOT, **settings):
        self.folder, self.data, self.postgresql = folder, folder / "data", postgresql
        self.settings = settings | ({"DATABASE_URL": postgresql.url} if postgresql else {})
        self._shell = subprocess.Popen(
            [sys.executable, FOLDER / "shell.py"],
            cwd=checkout,
            env=environment(self.data, **self.settings),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def close(self):
        self._shell.communicate()

    def run(self, *arguments, typed="", statuses=(0, 3)):
        print(json.dumps([list(map(str, arguments)), typed]), file=self._shell.stdin, flush=True)
        ran = Ran(*json.loads(self._shell.stdout.readline()))
        assert ran.status in statuses, (arguments, ran)
        return ran

    def references(self):
        """Of the requests, by ticket."""
        return {each["ticket"]: each["reference"] for each in self.json("request", "list")["requests"]}

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").out)

    @contextmanager
    def database(self):
        if self.postgresql:
            yield self.postgresql
            return
        with closing(sqlite3.connect(self.data / "expunge.sqlite3", isolation_level=None)) as connection:
            yield databases.App("sqlite:", connection)

    def move_sources(self, places):
        """Say where each source is now, by its name, and leave its other settings as the release stored them."""
        with self.database() as database, override_settings(KEYS_DIR=self.data / "keys"):
            for table in {"memory_sourceconfig", "memory_linkconfig"} & database.rows().keys():
                for name, sealed in database.run(f'SELECT name, "values" FROM {table}'):
                    values = vault.unseal(sealed)
                    moved = {
                        key: places.get(name, {}).get(key, "")
                        for key in _PLACES
                        if values.get(key) is not None
                    }
                    database.run(
                        f'UPDATE {table} SET "values" = ? WHERE name = ?', vault.seal(values | moved), name
                    )


@contextmanager
def stores(release, folder, expunge=lambda *_: Ran(0, "", "")):
    """Fill a store of each kind that the release has. Gives their worlds by kind, connected through `expunge`."""
    worlds = {}
    try:
        for kind in KINDS[release]:
            (folder / kind).mkdir(parents=True)
            module = import_module(f"tests.sources.worlds.{kind.replace('-', '_')}")
            world = worlds[kind] = type("World", (module.World,), {"source_name": kind})(
                folder / kind, expunge
            )
            for person in (WAITING, HELD, KEPT):
                world.put(person, said_by(person), 2)
        worlds["folder"].write(f"production/{KEPT}/friends.md", f"- Likes tea\n- {WAITING_NAME} keeps bees\n")
        deeper = ("memories", WAITING.removeprefix("user:"), "notes")
        worlds["langgraph"].store.put(deeper, "deeper", {"text": said_by(WAITING)})
        yield worlds
    finally:
        for world in reversed(worlds.values()):
            world.stop()


def accounts_link(folder):
    """The settings of a link from addresses to accounts."""
    with databases.sqlite(folder) as app:
        app.run("CREATE TABLE users (email, id)")
        for person in (WAITING, HELD, KEPT):
            name = person.removeprefix("user:")
            app.insert("users", email=f"{name}@example.org", id=name)
    return {"url": app.url, "query": "SELECT email, id FROM users"}
