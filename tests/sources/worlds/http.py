import base64
import os
import re
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

from memory.sources import testing
from tests.faults.servers import free_port, until
from tests.support import manual_file

SECRET = "whsec_" + base64.b64encode(b"an invented secret, of 32 bytes.").decode()


class World(testing.World):
    """The manual's example server."""

    kind = "http"

    def start(self):
        self.run(re.search('TABLE = "(.+)"', manual_file("server.py"))[1])
        self.port = free_port()
        self.serve()
        self.connect(url=f"http://127.0.0.1:{self.port}", secret=SECRET)

    def serve(self):
        command = [sys.executable, "-c", manual_file("server.py")]
        given = os.environ | {"SECRET": SECRET, "PORT": str(self.port)}
        self.server = subprocess.Popen(command, cwd=self.folder, env=given, stderr=subprocess.DEVNULL)
        until(self.answers, "the example server")

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def run(self, statement, *rows):
        with closing(sqlite3.connect(self.folder / "notes.db")) as database, database:
            return (database.executemany(statement, rows) if rows else database.execute(statement)).fetchall()

    def put(self, identifier, text, count):
        row = identifier and identifier.removeprefix("user:"), text, "2099-01-01T09:00:00Z"
        self.run("INSERT INTO notes VALUES (NULL, ?, ?, ?)", *[row] * count)

    def put_unowned(self, name, text):
        self.put(None, text, 1)

    def count(self, identifier):
        return self.run("SELECT user FROM notes").count((identifier.removeprefix("user:"),))

    def holds(self, text):
        return text.encode() in (self.folder / "notes.db").read_bytes()

    def backdate(self, identifier, moment):
        self.run(
            "UPDATE notes SET updated_at = ? WHERE user = ?",
            (moment.isoformat(), identifier.removeprefix("user:")),
        )

    def break_down(self):
        self.stop()
        return self.serve

    def stop(self):
        self.server.kill()
        self.server.wait()
