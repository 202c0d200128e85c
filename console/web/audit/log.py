"""Reading the audit log: by filter, on screen and as CSV."""

from typing import Any

import django_filters
from django.core.validators import RegexValidator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from console.accounts import audit_access
from console.accounts.models import Membership
from console.accounts.roles import May
from console.audit.actors import OPERATOR, SYSTEM, Actor
from console.audit.events import Event
from console.erasure import references
from console.web import downloads
from console.web.audit import periods
from console.web.frame import page
from console.web.templatetags.ui import who

PAGE_SIZE = 50
# The questions that auditors ask, each with the events that answer it.
TOPICS = {
    "roles": ("Role history", [Event.STAFF_ADDED, Event.STAFF_CHANGED, Event.CHANGED_DIRECTLY]),
    "content": (
        "Previews and downloads",
        [
            Event.FILE_PREVIEWED,
            Event.CONVERSATION_PREVIEWED,
            Event.EXPORTED,
            Event.RECORDS_EXPORTED,
            Event.MATCH_PREVIEWED,
            Event.TASK_FILE_TAKEN,
            Event.HOLD_EXPORTED,
            Event.PACKAGE_READ,
            Event.PACKAGE_DOWNLOADED,
            Event.PACKAGE_COLLECTED,
            Event.CASE_FILE_TAKEN,
            Event.PLAN_VIEWED,  # It quotes mentions.
            Event.MEMORY_EXAMINED,  # It quotes entries.
        ],
    ),
}
_TITLES = [(name, title) for name, (title, _) in TOPICS.items()]


def _of_event(entries: QuerySet, field: str, chosen: str) -> QuerySet:
    return entries.filter(event__in=TOPICS[chosen][1] if chosen in TOPICS else [chosen])


def _of_reference(entries: QuerySet, field: str, reference: str) -> QuerySet:
    """A rule or a task is named in an entry's details. A rule's erasures come with it."""
    if reference.startswith("K-"):
        runs = entries.filter(additional_data__rule=reference).exclude(reference="").values("reference")
        return entries.filter(Q(additional_data__rule=reference) | Q(reference__in=runs))
    if reference.startswith("T-"):
        return entries.filter(additional_data__task=reference)
    return entries.filter(reference=reference)


class LogForm(periods.PeriodForm):
    def clean_reference(self) -> str:
        return references.typed(self.cleaned_data["reference"])


class LogFilter(periods.PeriodFilter):
    event = django_filters.ChoiceFilter(
        label="Event",
        method=_of_event,
        choices=[("Topics", _TITLES), ("Events", sorted(Event.choices, key=lambda choice: choice[1]))],
        empty_label="Any event",
        error_messages={"invalid_choice": "Choose an event from the list."},
    )
    actor = django_filters.ChoiceFilter(
        "actor_name",
        label="Who",
        empty_label="Anyone",
        error_messages={"invalid_choice": "Choose someone from the list."},
    )
    reference = django_filters.CharFilter(
        label="Reference",
        method=_of_reference,
        validators=[
            RegexValidator(
                r"^[A-Za-z0-9-]{1,16}\Z", "Enter a reference as its request, hold, rule or task shows it."
            )
        ],
    )
    since = periods.since("timestamp")
    until = periods.until("timestamp")

    class Meta:
        form = LogForm

    def __init__(self, *args: Any, actor: Actor, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Staff and keys are never deleted, so this names everyone in the log without reading it.
        team = Membership.objects.filter(workspace=actor.workspace).select_related("staff")
        staff = sorted((each.staff.actor_name for each in team), key=str.lower)
        keys = sorted((key.actor_name for key in actor.workspace.apikey_set.all()), key=str.lower)
        names = [*staff, *keys, OPERATOR, SYSTEM]
        self.filters["actor"].extra["choices"] = [(name, who(name)) for name in names]


@page(May.READ_LOG, "page.log.log", "Read the audit log")
def log(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = LogFilter(request.GET, audit_access.entries(actor=actor), actor=actor)
    context = {"form": filters.form, "topics": _TITLES}
    if not filters.is_valid():
        return render(request, "audit/log.html", context, status=400)
    return render(request, "audit/log.html", context | {"page": filters.page(PAGE_SIZE)})


@page(May.READ_LOG, "page.log.log_csv", "Download the audit log")
def log_csv(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    filters = LogFilter(request.GET, actor.workspace.entries.all(), actor=actor)
    if not filters.is_valid():
        return render(request, "audit/log.html", {"form": filters.form, "topics": _TITLES}, status=400)
    name = periods.file_name(actor, "audit-log", filters.form)
    return downloads.attachment(name, downloads.CSV, audit_access.entries_csv(actor=actor, chosen=filters.qs))
