"""After an erasure: re-checks, and the new request that returned or released data needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db import transaction
from django.db.models import Max, QuerySet

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import Cause, ErasureRequest, State
from console.desk.requests import actions, clearing, decisions, intake, manual_tasks, workflow
from console.desk.requests.workflow import performs
from console.erasure import holds, leases, watchlist
from console.erasure.blockers import Blocker
from console.erasure.drafts import Draft
from console.erasure.faults import Faults
from console.erasure.models import Erasure
from console.erasure.targets import Target
from memory.batching import batches
from memory.errors import Invalid, Refused
from memory.identity import identifiers
from memory.sources import registry
from memory.sources.base import SourceError


@dataclass
class Rechecked:
    """References of requests."""

    checked: list[str] = field(default_factory=list)
    returned: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    raised: list[str] = field(default_factory=list)  # The new ones.


class ById(NamedTuple):
    found: int  # Items.
    unknown: int  # Sources that could not say.
    ids: int
    covered: int  # The erasure's IDs. It deleted the links between them, so one no longer finds the others.


@action(May.WORK_REQUESTS, "aftercare.recheck", "Check an erasure again")
def recheck(*, actor: Actor, everything: bool = False, request: ErasureRequest | None = None) -> Rechecked:
    """Check the erasures that are due, or all that are still watched, or one request's."""
    erasures = watchlist.watched(due_only=not (everything or request)).filter(workspace=actor.workspace)
    return _check_all(erasures.filter(reference=request.reference) if request else erasures)


@performs(actions.RECHECK, "aftercare.recheck_by_id")
def recheck_by_id(*, actor: Actor, request: ErasureRequest, ids: Iterable[str]) -> ById:
    """Look again once the erasure has dropped its IDs, under those that the ticket still has. They are not kept."""
    ids, workspace = identifiers.parse_ids(ids), actor.workspace
    covered = request.erasure.subjects.split() if request.erasure else []
    if not set(workspace.pseudonyms(ids)) <= set(covered):
        raise Invalid(f"Give only IDs that {request.reference} covered, exactly as they were.", field="ids")
    draft = Draft.of(workspace, Target(ids, struck=tuple(request.struck)))
    found = len(draft.learned) + sum(
        line.total
        for line in draft.plan.staying
        if line.stays not in (Blocker.STRUCK, Blocker.HELD, Blocker.KEPT)
    )
    result = ById(found, len(draft.plan.unsettled), len(ids), len(covered))
    workflow.record(actor, request, Event.RECHECKED, last=False, **result._asdict())
    return result


@action(May.HOLD, "aftercare.release_hold", "Release a hold")
def release_hold(*, actor: Actor, reference: str) -> list[str]:
    """Release a hold, and raise what it kept for approval. Gives the new requests' references."""
    holds.release(actor=actor, reference=reference)
    released = watchlist.watched(due_only=True).filter(workspace=actor.workspace, hold_released=True)
    return _check_all(released).raised


@action(May.WORK_REQUESTS, "aftercare.purge", "Ask to purge leftovers")
def purge(*, actor: Actor, source: str) -> ErasureRequest:
    """Ask an officer to approve erasing what a library's own deletes have left in a source."""
    workspace = actor.workspace
    target = Target(leftovers=True, only=(registry.named(workspace, source).name,))
    draft = Draft.of(workspace, target)
    for cause in (*draft.plan.unknown.values(), *draft.plan.doubts.get(source, ())):
        raise SourceError(f"{source} could not be checked. {cause}")
    if not draft.plan.lines:
        raise Refused(f"{source} holds no leftovers of its library’s own deletes.", code="no_leftovers")
    with transaction.atomic():
        workspace.lock()
        known = {"leftovers": True, "only": [source], "finds_nothing": False}
        waiting = workspace.erasurerequest_set.filter(cause=Cause.LEFTOVERS, state__in=actions.SUBMIT.states)
        request = next((each for each in waiting if each.known["only"] == [source]), None)
        request = request or intake.raise_request(actor, (), Cause.LEFTOVERS, known=known)
        with workflow.locked(actor, request, actions.SUBMIT):
            decisions.propose(actor, request, draft)
    return request


