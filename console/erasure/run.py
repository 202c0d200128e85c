"""Carrying out an approved erasure. This module holds the product's only call to a source's delete.

Invariants:
- Nothing is deleted outside the approved scopes, or under an ID that the approver did not see.
- A result comes from a listing made after the last delete.
- A delete is counted and logged exactly once, wherever the worker dies.
"""

import logging
from collections.abc import Callable

from django.db import DatabaseError, InterfaceError
from django.utils import timezone

from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import leases, obstacles, verdicts
from console.erasure.models import Batch, Erasure, Result, SourceResult
from console.erasure.obstacles import Left
from console.erasure.plans import Plan
from console.erasure.targets import Target
from console.erasure.verdicts import Verdict
from console.people import content, lookups
from memory.batching import batches
from memory.sources.base import Item, Kind, Listing, Source, SourceError

logger = logging.getLogger(__name__)

# Content, then the member's row, with room to sweep up after an agent that is still writing.
PASSES = 5
NEW_ID = "The person has an ID that the approver did not see. Nothing more was deleted."


def erase(erasure: Erasure) -> None:
    """Take a running erasure to `erased` or `stalled`, unless another worker is doing so."""
    with leases.take(Erasure.objects.filter(pk=erasure.pk), state=Erasure.State.RUNNING) as lease:
        if lease:
            erasure.refresh_from_db()
            _Run(erasure, lease).everywhere()
    erasure.refresh_from_db()


def finish(erasure: Erasure) -> None:
    """Clear the console's own traces, and take an erased erasure to `done`."""
    with leases.take(Erasure.objects.filter(pk=erasure.pk), state=Erasure.State.ERASED) as lease:
        if lease:
            with lease.step():
                lookups.forget(erasure.workspace, Target.load(erasure.target).pseudonyms(erasure.workspace))
                Batch.objects.filter(result__erasure=erasure).delete()
                erasure.plan = erasure.target = None
                erasure.state, erasure.finished_at = Erasure.State.DONE, timezone.now()
                erasure.outcome = verdicts.outcome(erasure.results.values_list("result", flat=True))
                erasure.save(update_fields=["plan", "target", "state", "finished_at", "outcome"])
                record(erasure, Event.ERASURE_FINISHED, outcome=erasure.outcome)
    erasure.refresh_from_db()


def record(erasure: Erasure, event: Event, **details: int | str) -> None:
    actor = Actor.system(erasure.workspace)
    log.record(actor, event, reference=erasure.reference, subjects=erasure.subjects.split(), **details)


