"""Playing the demo's past: stories take turns in order of date, while the clock is set back to each."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, tzinfo
from random import Random
from unittest.mock import patch

from django.utils import timezone

from console.desk import tasks
from console.desk.models import Package
from console.desk.requests import clearing
from console.erasure import watchlist

FIRST_DAY = 360  # Days ago.
Story = Iterator[int]  # Before each step, it yields how many days ago that step happens.


class Clock:
    """Stands in for `datetime` in django.utils.timezone, where all of the console reads the time."""

    def __init__(self) -> None:
        self._behind = timedelta(days=FIRST_DAY + 1)

    def now(self, tz: tzinfo | None = UTC) -> datetime:
        return datetime.now(tz) - self._behind

    def advance_to(self, moment: datetime) -> None:
        """Never backwards, so that the log is in order of time."""
        self._behind -= max(moment - self.now(), timedelta(minutes=1))

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, datetime)


@contextmanager
def in_the_past() -> Iterator[Clock]:
    """For the whole process, so only before the server and its worker start."""
    with patch.object(timezone, "datetime", clock := Clock()):
        yield clock


def play(clock: Clock, stories: Iterable[Story]) -> None:
    """Run each step in the office hours of its day, and in between do what the scheduler would have."""
    chance, now = Random(1), datetime.now(UTC)
    waiting: list[tuple[datetime, int, Story]] = []

    def step(number: int, story: Story) -> None:
        if (days_ago := next(story, None)) is not None:
            opening = now.replace(hour=9, minute=0) - timedelta(days=days_ago)
            heapq.heappush(waiting, (opening + timedelta(minutes=chance.randrange(420)), number, story))

    for number, story in enumerate(stories):
        step(number, story)
    while waiting:
        moment, number, story = heapq.heappop(waiting)
        _wait_until(clock, moment)
        step(number, story)
    _wait_until(clock, now - timedelta(minutes=5))


def _wait_until(clock: Clock, moment: datetime) -> None:
    checks = watchlist.watched(due_only=False).filter(recheck_at__lte=moment)
    while due := checks.values_list("recheck_at", flat=True).first():
        clock.advance_to(due)
        tasks.recheck()
    clock.advance_to(moment)
    clearing.forget_due()
    if Package.objects.filter(state=Package.State.READY, expires_at__lte=moment).exists():
        tasks.tidy_packages()
