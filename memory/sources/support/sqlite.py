"""Opening and scrubbing another program's SQLite database, with errors that are safe to store."""

import json
import sqlite3
import subprocess
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from memory import scrubbing
from memory.sources.errors import SourceError

_PATIENCE = 5  # Seconds to wait for another writer.


def opened(path: Path, *, write: bool = False, immutable: bool = False) -> sqlite3.Connection:
    """Returns a connection with no transaction begun. A missing database is never created."""
    address = f"{path.as_uri()}?mode={'rw' if write else 'ro'}&immutable={immutable:d}"
    database = sqlite3.connect(address, uri=True, timeout=_PATIENCE, isolation_level=None)
    database.text_factory = lambda raw: raw.decode(errors="replace")
    return database


@contextmanager
def connect(path: Path, *, write: bool = False, immutable: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction, committed unless it raises."""
    with errors(), closing(opened(path, write=write, immutable=immutable)) as database, database:
        database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield database


def scrub(paths: Iterable[Path]) -> None:
    with errors():
        try:
            for path in paths:
                scrubbing.scrub_sqlite(path)
        except scrubbing.Blocked:
            raise SourceError(
                "Another program is reading its database, so deleted text may remain. Stop it, then retry."
            ) from None


@contextmanager
def errors() -> Iterator[None]:
    """SQLite's own message can quote a value, so only its code is passed on."""
    try:
        yield
    except sqlite3.Error as error:
        raise SourceError(
            f"Its database cannot be used ({getattr(error, 'sqlite_errorname', 'error')})."
        ) from None


def hold_any(paths: Iterable[Path], texts: Collection[str]) -> bool:
    """Whether these databases or their logs hold one of the texts in any case, freed pages included.

    Another process reads them, since closing a database's file would drop this one's locks on it.
    """
    files = [f"{path}{suffix}" for path in paths for suffix in ("", "-wal", "-journal")]
    wanted = json.dumps([files, sorted({each for text in texts for each in (text, json.dumps(text)[1:-1])})])
    searched = subprocess.run(
        [sys.executable, "-I", "-c", _SEARCH], input=wanted.encode(), capture_output=True
    )
    return searched.stdout.strip() != b"False"


_SEARCH = """
import json, os, sys
files, texts = json.load(sys.stdin)
needles = [text.encode(errors="replace").lower() for text in texts]
def holds(path):
    with open(path, "rb") as file:
        tail = b""
        while piece := file.read(2**22).lower():
            if any(needle in tail + piece for needle in needles):
                return True
            tail = piece[-2048:]
    return False
print(any(map(holds, filter(os.path.exists, files))))
"""
