import logging
from datetime import timedelta

from django.utils import timezone

from console.celery import app, wake
from console.erasure import direct, finishing, leases, ledger, rewrites
from console.erasure.models import Erasure, Origin
from memory.errors import Problem
from memory.models import Workspace
from memory.store import fences


@app.task(name="console.erasure.tasks.advance")
def advance(erasure_pk: int) -> None:
    for erasure in Erasure.objects.filter(pk=erasure_pk):
        direct.advance(erasure, wait=False)


@app.task(name="console.erasure.tasks.sweep", expires=60)
def sweep() -> None:
    """Finish the erasures that have no request to do so. One that has just begun is its caller's to run."""
    states = Erasure.State.RUNNING, Erasure.State.STALLED, Erasure.State.ERASED, Erasure.State.CLEARED
    idle = (
        Erasure.objects.filter(state__in=states).exclude(origin=Origin.REQUEST).exclude(rewrites.postponed())
    )
    idle = idle.exclude(state=Erasure.State.RUNNING, created_at__gt=timezone.now() - timedelta(seconds=10))
    waiting = list(Erasure.objects.filter(pk__in=leases.to_wake(idle, 500)).order_by("pk"))
    for erasure in waiting:  # Clearing them all first lets one scrub serve them all.
        finishing.clear(erasure)
    for erasure in waiting:
        wake(advance.name, erasure.pk)
    fences.expire()


@app.task(name="console.erasure.tasks.tend_ledger", expires=60)
def tend_ledger() -> None:
    """Write out what a crash left queued, and drop what is older than any backup."""
    for workspace in Workspace.objects.all():
        try:
            ledger.flush(workspace)
            ledger.expire(workspace)
        except Problem as problem:
            logging.getLogger(__name__).error("The ledger of %s is behind: %s", workspace.name, problem)
