"""A filter for a range of days, with the cursors that page through what it finds."""

import datetime

import django_filters
from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import BigIntegerField, QuerySet
from django.utils import timezone

from console import paging
from console.audit.actors import Actor
from console.web.forms import DateInput


def _cursor() -> forms.IntegerField:
    damaged = "The link to this page is damaged. Choose Filter to start from the newest entry."
    return forms.IntegerField(
        required=False,
        min_value=1,
        max_value=BigIntegerField.MAX_BIGINT,
        widget=forms.HiddenInput,
        error_messages=dict.fromkeys(["invalid", "min_value", "max_value"], damaged),
    )


def _day(label: str, lookup: str, time: datetime.time) -> django_filters.DateFilter:
    """A whole day in the workspace's zone, compared as a moment so that no row needs converting."""

    def narrow(rows: QuerySet, name: str, date: datetime.date) -> QuerySet:
        return rows.filter(**{lookup: timezone.make_aware(datetime.datetime.combine(date, time))})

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


def since(column: str) -> django_filters.DateFilter:
    return _day("From", f"{column}__gte", datetime.time.min)


def until(column: str) -> django_filters.DateFilter:
    return _day("To", f"{column}__lte", datetime.time.max.replace(fold=1))


def file_name(actor: Actor, subject: str, form: forms.BaseForm) -> str:
    """Such as `erasures-2026-01-01-to-2026-03-31.csv`, from a valid form with `since` and `until`."""
    first, last = form.cleaned_data["since"], form.cleaned_data["until"]
    return f"{subject}-{first or 'start'}-to-{last or actor.workspace.today()}.csv"


class PeriodForm(forms.Form):
    before = _cursor()
    after = _cursor()

    def clean(self) -> None:
        first, last = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if first and last and last < first:
            self.add_error("until", "The last day cannot be before the first.")


class PeriodFilter(django_filters.FilterSet):
    class Meta:
        form = PeriodForm

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        for name, each in self.filters.items():  # The form's other fields are the cursors.
            queryset = each.filter(queryset, self.form.cleaned_data[name])
        return queryset

    def page(self, size: int) -> paging.Page:
        asked = self.form.cleaned_data
        return paging.newest_first(self.qs, size=size, before=asked["before"], after=asked["after"])
