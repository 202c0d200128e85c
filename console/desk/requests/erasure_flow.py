"""The erasure flow: a plan is submitted, approved as it was seen, and only then run."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import F

from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.celery import wake
from console.desk.mail import addresses
from console.desk.models import ErasureRequest, Planning, State, TaskKind
from console.desk.packages import contents
from console.desk.requests import (
    actions,
    clearing,
    clock,
    manual_tasks,
    planning,
    readiness,
    requester,
    workflow,
)
from console.erasure import approvals
from console.erasure.drafts import Draft
from console.erasure.models import PAST_DELETING, Erasure
from console.erasure.plans import Changes, Plan
from memory.errors import Refused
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


def review(actor: Actor, request: ErasureRequest) -> Review:
    draft = plan_afresh(actor, request)
    workflow.record(actor, request, Event.PLAN_VIEWED, plan=draft.digest)
    if request.erasure is None:
        return Review(draft, None, "It has not been submitted.")
    try:
        actions.may_approve(actor, request, draft.plan.ids)
        refusal = _copy_refusal(request, draft.plan) if actor.may(May.APPROVE) else "An officer approves it."
    except Refused as why:
        refusal = str(why)
    cautions = _cautions(request, draft.plan, _unsupplied(request))
    return Review(draft, draft.changes_since(request.erasure), refusal, cautions)


def submit(actor: Actor, request: ErasureRequest, draft: Draft) -> None:
    """Store the plan that an officer will be shown. The caller holds the lock."""
    request.erasure = request.erasure or Erasure(
        workspace=request.workspace,
        reference=request.reference,
        asked_by=request.opened_by,
        asked_via=request.opened_via,
    )
    kept = ("ticket", "regime", "received", "due", "cause", "verification", "verified_by", "verified_at")
    request.erasure.context = {
        name: getattr(request, name) for name in ("kind", "language", *kept, *clock.FIELDS)
    }
    approvals.propose(request.erasure, draft, [*request.authors, actor.name])


def approve(actor: Actor, request: ErasureRequest, digest: str | None) -> list[str]:
    """Approve the plan with this digest or, with none, the plan as submitted, and queue the erasure."""
    seen = Plan.load(_erasure(request).plan)
    fresh = plan_afresh(actor, request)
    unsupplied = _unsupplied(request)
    with workflow.locked(actor, request, actions.APPROVE):
        erasure = _erasure(request)
        actions.may_approve(actor, request, fresh.plan.ids)
        if Plan.load(erasure.plan) != seen:
            raise Refused(
                "The request was changed and submitted again. Review it again.", code="plan_changed"
            )
        if reason := _copy_refusal(request, fresh.plan):
            raise Refused(reason, code="package_not_collected")
        if (fresh.target.struck, fresh.target.claimed) != (tuple(request.struck), tuple(request.claimed)):
            raise Refused(planning.CHANGED, code="plan_changed")
        cautions = _cautions(request, fresh.plan, unsupplied)
        request.packages.filter(collected_at__isnull=False).update(later=F("later") + unsupplied[1])
        erasure.authors = sorted(request.all_authors)
        addresses.keep(request)
        approved = approvals.approve(actor, erasure, fresh, digest)
        _run(actor, request, Event.APPROVED, plan=approved, self_approved=actor.name in erasure.authors)
        manual_tasks.raise_for_sources(request, TaskKind.DELETE)
    return cautions


def retry(actor: Actor, request: ErasureRequest) -> None:
    """Resume under the same approval or, where the run met a new ID or scope, ask for another."""
    draft = plan_afresh(actor, request) if _erasure(request).needs_approval else None
    with workflow.locked(actor, request, actions.RETRY):
        erasure, request.outcome = _erasure(request), ""
        if draft:
            approvals.propose(erasure, draft, [])  # Retrying names no ID, so it makes nobody an author.
            workflow.move(actor, request, State.AWAITING_APPROVAL, Event.RETRIED, plan=draft.digest)
        else:
            approvals.resume(erasure)
            _run(actor, request, Event.RETRIED)


def give_up(actor: Actor, request: ErasureRequest) -> None:
    """Finish it as it stands. The caller holds the lock."""
    approvals.give_up(_erasure(request))
    _run(actor, request, Event.GIVEN_UP)


def plan_afresh(actor: Actor, request: ErasureRequest, then: str = "") -> Draft:
    """As `planning.fresh`. Also raises Refused for a plan that would take a channel, or someone else, too."""
    draft = planning.fresh(actor, request, then)
    if mixes_in_a_channel(request, draft.plan, draft.target.mentions):
        raise Refused(CHANNEL, code="shared_channel")
    if then != Planning.Then.SUBMIT_IF_IDENTIFIED:  # That one leaves the request open.
        requester.refuse_several_people(request, draft.plan.at_odds)
    return draft


def mixes_in_a_channel(request: ErasureRequest, plan: Plan, names: Sequence[str]) -> bool:
    shared = any(map(identifiers.is_shared, plan.ids))
    return request.asks_for_erasure and (plan.mixes_in_a_channel or (shared and bool(names)))


def _run(actor: Actor, request: ErasureRequest, event: Event, **details: int | str) -> None:
    workflow.move(actor, request, State.RUNNING, event, **details)
    wake(ADVANCE, request.pk)


def _unsupplied(request: ErasureRequest) -> tuple[int, int]:
    """How many items it would take that the person was not given: withheld ones, and later ones."""
    package = contents.current(request) if request.asks_for_copy and not request.erasure_started else None
    if package is None:
        return 0, 0
    now = contents.survey(request, contents.subject(request))
    return contents.withheld(package), len(contents.later(package, now))


def _cautions(request: ErasureRequest, fresh: Plan, unsupplied: tuple[int, int]) -> list[str]:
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
    links = request.challenges.filter(package__isnull=False, address__isnull=False)
    if links.exists() and not links.filter(passed_at__isnull=False).exists():
        said.append("The person has not used the link to their copy, and the erasure deletes that copy.")
    reasons = "were withheld from their copy", "were written after their copy was made"
    return said + [
        f"Items that {why}, and go without being supplied: {count:,}. The letter will say so."
        for count, why in zip(unsupplied, reasons, strict=True)
        if count
    ]


def _copy_refusal(request: ErasureRequest, plan: Plan) -> str:
    """Why the erasure must wait for a copy of the data; empty if it need not."""
    if readiness.waits_for_copy(request):
        return readiness.UNCOLLECTED
    if not plan.owed:
        return ""
    return readiness.copy_owed_elsewhere(readiness.owing(request, request.workspace.pseudonyms(plan.ids)))


def _erasure(request: ErasureRequest) -> Erasure:
    if request.erasure is None:
        raise Refused("The plan was taken back just now.", code="wrong_state")
    return request.erasure
