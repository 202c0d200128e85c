"""Approving several reviewed plans at once. Each stands or falls alone, under the rules for one."""

from collections.abc import Iterable, Mapping

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import ErasureRequest, State
from console.desk.packages import access
from console.desk.requests import decisions, queries, workflow
from console.erasure import references
from console.erasure.plans import Plan
from memory.errors import Invalid, Problem, Refused

MOST = 25


@action(May.APPROVE, "together.chosen", "Approve several requests")
def chosen(*, actor: Actor, typed: Iterable[str]) -> list[ErasureRequest]:
    unique = dict.fromkeys(map(references.typed, typed))
    if len(unique) > MOST:
        raise Invalid(f"Choose at most {MOST} requests to approve together, not {len(unique)}.")
    return [queries.get(actor=actor, reference=reference) for reference in unique]


@action(May.APPROVE, "together.review", "Work on a request")
def review(*, actor: Actor, request: ErasureRequest) -> decisions.Review:
    """The fresh plan of a request that may be approved with others."""
    _expect_erasure(actor, request)
    reviewed = decisions.review(actor=actor, request=request)
    _expect_plain(reviewed.draft.plan)
    return reviewed


@action(May.APPROVE, "together.approve", "Work on a request")
def approve(*, actor: Actor, request: ErasureRequest, digest: str) -> None:
    _expect_erasure(actor, request)
    fresh = decisions.plan_afresh(actor, request)
    _expect_plain(fresh.plan)
    # Or the plan that gets approved might not be the one that was just found to be plain.
    if digest != fresh.digest:
        raise Refused("The plan has changed since you saw it. Review it again.", code="plan_changed")
    decisions.approve(actor=actor, request=request, digest=digest)


def approve_each(*, actor: Actor, digests: Mapping[str, str]) -> list[tuple[ErasureRequest, str]]:
    """Each request, with why it was refused or "". A guard around this would keep refusals out of the log."""
    seen = {references.typed(reference): digest for reference, digest in digests.items()}
    outcomes = []
    for request in chosen(actor=actor, typed=seen):
        try:
            approve(actor=actor, request=request, digest=seen[request.reference])
            outcomes.append((request, ""))
        except Problem as problem:
            outcomes.append(
                (request, "" if _was_approved(actor, request, seen[request.reference]) else str(problem))
            )
    return outcomes


def _was_approved(actor: Actor, request: ErasureRequest, digest: str) -> bool:
    """By this actor, as when the button is pressed twice."""
    request.refresh_from_db()
    last = (
        request.erasure.approvals[-1:] if request.erasure and request.state != State.AWAITING_APPROVAL else []
    )
    return [(each["by"], each["plan"]) for each in last] == [(actor.name, digest)]


def _expect_erasure(actor: Actor, request: ErasureRequest) -> None:
    workflow.expect(actor, request, State.AWAITING_APPROVAL)
    if access.awaits_approval(request):
        raise Refused("An access request must be approved on its own.", code="approve_singly")


def _expect_plain(plan: Plan) -> None:
    reasons = [*plan.warnings, *(["It has mentions in other people’s data."] if plan.hits else [])]
    reasons += ["It has possible matches."] * bool(plan.matches)
    if reasons:
        raise Refused(" ".join([*reasons, "This plan must be approved on its own."]), code="approve_singly")
