"""Waiting for a source that has said “not yet”, with no worker held.

Invariants:
- A source is not asked again before the time that it named.
- While an accepted delete is pending, its erasure sends that source nothing more, and no other erasure repeats it.
- A wait ends within the source's `max_wait`, as a failure if need be.
"""

from collections.abc import Callable, Collection, Iterable
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from console.erasure.models import Batch, Erasure, SourceResult
from console.erasure.verdicts import Verdict
from memory.sources.base import Item, NotYet, Source
from memory.sources.findings import Code, Finding


def due() -> Q:
    """The sources that have no result, and may be asked now."""
    return Q(result="") & (Q(look_again_at=None) | Q(look_again_at__lte=timezone.now()))


def postponed() -> Q:
    """The erasures that have nothing to do but wait."""
    rows = SourceResult.objects.filter(erasure__state=Erasure.State.RUNNING, result="")
    return Q(pk__in=rows.values("erasure")) & ~Q(pk__in=rows.filter(due()).values("erasure"))


def seconds_left(erasure: Erasure) -> float:
    now = timezone.now()
    times = erasure.results.filter(result="").values_list("look_again_at", flat=True)
    return max(min((((at or now) - now).total_seconds() for at in times), default=0), 0)


def put_off(row: SourceResult, wait: NotYet, limit: timedelta) -> Verdict | None:
    """Note when to look again, or return the failure if that would be too late."""
    now, seconds = timezone.now(), max(wait.seconds, 1)
    row.give_up_at = row.give_up_at or now + limit
    if seconds > (row.give_up_at - now).total_seconds():
        # A retry sends again what has had its time, and goes on waiting for what was only just sent.
        row.batches.filter(done=False, created_at__lt=now - limit / 2).update(pending=None)
        hours = limit / timedelta(hours=1)
        return Verdict.failed(f"{wait} That takes longer than the {hours:g} h that Expunge waits for it.")
    row.look_again_at = now + timedelta(seconds=seconds)
    row.findings = [Finding(Code.WAITING, detail=str(wait))]
    row.save(update_fields=["look_again_at", "give_up_at", "stored_findings"])
    return None


def note_accepted(batch: Batch, wait: NotYet, refer: Callable[[Item], str]) -> None:
    if handles := {refer(item): item.handle for item in wait.accepted}:
        batch.pending = {"handles": handles, "reason": str(wait), "seconds": wait.seconds}
        batch.save(update_fields=["pending"])


def carry_over(batch: Batch, present: Collection[str]) -> None:
    """Move what is still pending to a batch of its own, so that this one can be counted."""
    pending, batch.pending = batch.pending, None
    if pending and (handles := {ref: each for ref, each in pending["handles"].items() if ref in present}):
        Batch.objects.create(
            result=batch.result,
            kind=batch.kind,
            refs=" ".join(handles),
            subjects=batch.subjects,
            created_at=batch.created_at,
            pending=pending | {"handles": handles},
        )


def lingering(row: SourceResult, source: Source) -> set[str]:
    """The refs of the accepted items that the source still has. If that is all, it raises NotYet to save a listing."""
    batches = _pending(row.batches.filter(done=False))
    handles = {ref: handle for batch in batches for ref, handle in batch.pending["handles"].items()}
    there = source.lingering(set(handles.values())) if handles else set()
    if there.issuperset(handles.values()):
        _wait_for(batches)
    return {ref for ref, handle in handles.items() if handle in there}


def for_own_deletes(row: SourceResult) -> None:
    """Raises NotYet if any is pending."""
    _wait_for(_pending(row.batches.filter(done=False)))


def for_other_erasures(row: SourceResult, items: Iterable[Item], limit: timedelta) -> None:
    """Raises NotYet if another erasure is waiting for any of these to go."""
    others = Batch.objects.filter(
        done=False,
        created_at__gt=timezone.now() - limit,
        result__name=row.name,
        result__erasure__workspace=row.erasure.workspace_id,
    ).exclude(result=row)
    handles = {item.handle for item in items}
    _wait_for(each for each in _pending(others) if handles.intersection(each.pending["handles"].values()))


def _pending(batches: Iterable[Batch]) -> list[Batch]:
    return [batch for batch in batches if batch.pending]


def _wait_for(batches: Iterable[Batch]) -> None:
    if soonest := min(batches, key=lambda batch: batch.pending["seconds"], default=None):
        raise NotYet(soonest.pending["reason"], soonest.pending["seconds"])
