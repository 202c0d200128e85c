"""After an erasure: re-checks, and the new request that returned or released data needs."""

from dataclasses import dataclass, field

from django.db import transaction

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk import deadlines, decisions, traces, workflow
from console.desk.models import Cause, ErasureRequest, RequestId, State
from console.erasure import holds, references, watch
from console.erasure.models import Erasure
from console.erasure.targets import Target
from console.erasure.watch import Finding


@dataclass
class Report:
    """References of requests."""

    checked: list[str] = field(default_factory=list)
    returned: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    raised: list[str] = field(default_factory=list)  # The new ones.


@action(May.WORK_REQUESTS)
def recheck(*, actor: Actor, everything: bool = False, request: ErasureRequest | None = None) -> Report:
    """Check the erasures that are due, or all that are still watched, or one request's."""
    erasures = watch.watched(due_only=not (everything or request)).filter(workspace=actor.workspace)
    report = Report()
    for erasure in erasures.filter(reference=request.reference) if request else erasures:
        check(erasure, report)
    return report


@action(May.HOLD)
def release_hold(*, actor: Actor, reference: str) -> list[str]:
    """Release a hold, and raise what it kept for approval. Gives the new requests' references."""
    holds.release(actor=actor, reference=reference)
    report = Report()
    for erasure in watch.watched(due_only=True).filter(workspace=actor.workspace, hold_released=True):
        check(erasure, report)
    return report.raised


def check(erasure: Erasure, report: Report) -> None:
    workspace, released = erasure.workspace, erasure.hold_released
    finding = watch.look(erasure)
    with transaction.atomic():
        workspace.lock()  # Two checks at once must raise one request.
        erasure.refresh_from_db(from_queryset=Erasure.objects.select_for_update())
        if erasure.recheck_at is None or erasure.hold_released != released:
            return
        original = ErasureRequest.objects.get(reference=erasure.reference)
        cause = _cause(original, finding, released)
        others = traces.about(workspace, workspace.pseudonyms(finding.draft.plan.ids))
        waiting = others.filter(closed_at=None, follows__isnull=False).exists()
        if cause and not waiting:
            report.raised.append(_follow_up(original, finding, cause).reference)
        watch.note(erasure, finding, still_needed=waiting or bool(cause))
    report.checked.append(erasure.reference)
    if cause == Cause.RETURNED and not others.filter(closed_at=None, cause=Cause.HOLD_RELEASED).exists():
        report.returned.append(erasure.reference)
    if finding.draft.plan.unknown:
        report.unknown.append(erasure.reference)


def _cause(original: ErasureRequest, finding: Finding, released: bool) -> Cause | None:
    if released and finding.draft.plan.going:
        return Cause.HOLD_RELEASED
    # Once a person has decided that the new data may stay, they are not asked again.
    dismissed = original.follow_ups.filter(state__in=[State.REJECTED, State.CANCELLED]).exists()
    return Cause.RETURNED if finding.back and not dismissed else None


def _follow_up(original: ErasureRequest, finding: Finding, cause: Cause) -> ErasureRequest:
    workspace, system = original.workspace, Actor.system(original.workspace)
    target: Target = finding.draft.target
    inherited = ("ticket", "regime", "authors", "verification", "verified_by", "verified_at")
    request = ErasureRequest.objects.create(
        workspace=workspace,
        reference=references.new("R"),
        cause=cause,
        follows=original,
        linked=target.linked,
        received=workspace.today(),
        due=deadlines.due(original.regime, workspace.today()),
        opened_by=system.name,
        opened_via=system.via,
        **{name: getattr(original, name) for name in inherited},
    )
    RequestId.objects.bulk_create(
        RequestId(request=request, pseudonym=workspace.pseudonyms([value])[0], value=value, confirmed=True)
        for value in target.ids
    )
    workflow.record(system, request, Event.REQUEST_OPENED, cause=cause, follows=original.reference)
    if cause == Cause.HOLD_RELEASED:
        decisions.propose(system, request, finding.draft)
    return request
