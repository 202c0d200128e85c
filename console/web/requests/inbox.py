"""The inbox, which is the home page, and what can be done to several of its rows at once."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from console import spreadsheets
from console.accounts.roles import May
from console.audit import checkpoints
from console.audit.actors import Actor
from console.desk.mail import smtp
from console.desk.models import UNFINISHED, ErasureRequest
from console.desk.requests import assignment, duplicates, queries
from console.desk.requests.steps import Facts, NextStep, next_step
from console.web import downloads
from console.web.forms import done
from console.web.frame import local_path, page
from console.web.requests import inbox_views, summary
from console.web.requests.inbox_views import InboxFilter
from memory.errors import Invalid, Problem

PAGE_SIZE = 50
TASKS_SHOWN = 20
_COLUMNS = (
    "reference",
    "ticket",
    "kind",
    "regime",
    "language",
    "state",
    "outcome",
    "received",
    "due",
    "answered_on",
)


class Row(NamedTuple):
    case: ErasureRequest
    whom: str  # Empty for a role that may not know.
    next: NextStep | None
    twice: str  # What it shares with another unfinished request.


@page(May.READ_REQUESTS, "page.queue.queue", "List requests")
def inbox(request: HttpRequest, actor: Actor) -> HttpResponse:
    _notice_restore(request, actor)
    cases, filters = _listed(request, actor)
    shown, paging = _page(filters.qs, request.GET.get("page", ""))
    chosen, rows = filters.form.cleaned_data, _rows(actor, shown)
    tasks = inbox_views.tasks_in(actor, filters.view, chosen.get("assignee", ""), chosen.get("late", ""))
    tasks_shown, task_paging = (
        _page(tasks, request.GET.get("page", ""))
        if filters.view == "tasks"
        else (list(tasks[:TASKS_SHOWN]), None)
    )
    context = {
        "view": filters.view,
        "tabs": inbox_views.tabs(actor, cases),
        "nothing": inbox_views.VIEWS[filters.view][1],
        "filters": filters.form,
        "filtered": any(chosen.values()),
        "rows": rows,
        "tasks": tasks_shown,
        "page": task_paging or paging,
        "choosable": actor.may(May.WORK_REQUESTS) and filters.view != "finished",
        "staff": assignment.choices(assignment.workers(actor.workspace)),
        "approvable": any(row.next and row.next.together for row in rows),
        "mail_on": not smtp.missing_settings(),
    }
    return render(request, "requests/inbox.html", context)


@page(May.READ_REQUESTS, "page.inbox.download", "Download a list of requests")
def download(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    """All pages of what the inbox shows, with no ID."""
    filters = _listed(request, actor)[1]

    def cells() -> Iterator[list[object]]:
        for case in filters.qs.iterator():
            yield [*(getattr(case, name) for name in _COLUMNS), case.days_late, case.assignee]

    name = f"requests-{filters.view or 'open'}-{actor.workspace.today()}.csv"
    return downloads.attachment(
        name, downloads.CSV, spreadsheets.csv_lines([*_COLUMNS, "days_late", "assignee"], cells())
    )


@page(May.WORK_REQUESTS, "page.inbox.several", "Work on several requests", methods=("POST",))
def several(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Assigning is done here. The rest have pages on which to check first."""
    references, wanted = list(dict.fromkeys(request.POST.getlist("reference"))), request.POST.get("do", "")
    back = local_path(request.POST.get("next", "")) or reverse("queue")
    if not references:
        messages.info(request, "Tick the requests first.")
        return redirect(back)
    if len(references) > PAGE_SIZE:
        raise Invalid(f"Choose at most {PAGE_SIZE} requests.")
    if wanted == "approve":
        return redirect(reverse("approve-together", query={"reference": references}))
    if wanted != "assign":
        return redirect(reverse("send-together", query={"send": wanted, "reference": references}))
    cases = [queries.get(actor=actor, reference=reference) for reference in references]
    for case in cases:
        assignment.assign(actor=actor, request=case, assignee=request.POST.get("assignee", ""))
    said = f"{len(cases)} request{pluralize(cases, ' is,s are')} assigned to {cases[0].assignee or 'nobody'}."
    return done(request, said, back)


def _listed(request: HttpRequest, actor: Actor) -> tuple[QuerySet[ErasureRequest], InboxFilter]:
    cases = queries.queue(actor=actor).select_related("erasure", "assignee")
    cases = cases.defer("erasure__plan", "erasure__target", "known", "linked", "mentions", "masks")
    view = request.GET.get("view", "")
    return cases, InboxFilter(actor, view if view in inbox_views.offered(actor) else "", request.GET, cases)


def _rows(actor: Actor, cases: list[ErasureRequest]) -> list[Row]:
    facts, alike = Facts.of_each(cases), duplicates.among(actor.workspace, cases)
    others = ErasureRequest.objects.filter(UNFINISHED, pk__in=set[int]().union(*alike.values()))
    unfinished = set(others.values_list("pk", flat=True))

    def twice(case: ErasureRequest) -> str:
        shared = {why for pk, why in alike[case.pk].items() if pk in unfinished and not case.finished}
        return "person" if shared - {duplicates.SAME_TICKET} else "ticket" if shared else ""

    return [
        Row(
            case,
            summary.whom(actor, case, facts[case.pk].ids),
            next_step(actor, case, facts[case.pk]),
            twice(case),
        )
        for case in cases
    ]


def _notice_restore(request: HttpRequest, actor: Actor) -> None:
    """Raises the banner without waiting for the schedule. A bad checkpoint must not hide the deadlines."""
    try:
        checkpoints.restored(actor.workspace)
    except Problem as problem:
        messages.error(request, f"The last checkpoint could not be checked. Tell a server admin: {problem}")


def _page(rows: QuerySet[Any], asked: str) -> tuple[list[Any], dict[str, Any]]:
    """One row beyond the page tells whether there is another, so the table is never counted whole."""
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 8 else 1
    found = list(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE + 1])
    following = number + 1 if len(found) > PAGE_SIZE else None
    return found[:PAGE_SIZE], {"number": number, "previous": number - 1, "next": following}
