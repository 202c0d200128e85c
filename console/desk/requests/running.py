"""Running a request's erasure, then clearing and closing the request. Every step is safe to repeat."""

from contextlib import suppress
from itertools import product

from django.db.models import Case, Q, When

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import ErasureRequest, State
from console.desk.packages import erased_names
from console.desk.requests import actions, clearing, duplicates, manual_tasks, workflow
from console.erasure import finishing, leases, rewrites, run, waiting
from console.erasure.faults import Faults
from console.erasure.models import Erasure
from console.erasure.targets import Target
from memory.errors import Refused


def advance(request: ErasureRequest) -> None:
    erasure = request.erasure
    if request.state != State.RUNNING or erasure is None:
        return
    if erasure.state == Erasure.State.RUNNING:
        run.erase(erasure)
    clear(request)
    _close(request)


def advance_with_others(request: ErasureRequest) -> None:
    """For a worker: also take on the workspace's other approved erasures, so that they share each pass."""
    approved = ErasureRequest.objects.filter(workspace=request.workspace, state=State.RUNNING)
    ready = Erasure.objects.filter(
        leases.free(), pk__in=approved.values("erasure"), state=Erasure.State.RUNNING
    )
    own = Q(pk=request.erasure_id)
    if not ready.filter(own).exists():
        # One that another worker has, that worker also closes.
        if Erasure.objects.filter(own, leases.free()).exists():
            advance(request)
        return
    taken = run.erase_together(
        ready.filter(own | ~waiting.postponed()).order_by(Case(When(own, 0), default=1), "pk")
    )
    with Faults() as faults:  # The sweep tries again any that had one.
        for fault in filter(None, taken.values()):
            faults.add(fault)
        requests = approved.filter(erasure__in=[pk for pk in taken if not taken[pk]]).order_by("pk")
        for step, each in product((clear, _close), requests):
            with faults.caught():
                step(each)


def _close(request: ErasureRequest) -> None:
    erasure = request.erasure
    assert erasure
    if erasure.state == Erasure.State.CLEARED:
        finishing.finish(erasure)
    system = Actor.system(request.workspace)
    # A refusal here means that another worker has closed it.
    with suppress(Refused), workflow.locked(system, request, actions.FINISH):
        erasure.refresh_from_db()
        request.outcome = erasure.outcome
        if erasure.state == Erasure.State.DONE:
            duplicates.keep_links(request)
            workflow.move(system, request, State.COMPLETED, Event.COMPLETED, outcome=erasure.outcome)
        elif erasure.state == Erasure.State.STALLED:
            workflow.move(system, request, State.NEEDS_ATTENTION, Event.NEEDS_ATTENTION)
        else:
            request.save(update_fields=["outcome"])


def clear(request: ErasureRequest) -> None:
    """Take an erased request as far as its scrub. Clearing several first lets them share one."""
    erasure = request.erasure
    if erasure and erasure.state in (Erasure.State.ERASED, Erasure.State.STALLED):
        erased_names.withdraw(request, Target.load(erasure.target))
    if erasure and erasure.state == Erasure.State.ERASED:
        clearing.clear_person(request, Target.load(erasure.target).pseudonyms(request.workspace))
    if erasure and erasure.state in (Erasure.State.ERASED, Erasure.State.CLEARED):
        manual_tasks.before_receipt(request)
        finishing.clear(erasure)


def wait(request: ErasureRequest, *, work: bool = True) -> None:
    """Do the work here, or wait for the worker that has it. Gives up on a scrub that stays blocked."""
    waiter = rewrites.Waiter()
    while True:
        request.refresh_from_db()
        if work:
            advance(request)
        if request.state != State.RUNNING or request.erasure is None or not waiter.pause(request.erasure):
            return
