"""What e-mail and the webhook share: the outbox's rows, their retries, and the admin's view of them."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import Notice
from console.erasure import leases
from memory.batching import batches
from memory.models import Workspace

Status = Notice.Status

ATTEMPTS = 12
FIRST_WAIT, LONGEST_WAIT = 30, 6 * 3600  # Seconds. The last attempt is about 16 hours after the first.
KEPT = timedelta(days=30)


def of(workspace: Workspace) -> QuerySet[Notice]:
    return Notice.objects.filter(request__workspace=workspace)


def due() -> QuerySet[Notice]:
    return Notice.objects.filter(status=Status.WAITING, next_at__lte=timezone.now())


def change(rows: Sequence[Notice], **fields: object) -> None:
    for some in batches([row.pk for row in rows]):
        Notice.objects.filter(pk__in=some, status=Status.WAITING).update(**fields)


@transaction.atomic
def sent(rows: Sequence[Notice]) -> None:
    attempts = max(row.attempts for row in rows) + 1
    change(rows, status=Status.SENT, attempts=attempts, error="")
    _record(rows, Event.NOTICE_SENT, attempt=attempts)


@transaction.atomic
def failed(rows: Sequence[Notice], code: str, error: str, retry_after: float | None = None) -> None:
    """Try again later, or give up. `error` is stored, so it never holds what the other side said."""
    for before in {row.attempts for row in rows}:
        wait = min(max(FIRST_WAIT * 2**before, retry_after or 0), LONGEST_WAIT)
        change(
            [row for row in rows if row.attempts == before],
            status=Status.WAITING if before + 1 < ATTEMPTS else Status.FAILED,
            attempts=before + 1,
            next_at=timezone.now() + timedelta(seconds=wait),
            error=error,
        )
    _record(rows, Event.NOTICE_FAILED, attempt=max(row.attempts for row in rows) + 1, reason=code)


def _record(rows: Sequence[Notice], event: Event, **details: Any) -> None:
    first = rows[0]
    if first.recipient:
        details |= {"by": "e-mail", "staff": first.recipient.username, "notices": len(rows)}
    else:
        # Not as the entry's reference, or every attempt would crowd the request's timeline.
        details |= {"by": "webhook", "request": first.request.reference, "state": first.state}
    log.record(Actor.system(first.request.workspace), event, **details)


def revive(rows: QuerySet[Notice]) -> int:
    return rows.update(status=Status.WAITING, attempts=0, next_at=timezone.now(), error="")


@action(May.MANAGE, "outbox.listed", "List notices")
def listed(*, actor: Actor) -> QuerySet[Notice]:
    return of(actor.workspace).select_related("request", "recipient", "task").order_by("-pk")


def troubled(rows: QuerySet[Notice]) -> QuerySet[Notice]:
    return rows.filter(status__in=[Status.WAITING, Status.FAILED]).exclude(error="")


@action(May.MANAGE, "outbox.retry", "Send notices again")
@transaction.atomic
def retry(*, actor: Actor) -> int:
    """Give everything whose last attempt failed a fresh set of attempts, starting now."""
    count = revive(troubled(of(actor.workspace)).filter(leases.free()))
    log.record(actor, Event.NOTICES_RETRIED, notices=count)
    return count


def expire() -> None:
    """A row with an occasion stays, since it says who has been reminded of something that still holds."""
    before = timezone.now() - KEPT
    old = Notice.objects.filter(request__closed_at__lt=before, created_at__lt=before, occasion=None)
    old.filter(status__in=[Status.SENT, Status.DROPPED]).delete()
