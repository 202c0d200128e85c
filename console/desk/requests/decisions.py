"""Submitting a request, and what is decided about it. Each step is handed to the flow that it belongs to."""

from contextlib import suppress
from types import ModuleType

from console.audit import checkpoints
from console.audit.actors import Actor, Via
from console.audit.events import Event
from console.celery import wake
from console.desk.mail import queueing, smtp
from console.desk.models import BY_HAND, ErasureRequest, Planning, Refusal, RequestKind, State
from console.desk.notifications import handovers
from console.desk.packages import building, contents
from console.desk.requests import (
    access_flow,
    actions,
    by_hand_flow,
    erasure_flow,
    planning,
    requester,
    workflow,
)
from console.desk.requests.workflow import changes, performs
from console.erasure import approvals
from console.erasure.drafts import Draft
from console.erasure.models import Ground
from memory.errors import Invalid

# A request goes through its flows in this order. Each has `submit` and `approve`, and its own approval.
FLOWS: dict[str, tuple[ModuleType, ...]] = {
    RequestKind.ERASURE.value: (erasure_flow,),
    RequestKind.ACCESS.value: (access_flow,),
    RequestKind.BOTH.value: (access_flow, erasure_flow),
    **{kind.value: (by_hand_flow,) for kind in BY_HAND},
}


@performs(actions.REVIEW_PLAN, "decisions.review")
def review(*, actor: Actor, request: ErasureRequest) -> erasure_flow.Review:
    """Returns a fresh plan, for a request that is about to be submitted or approved."""
    return erasure_flow.review(actor, request)


@performs(actions.SUBMIT, "decisions.submit")
def submit(*, actor: Actor, request: ErasureRequest, if_identified: bool = False) -> None:
    """Plan afresh and ask for approval. A plan that was submitted earlier is replaced.

    With `if_identified`, a request stays open while nobody knows whose its address is, or the links say
    that it names two people. A slow plan is submitted later, by the worker.
    """
    plan_then(actor, request, Planning.Then.SUBMIT_IF_IDENTIFIED if if_identified else Planning.Then.SUBMIT)


def plan_then(actor: Actor, request: ErasureRequest, then: Planning.Then) -> None:
    with suppress(planning.StillPlanning):
        erasure_flow.plan_afresh(actor, request, then)
        carry_on(request)
        if planning.runs_here(actor):
            building.wait(request)


def carry_on(request: ErasureRequest) -> None:
    """Do what a finished plan was ordered for. Safe to repeat."""
    with workflow.locked(Actor.system(request.workspace), request):
        waiting = Planning.objects.filter(request=request, finished_at__isnull=False).exclude(then="")
        job = waiting.defer("draft").first()
        draft = planning.latest(request) if job else None
        waiting.update(then="")
        if job is None or draft is None or request.state not in actions.SUBMIT.states:
            return
        if erasure_flow.mixes_in_a_channel(request, draft.plan, draft.target.mentions):
            return
        if requester.names_several_people(request, draft.plan.at_odds):
            return
        if job.then == Planning.Then.STRIKE:
            if request.erasure:
                approvals.strike(request.erasure, draft)
        elif job.then == Planning.Then.SUBMIT or not draft.plan.unidentified:
            propose(Actor(request.workspace, job.actor_name, job.actor_via), request, draft)


def propose(actor: Actor, request: ErasureRequest, draft: Draft) -> None:
    """Submit a plan that has been made. The caller holds the lock."""
    for flow in FLOWS[request.kind]:
        flow.submit(actor, request, draft)
    details = {"plan": draft.digest} if request.erasure else {}
    workflow.move(actor, request, State.AWAITING_APPROVAL, Event.SUBMITTED, **details)


@performs(actions.APPROVE, "decisions.approve")
def approve(
    *, actor: Actor, request: ErasureRequest, digest: str | None = None, mail: bool | None = None
) -> list[str]:
    """Approve the package or the plan that has this digest or, with none, the one that was submitted.

    With `mail`, the answer is e-mailed once it is ready. That is the default for a request from the public page,
    which has no ticket to reply in. Returns what the approver may not expect. Raises Refused if it has changed.
    """
    checkpoints.refuse_if_restored(actor.workspace)
    requester.follow_links(request)
    flow = access_flow if contents.awaits_approval(request) else FLOWS[request.kind][-1]
    cautions = flow.approve(actor, request, digest)
    wanted = request.opened_via == Via.PUBLIC if mail is None else mail
    request.mail_for = actor.name if wanted and not smtp.missing_settings() else ""
    ErasureRequest.objects.filter(pk=request.pk).update(mail_for=request.mail_for)
    if request.mail_for:
        wake(queueing.SEND)
    return cautions


@changes(actions.SEND_BACK, "decisions.send_back")
def send_back(*, actor: Actor, request: ErasureRequest, note: str = "") -> None:
    """Turn down this plan, but leave the request open for support to mend."""
    request.sent_back_by, request.sent_back_note = actor.name, workflow.note(actor, request, note)
    if request.assignee_id and request.assignee_id == actor.staff_id:
        request.assignee = None  # Or nobody who can mend it would see it.
        workflow.record(actor, request, Event.ASSIGNED, staff="")
    workflow.withdraw(actor, request, State.OPEN, Event.RETURNED)
    handovers.sent_back(actor, request)


@changes(actions.REJECT, "decisions.reject")
def reject(
    *, actor: Actor, request: ErasureRequest, reason: str, note: str = "", exception: str = ""
) -> None:
    """Refuse the person's request."""
    if reason not in Refusal.values:
        raise Invalid(f"The reason must be one of: {', '.join(Refusal.values)}.", field="reason")
    if reason == Refusal.EXCEPTION and exception not in Ground.values:
        raise Invalid(f"Say which legal exception applies: {', '.join(Ground.values)}.", field="exception")
    if reason != Refusal.EXCEPTION and exception:
        raise Invalid("Name an exception only when that is the reason for refusing.", field="exception")
    request.refusal, request.exception = reason, exception
    request.answered_on = request.forget_on = None  # A reply that promised a copy no longer stands.
    workflow.note(actor, request, note)
    details = {"exception": exception} if exception else {}
    workflow.withdraw(actor, request, State.REJECTED, Event.REJECTED, reason=reason, **details)


@changes(actions.CANCEL, "decisions.cancel")
def cancel(*, actor: Actor, request: ErasureRequest, note: str = "") -> None:
    """Close a request that was taken back or opened by mistake."""
    workflow.note(actor, request, note)
    workflow.withdraw(actor, request, State.CANCELLED, Event.CANCELLED)


@performs(actions.RETRY, "decisions.retry")
def retry(*, actor: Actor, request: ErasureRequest) -> None:
    """Take up an erasure that stalled, or build again a package that awaits approval."""
    if contents.awaits_approval(request):
        submit(actor=actor, request=request)
    else:
        erasure_flow.retry(actor, request)


@changes(actions.CLOSE_AS_PARTIAL, "decisions.close_as_partial")
def close_as_partial(*, actor: Actor, request: ErasureRequest, note: str = "") -> None:
    """Stop trying. Nothing more is deleted, and the result says what remains."""
    workflow.note(actor, request, note)
    erasure_flow.give_up(actor, request)
