"""Proposing an erasure, and a second person's approval of what they saw."""

from dataclasses import replace

from django.utils import timezone

from console.accounts.guard import require
from console.accounts.roles import May
from console.audit.actors import Actor
from console.erasure.drafts import Draft
from console.erasure.models import Erasure, Result, SourceResult
from console.erasure.plans import Plan
from console.erasure.targets import Target
from memory import transcripts
from memory.errors import Refused
from memory.sources.base import CLAIMED, Kind
from memory.sources.findings import Code


def propose(erasure: Erasure, draft: Draft, authors: list[str]) -> None:
    """Store a plan that awaits approval."""
    erasure.move(Erasure.State.PLANNED)
    erasure.authors = sorted({*erasure.authors, *authors})
    erasure.needs_approval = False
    _adopt(erasure, draft)
    erasure.save()


def strike(erasure: Erasure, draft: Draft) -> None:
    """Take a new choice of what is struck out into the submitted plan, and nothing else that has changed."""
    plan = Plan.load(erasure.plan)
    refs, before = {hit.ref for hit in plan.hits}, {hit.key: hit for hit in plan.hits if hit.part != "index"}
    resized = {
        hit.key
        for hit in draft.plan.hits
        if (was := before.get(hit.key))
        and hit.part != "index"
        and (was.extent != hit.extent or was.stays != hit.stays)
    }
    hits = tuple(hit for hit in draft.plan.hits if hit.ref in refs or hit.key in resized)
    lines = [line for line in plan.lines if line.kind != Kind.MENTIONS]
    lines += [line for line in draft.plan.lines if line.kind == Kind.MENTIONS]
    matches = tuple(each for each in draft.plan.matches if each.key not in draft.plan.claims - plan.claims)
    findings = draft.plan.findings | {"": plan.overall}
    erasure.plan = replace(plan, hits=hits, lines=tuple(lines), matches=matches, findings=findings).dump()
    erasure.target = replace(Target.load(erasure.target), struck=draft.target.struck).dump()
    erasure.save(update_fields=["plan", "target"])


def approve(actor: Actor, erasure: Erasure, fresh: Draft, digest: str | None) -> str:
    """Approve the plan with this digest or, with none, the plan as submitted. Returns the digest approved.

    The caller has checked that the actor is a second person, and holds the lock that makes two approvals one.
    """
    require(actor, May.APPROVE)
    submitted = Plan.load(erasure.plan)
    if digest == fresh.digest:
        _adopt(erasure, fresh)
    elif digest not in (None, submitted.digest(actor.workspace)) or fresh.changes_since(erasure).widens:
        raise Refused(
            "The plan has changed: it now has an ID or a place that you have not seen. Review it again.",
            code="plan_changed",
        )
    else:
        target = replace(
            Target.load(erasure.target), struck=fresh.target.struck, claimed=fresh.target.claimed
        )
        if not fresh.target.links.get("failed"):  # So that a conversation begun since goes with the others.
            target = replace(target, links=fresh.target.links, link_rows=fresh.target.link_rows)
        erasure.target = target.dump()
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
    erasure.move(Erasure.State.RUNNING)
    erasure.outcome = ""
    erasure.save()
    rows = {row.name: row for row in erasure.results.all()}
    for name in plan.sources:
        row = rows.get(name) or SourceResult(erasure=erasure, name=name)
        row.planned = sum(row.counts.values()) + sum(line.total for line in plan.going if line.source == name)
        row.result = ""  # A wider plan reopens even the sources that were done.
        row.save()


def resume(erasure: Erasure) -> None:
    """Queue a stalled erasure again. Only the sources that failed or had to wait are redone."""
    again = [
        row.pk for row in erasure.results.all() if row.result == Result.FAILED or row.has(Code.COPY_OWED)
    ]
    erasure.results.filter(pk__in=again).update(result="")
    erasure.move(Erasure.State.RUNNING)
    erasure.outcome, erasure.needs_approval = "", False
    erasure.save(update_fields=["state", "outcome", "needs_approval"])


def give_up(erasure: Erasure) -> None:
    """Let a stalled erasure finish as it stands, with its failures on record."""
    erasure.move(Erasure.State.ERASED)
    erasure.save(update_fields=["state"])


def _adopt(erasure: Erasure, draft: Draft) -> None:
    erasure.target = draft.target.dump()
    erasure.plan = draft.plan.dump()
    erasure.findings = draft.plan.overall
    # A match that is named for its owner takes in all that is filed under that ID.
    claimed = (
        each.name for each in draft.plan.matches if each.decision == CLAIMED and each.name == each.owner
    )
    erasure.subjects = " ".join(erasure.workspace.pseudonyms([*draft.plan.ids, *claimed]))
