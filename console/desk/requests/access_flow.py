"""The access flow: a copy is built when it is submitted, approved as that very file, and only then delivered."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import ErasureRequest, Package, State, TaskKind
from console.desk.packages import building, contents
from console.desk.requests import actions, manual_tasks, requester, workflow
from console.erasure.drafts import Draft
from console.erasure.models import Outcome
from memory.errors import Refused


def submit(actor: Actor, request: ErasureRequest, draft: Draft) -> None:
    """Order the package that an officer will be shown. The caller holds the lock."""
    if request.erasure_started:
        return
    request.submitted_ids = request.workspace.pseudonyms(contents.subject(request).ids)
    request.authors = sorted({*request.authors, actor.name})
    manual_tasks.raise_for_sources(request, TaskKind.SUPPLY)
    if not (request.asks_for_erasure and (package := contents.current(request)) and package.settled):
        building.order_and_wake(actor, request)


def build_again(actor: Actor, request: ErasureRequest) -> None:
    """A new file needs a new approval, so this reopens a request that was completed. The caller holds the lock."""
    if request.state == State.COMPLETED:
        request.closed_at, request.outcome = None, ""
        workflow.move(actor, request, State.AWAITING_APPROVAL, Event.SUBMITTED)
    building.order_and_wake(actor, request)


def approve(actor: Actor, request: ErasureRequest, checksum: str | None) -> list[str]:
    """Approve the package with this checksum or, with none, the one that was built for the IDs as submitted."""
    person = contents.subject(request)
    requester.refuse_several_people(request, person.linked.at_odds)
    cautions = [request.at_odds] if request.at_odds else []
    actions.may_approve(actor, request, person.ids)
    if checksum is None:
        with workflow.locked(actor, request, actions.APPROVE):
            if not request.packages.exists():  # Release 1.0 built none before the approval.
                building.order(actor, request)
        building.wait(request)
    with workflow.locked(actor, request, actions.APPROVE):
        ids = contents.subject(request).ids
        package = _as_seen(request, ids, checksum)
        actions.may_approve(actor, request, ids)
        package.approved_by = actor.name
        package.expires_at = timezone.now() + timedelta(days=settings.PACKAGE_DAYS)
        package.save(update_fields=["approved_by", "expires_at"])
        facts: dict[str, Any] = {"plan": package.checksum, "self_approved": actor.name in request.all_authors}
        if request.asks_for_erasure:
            workflow.record(actor, request, Event.ACCESS_APPROVED, **facts)
            return cautions
        workflow.move(actor, request, State.RUNNING, Event.ACCESS_APPROVED, **facts)
        request.outcome = Outcome.PARTIAL if package.partial else Outcome.COMPLETE
        system = Actor.system(request.workspace)
        workflow.move(system, request, State.COMPLETED, Event.COMPLETED, outcome=request.outcome)
    return cautions


def _as_seen(request: ErasureRequest, ids: tuple[str, ...], checksum: str | None) -> Package:
    package = contents.current(request)
    if package and package.error:
        raise Refused(f"{package.error} Retry, to build it again.", code="no_package")
    same_ids = set(request.workspace.pseudonyms(ids)) <= set(request.submitted_ids)
    if not (
        package and package.available and (same_ids if checksum is None else checksum == package.checksum)
    ):
        raise Refused(
            "The package, or the person’s IDs, have changed. Submit the request, or review it, again.",
            code="plan_changed",
        )
    if package.approved_by:
        raise Refused("The package is approved already.", code="wrong_state")
    return package
