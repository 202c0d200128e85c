"""The audit log's page and its filters."""

from typing import Any

import django_filters
from django.core.validators import RegexValidator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts import oversight
from console.accounts.models import Membership
from console.accounts.roles import May
from console.audit.actors import OPERATOR, SYSTEM, Actor
from console.audit.events import Event
from console.erasure import references
from console.web.audit import periods
from console.web.frame import page
from console.web.templatetags.ui import who

PAGE_SIZE = 50


class LogForm(periods.PeriodForm):
    def clean_reference(self) -> str:
        return references.typed(self.cleaned_data["reference"])


class LogFilter(periods.PeriodFilter):
    event = django_filters.ChoiceFilter(
        label="Event",
        choices=sorted(Event.choices, key=lambda choice: choice[1]),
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
        validators=[
            RegexValidator(r"^[A-Za-z0-9-]{1,16}\Z", "Enter a reference as its request or hold shows it.")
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


@page(May.READ_LOG)
def log(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = LogFilter(request.GET, oversight.entries(actor=actor), actor=actor)
    if not filters.is_valid():
        return render(request, "audit/log.html", {"form": filters.form}, status=400)
    return render(request, "audit/log.html", {"form": filters.form, "page": filters.page(PAGE_SIZE)})
