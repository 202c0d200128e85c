"""Getting a request's fresh plan. A search can take minutes, so a worker makes it while pages show progress.

The shell, and a server with no live worker, do the same job themselves.
"""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from django.db import DatabaseError, InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from console.audit.actors import Actor, Via
from console.celery import wake
from console.desk import monitoring
from console.desk.models import ErasureRequest, Planning, State
from console.desk.packages import owed
from console.desk.requests import actions, requester, workflow
from console.erasure import drafts, holds, leases
from console.erasure.drafts import Draft
from console.erasure.faults import Faults
from console.erasure.targets import Target
from memory.errors import Problem, Refused
from memory.models import SharedData, Workspace
from memory.sources import mentions
from memory.sources.findings import Code

PLAN = "console.desk.tasks.plan"
# Seconds that a caller waits. A plan that took longer than a page waits is shown again, not made again.
PATIENCE = {Via.WEB: 3.0, Via.API: 20.0}
KEPT = timedelta(hours=1)
CHANGED = "Someone changed the request just now. Check it and try again."
_PROGRESS_SECONDS = 1


class StillPlanning(Problem):
    code = "planning"

    def __init__(self) -> None:
        super().__init__("The sources are still being searched. Try again shortly.")


def fresh(actor: Actor, request: ErasureRequest, then: str = "") -> Draft:
    """Raises StillPlanning if it takes too long. `then` is done once it is ready, by `decisions.carry_on`."""
    state = State(request.state)
    job = _order(actor, request, then)
    rows = Planning.objects.filter(pk=job.pk, terms=job.terms)
    here, began = runs_here(actor), time.monotonic()
    if not (here or job.finished_at):
        wake(PLAN, request.workspace_id)
    while (now := rows.first()) and not now.finished_at:
        waited = time.monotonic() - began
        # A program cannot be shown that the workers are busy.
        if here or (actor.via == Via.API and waited > 1 and now.lease is None):
            if work(request.workspace, rows):
                continue
        elif waited > PATIENCE[Via(actor.via)]:
            raise StillPlanning
        time.sleep(0.05)
    if now is None:
        request.refresh_from_db()
        actions.expect(actor, request, state)
        raise Refused(CHANGED, code="plan_changed")
    if now.draft is None:
        raise Problem("The plan could not be made. See the server’s log.", code="planning_failed")
    request.refresh_from_db(fields=["known"])  # Planning has asked the links again.
    return Draft.load(now.draft)


def leave_to_worker(actor: Actor, request: ErasureRequest, then: str) -> None:
    """As `fresh`, without waiting, so that how long it takes tells the caller nothing."""
    _order(actor, request, then)
    wake(PLAN, request.workspace_id)


def runs_here(actor: Actor) -> bool:
    """Whether slow work is done by the caller, and not left to a worker."""
    return actor.via not in PATIENCE or not monitoring.alive()["worker"]


def latest(request: ErasureRequest) -> Draft | None:
    """The last plan that was made, unless the request has changed since."""
    job = Planning.objects.filter(request=request, draft__isnull=False).first()
    with suppress(Refused):
        return Draft.load(job.draft) if job and job.terms == terms(request) else None
    return None


def under_way(request: ErasureRequest) -> Planning | None:
    return (
        Planning.objects.filter(request=request)
        .exclude(finished_at__isnull=False, then="")
        .defer("draft")
        .first()
    )


def discard(request: ErasureRequest) -> None:
    Planning.objects.filter(request=request, finished_at__isnull=False, then="").delete()


def terms(request: ErasureRequest) -> str:
    target = requester.target(request)
    approvals = len(request.erasure.approvals) if request.erasure else 0
    chosen = [target.ids, target.mentions, target.struck, target.claimed, approvals]
    return request.workspace.hasher("planning")(json.dumps(chosen))


def work(workspace: Workspace, jobs: QuerySet[Planning]) -> bool:
    """Make those plans that nobody else is making, in one pass over the sources. False if there was none."""
    waiting = jobs.filter(finished_at=None).order_by("ordered_at")
    with Faults() as faults, leases.take_each(waiting) as held:
        mine = [job for lease in held.values() for job in _still_wanted(lease.rows)]
        ours = Planning.objects.filter(pk__in=list(held))
        made: Sequence[Draft | Exception]
        try:
            made = drafts.of_each(workspace, [target for _, target, _ in mine], _progress(ours))
        except Exception as fault:
            made = [fault] * len(mine)
        for (request, _, row), draft in zip(mine, made, strict=True):
            try:
                if isinstance(draft, Exception):
                    raise draft
                _finish(request, row, draft)
            except (OperationalError, InterfaceError):
                raise  # The console's own trouble: the sweep will have them planned again.
            except Exception as fault:
                faults.add(fault)
                row.update(finished_at=timezone.now(), then="", lease=None, lease_until=None)
    return bool(mine)


