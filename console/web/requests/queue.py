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
from console.desk import reading
from console.desk.models import CLOSED, ErasureRequest, State
from console.web.frame import page, wants_fragment
from console.web.requests.standing import next_action
from memory.errors import Problem

PAGE_SIZE = 50


class QueueFilter(django_filters.FilterSet):
    state = django_filters.ChoiceFilter(
        label="State",
        empty_label="Not closed",
        choices=[*State.choices, ("closed", "All closed")],
        method="by_state",
    )

    def by_state(self, rows: QuerySet[ErasureRequest], name: str, state: str) -> QuerySet[ErasureRequest]:
        rows = rows.exclude(closed_at=None) if state == "closed" else rows.filter(state=state)
        return rows.order_by("-pk") if state in ("closed", *CLOSED) else rows

    def filter_queryset(self, queryset: QuerySet[ErasureRequest]) -> QuerySet[ErasureRequest]:
        chosen = self.form.cleaned_data.get("state")
        return super().filter_queryset(queryset if chosen else queryset.filter(closed_at=None))


@page(May.READ_REQUESTS)
def queue(request: HttpRequest, actor: Actor) -> HttpResponse:
    _notice_restore(request, actor)
    cases = reading.queue(actor=actor).select_related("erasure").defer("erasure__plan", "erasure__target")
    filters = QueueFilter(request.GET, cases)
    shown, paging = _page(filters.qs, request.GET.get("page", ""))
    context = {
        "filters": filters.form,
        "filtered": any(filters.form.cleaned_data.values()),
        "rows": [(case, next_action(actor, case)) for case in shown],
        "page": paging,
    }
    return render(
        request, "requests/_queue.html" if wants_fragment(request) else "requests/queue.html", context
    )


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
