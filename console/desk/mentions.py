"""The names that a request searches other people's data for, and the hits that are not this person."""

from collections.abc import Iterable

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk import decisions, intake, workflow
from console.desk.models import UNDECIDED, ErasureRequest
from console.erasure import approvals
from memory.search.matcher import check_terms


@action(May.WORK_REQUESTS)
def set_names(*, actor: Actor, request: ErasureRequest, names: Iterable[str]) -> None:
    """Replace the person's confirmed names and addresses. Like a new ID, this takes back a submitted plan."""
    checked = check_terms(names)
    with workflow.locked(actor, request, *UNDECIDED):
        request.mentions = list(checked) or None
        intake.changed(actor, request, Event.NAMES_CHANGED, names=len(checked))


@action(May.WORK_REQUESTS)
def strike(*, actor: Actor, request: ErasureRequest, keys: Iterable[str]) -> None:
    """Leave out exactly the hits with these keys, as a namesake's. It does not bar the actor from approving.

    A key that was struck before need not be found now, because its source may be down.
    """
    workflow.expect(actor, request, *UNDECIDED)
    earlier, request.struck = request.struck, sorted(set(keys))
    draft = decisions.plan_afresh(request)
    struck = sorted({*earlier, *(hit.key for hit in draft.plan.hits)} & set(request.struck))
    with workflow.locked(actor, request, *UNDECIDED):
        request.struck = struck
        request.save(update_fields=["struck"])
        if request.erasure:
            approvals.strike(request.erasure, draft)
        workflow.record(actor, request, Event.HITS_STRUCK, struck=len(struck), hits=len(draft.plan.hits))
