"""One request: where it stands, whose it is, and what came of it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRefresh

from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import ErasureRequest, State
from console.desk.requests import matches, planning, queries, workflow
from console.erasure import holds
from console.erasure.plans import Plan
from console.web.frame import page, wants_fragment
from console.web.requests import actions, clock, packages, teamwork, timeline, wording
from console.web.requests.cases import case_page


@page(May.READ_REQUESTS, "page.detail.show", "Read a request")
def show(request: HttpRequest, actor: Actor, reference: str) -> HttpResponse:
    case = queries.view(actor=actor, reference=reference)
    entries = list(queries.timeline(actor=actor, request=case))
    history = wording.timeline(entries)
    facts = timeline.Facts.of(case)
    seen = matches.last_seen(case)
    context = {
        "case": case,
        "next": timeline.next_action(actor, case, facts),
        "steps": timeline.steps(case, facts, entries),
        "can": actions.offered(actor, case),
        "plan": _plan(case),
        "undecided": len(seen.undecided) if seen else 0,
        "job": planning.under_way(case),
        "results": _results(case),
        **clock.context(actor, case),
        **packages.status(case),
        "timeline": history,
        "last_check": next((each for each in reversed(history) if each[0].event == Event.RECHECKED), None),
        **teamwork.context(actor, case),
    }
    return render(request, "requests/request.html", context | _related(case) | _personal(actor, case))


@case_page(May.READ_REQUESTS, "page.detail.progress", "Work on a request", methods=("GET",))
def progress(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    """Counts only, so a poll is not a reading that the log must record."""
    if not wants_fragment(request):
        return redirect("request", case.reference)
    if case.state != State.RUNNING:
        return HttpResponseClientRefresh()
    return render(request, "requests/_progress.html", {"case": case, "results": _results(case)})


@case_page(May.READ_REQUESTS, "page.detail.planning_progress", "Work on a request", methods=("GET",))
def planning_progress(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    if not wants_fragment(request):
        return redirect("request", case.reference)
    job = planning.under_way(case)
    return render(request, "requests/_searched.html", {"job": job}) if job else HttpResponseClientRefresh()


@case_page(May.LOOK_UP, "page.detail.person", "Work on a request", methods=("POST",))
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
    }


def _results(case: ErasureRequest) -> dict[str, Any]:
    return wording.results(list(case.erasure.results.all()) if case.erasure else [])


def _personal(actor: Actor, case: ErasureRequest) -> dict[str, Any]:
    if not actor.may(May.LOOK_UP):
        return {}
    ids = list(case.ids.all())
    return {
        "ids": ids,
        "linked_ids": list((case.known or {}).get("links", {}).get("ids", {}).items()),
        "any_id": any(row.value for row in ids),
        "any_unconfirmed": not all(row.confirmed for row in ids),
        "notes": list(case.notes.all()),
    }