def check_due() -> None:
    """For a worker. It passes over those that another is checking, and what a crash leaves is still due."""
    due = watchlist.watched(due_only=True)
    with Faults() as faults:
        for workspace in set(due.values_list("workspace", flat=True)):
            keys = list(due.filter(workspace=workspace).values_list("pk", flat=True))
            for some in batches(keys, leases.TOGETHER):
                with faults.caught(), leases.take_each(due.filter(pk__in=some)) as held:
                    _check_together(list(due.filter(pk__in=list(held))), Rechecked(), faults)


def _check_all(erasures: QuerySet[Erasure]) -> Rechecked:
    report = Rechecked()
    with Faults() as faults:
        for some in batches(erasures, leases.TOGETHER):
            _check_together(some, report, faults)
    return report


def _check_together(erasures: Sequence[Erasure], report: Rechecked, faults: Faults) -> None:
    """An erasure that meets a fault stays due."""
    for erasure, found in zip(erasures, watchlist.look(erasures) if erasures else (), strict=True):
        if isinstance(found, Exception):
            faults.add(found)
        else:
            with faults.caught():
                _note(erasure, found, report)


def _note(erasure: Erasure, found: Draft, report: Rechecked) -> None:
    workspace, released = erasure.workspace, erasure.hold_released
    with transaction.atomic():
        workspace.lock()  # Two checks at once must raise one request.
        erasure.refresh_from_db(from_queryset=Erasure.objects.select_for_update())
        if erasure.recheck_at is None or erasure.hold_released != released:
            return
        original = ErasureRequest.objects.get(reference=erasure.reference)
        follow_ups = clearing.about(workspace, workspace.pseudonyms(found.plan.ids)).filter(
            follows__isnull=False
        )
        cause, going = _returned(follow_ups, found), {line.source for line in found.plan.going}
        if going and (cause or released) and (going & watchlist.kept_in(erasure, found)):
            cause = Cause.HOLD_RELEASED
        returned = cause is not None and (
            cause == Cause.RETURNED or bool(going - watchlist.kept_in(erasure, found))
        )
        waiting = follow_ups.filter(closed_at=None).select_for_update().first()
        if cause and not waiting:
            report.raised.append(_follow_up(original, found, cause).reference)
        elif waiting and cause == Cause.HOLD_RELEASED and _is_outgrown(waiting, found):
            decisions.propose(Actor.system(workspace), waiting, found)
            report.raised = list(dict.fromkeys([*report.raised, waiting.reference]))
        watchlist.note(erasure, found, still_needed=manual_tasks.any_open(original))
    report.checked.append(erasure.reference)
    if returned and not (waiting and waiting.cause == Cause.HOLD_RELEASED):
        report.returned.append(erasure.reference)
    if found.plan.unsettled:
        report.unknown.append(erasure.reference)


def _is_outgrown(waiting: ErasureRequest, found: Draft) -> bool:
    """Whether its submitted plan lacks something that a hold has let go since."""
    submitted = waiting.erasure if waiting.state == State.AWAITING_APPROVAL else None
    return submitted is not None and found.changes_since(submitted).widens


def _returned(follow_ups: QuerySet[ErasureRequest], found: Draft) -> Cause | None:
    """Once a person has decided that some data may stay, only what was written since is raised again."""
    turned_down = follow_ups.filter(state__in=[State.REJECTED, State.CANCELLED])
    dismissed = turned_down.aggregate(at=Max("closed_at"))["at"]
    unseen = any(
        not dismissed or not item.updated_at or item.changed_since(dismissed) for item in found.learned
    )
    return Cause.RETURNED if unseen or found.plan.left_to_people - set(found.target.seen) else None


def _follow_up(original: ErasureRequest, found: Draft, cause: Cause) -> ErasureRequest:
    system = Actor.system(original.workspace)
    inherited = ("ticket", "regime", "language", "authors", "verification", "verified_by", "verified_at")
    fields = {name: getattr(original, name) for name in inherited}
    fields |= {"mentions": found.target.mentions or None, "struck": found.target.struck}
    known = {
        name: getattr(found.target, name)
        for name in ("links", "link_rows", "finds_nothing", "erased", "keys")
    }
    fields |= {"claimed": found.target.claimed, "known": known}
    request = intake.raise_request(
        system, found.target.ids, cause, follows=original, linked=found.target.linked, **fields
    )
    if cause == Cause.HOLD_RELEASED:
        decisions.propose(system, request, found)
    return request
