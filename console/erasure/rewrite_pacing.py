"""When the console's SQLite database may next be rewritten. Every process shares this, through a file."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone
from filelock import FileLock

from memory import scrubbing
from memory.disk import whole_file


@dataclass(frozen=True)
class Pace:
    """What the last attempt left. The times are seconds since the epoch."""

    saved_at: float = 0
    rewrite_at: float = 0
    retry_at: float = 0  # Set if it was blocked.
    seconds: float = 0  # Spent by all attempts so far.

    @property
    def blocked(self) -> bool:
        return bool(self.retry_at)

    def delay(self, *, rewrite: bool) -> float:
        """Seconds until the next attempt, which either rewrites or only empties the log."""
        return max(0, max(self.retry_at, self.rewrite_at if rewrite else 0) - _now())


def current() -> Pace:
    if connection.vendor != "sqlite":
        return Pace()
    try:
        pace = Pace(**json.loads((_folder() / "pace.json").read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return Pace()
    return pace if pace.saved_at <= _now() else Pace()  # A clock that was set back must not delay a receipt.


def lock() -> FileLock:
    _folder().mkdir(mode=0o700, exist_ok=True)
    return FileLock(_folder() / "lock", poll_interval=0.01)


@contextmanager
def attempt() -> Iterator[scrubbing.Scrubber]:
    """Under the lock. However the attempt ends, the time that it took postpones the next rewrite."""
    before, began, blocked = current(), time.monotonic(), False
    with scrubbing.scrubber(_database()) as scrubber:
        try:
            yield scrubber
        except scrubbing.Blocked:
            blocked = True
            raise
        finally:
            now, owed = _now(), scrubber.seconds / settings.REWRITE_SHARE
            rewrite_at = max(before.rewrite_at, now - (time.monotonic() - began)) + owed
            # A log that was busy just after a rewrite is tried again soon, since receipts wait only for that.
            retry_at = now + max(scrubbing.PATIENCE, 0 if scrubber.rewrote else owed) if blocked else 0
            pace = Pace(now, rewrite_at, retry_at, before.seconds + scrubber.seconds)
            with whole_file(_folder() / "pace.json") as file:
                file.write(json.dumps(asdict(pace)).encode())


def _now() -> float:
    return timezone.now().timestamp()


def _database() -> Path:
    return Path(connection.settings_dict["NAME"]).resolve()


def _folder() -> Path:
    return Path(f"{_database()}.scrub")
