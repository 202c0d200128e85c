"""Submitting a plan, and what an officer decides about it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from django.db.models import F

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import checkpoints
from console.audit.actors import Actor
from console.audit.events import Event
from console.celery import wake
from console.desk.models import UNDECIDED, ErasureRequest, Planning, Refusal, RequestKind, State, TaskKind
from console.desk.packages import access, building, owed
from console.desk.requests import clearing, clock, manual_tasks, planning, requester, workflow
from console.erasure import approvals
from console.erasure.drafts import Draft
from console.erasure.models import PAST_DELETING, Erasure, Ground
from console.erasure.plans import Changes, Plan
from memory.errors import Invalid, Refused
from memory.identity import identifiers

CHANNEL = (
    "A Slack ID names a whole channel, and wiping one needs a request of its own. To remove only this "
    "person’s entries from it, leave that ID off and search for their names."
)
ADVANCE = "console.desk.tasks.advance"


@dataclass(frozen=True)
class Review:
    """What the approval page shows."""

    draft: Draft
    changes: Changes | None  # Since it was submitted.
    refusal: str  # Why this actor cannot approve; empty if they can.
    cautions: Sequence[str] = ()


@action(May.WORK_REQUESTS, "decisions.review", "Work on a request")
def review(*, actor: Actor, request: ErasureRequest) -> Review:
    """A fresh plan, for a request that is about to be submitted or approved."""
    workflow.expect(actor, request, *UNDECIDED)
    draft = plan_afresh(actor, request)
    workflow.record(actor, request, Event.PLAN_VIEWED, plan=draft.digest)
    if request.erasure is None:
        return Review(draft, None, "It has not been submitted.")
    refusal = (
        approvals.refusal(actor, request.erasure, draft)
        if actor.may(May.APPROVE)
        else "An officer approves it."
    )
    refusal = refusal or _copy_refusal(request, draft.plan)
    said = cautions(request, draft.plan, access.unsupplied(request))
    return Review(draft, draft.changes_since(request.erasure), refusal, said)


@action(May.WORK_REQUESTS, "decisions.submit", "Work on a request")
def submit(*, actor: Actor, request: ErasureRequest, if_identified: bool = False) -> None:
    """Plan afresh and ask for approval. A plan that was submitted earlier is replaced.

    With `if_identified`, a request stays open while nobody knows whose its address is. A slow plan is
    submitted later, by the worker.
    """
    workflow.expect(actor, request, *UNDECIDED)
    plan_then(actor, request, Planning.Then.SUBMIT_IF_IDENTIFIED if if_identified else Planning.Then.SUBMIT)


def plan_then(actor: Actor, request: ErasureRequest, then: Planning.Then) -> None:
    with suppress(planning.StillPlanning):
        _one_person(request, planning.fresh(actor, request, then))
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
        if job is None or draft is None or request.state not in UNDECIDED or _is_channel(request, draft):
            return
        actor = Actor(request.workspace, job.actor_name, job.actor_via)
        if job.then == Planning.Then.STRIKE:
            if request.erasure:
                approvals.strike(request.erasure, draft)
        elif job.then == Planning.Then.SUBMIT or not draft.plan.unidentified:
            if request.kind != RequestKind.ERASURE and not request.erasure_started:
                access.submit(actor, request)
            if request.kind == RequestKind.ACCESS:
                workflow.move(actor, request, State.AWAITING_APPROVAL, Event.SUBMITTED)
            else:
                propose(actor, request, draft)


def propose(actor: Actor, request: ErasureRequest, draft: Draft) -> None:
    """The caller holds the lock."""
    request.erasure = request.erasure or Erasure(
        workspace=request.workspace,
        reference=request.reference,
        asked_by=request.opened_by,
        asked_via=request.opened_via,
    )
    kept = ("ticket", "regime", "received", "due", "cause", "verification", "verified_by", "verified_at")
    request.erasure.context = {name: getattr(request, name) for name in ("kind", *kept, *clock.FIELDS)}
    approvals.propose(request.erasure, draft, [*request.authors, actor.name])
    workflow.move(actor, request, State.AWAITING_APPROVAL, Event.SUBMITTED, plan=draft.digest)


@action(May.APPROVE, "decisions.approve", "Work on a request")
def approve(*, actor: Actor, request: ErasureRequest, digest: str | None = None) -> list[str]:
    """Approve the plan with this digest or, with none, the plan as submitted, and queue the erasure.

    Gives its `cautions`. Where a copy is asked for, the first approval is of its package, by checksum.
    """
    workflow.expect(actor, request, State.AWAITING_APPROVAL)
    checkpoints.refuse_if_restored(actor.workspace)
    requester.follow_links(request)
    if access.awaits_approval(request):
        access.approve(actor, request, digest)
        return []
    seen = Plan.load(_erasure(request).plan)
    fresh = plan_afresh(actor, request)
    unsupplied = access.unsupplied(request)
    with workflow.locked(actor, request, State.AWAITING_APPROVAL):
        if Plan.load(_erasure(request).plan) != seen:
            raise Refused(
                "The request was changed and submitted again. Review it again.", code="plan_changed"
            )
        if reason := _copy_refusal(request, fresh.plan):
            raise Refused(reason, code="package_not_collected")
        if (fresh.target.struck, fresh.target.claimed) != (tuple(request.struck), tuple(request.claimed)):
            raise Refused(planning.CHANGED, code="plan_changed")
        erasure, said = _erasure(request), cautions(request, fresh.plan, unsupplied)
        request.packages.filter(collected_at__isnull=False).update(later=F("later") + unsupplied[1])
        approved = approvals.approve(actor, erasure, fresh, digest)
        alone = erasure.approvals[-1]["self_approved"]
        workflow.move(actor, request, State.RUNNING, Event.APPROVED, plan=approved, self_approved=alone)
        manual_tasks.raise_for_sources(request, TaskKind.DELETE)
        wake(ADVANCE, request.pk)
    return said


@action(May.APPROVE, "decisions.send_back", "Work on a request")
def send_back(*, actor: Actor, request: ErasureRequest, note: str = "") -> None:
    """Turn down this plan, but leave the request open for support to mend."""
    with workflow.locked(actor, request, State.AWAITING_APPROVAL):
        workflow.note(actor, request, note)
        withdraw(actor, request, State.OPEN, Event.RETURNED)


@action(May.APPROVE, "decisions.reject", "Work on a request")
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
    with workflow.locked(actor, request, *closable(request)):
        request.refusal, request.exception = reason, exception
        workflow.note(actor, request, note)
        withdraw(
            actor,
            request,
            State.REJECTED,
            Event.REJECTED,
            reason=reason,
            **({"exception": exception} if exception else {}),
        )


@action(May.WORK_REQUESTS, "decisions.cancel", "Work on a request")
def cancel(*, actor: Actor, request: ErasureRequest, note: str = "") -> None:
    """Close a request that was taken back or opened by mistake."""
    with workflow.locked(actor, request, *closable(request)):
        workflow.note(actor, request, note)
        withdraw(actor, request, State.CANCELLED, Event.CANCELLED)


@action(May.WORK_REQUESTS, "decisions.retry", "Work on a request")
def retry(*, actor: Actor, request: ErasureRequest) -> None:
    """Resume under the same approval or, where the run met a new ID or scope, ask for another.

    A package that awaits approval, or could not be built, is built again.
    """
    if access.awaits_approval(request):
        submit(actor=actor, request=request)
        return
    workflow.expect(actor, request, State.NEEDS_ATTENTION)
    draft = plan_afresh(actor, request) if request.erasure and request.erasure.needs_approval else None
    with workflow.locked(actor, request, State.NEEDS_ATTENTION):
        erasure, request.outcome = _erasure(request), ""
        if draft:
            approvals.propose(erasure, draft, [])  # Retrying names no ID, so it makes nobody an author.
            workflow.move(actor, request, State.AWAITING_APPROVAL, Event.RETRIED, plan=draft.digest)
        else:
            approvals.resume(erasure)
            workflow.move(actor, request, State.RUNNING, Event.RETRIED)
            wake(ADVANCE, request.pk)


@action(May.APPROVE, "decisions.close_as_partial", "Work on a request")
def close_as_partial(*, actor: Actor, request: ErasureRequest, note: str = "") -> None:
    """Stop trying. Nothing more is deleted, and the result says what remains."""
    with workflow.locked(actor, request, State.NEEDS_ATTENTION, State.AWAITING_APPROVAL):
        if not request.erasure_started:
            raise Refused(
                "Nothing has been erased yet. Reject or cancel the request instead.", code="not_started"
            )
        workflow.note(actor, request, note)
        approvals.give_up(_erasure(request))
        workflow.move(actor, request, State.RUNNING, Event.GIVEN_UP)
        wake(ADVANCE, request.pk)


def withdraw(actor: Actor, request: ErasureRequest, state: State, event: Event, **details: int | str) -> None:
    """Drop the submitted plan, if there is one, and move on. The caller holds the lock."""
    erasure, request.erasure, request.outcome = request.erasure, None, ""
    if erasure and erasure.started:
        raise Refused(
            "Part of this erasure has run. Approve the rest, or close it as partial.", code="already_started"
        )
    workflow.move(actor, request, state, event, **details)
    if erasure:
        erasure.delete()


def _erasure(request: ErasureRequest) -> Erasure:
    if request.erasure is None:
        raise Refused("The plan was taken back just now.", code="wrong_state")
    return request.erasure


def plan_afresh(actor: Actor, request: ErasureRequest) -> Draft:
    if request.kind == RequestKind.ACCESS:
        raise Refused("An access request erases nothing, so it has no erasure plan.", code="access_only")
    return _one_person(request, planning.fresh(actor, request))


def cautions(request: ErasureRequest, fresh: Plan, unsupplied: tuple[int, int]) -> list[str]:
    """What its approver may not expect: what has happened since it came in, and whom else it touches."""
    earlier = clearing.about(request.workspace, request.workspace.pseudonyms(fresh.ids)).filter(
        erasure__state__in=PAST_DELETING
    )
    earlier = earlier.exclude(pk__in=filter(None, [request.pk, request.follows_id])).order_by("pk")
    said = [
        f"{reference} has already erased this person. Anything listed here has been written since, or was left."
        for reference in earlier.values_list("reference", flat=True)
    ]
    submitted = Plan.load(_erasure(request).plan)
    newer = fresh.newest and datetime.fromisoformat(fresh.newest) > datetime.fromisoformat(submitted.made_at)
    if newer or fresh.totals - submitted.totals:
        said.append(f"Some of the data is newer than the plan that was submitted. It is now {fresh.summary}.")
    said += filter(None, [fresh.of_others])
    reasons = "were withheld from their copy", "were written after their copy was made"
    return said + [
        f"Items that {why}, and go without being supplied: {count:,}. The letter will say so."
        for count, why in zip(unsupplied, reasons, strict=True)
        if count
    ]


def _copy_refusal(request: ErasureRequest, plan: Plan) -> str:
    """Why the erasure must wait for a copy of the data; empty if it need not."""
    if (reason := access.erasure_refusal(request)) or not plan.owed:
        return reason
    theirs = clearing.about(request.workspace, request.workspace.pseudonyms(plan.ids))
    waiting = owed.requests(request.workspace).filter(pk__in=theirs).values_list("reference", flat=True)
    return (
        f"A copy of this data is owed under {', '.join(waiting) or 'an access request'}. "
        "Erasure waits until that is delivered, refused or cancelled."
    )


def closable(request: ErasureRequest) -> tuple[State, ...]:
    """A copy that nobody collects would otherwise protect its data for ever."""
    undelivered = request.state == State.COMPLETED and owed.is_owed(request)
    return (*UNDECIDED, State.COMPLETED) if undelivered else UNDECIDED


def _one_person(request: ErasureRequest, draft: Draft) -> Draft:
    if _is_channel(request, draft):
        raise Refused(CHANNEL, code="shared_channel")
    return draft


def _is_channel(request: ErasureRequest, draft: Draft) -> bool:
    shared = any(map(identifiers.is_shared, draft.plan.ids))
    mixed = draft.plan.mixes_in_a_channel or (shared and bool(draft.target.mentions))
    return mixed and request.kind != RequestKind.ACCESS
