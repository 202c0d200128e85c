"""One worker at a time for each job, and another if it dies."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection, models, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

TERM = timedelta(seconds=settings.LEASE_SECONDS)
TOGETHER = 200  # Jobs that share one pass over the sources. None of them ends before it does.


class Leased(models.Model):
    """A row that stands for a job."""

    lease = models.UUIDField(null=True, blank=True)
    lease_until = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True


class Lost(Exception):
    """Another worker has taken the job over."""


def free() -> Q:
    return Q(lease_until=None) | Q(lease_until__lt=timezone.now())


@transaction.atomic
def to_wake(rows: QuerySet[Any], limit: int) -> list[int]:
    """For a sweep: the keys of idle rows, each at most once a term, and those that have waited longest first.

    With no lease, `lease_until` notes the last waking. It is set a term back, so that the row is free even
    to a worker whose clock is behind.
    """
    now = timezone.now()
    abandoned = Q(lease__isnull=False, lease_until__lt=now)
    due = rows.filter(Q(lease_until=None) | abandoned | Q(lease_until__lt=now - 2 * TERM))
    due = due.order_by(F("lease_until").asc(nulls_first=True), "pk")
    pks = list(due.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True)[:limit])
    rows.filter(pk__in=pks).update(lease=None, lease_until=now - TERM)
    return pks


class Lease:
    """A claim on some `Leased` rows, usually one."""

    def __init__(self, row: QuerySet[Any], token: UUID | None = None) -> None:
        self.token = token or uuid4()
        self.rows = row.filter(lease=self.token)

    def renew(self) -> bool:
        return bool(self.rows.update(lease_until=timezone.now() + TERM))

    def release(self) -> None:
        self.rows.update(lease=None, lease_until=None)

    @contextmanager
    def step(self) -> Iterator[None]:
        """A transaction that commits only while the job is still ours."""
        with transaction.atomic():
            if not self.renew():
                logging.getLogger(__name__).warning(
                    "A job (%s) was taken over, since this worker did not renew its lease in time",
                    self.rows.model._meta.model_name,
                )
                raise Lost
            yield


@contextmanager
def take(row: QuerySet[Any], **ready: Any) -> Iterator[Lease | None]:
    """Claim the rows that match `ready` and that nobody holds. Yields None if there are none."""
    lease = Lease(row)
    if not row.filter(free(), **ready).update(lease=lease.token, lease_until=timezone.now() + TERM):
        yield None
        return
    with _kept(lease.renew):
        with suppress(Lost):
            yield lease
        # After a fault the lease is left to run out, which spaces out the attempts.
        lease.release()


@contextmanager
def take_each(rows: QuerySet[Any], most: int = TOGETHER) -> Iterator[dict[int, Lease]]:
    """Claim the first of these rows that nobody holds, each as a job of its own. Yields their leases by key.

    Those that are still in the dict at the end are released. The caller takes out any that had a fault.
    """
    token, table = uuid4(), rows.model.objects
    with transaction.atomic():
        idle = rows.filter(free()).select_for_update(skip_locked=True, no_key=True, of=["self"])
        pks = list(idle.values_list("pk", flat=True)[:most])
        table.filter(pk__in=pks).update(lease=token, lease_until=timezone.now() + TERM)
    held = {pk: Lease(table.filter(pk=pk), token) for pk in pks}

    @transaction.atomic
    def renew() -> None:
        """A row that is locked is in a step, which has renewed it. Waiting for it could be a deadlock."""
        ours = table.filter(pk__in=list(held), lease=token).select_for_update(skip_locked=True, no_key=True)
        table.filter(pk__in=ours.values("pk")).update(lease_until=timezone.now() + TERM)

    with _kept(renew):
        yield held
        for lease in held.values():
            lease.release()


@contextmanager
def _kept(renew: Callable[[], object]) -> Iterator[None]:
    """One slow call to a source can outlast the term."""
    stop = threading.Event()

    def keep() -> None:
        while not stop.wait(TERM.total_seconds() / 3):
            with suppress(DatabaseError, InterfaceError):
                renew()
            connection.close()

    threading.Thread(target=keep, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
