"""One worker at a time for each job, and another if it dies."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.db import DatabaseError, connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

TERM = timedelta(seconds=30)


class Lost(Exception):
    """Another worker has taken the job over."""


def free() -> Q:
    return Q(lease_until=None) | Q(lease_until__lt=timezone.now())


class Lease:
    """A claim on one row that has `lease` and `lease_until` columns."""

    def __init__(self, row: QuerySet[Any]) -> None:
        self.token = uuid4()
        self._mine = row.filter(lease=self.token)

    def renew(self) -> bool:
        return bool(self._mine.update(lease_until=timezone.now() + TERM))

    def release(self) -> None:
        self._mine.update(lease=None, lease_until=None)

    @contextmanager
    def step(self) -> Iterator[None]:
        """A transaction that commits only while the job is still ours."""
        with transaction.atomic():
            if not self.renew():
                raise Lost
            yield


@contextmanager
def take(row: QuerySet[Any], **ready: Any) -> Iterator[Lease | None]:
    """Claim the row if it matches `ready` and nobody holds it; otherwise give None."""
    lease = Lease(row)
    if not row.filter(free(), **ready).update(lease=lease.token, lease_until=timezone.now() + TERM):
        yield None
        return
    stop = threading.Event()
    threading.Thread(target=_keep, args=(lease, stop), daemon=True).start()
    try:
        with suppress(Lost):
            yield lease
        # After a fault the lease is left to run out, which spaces out the attempts.
        lease.release()
    finally:
        stop.set()


def _keep(lease: Lease, stop: threading.Event) -> None:
    """One slow call to a source can outlast the term."""
    while not stop.wait(TERM.total_seconds() / 3):
        with suppress(DatabaseError):
            lease.renew()
        connection.close()
