"""The end of an erasure: clear the console's own traces, scrub, and only then say that it is done."""

import logging

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from console.audit import checkpoints
from console.audit.events import Event
from console.erasure import leases, ledger, receipts, scrub, verdicts, watchlist
from console.erasure.models import Batch, Erasure, Origin
from console.erasure.run import record
from console.erasure.targets import Target
from console.people import lookups
from console.storage import StorageError

# For the packages above this one, which keep traces too. It is sent with `erasure` and `target`.
clearing = Signal()


def finish(erasure: Erasure) -> None:
    """Take an erased erasure to `done`. It stays `cleared` while its scrub waits for a turn or a reader."""
    clear(erasure)
    with leases.take(Erasure.objects.filter(pk=erasure.pk), state=Erasure.State.CLEARED) as lease:
        if lease:
            erasure.refresh_from_db()
            ledger.flush(erasure.workspace)
            if scrub.after(erasure, gather=_clear_queued):
                with lease.step():
                    _conclude(erasure)
                _checkpoint(erasure)
    erasure.refresh_from_db()


@transaction.atomic
def clear(erasure: Erasure) -> None:
    """Delete the console's own traces of an erased erasure."""
    erasure.refresh_from_db(from_queryset=Erasure.objects.select_for_update())
    if erasure.state != Erasure.State.ERASED:
        return
    target = Target.load(erasure.target)
    if not target.kinds:
        lookups.forget(erasure.workspace, target.pseudonyms(erasure.workspace))
    clearing.send(Erasure, erasure=erasure, target=target)
    Batch.objects.filter(result__erasure=erasure).delete()
    erasure.move(Erasure.State.CLEARED)
    erasure.plan = None
    if erasure.origin != Origin.REQUEST or target.leftovers:  # Only a person's erasure is checked again.
        erasure.target = None
    erasure.save(update_fields=["plan", "target", "state"])


def _clear_queued() -> None:
    """Those that are still in a worker's queue. A request's own traces are the desk's to clear first."""
    queued = Erasure.objects.filter(state=Erasure.State.ERASED).exclude(origin=Origin.REQUEST)
    for erasure in queued.order_by("pk"):
        clear(erasure)


def _conclude(erasure: Erasure) -> None:
    erasure.move(Erasure.State.DONE)
    erasure.finished_at = timezone.now()
    verdicts.settle(erasure)
    erasure.recheck_at = watchlist.next_check(erasure.finished_at) if erasure.target else None
    erasure.save(update_fields=["state", "finished_at", "outcome", "on_word", "recheck_at"])
    record(erasure, Event.ERASURE_FINISHED, outcome=erasure.outcome)
    receipts.issue(erasure)


def _checkpoint(erasure: Erasure) -> None:
    try:
        checkpoints.sign(erasure.workspace)
    except StorageError as error:  # The erasure stands, and the schedule signs it later.
        logging.getLogger(__name__).error("No checkpoint after %s: %s", erasure.reference, error)
