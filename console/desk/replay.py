"""After a restore from backup: repeat what the database has forgotten, requests included."""

from dataclasses import dataclass

from django.db import transaction

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import checkpoints, log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk import removals
from console.desk.models import ErasureRequest, RequestId, State
from console.desk.requests import rechecks, running, workflow
from console.erasure import approvals, direct, replay, run
from console.erasure.models import Erasure, Origin
from console.erasure.replay import Forgotten
from console.upkeep import retention
from memory.errors import Refused
from memory.models import Workspace


@dataclass(frozen=True)
class Replay:
    restored: bool
    holds: list[str]
    releases: list[str]
    erasures: list[str]
    unfinished: list[str]  # Erasures that left something, once confirmed.
    other_workspaces: list[str]  # Those that still await their own replay.


@action(May.REPLAY, "restoring.replay_ledger", "Replay the ledger")
def replay_ledger(*, actor: Actor, confirm: bool = False, accept_lost: bool = False) -> Replay:
    workspace = actor.workspace
    restored = checkpoints.restored(workspace)
    forgotten = Forgotten.read(workspace)
    if forgotten.lost and not accept_lost:
        raise Refused(
            f"The ledger is not whole: it lacks {', '.join(forgotten.lost)} and perhaps more. Put ledger/ back. "
            "If it is gone for good, pass --accept-lost and redo its holds and erasures by hand.",
            code="ledger_lost",
        )
    holds, releases, erasures = (list(forgotten.of(kind)) for kind in ("hold", "release", "erasure"))
    queued: list[Erasure] = []
    with transaction.atomic():
        workspace.lock()
        if confirm:
            queued = replay.apply(actor, forgotten)
            if restored:
                retention.pause_all(actor)
            for erasure in queued:
                if erasure.origin == Origin.REQUEST:
                    _reopen(actor, erasure)
                elif erasure.origin == Origin.WORKSPACE:
                    removals.close_workspace(actor)
        log.record(
            actor,
            Event.REPLAYED,
            confirmed=confirm,
            lost=len(forgotten.lost),
            holds=len(holds),
            releases=len(releases),
            erasures=len(erasures),
        )
    # What one erasure must leave, a later one may delete, so all of them delete before any is judged.
    for erasure in queued:
        run.erase(erasure)
    for erasure in queued:  # So that one scrub serves them all. It gathers those with no request by itself.
        if erasure.origin == Origin.REQUEST:
            running.clear(ErasureRequest.objects.get(reference=erasure.reference))
    for erasure in queued:
        _see_through(erasure)
    if confirm:
        if not workspace.deleted_at:
            rechecks.recheck(actor=actor)
        checkpoints.sign(workspace)
    unfinished = [each.reference for each in queued if each.outcome != "complete"]
    others = [each.name for each in Workspace.objects.exclude(pk=workspace.pk) if checkpoints.restored(each)]
    return Replay(restored, holds, releases, erasures, unfinished, others)


def _reopen(actor: Actor, erasure: Erasure) -> None:
    """The backup has the request in an earlier state, or not at all."""
    facts = erasure.context | {"opened_by": erasure.asked_by, "opened_via": erasure.asked_via}
    request, created = ErasureRequest.objects.update_or_create(
        facts | {"state": State.RUNNING, "erasure": erasure, "authors": erasure.authors, "outcome": ""},
        workspace=actor.workspace,
        reference=erasure.reference,
    )
    if created:
        RequestId.objects.bulk_create(
            RequestId(request=request, pseudonym=pseudonym, confirmed=True)
            for pseudonym in erasure.subjects.split()
        )
    workflow.record(actor, request, Event.REQUEST_RESTORED)


def _see_through(erasure: Erasure) -> None:
    if erasure.state == Erasure.State.STALLED:
        approvals.resume(erasure)
    if erasure.origin == Origin.REQUEST:
        running.wait(ErasureRequest.objects.get(reference=erasure.reference))
    else:
        direct.advance(erasure)
    erasure.refresh_from_db()
