"""Checking that an erased person stays erased. Nothing here deletes from a source."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from console.audit.events import Event
from console.erasure import drafts
from console.erasure.blockers import Blocker
from console.erasure.drafts import Draft
from console.erasure.models import Erasure
from console.erasure.run import record
from console.erasure.targets import Target
from memory.sources.findings import Code

DAYS = (1, 7, 30)
AGAIN = timedelta(days=30)  # While a hold or a task remains.
SOON = timedelta(hours=6)  # After a source did not answer.


def next_check(finished_at: datetime) -> datetime | None:
    moments = (finished_at + timedelta(days=days) for days in DAYS)
    return next((moment for moment in moments if moment > timezone.now()), None)


def watched(*, due_only: bool) -> QuerySet[Erasure]:
    erasures = (
        Erasure.objects.filter(recheck_at__isnull=False).select_related("workspace").order_by("recheck_at")
    )
    return (
        erasures.filter(Q(recheck_at__lte=timezone.now()) | Q(hold_released=True)) if due_only else erasures
    )


def look(erasures: Sequence[Erasure]) -> list[Draft | Exception]:
    """For erasures of one workspace, in one pass over its sources."""
    return drafts.of_each(erasures[0].workspace, [Target.load(each.target) for each in erasures])


def kept_in(erasure: Erasure, found: Draft) -> set[str]:
    """The sources in which what is found is what a hold kept, and has not come back."""
    before = found.target.kept_in
    earlier = [row.name for row in erasure.results.all() if row.has(Code.HELD)] if before is None else before
    occupied = {*found.plan.unknown, *(line.source for line in found.plan.lines)}
    return occupied.intersection(earlier) | {
        line.source for line in found.plan.lines if line.stays == Blocker.HELD
    }


def note(erasure: Erasure, found: Draft, *, still_needed: bool = False) -> None:
    """Log a check and set the next. After the last one, the IDs are dropped."""
    now, unknown = timezone.now(), found.plan.unknown or found.target.links.get("failed")
    kept = kept_in(erasure, found)
    erasure.target = replace(
        found.target.having_seen(found.plan.left_to_people), kept_in=tuple(sorted(kept))
    ).dump()
    in_kept = bool(found.plan.going) and {line.source for line in found.plan.going} <= kept
    if unknown:
        erasure.recheck_at = min(next_check(erasure.finished_at or now) or now + SOON, now + SOON)
    elif erasure.recheck_at and erasure.recheck_at <= now:
        remains = still_needed or found.plan.held
        erasure.recheck_at = next_check(erasure.finished_at or now) or (now + AGAIN if remains else None)
    erasure.hold_released = False
    if erasure.recheck_at is None:
        erasure.target = None
    erasure.save(update_fields=["target", "recheck_at", "hold_released"])
    record(
        erasure,
        Event.RECHECKED,
        found=len(found.learned) + len(found.plan.left_to_people - set(found.target.seen)),
        kept_by_hold=in_kept,
        unknown=len(found.plan.unsettled),
        last=erasure.recheck_at is None,
    )
