"""The work queue, which is the home page."""

from typing import Any

import django_filters
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts.roles import May
from console.audit import checkpoints
from console.audit.actors import Actor
from console.desk.mail import smtp
from console.desk.models import CLOSED, UNFINISHED, ErasureRequest, State
from console.desk.requests import actions, assignment, duplicates, manual_tasks, queries
from console.web.frame import page, wants_fragment
from console.web.requests.steps import Facts, next_step
from memory.errors import Problem

PAGE_SIZE = 50
TASKS_SHOWN = 20


class QueueFilter(django_filters.FilterSet):
    state = django_filters.ChoiceFilter(
        label="State",
        empty_label="Not finished",
        choices=[*State.choices, ("closed", "All closed"), ("unanswered", "Reply not recorded")],
        method="by_state",
    )
    assignee = django_filters.ChoiceFilter(label="Assignee", empty_label="Anyone", method="by_team")
    late = django_filters.ChoiceFilter(
        label="Due", empty_label="Any time", choices=assignment.Due.choices, method="by_team"
    )

    def __init__(self, actor: Actor, *args: Any) -> None:
        super().__init__(*args)
        self.actor = actor
        staff = assignment.choices(assignment.colleagues(actor.workspace))
        self.filters["assignee"].extra["choices"] = [
            (assignment.ME, "Me"),
            (assignment.NOBODY, "Nobody"),
            *staff,
        ]

    def by_team(self, rows: QuerySet[ErasureRequest], name: str, value: str) -> QuerySet[ErasureRequest]:
        if name == "late":
            return assignment.narrow(self.actor, rows, due=value)
        return assignment.narrow(self.actor, rows, who=value)

    def by_state(self, rows: QuerySet[ErasureRequest], name: str, state: str) -> QuerySet[ErasureRequest]:
        if state == "unanswered":  # Closed, so out of the queue, but the person is still owed an answer.
            return rows.filter(state__in=actions.RECORD_REPLY.states, answered_on=None, cause="")
        rows = rows.exclude(closed_at=None) if state == "closed" else rows.filter(state=state)
        return rows.order_by("-pk") if state in ("closed", *CLOSED) else rows

    def filter_queryset(self, queryset: QuerySet[ErasureRequest]) -> QuerySet[ErasureRequest]:
        chosen = self.form.cleaned_data.get("state")
        return super().filter_queryset(queryset if chosen else queryset.filter(UNFINISHED))


@page(May.READ_REQUESTS, "page.queue.queue", "List requests")
def queue(request: HttpRequest, actor: Actor) -> HttpResponse:
    _notice_restore(request, actor)
    cases = (
        queries.queue(actor=actor)
        .select_related("erasure", "assignee")
        .defer("erasure__plan", "erasure__target")
    )
    filters = QueueFilter(actor, request.GET, cases)
    shown, paging = _page(filters.qs, request.GET.get("page", ""))
    facts = Facts.of_each(shown)
    rows = [(case, next_step(actor, case, facts[case.pk])) for case in shown]
    approvable = {case.pk for case, step in rows if step and step.together}
    mail_on = actor.may(May.LOOK_UP) and not smtp.missing_settings()
    context = {
        "filters": filters.form,
        "filtered": any(filters.form.cleaned_data.values()),
        "rows": rows,
        "approvable": approvable,
        "mail_on": mail_on,
        "choosable": approvable | {case.pk for case in shown if mail_on and not case.closed},
        "page": paging,
        "duplicated": {pk for pk, others in duplicates.among(actor.workspace, shown).items() if others},
        **_tasks(actor, filters.form.cleaned_data),
    }
    return render(
        request, "requests/_queue.html" if wants_fragment(request) else "requests/queue.html", context
    )


def _tasks(actor: Actor, chosen: dict[str, Any]) -> dict[str, Any]:
    """Open tasks outlive their requests, so the filter by state does not hide them."""
    waiting = manual_tasks.every(actor).filter(closed_at=None).defer("description")
    mine = assignment.narrow(
        actor, waiting, who=chosen.get("assignee", ""), due=chosen.get("late", ""), field="owner"
    )
    found = list(mine[: TASKS_SHOWN + 1])
    return {"tasks": found[:TASKS_SHOWN], "more_tasks": len(found) > TASKS_SHOWN}


def _notice_restore(request: HttpRequest, actor: Actor) -> None:
    """Raises the banner without waiting for the schedule. A bad checkpoint must not hide the deadlines."""
    try:
        checkpoints.restored(actor.workspace)
    except Problem as problem:
        if not wants_fragment(request):
            messages.error(request, f"The last checkpoint could not be checked. Tell the operator: {problem}")


def _page(rows: QuerySet[ErasureRequest], asked: str) -> tuple[list[ErasureRequest], dict[str, Any]]:
    """One row beyond the page tells whether there is another, so the table is never counted."""
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 8 else 1
    found = list(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE + 1])
    following = number + 1 if len(found) > PAGE_SIZE else None
    return found[:PAGE_SIZE], {"number": number, "previous": number - 1, "next": following}