class _Run:
    def __init__(self, erasure: Erasure, lease: leases.Lease) -> None:
        self.erasure, self.lease, self.workspace = erasure, lease, erasure.workspace
        self.plan = Plan.load(erasure.plan)
        self.scopes = self.plan.scopes
        self.target = Target.load(erasure.target)

    def everywhere(self) -> None:
        erasure = self.erasure
        sources = {source.name: source for source in self.target.sources(self.workspace)}
        with self.lease.step():
            for name in sources:  # A source connected since the approval must be read back too.
                SourceResult.objects.get_or_create(erasure=erasure, name=name)
        for row in erasure.results.filter(result=""):
            self._conclude(row, self._attempt(row, sources.get(row.name)))
        with self.lease.step():
            results = list(erasure.results.values_list("result", flat=True))
            erasure.state = Erasure.State.STALLED if Result.FAILED in results else Erasure.State.ERASED
            erasure.outcome = verdicts.outcome(results) if Result.FAILED in results else ""
            erasure.save(update_fields=["state", "outcome"])

    def _attempt(self, row: SourceResult, source: Source | None) -> Verdict:
        if source is None:
            return Verdict(Result.FAILED, ["The source was removed before it could be read back."])
        try:
            return self._clear(row, source)
        except _NewId:
            return Verdict(Result.FAILED, [NEW_ID], needs_approval=True)
        except SourceError as error:
            return Verdict(Result.FAILED, [str(error)])
        except (leases.Lost, DatabaseError, InterfaceError):
            raise  # The console's own trouble: the sweep will try again.
        except Exception as error:
            logger.exception("Erasure %s failed in the source %s", self.erasure.reference, row.name)
            return Verdict(
                Result.FAILED, [f"An unexpected fault ({type(error).__name__}). See the server’s log."]
            )

    def _clear(self, row: SourceResult, source: Source) -> Verdict:
        refer = content.referrer(self.workspace, source.name)
        listing = self._list(source)
        self._settle(row, listing, refer)
        for _ in range(PASSES):
            due = [item for item, why in self._sort(source, listing) if why == Left.DUE]
            # The member's row is how the rest is found, so it goes only after a listing shows nothing else.
            due = [item for item in due if item.kind != Kind.IDENTITY] or due
            if not due:
                break
            for kind in Kind:
                for items in batches((item for item in due if item.kind == kind), source.batch_size):
                    self._delete(row, source, items, refer)
            listing = self._list(source)
        left = [(item.kind, why) for item, why in self._sort(source, listing)]
        return verdicts.judge(source, row.counts, left, listing.doubts)

    def _list(self, source: Source) -> Listing:
        subject = self.target.subject(self.workspace)
        if set(subject.ids) - set(self.plan.ids):
            raise _NewId
        listing = self.target.find(source, subject)
        if (target := self.target.remembering(subject.owners)) != self.target:
            self.target = target
            with self.lease.step():
                self.erasure.target = target.dump()
                self.erasure.save(update_fields=["target"])
        return listing

    def _sort(self, source: Source, listing: Listing) -> list[tuple[Item, Left]]:
        return obstacles.sort_out(
            source, listing.items, lambda item: (source.name, *item.scope) in self.scopes
        )

    def _delete(
        self, row: SourceResult, source: Source, items: list[Item], refer: Callable[[Item], str]
    ) -> None:
        batch = Batch(result=row, kind=items[0].kind, refs=" ".join(map(refer, items)))
        if source.local:
            with self.lease.step():
                self._count(row, batch, source.delete(items))
            return
        with self.lease.step():
            batch.save()
            record(self.erasure, Event.DELETE_INTENDED, source=row.name, kind=batch.kind, count=len(items))
        deleted = source.delete(items)
        with self.lease.step():
            self._count(row, batch, deleted)

    def _settle(self, row: SourceResult, listing: Listing, refer: Callable[[Item], str]) -> None:
        """Count what an interrupted call did delete: whatever it named that is no longer listed."""
        for batch in row.batches.filter(done=False):
            present = set(map(refer, listing.items))
            gone = [ref for ref in batch.refs.split() if ref not in present]
            batch.refs = " ".join(gone)
            with self.lease.step():
                self._count(row, batch, len(gone))

    def _count(self, row: SourceResult, batch: Batch, deleted: int) -> None:
        batch.done = True
        batch.save()
        if deleted:
            row.counts = row.counts | {batch.kind: row.counts.get(batch.kind, 0) + deleted}
            row.save(update_fields=["counts"])
            event = Event.MEMBER_ERASED if batch.kind == Kind.IDENTITY else Event.MEMORY_ERASED
            record(self.erasure, event, scope="person", source=row.name, kind=batch.kind, count=deleted)

    def _conclude(self, row: SourceResult, verdict: Verdict) -> None:
        with self.lease.step():
            row.refresh_from_db()
            row.result, row.notes = verdict.result, verdict.notes
            row.kinds, row.remaining = verdict.kinds, verdict.remaining
            row.read_back_at = timezone.now() if verdict.kinds else None
            row.save()
            if verdict.needs_approval:
                self.erasure.needs_approval = True
                self.erasure.save(update_fields=["needs_approval"])
            record(self.erasure, Event.READ_BACK, source=row.name, result=row.result, deleted=row.deleted)


class _NewId(Exception):
    pass