def expire() -> None:
    Planning.objects.filter(finished_at__lt=timezone.now() - KEPT).delete()


def _order(actor: Actor, request: ErasureRequest, then: str) -> Planning:
    state = State(request.state)
    with workflow.locked(actor, request):
        actions.expect(actor, request, state)
        wanted = {"terms": terms(request), "setup": _setup(request.workspace)}
        job = Planning.objects.filter(request=request).defer("draft").first() or Planning(request=request)
        if job.terms != wanted["terms"]:
            job.then = ""
        if then and (then != Planning.Then.STRIKE or not job.then):
            job.then, job.actor_name, job.actor_via = then, actor.name, actor.via
        if Planning.objects.filter(pk=job.pk, **wanted).exists() and _serves(actor, job, then):
            job.save(update_fields=["then", "actor_name", "actor_via"])
            return job
        behalf = {name: getattr(job, name) for name in ("then", "actor_name", "actor_via")}
        job = Planning(pk=job.pk, request=request, **wanted, **behalf)
        job.save()
    return job


def _serves(actor: Actor, job: Planning, then: str) -> bool:
    """Whether it is under way, or was too slow to make again for each page.

    One that met a source or a link that was down is still shown, but whoever submits it gets another try.
    """
    if job.finished_at is None:
        return True
    slow = (job.finished_at - job.ordered_at).total_seconds() > PATIENCE[Via.WEB] - 0.5
    recent = job.ordered_at > timezone.now() - KEPT
    made = Planning.objects.filter(pk=job.pk, draft__isnull=False)
    if not (actor.via in PATIENCE and slow and recent and monitoring.alive()["worker"]):
        return False
    return any(not _met_a_fault(Draft.load(each.draft)) for each in made) if then else made.exists()


def _met_a_fault(draft: Draft) -> bool:
    found = (each for findings in draft.plan.findings.values() for each in findings)
    return bool(draft.plan.unknown) or any(each.code == Code.LINK_FAILED for each in found)


def _setup(workspace: Workspace) -> str:
    parts = (
        workspace.sources.values_list("pk", "values"),
        workspace.links.values_list("pk"),
        owed.requests(workspace).values_list("pk"),
        holds.active(workspace).values_list("pk"),
        SharedData.objects.filter(source__workspace=workspace).values_list("pk"),
    )
    return workspace.hasher("planning")(json.dumps([list(rows.order_by("pk")) for rows in parts]))


def _still_wanted(row: QuerySet[Planning]) -> list[tuple[ErasureRequest, Target, QuerySet[Planning]]]:
    for job in row.select_related("request__erasure", "request__workspace"):
        with suppress(Refused):
            if job.terms == terms(job.request):
                return [(job.request, requester.target(job.request), row)]
    row.delete()
    return []


def _progress(jobs: QuerySet[Planning]) -> mentions.Progress:
    searched, due = 0, time.monotonic() + _PROGRESS_SECONDS

    def note(count: int) -> None:
        nonlocal searched, due
        searched += count
        if time.monotonic() > due:
            due = time.monotonic() + _PROGRESS_SECONDS
            with suppress(DatabaseError):
                jobs.update(searched=searched)

    return note


@transaction.atomic
def _finish(request: ErasureRequest, row: QuerySet[Planning], draft: Draft) -> None:
    plan = draft.plan
    quoted = {*plan.ids, *(hit.owner for hit in plan.hits), *(match.owner or "" for match in plan.matches)}
    if not request.asks_for_erasure:  # A package holds no passage from someone else's data.
        matches = tuple(match for match in plan.matches if not match.is_passage)
        draft = replace(draft, plan=replace(plan, hits=(), matches=matches))
    requester.keep_links(request, draft.target)
    subjects = " ".join(request.workspace.pseudonyms(quoted))
    row.update(draft=draft.dump(), subjects=subjects, finished_at=timezone.now())
