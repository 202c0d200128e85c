"""Running the retention rules that are on. A run with something to delete is one erasure."""

import json
import logging
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import checkpoints, log
from console.audit.actors import Actor, Via
from console.audit.events import Event
from console.celery import wake
from console.erasure import direct
from console.erasure.drafts import Draft
from console.erasure.models import Erasure, Origin
from console.upkeep import retention
from console.upkeep.models import LastRun, RetentionRule
from console.upkeep.retention import RulePreview
from memory import transcripts
from memory.errors import Refused
from memory.models import Workspace


@dataclass(frozen=True)
class Run:
    rule: RetentionRule
    result: LastRun
    seen: RulePreview | None = None
    erasure: Erasure | None = None


@action(May.RETAIN, "retention_runs.rehearse", "Try a retention run")
def rehearse(*, actor: Actor) -> list[RulePreview]:
    return [retention.preview(actor=actor, rule=rule) for rule in _enabled(actor.workspace)]


@action(May.RETAIN, "retention_runs.run_now", "Run retention")
def run_now(*, actor: Actor) -> list[Run]:
    checkpoints.refuse_if_restored(actor.workspace)
    runs = run_all(actor)
    if all(run.result == LastRun.NOTHING for run in runs):
        log.record(actor, Event.NOTHING_TO_ERASE, scope="retention")
    return runs


@action(May.RETAIN, "retention_runs.start", "Run retention")
def start(*, actor: Actor, references: Collection[str], shown: str) -> list[Run]:
    """Begin a run of these rules for a worker to finish, if the rules' `fingerprint` is the one that was shown."""
    checkpoints.refuse_if_restored(actor.workspace)
    chosen = [rule for rule in _enabled(actor.workspace) if rule.reference in references]
    if not chosen or shown != fingerprint(actor.workspace):
        raise Refused(
            "Nothing was deleted, because the rules have changed since you saw them. Check them again.",
            code="rule_changed",
        )
    runs = _run_each(actor, chosen, here=False)
    if all(run.result == LastRun.NOTHING for run in runs):
        log.record(actor, Event.NOTHING_TO_ERASE, scope="retention")
    return runs


def fingerprint(workspace: Workspace) -> str:
    """Of every rule, since even one that is off keeps its data from a shorter one."""
    rules = [(rule.reference, rule.terms, rule.enabled) for rule in retention.rules(workspace)]
    return workspace.hasher("rule")(json.dumps(rules))


def next_run() -> datetime:
    """The start of the next hour in UTC, which is when CELERY_BEAT_SCHEDULE applies the rules."""
    return timezone.now().replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)


def run_all(actor: Actor) -> list[Run]:
    """Runs each rule that is on. The caller checks the actor's right."""
    return _run_each(actor, _enabled(actor.workspace), here=True)


def _run_each(actor: Actor, rules: list[RetentionRule], *, here: bool) -> list[Run]:
    """A rule runs even if an earlier one fails. Without `here`, the deleting is left to a worker."""
    runs = []
    for rule in rules:
        try:
            run = _run(actor, rule, here)
        except Exception as error:
            paused = isinstance(error, Refused) and error.code == "restored"
            if not paused:
                logging.getLogger(__name__).exception("Retention rule %s failed", rule.reference)
            run = Run(rule, LastRun.PAUSED if paused else LastRun.FAILED)
        if run:
            _note_run(rule, run.result)
            runs.append(run)
    return runs


def erasures(workspace: Workspace) -> QuerySet[Erasure]:
    """Returns the erasures that retention rules have made, newest first."""
    mine = Erasure.objects.filter(workspace=workspace, origin=Origin.RETENTION)
    return mine.defer("target", "plan").order_by("-pk")


def _enabled(workspace: Workspace) -> list[RetentionRule]:
    return list(retention.rules(workspace).filter(enabled=True))


def _run(actor: Actor, rule: RetentionRule, here: bool) -> Run | None:
    """Returns None if the rule was changed or turned off meanwhile."""
    listed_at = timezone.now()
    found = retention.draft(actor, rule)
    seen = RulePreview.of(rule, found.plan)
    with transaction.atomic():
        actor.workspace.lock()
        unchanged = RetentionRule.objects.filter(
            pk=rule.pk, enabled=True, workspace__deleted_at=None, **rule.terms
        )
        if (now := unchanged.first()) is None:
            return None
        earlier = erasures(actor.workspace).defer(None).filter(context__rule=rule.reference)
        erasure = earlier.exclude(state=Erasure.State.DONE).first()
        # One that another worker has finished since the listing has done this run's work.
        erasure = erasure or earlier.filter(finished_at__gt=listed_at).first()
        if erasure is None and seen.due:
            erasure = _begin(actor, now, found)
    if erasure is None:
        result = LastRun.UNKNOWN if seen.unknown else LastRun.RETAINED if seen.kept else LastRun.NOTHING
        return Run(rule, result, seen)
    if here:
        direct.advance(erasure, wait=actor.via == Via.SHELL)  # There may be no server to finish it.
    else:
        wake(direct.ADVANCE, erasure.pk)
    result = LastRun(erasure.outcome) if erasure.state == Erasure.State.DONE else LastRun.BEGUN
    return Run(rule, result, seen, erasure)


def _begin(actor: Actor, rule: RetentionRule, found: Draft) -> Erasure:
    approver = Actor(actor.workspace, rule.enabled_by, rule.enabled_via)
    erasure = direct.begin(
        actor,
        found,
        Origin.RETENTION,
        "retention",
        approver=approver,
        rule=rule.reference,
        terms=f"{rule.kind}.{rule.days}-days",
    )
    # They approved the rule when they turned it on, and were not there for this run.
    erasure.approvals[0]["at"] = transcripts.timestamp(rule.enabled_at or erasure.created_at)
    erasure.save(update_fields=["approvals"])
    _note_run(rule, LastRun.BEGUN, last_erasure=erasure.reference)
    return erasure


def _note_run(rule: RetentionRule, result: LastRun, **more: str) -> None:
    RetentionRule.objects.filter(pk=rule.pk).update(last_run_at=timezone.now(), last_result=result, **more)
