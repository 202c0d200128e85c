"""Rewriting the console's SQLite database, once for all the erasures that wait.

Invariants:
- A rewrite serves only the erasures that were cleared before it began.
- Each is marked as soon as the rewrite commits, so a busy log never costs a second one.
- Its scrub is reported only when the log has been emptied after that.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from django.db.models import Q, QuerySet
from filelock import Timeout

from console.erasure import rewrite_pacing, waiting
from console.erasure.models import Erasure
from memory import scrubbing
from memory.batching import batches

REPORT = {
    "done": [
        "The SQLite database was rewritten and its write-ahead log emptied, so its files hold no deleted byte."
    ],
    "not_done": ["Blocks that the file system has freed, snapshots and replicas."],
}
# A worker sits out a delay this short, which is all that a small database has. Longer ones go to the sweep.
SHORT_DELAY = 1
_REWRITTEN = Q(scrub__has_key="rewritten")


def serve(erasure: Erasure, gather: Callable[[], None]) -> bool:
    """False if its scrub must wait. `gather` is called just before a rewrite, to let more erasures share it."""
    mine = _cleared().filter(pk=erasure.pk)
    with suppress(Timeout, scrubbing.Blocked), rewrite_pacing.lock().acquire(timeout=2 * SHORT_DELAY):
        rewrite = mine.filter(scrub__isnull=True).exists()
        if rewrite or mine.filter(_REWRITTEN).exists():
            if (delay := rewrite_pacing.current().delay(rewrite=rewrite)) > SHORT_DELAY:
                return False
            time.sleep(delay)
            if rewrite:
                gather()
            _scrub(rewrite=rewrite)
    return mine.filter(scrub__has_key="done").exists()


def now() -> None:
    """For the operator, who need not wait for a turn. Raises scrubbing.Blocked."""
    with rewrite_pacing.lock():
        _scrub(rewrite=True)


def postponed() -> Q:
    """The erasures that there is no point in waking yet."""
    if rewrite_pacing.current().delay(rewrite=True) > SHORT_DELAY:
        return Q(state=Erasure.State.CLEARED, scrub__isnull=True) | waiting.postponed()
    return waiting.postponed()


class Waiter:
    """For a command that stays until the receipt, however long the turn takes, unless a reader stays too."""

    BLOCKED_ATTEMPTS = 3

    def __init__(self) -> None:
        self._began = rewrite_pacing.current().saved_at
        self._blocked: set[float] = set()

    def pause(self, erasure: Erasure) -> bool:
        """Sleep before the next look at it. False if it is time to give up."""
        if erasure.state == Erasure.State.RUNNING:
            time.sleep(min(5, waiting.seconds_left(erasure)))
        elif erasure.state == Erasure.State.CLEARED:
            pace = rewrite_pacing.current()
            if pace.blocked and pace.saved_at != self._began:
                self._blocked.add(pace.saved_at)
            if len(self._blocked) >= self.BLOCKED_ATTEMPTS:
                return False
            # In pieces, since the operator's own scrub may serve it sooner.
            time.sleep(min(5, pace.delay(rewrite=erasure.scrub is None)))
        time.sleep(0.25)
        return True


def _scrub(*, rewrite: bool) -> None:
    with rewrite_pacing.attempt() as scrubber:
        _empty_log(scrubber)  # First, so that a reader who stays causes no rewrite at all.
        if rewrite:
            served = list(_cleared().filter(scrub__isnull=True).values_list("pk", flat=True))
            scrubber.rewrite()
            for some in batches(served):
                _cleared().filter(pk__in=some).update(scrub={"rewritten": True})
            _empty_log(scrubber)


def _empty_log(scrubber: scrubbing.Scrubber) -> None:
    scrubber.empty_log()
    if (rewritten := _cleared().filter(_REWRITTEN)).exists():
        rewritten.update(scrub=REPORT)


def _cleared() -> QuerySet[Erasure]:
    return Erasure.objects.filter(state=Erasure.State.CLEARED)
