"""What the parts of one import share: its options, its counts and the way it names a bad place."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone

from memory.errors import Invalid
from memory.models import Workspace

BATCH_ROWS = 500
BATCH_BYTES = 4 * 2**20
SKIPS_NAMED = 1000

# The first four are what was added.
COUNTS = (
    "members",
    "files",
    "conversations",
    "messages",
    "ids",
    "merged",
    "ownerless",
    "updated",
    "unchanged",
    "skipped",
)


@dataclass
class Job:
    workspace: Workspace
    owner: str | None
    project: str
    environment: str
    # One time for the whole import, so that undated conversations sort in file order.
    now: datetime = field(default_factory=timezone.now)
    counts: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(COUNTS, 0)))
    skips: list[dict[str, str]] = field(default_factory=list)

    def skip(self, path: object, reason: str) -> None:
        self.counts["skipped"] += 1
        if len(self.skips) < SKIPS_NAMED:
            self.skips.append({"path": str(path), "reason": reason})


@contextmanager
def at(where: object) -> Iterator[None]:
    """Put the file, or the file and line, before the cause."""
    try:
        yield
    except Invalid as error:
        raise Invalid(f"{where}: {error}", code=error.code) from None
