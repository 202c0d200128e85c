"""Keeping connections to other programs' PostgreSQL databases for the length of a job, and no longer.

A plan or an erasure asks dozens of small questions, and connecting costs the server more than any of them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy import Engine

_lock = Lock()
_jobs = 0
_open: "set[Engine]" = set()


@contextmanager
def for_a_job() -> Iterator[None]:
    """Inside, in any thread, a connection serves the next question too. They are closed when the last job ends."""
    global _jobs
    with _lock:
        _jobs += 1
    try:
        yield
    finally:
        with _lock:
            _jobs -= 1
        _close_unless_wanted()


@contextmanager
def using(engine: "Engine") -> Iterator[None]:
    """Surrounds each use of one of the engine's connections."""
    try:
        yield
    finally:
        with _lock:
            _open.add(engine)
        _close_unless_wanted()


def _close_unless_wanted() -> None:
    with _lock:
        while _open and not _jobs:
            _open.pop().pool.dispose()
