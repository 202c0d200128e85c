"""Approving several reviewed plans at once. Each stands or falls alone, under the rules for one."""

from collections.abc import Iterable, Mapping

from console.accounts.guard import action, named
from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import ErasureRequest, State
from console.desk.requests import actions, decisions, erasure_flow, queries
from console.desk.requests.workflow import performs
from console.erasure import references
from console.erasure.plans import Plan
from memory.errors import Invalid, Problem, Refused

MOST = 25
named("together.review", "Approve several requests")  # Old logs have refusals under this name.


@action(May.APPROVE, "together.chosen", "Approve several requests")
def chosen(*, actor: Actor, typed: Iterable[str]) -> list[ErasureRequest]:
    unique = dict.fromkeys(map(references.typed, typed))
    if len(unique) > MOST:
        raise Invalid(f"Choose at most {MOST} requests to approve together, not {len(unique)}.")
    return [queries.get(actor=actor, reference=reference) for reference in unique]


def review(*, actor: Actor, request: ErasureRequest) -> erasure_flow.Review:
    """The fresh plan of a request that may be approved with others. Leaving one out is no refusal for the log."""
    if request.state != State.AWAITING_APPROVAL:
        raise Refused("It is not waiting for approval.", code="wrong_state")
    actions.APPROVE_WITH_OTHERS.check(actor, request)
    reviewed = decisions.review(actor=actor, request=request)
    _expect_plain(reviewed.draft.plan)
    return reviewed


@performs(actions.APPROVE_WITH_OTHERS, "together.approve")
def approve(*, actor: Actor, request: ErasureRequest, digest: str, mail: bool = False) -> None:
    fresh = erasure_flow.plan_afresh(actor, request)
    _expect_plain(fresh.plan)
    # Or the plan that gets approved might not be the one that was just found to be plain.
    if digest != fresh.digest:
        raise Refused("The plan has changed since you saw it. Review it again.", code="plan_changed")
    decisions.approve(actor=actor, request=request, digest=digest, mail=mail)


def approve_each(
    *, actor: Actor, digests: Mapping[str, str], mail: bool = False
) -> list[tuple[ErasureRequest, str]]:
    """Each request, with why it was refused or "". A guard around this would keep refusals out of the log."""
    seen = {references.typed(reference): digest for reference, digest in digests.items()}
    outcomes = []
    for request in chosen(actor=actor, typed=seen):
        try:
            approve(actor=actor, request=request, digest=seen[request.reference], mail=mail)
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


def _expect_plain(plan: Plan) -> None:
    reasons = [*plan.warnings, *(["It has mentions in other people’s data."] if plan.hits else [])]
    reasons += ["It has possible matches."] * bool(plan.matches)
    reasons += ["A legal hold keeps some of it."] * plan.held
    if reasons:
        raise Refused(" ".join([*reasons, "This plan must be approved on its own."]), code="approve_singly")
