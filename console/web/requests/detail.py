"""One request: where it stands, whose it is, and what came of it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRefresh

from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.letters import writing
from console.desk.models import ErasureRequest, State
from console.desk.requests import actions, duplicates, matches, planning, queries, readiness, steps, workflow
from console.desk.requests.clock import Clock
from console.erasure import holds
from console.erasure.plans import Plan
from console.web.frame import page, wants_fragment
from console.web.requests import mail, packages, summary, whereabouts, wording
from console.web.requests.cases import case_page, offered


@page(May.READ_REQUESTS, "page.detail.show", "Read a request")
def show(request: HttpRequest, actor: Actor, reference: str) -> HttpResponse:
    case = queries.view(actor=actor, reference=reference)
    entries = list(queries.timeline(actor=actor, request=case))
    history = wording.timeline(entries)
    facts, seen, results = steps.Facts.of(case), matches.last_seen(case), _results(case)
    status, letters = packages.status(case) | mail.status(case), writing.offered(case)
    context = status | {
        "case": case,
        "can": offered(actor, case),
        "facts": facts,
        "next": steps.next_step(actor, case, facts),
        "ending": case.closed
        and summary.ending(case, results["deleted"], status.get("package", {}).get("holds")),
        "cause": case.cause and summary.cause(case),
        "steps": steps.steps(case, facts, entries),
        "plan": _plan(case),
        "undecided": len(seen.undecided) if seen else 0,
        "job": planning.under_way(case),
        "results": results,
        "clock": Clock(case),
        "clock_hint": summary.clock_hint(case),
        "dates": summary.dates(case, case.closed and bool(letters)),
        "letters": letters,
        "all_letters": dict.fromkeys(
            [*(writing.LetterKind(row.kind) for row in case.sent_letters.all()), *letters]
        ),
        "whom": summary.whom(actor, case, facts.ids),
        "picture": whereabouts.picture(case, seen),
        "owed_first": readiness.owed_elsewhere(case) if case.state == State.AWAITING_APPROVAL else [],
        "timeline": [each for each in history if wording.is_milestone(each[0])],
        "folded": [each for each in history if not wording.is_milestone(each[0])],
        "last_check": next((each for each in reversed(history) if each[0].event == Event.RECHECKED), None),
    }
    return render(request, "requests/request.html", context | _related(case) | _personal(actor, case))


@case_page(actions.READ, "page.detail.progress", methods=("GET",))
def progress(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    """Counts only, so a poll is not a reading that the log must record."""
    if not wants_fragment(request):
        return redirect("request", case.reference)
    if case.state != State.RUNNING:
        return HttpResponseClientRefresh()
    return render(request, "requests/_progress.html", {"case": case, "results": _results(case)})


@case_page(actions.READ, "page.detail.planning_progress", methods=("GET",))
def planning_progress(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    if not wants_fragment(request):
        return redirect("request", case.reference)
    job = planning.under_way(case)
    return render(request, "requests/_searched.html", {"job": job}) if job else HttpResponseClientRefresh()


@case_page(actions.VIEW_DATA, "page.detail.person", methods=("POST",))
def person(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    return redirect(f"/people/{queries.requester(actor=actor, request=case).token}/")


def _plan(case: ErasureRequest) -> dict[str, Any] | None:
    plan = Plan.load(case.erasure.plan) if case.erasure and case.erasure.plan else None
    # A replay's plan has no lines, and would read as if nothing were held.
    return wording.plan(plan) if plan and plan.repeat is None else None


def _related(case: ErasureRequest) -> dict[str, Any]:
    in_force = holds.active(case.workspace).defer("target", "reason")
    return {
        "holds": holds.concerning(in_force, workflow.pseudonyms(case)),
        "follow_ups": list(case.follow_ups.order_by("pk")),
        "tasks": list(case.tasks.select_related("owner").order_by("due", "pk")),
        "duplicates": duplicates.of(case),
    }


def _results(case: ErasureRequest) -> dict[str, Any]:
    return wording.results(list(case.erasure.results.all()) if case.erasure else [])


def _personal(actor: Actor, case: ErasureRequest) -> dict[str, Any]:
    if not actor.may(May.LOOK_UP):
        return {}
    ids, links = list(case.ids.all()), (case.known or {}).get("links", {})
    return {
        "ids": ids,
        "linked_ids": list(links.get("ids", {}).items()),
        "any_id": any(row.value for row in ids),
        "any_unconfirmed": not all(row.confirmed for row in ids),
        "notes": list(case.notes.all()),
    }
