"""Real Chroma folders and a real `chroma run`, for the worlds that keep their data in one."""

import shutil
import socket
import struct
import subprocess
import sysconfig
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from tests.faults.servers import free_port, until
from tests.support import lasting, lasting_folder


def settings():
    from chromadb import Settings

    return Settings(anonymized_telemetry=False)


@contextmanager
def opened(folder, **place):
    """As an app that then exits."""
    from chromadb import PersistentClient

    try:
        with PersistentClient(str(folder), settings(), **place) as client:
            yield client
    finally:
        let_go(folder)


@contextmanager
def opened_copy(folder):
    """For looking. Chroma writes uninitialised memory into an index that it opens, and this process has held
    the person's data, so opening the folder itself could put that back."""
    with TemporaryDirectory() as parent, opened(shutil.copytree(folder, Path(parent, "copy"))) as client:
        yield client


def let_go(folder):
    """A closed client can keep the database's file open until its process ends, so it is left the old file."""
    shutil.copy(folder / "chroma.sqlite3", folder / "copy")
    (folder / "copy").replace(folder / "chroma.sqlite3")


@contextmanager
def running(folder):
    """Gives its port."""
    port, program = free_port(), Path(sysconfig.get_path("scripts"), "chroma")
    command = [program, "run", "--path", folder, "--host", "127.0.0.1", "--port", str(port)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def answers():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        until(answers, "Chroma")
        yield port
    finally:
        process.kill()
        process.wait()


@cache
def server():
    """The folder and port of one that all of this process's tests share."""
    folder = lasting_folder()
    return folder, lasting.enter_context(running(folder))


def unique_name():
    return f"app-{uuid4().hex}"


def contents(folder):
    """In another process: closing a database's file here would drop this one's locks on it."""
    return subprocess.check_output(["find", folder, "-type", "f", "-exec", "cat", "{}", "+"])


def vectors_in(folder, vectors):
    """How many are in its files, byte for byte."""
    stored = contents(folder)
    return sum(struct.pack(f"<{len(each)}f", *each) in stored for each in vectors)
