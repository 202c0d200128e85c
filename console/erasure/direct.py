"""Erasures that need no second person: a delete through the API, or a retention rule that is turned on."""

from django.db import transaction
from django.utils import timezone

from console.audit import checkpoints, log
from console.audit.actors import Actor
from console.audit.events import Event
from console.celery import wake
from console.erasure import approvals, finishing, references, rewrites, run
from console.erasure.drafts import Draft
from console.erasure.models import Erasure, Origin
from console.erasure.plans import Plan
from console.erasure.targets import Target
from memory import transcripts
from memory.errors import Refused
from memory.sources.base import SourceError

ADVANCE = "console.erasure.tasks.advance"


def draft(actor: Actor, target: Target, *, whole: bool) -> Draft:
    """With `whole`, a hold on any of it refuses all of it."""
    checkpoints.refuse_if_restored(actor.workspace)
    found = Draft.of(actor.workspace, target)
    if whole and found.plan.held:
        raise Refused("A legal hold covers this data, so nothing was deleted.", code="held")
    if whole and found.plan.owed:
        raise Refused("The person is owed a copy of this data, so nothing was deleted.", code="copy_owed")
    return found


@transaction.atomic
def begin(
    actor: Actor, found: Draft, origin: Origin, scope: str, *, approver: Actor | None = None, **context: str
) -> Erasure:
    """Queue the erasure. `scope` and `context` are codes for the log and the receipt."""
    erasure = Erasure(
        workspace=actor.workspace,
        reference=references.new("E", 12),
        origin=origin,
        context={"scope": scope, **context},
        asked_by=actor.name,
        asked_via=actor.via,
    )
    approvals.propose(erasure, found, [actor.name])
    if approver:
        at = transcripts.timestamp(timezone.now())
        erasure.approvals = [
            {"by": approver.name, "via": approver.via, "at": at, "plan": found.digest, "self_approved": False}
        ]
    approvals.start(erasure, Plan.load(erasure.plan))
    log.record(
        actor,
        Event.ERASURE_BEGUN,
        reference=erasure.reference,
        subjects=erasure.subjects.split(),
        **erasure.context,
    )
    return erasure


def erase(actor: Actor, target: Target, scope: str, *, finish_soon: bool = True) -> Erasure | None:
    """Delete now, for a caller that has checked the actor's right to. None if nothing was held.

    The scrub and the receipt follow in the background: as soon as the pace allows, or from the next sweep.
    """
    found = draft(actor, target, whole=True)
    for match in found.plan.matches:
        meant = f"Data is also filed under {match.name}. If that was meant, give it in that form."
        raise Refused(f"Nothing was deleted. {meant}", code="doubtful_id")
    for cause in found.plan.unknown.values():
        raise SourceError(f"Nothing was deleted. {cause}")
    if not found.plan.lines:
        subjects = actor.workspace.pseudonyms(found.plan.ids)
        log.record(actor, Event.NOTHING_TO_ERASE, subjects=subjects, scope=scope)
        return None
    erasure = begin(actor, found, Origin.API, scope)
    delete(erasure)
    if finish_soon:
        wake(ADVANCE, erasure.pk)
    return erasure


def delete(erasure: Erasure) -> None:
    """Run it. Nobody is there to retry, so a failure ends as a partial result."""
    run.erase(erasure)
    if erasure.state == Erasure.State.STALLED:
        with transaction.atomic():
            erasure.refresh_from_db(from_queryset=Erasure.objects.select_for_update())
            if erasure.state == Erasure.State.STALLED:  # Another worker may have been quicker.
                approvals.give_up(erasure)


def advance(erasure: Erasure, *, wait: bool = True) -> None:
    """Take it as far as it can go. Safe to repeat. Without `wait`, what is not due is the sweep's."""
    delete(erasure)
    waiter = rewrites.Waiter()
    while wait and erasure.results.filter(look_again_at__isnull=False).exists() and waiter.pause(erasure):
        delete(erasure)
    finishing.finish(erasure)
    while wait and erasure.state == Erasure.State.CLEARED and waiter.pause(erasure):
        finishing.finish(erasure)
