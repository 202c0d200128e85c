"""Proposing an erasure, and a second person's approval of what they saw."""

from dataclasses import dataclass, replace

from django.utils import timezone

from console.accounts.guard import require
from console.accounts.roles import May
from console.audit.actors import Actor
from console.erasure import plans
from console.erasure.models import Erasure, Result, SourceResult
from console.erasure.plans import Changes, Plan
from console.erasure.targets import Target
from memory import transcripts
from memory.errors import Forbidden, Refused
from memory.models import Workspace
from memory.sources.base import Item, Kind

ABOUT_YOU = "This request is about you, so a different person must approve it."


@dataclass(frozen=True)
class Draft:
    """A fresh plan. Making one calls the sources, so it is done with no transaction open."""

    target: Target
    plan: Plan
    digest: str
    learned: list[Item]  # What would go that says something about the person.

    @classmethod
    def of(cls, workspace: Workspace, target: Target) -> "Draft":
        subject = target.subject(workspace)
        plan, learned = plans.build(workspace, target, subject)
        return cls(target.remembering(subject.owners), plan, plan.digest(workspace), learned)

    def changes_since(self, erasure: Erasure) -> Changes:
        return plans.compare(Plan.load(erasure.plan), self.plan)


def propose(erasure: Erasure, draft: Draft, authors: list[str]) -> None:
    """Store a plan that awaits approval."""
    erasure.state = Erasure.State.PLANNED
    erasure.authors = sorted({*erasure.authors, *authors})
    erasure.needs_approval = False
    _adopt(erasure, draft)
    erasure.save()


def strike(erasure: Erasure, draft: Draft) -> None:
    """Take a new choice of struck hits into the submitted plan, and nothing else that has changed since."""
    plan, now = Plan.load(erasure.plan), {hit.ref: hit for hit in draft.plan.hits}
    hits = tuple(now[hit.ref] for hit in plan.hits if hit.ref in now)
    lines = [line for line in plan.lines if line.kind != Kind.MENTIONS]
    lines += [line for line in draft.plan.lines if line.kind == Kind.MENTIONS]
    erasure.plan = replace(plan, hits=hits, lines=tuple(lines)).dump()
    erasure.target = replace(Target.load(erasure.target), struck=draft.target.struck).dump()
    erasure.save(update_fields=["plan", "target"])


def refusal(actor: Actor, erasure: Erasure, fresh: Draft | None = None) -> str:
    """Why this actor cannot be the second person, for the page and the POST alike; empty if they can."""
    linked_since = actor.workspace.pseudonyms(fresh.plan.ids) if fresh else []
    if actor.own_ids.intersection([*erasure.subjects.split(), *linked_since]):
        return ABOUT_YOU
    if actor.name in erasure.authors and not actor.workspace.self_approval:
        return "You worked on this request, so a different person must approve it."
    return ""


def approve(actor: Actor, erasure: Erasure, fresh: Draft, digest: str | None) -> str:
    """Approve the plan with this digest or, with none, the plan as submitted. Gives the digest approved.

    The caller holds the lock that makes two approvals into one.
    """
    require(actor, May.APPROVE)
    if reason := refusal(actor, erasure, fresh):
        raise Forbidden(reason, code="data_subject" if reason == ABOUT_YOU else "second_person")
    submitted = Plan.load(erasure.plan)
    if digest == fresh.digest:
        _adopt(erasure, fresh)
    elif digest not in (None, submitted.digest(actor.workspace)) or fresh.changes_since(erasure).widens:
        raise Refused(
            "The plan has changed: it now has an ID or a scope that you have not seen. Review it again.",
            code="plan_changed",
        )
    plan = Plan.load(erasure.plan)
    approval = {
        "by": actor.name,
        "via": actor.via,
        "at": transcripts.timestamp(timezone.now()),
        "plan": plan.digest(actor.workspace),
        "self_approved": actor.name in erasure.authors,
    }
    erasure.approvals = [*erasure.approvals, approval]
    start(erasure, plan)
    return str(approval["plan"])


def start(erasure: Erasure, plan: Plan) -> None:
    erasure.state = Erasure.State.RUNNING
    erasure.outcome = ""
    erasure.save()
    for name in plan.sources:
        row = SourceResult.objects.get_or_create(erasure=erasure, name=name)[0]
        row.planned = sum(row.counts.values()) + sum(line.total for line in plan.going if line.source == name)
        row.result = ""  # A wider plan reopens even the sources that were done.
        row.save()


def resume(erasure: Erasure) -> None:
    """Queue a stalled erasure again. Only its failed sources are redone."""
    erasure.results.filter(result=Result.FAILED).update(result="")
    erasure.state, erasure.outcome, erasure.needs_approval = Erasure.State.RUNNING, "", False
    erasure.save(update_fields=["state", "outcome", "needs_approval"])


def give_up(erasure: Erasure) -> None:
    """Let a stalled erasure finish as it stands, with its failures on record."""
    erasure.state = Erasure.State.ERASED
    erasure.save(update_fields=["state"])


def _adopt(erasure: Erasure, draft: Draft) -> None:
    erasure.target = draft.target.dump()
    erasure.plan = draft.plan.dump()
    erasure.subjects = " ".join(erasure.workspace.pseudonyms(draft.plan.ids))
