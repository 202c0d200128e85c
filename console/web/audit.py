"""The audit log's page and its filters."""

import datetime
from typing import Any

import django_filters
from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db.models import BigIntegerField, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from console.accounts import oversight
from console.accounts.models import Membership
from console.accounts.roles import May
from console.audit.actors import OPERATOR, SYSTEM, Actor
from console.audit.events import Event
from console.audit.models import Entry
from console.erasure import references
from console.web import paging
from console.web.forms import DateInput
from console.web.frame import page
from console.web.templatetags.ui import who

PAGE_SIZE = 50


def _cursor() -> forms.IntegerField:
    damaged = "The link to this page of the log is damaged. Choose Filter to start from the newest entry."
    return forms.IntegerField(
        required=False,
        min_value=1,
        max_value=BigIntegerField.MAX_BIGINT,
        widget=forms.HiddenInput,
        error_messages=dict.fromkeys(["invalid", "min_value", "max_value"], damaged),
    )


def _day(label: str, lookup: str, time: datetime.time) -> django_filters.DateFilter:
    """A whole day in the workspace's zone, compared as a moment so that no row needs converting."""

    def narrow(entries: QuerySet[Entry], name: str, date: datetime.date) -> QuerySet[Entry]:
        return entries.filter(**{lookup: timezone.make_aware(datetime.datetime.combine(date, time))})

    wrong = "Enter a real date, such as 2026-03-31."
    return django_filters.DateFilter(
        label=label,
        method=narrow,
        widget=DateInput,
        input_formats=["%Y-%m-%d"],
        error_messages={"invalid": wrong},
        # At the calendar's very ends, a change of zone overflows.
        validators=[
            MinValueValidator(datetime.date(1970, 1, 1), wrong),
            MaxValueValidator(datetime.date(9998, 12, 31), wrong),
        ],
    )


class LogForm(forms.Form):
    before = _cursor()
    after = _cursor()

    def clean_reference(self) -> str:
        return references.typed(self.cleaned_data["reference"])

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", "The last day cannot be before the first.")


class LogFilter(django_filters.FilterSet):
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
        label="Request reference",
        validators=[RegexValidator(r"^[A-Za-z0-9-]{1,16}\Z", "Enter a reference as its request shows it.")],
    )
    since = _day("From", "timestamp__gte", datetime.time.min)
    until = _day("To", "timestamp__lte", datetime.time.max.replace(fold=1))

    class Meta:
        form = LogForm

    def __init__(self, *args: Any, actor: Actor, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Staff are never deleted, so this names everyone in the log without reading it.
        team = Membership.objects.filter(workspace=actor.workspace).select_related("staff")
        names = [*sorted((each.staff.actor_name for each in team), key=str.lower), OPERATOR, SYSTEM]
        self.filters["actor"].extra["choices"] = [(name, who(name)) for name in names]


@page(May.READ_LOG)
def log(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = LogFilter(request.GET, oversight.entries(actor=actor), actor=actor)
    if not filters.is_valid():
        return render(request, "audit/log.html", {"form": filters.form}, status=400)
    before, after = (filters.form.cleaned_data.pop(cursor) for cursor in ("before", "after"))
    found = paging.newest_first(filters.qs, size=PAGE_SIZE, before=before, after=after)
    return render(request, "audit/log.html", {"form": filters.form, "page": found})


urlpatterns = [path("audit/", log, name="audit-log")]
