"""The report by period, the requests behind each figure, and the audit sample, on screen and as CSV."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

from dateutil.relativedelta import relativedelta
from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import path, reverse

from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk import reports
from console.desk.models import RequestKind
from console.desk.requests import loose_ends
from console.web import downloads
from console.web.audit import periods
from console.web.forms import errors_on
from console.web.frame import page

PAGE_SIZE = 100
CHART_MONTHS = 13  # More would be too narrow to tap on a phone.
TALLEST_BAR, BASELINE = 130, 156  # In pixels.


@dataclass(frozen=True)
class Figure:
    label: str
    value: float | None
    url: str  # Of the requests behind it. Empty if there are none.


class PeriodForm(forms.Form):
    # The filters themselves compare moments, and `received` is a day already.
    since = periods.since("received").field
    until = periods.until("received").field


class RequestsForm(PeriodForm):
    figure = forms.ChoiceField(
        label="Show",
        required=False,
        choices=[
            ("", "All"),
            *(
                (name, "Completed, partial or rejected" if name == "median_days" else label)
                for name, (label, _) in reports.FIGURES.items()
                if name != "received"
            ),
        ],
        error_messages={"invalid_choice": "Choose what to show from the list."},
    )
    kind = forms.ChoiceField(
        label="Kind",
        required=False,
        choices=[("", "Any kind"), *RequestKind.choices],
        error_messages={"invalid_choice": "Choose a kind from the list."},
    )


class SampleForm(PeriodForm):
    seed = forms.IntegerField(
        label="Any number of your choice",
        min_value=0,
        widget=forms.NumberInput({"placeholder": "0"}),
        required=False,
        error_messages=dict.fromkeys(["invalid", "min_value"], "Enter a whole number, such as 4711."),
    )


@page(May.READ_LOG, "page.reports.report", "Read a report")
def report(request: HttpRequest, actor: Actor, download: bool = False) -> HttpResponseBase:
    form = PeriodForm(request.GET)
    found, shortcuts = _period(actor, form), _shortcuts(actor.workspace.today())
    if found is None:
        return render(request, "reports/report.html", {"form": form, "shortcuts": shortcuts}, status=400)
    if download:
        return _file(actor, form, "report", found.figures_csv())
    asked = form.cleaned_data
    months = [(month, _linked(each, **_within(month, **asked))) for month, each in found.months.items()]
    context = {
        "form": form,
        "shortcuts": shortcuts,
        "report": found,
        "since": asked["since"] or (found.rows and found.rows[0].received),
        "until": asked["until"] or actor.workspace.today(),
        "today": actor.workspace.today(),
        "figures": reports.FIGURES.values(),
        "total": _linked(found.total, **asked),
        "months": [(f"{month:%b %Y}", figures) for month, figures in months],
        "kinds": [(kind.label, _linked(each, **asked, kind=kind)) for kind, each in found.kinds.items()],
        "chart": _chart(months[-CHART_MONTHS:]),
    }
    return render(request, "reports/report.html", context)


@page(May.READ_LOG, "page.reports.requests", "List a report’s requests")
def requests(request: HttpRequest, actor: Actor, download: bool = False) -> HttpResponseBase:
    form = RequestsForm(request.GET)
    found = _period(actor, form)
    if found is None:
        return render(request, "reports/requests.html", {"form": form}, status=400)
    figure, kind = form.cleaned_data["figure"], form.cleaned_data["kind"]
    if download:
        subject = "-".join(filter(None, ["requests", kind, figure]))
        return _file(actor, form, subject, found.requests_csv(figure, kind))
    chosen = Paginator(found.behind(figure, kind), PAGE_SIZE).get_page(request.GET.get("page"))
    meaning = reports.FIGURES[figure][1] if figure else ""
    context = {
        "form": form,
        "page": chosen,
        "meaning": meaning,
        "loose_ends": loose_ends.by_request(actor.workspace),
    }
    return render(request, "reports/requests.html", context)


@page(May.READ_LOG, "page.reports.sample", "Draw an audit sample")
def sample(request: HttpRequest, actor: Actor, download: bool = False) -> HttpResponseBase:
    form = SampleForm(request.GET)
    found, context = _period(actor, form), {"form": form, "drawn": reports.DRAWN}
    if found is None:
        return render(request, "reports/sample.html", context, status=400)
    seed = form.cleaned_data["seed"] or 0
    if download:
        return _file(actor, form, f"sample-{seed}", found.sample_csv(seed))
    chosen = Paginator(found.sample(seed), PAGE_SIZE).get_page(request.GET.get("page"))
    shown = {
        "report": found,
        "page": chosen,
        "seed": seed,
        "loose_ends": loose_ends.by_request(actor.workspace),
    }
    return render(request, "reports/sample.html", context | shown)


def _period(actor: Actor, form: PeriodForm) -> reports.Report | None:
    """Returns the report, or None with an error on the form."""
    if form.is_valid():
        with errors_on(form):
            return reports.period(
                actor=actor, since=form.cleaned_data["since"], until=form.cleaned_data["until"]
            )
    return None


def _file(actor: Actor, form: PeriodForm, name: str, lines: Iterator[bytes]) -> HttpResponseBase:
    log.record(actor, Event.LIST_DOWNLOADED, listing=name.partition("-")[0])
    return downloads.attachment(periods.file_name(actor, name, form), downloads.CSV, lines)


def _shortcuts(today: date) -> list[tuple[str, date, date]]:
    quarter = date(today.year, today.month - (today.month - 1) % 3, 1)
    return [
        ("Last quarter", quarter - relativedelta(months=3), quarter - relativedelta(days=1)),
        ("This year", today.replace(month=1, day=1), today),
        ("Last year", date(today.year - 1, 1, 1), date(today.year - 1, 12, 31)),
    ]


def _within(month: date, since: date | None, until: date | None) -> dict[str, date]:
    """The days of a month that are in the period."""
    return {
        "since": max(month, since or month),
        "until": min(month + relativedelta(day=31), until or date.max),
    }


def _linked(figures: dict[str, Any], **filters: object) -> dict[str, Figure]:
    def url(name: str) -> str:
        query = filters | {"figure": name != "received" and name}
        return reverse("report-requests", query={key: str(value) for key, value in query.items() if value})

    def any_behind(name: str) -> bool:
        return figures[name] is not None if name == "median_days" else figures[name] > 0

    return {
        name: Figure(label, figures[name], url(name) if any_behind(name) else "")
        for name, (label, _) in reports.FIGURES.items()
    }


def _chart(months: list[tuple[date, dict[str, Figure]]]) -> list[dict[str, Any]]:
    """Across in per cent, so that the chart fits any width while its text keeps its size."""
    most = max((figures["received"].value or 0 for _, figures in months), default=0)
    step = 100 / max(len(months), 6)

    def height(figure: Figure) -> int:
        return max(2, round(TALLEST_BAR * figure.value / most)) if figure.value else 0

    return [
        {
            "month": month,
            "x": f"{place * step:.2f}%",
            "width": f"{step:.2f}%",
            "top": BASELINE - height(figures["received"]),
            "late_top": BASELINE - height(figures["late"]),
            "on_time_height": height(figures["received"]) - height(figures["late"]),
            "late_height": height(figures["late"]),
            **figures,
        }
        for place, (month, figures) in enumerate(months)
    ]


urlpatterns = [
    path("audit/report/", report, name="report"),
    path("audit/report/report.csv", report, {"download": True}, name="report-csv"),
    path("audit/report/requests/", requests, name="report-requests"),
    path("audit/report/requests.csv", requests, {"download": True}, name="report-requests-csv"),
    path("audit/report/sample/", sample, name="report-sample"),
    path("audit/report/sample.csv", sample, {"download": True}, name="report-sample-csv"),
]
