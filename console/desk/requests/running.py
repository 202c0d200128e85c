"""Running a request's erasure, then clearing and closing the request. Every step is safe to repeat."""

from contextlib import suppress

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import ErasureRequest, State
from console.desk.packages import erased_names
from console.desk.requests import actions, clearing, duplicates, manual_tasks, workflow
from console.erasure import finishing, rewrites, run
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
