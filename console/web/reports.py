"""The report by period and its audit sample, on screen and as CSV."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import path

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import reports
from console.web import downloads
from console.web.audit import periods
from console.web.forms import errors_on
from console.web.frame import page

PAGE_SIZE = 100
# The chart, in the units of its viewBox.
ROW, LONGEST_BAR, LABEL = 28, 150, 68


class PeriodForm(forms.Form):
    # The filters themselves compare moments, and `received` is a day already.
    since = periods.since("received").field
    until = periods.until("received").field


class SampleForm(PeriodForm):
    seed = forms.IntegerField(
        label="Any number of your choice",
        min_value=0,
        widget=forms.NumberInput({"placeholder": "0"}),
        required=False,
        error_messages=dict.fromkeys(["invalid", "min_value"], "Enter a whole number, such as 4711."),
    )


@page(May.READ_LOG, "page.reports.report", "Read a report")
def report(request: HttpRequest, actor: Actor, download: str = "") -> HttpResponseBase:
    form = PeriodForm(request.GET)
    found = _period(actor, form)
    if found is None:
        return render(request, "reports/report.html", {"form": form}, status=400)
    if download:
        lines = found.requests_csv() if download == "requests" else found.figures_csv()
        return _file(actor, form, download, lines)
    context = {
        "form": form,
        "report": found,
        "figures": reports.FIGURES.values(),
        "totals": [(label, found.total[name]) for name, (label, _) in reports.FIGURES.items()],
        "months": [(f"{month:%b %Y}", figures) for month, figures in found.months.items()],
        "kinds": [(kind.label, figures) for kind, figures in found.kinds.items()],
        "chart": _chart(found),
    }
    return render(request, "reports/report.html", context)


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
    return render(request, "reports/sample.html", context | {"report": found, "page": chosen, "seed": seed})


def _period(actor: Actor, form: PeriodForm) -> reports.Report | None:
    """Returns the report, or None with an error on the form."""
    if form.is_valid():
        with errors_on(form):
            return reports.period(
                actor=actor, since=form.cleaned_data["since"], until=form.cleaned_data["until"]
            )
    return None


def _file(actor: Actor, form: PeriodForm, name: str, lines: Iterator[bytes]) -> HttpResponseBase:
    since = form.cleaned_data["since"] or "start"
    until = form.cleaned_data["until"] or actor.workspace.today()
    return downloads.attachment(f"{name}-{since}-to-{until}.csv", downloads.CSV, lines)


def _chart(found: reports.Report) -> dict[str, Any]:
    most = max((figures["received"] for figures in found.months.values()), default=1)

    def width(count: int) -> int:
        return count and max(2, round(LONGEST_BAR * count / most))

    bars = [
        {
            "month": month,
            "y": ROW * place,
            "all": width(each["received"]),
            "part": width(each["late"]),
            **each,
        }
        for place, (month, each) in enumerate(found.months.items())
    ]
    return {"bars": bars, "height": ROW * len(bars), "left": LABEL}


urlpatterns = [
    path("audit/report/", report, name="report"),
    path("audit/report/report.csv", report, {"download": "report"}, name="report-csv"),
    path("audit/report/requests.csv", report, {"download": "requests"}, name="report-requests-csv"),
    path("audit/report/sample/", sample, name="report-sample"),
    path("audit/report/sample.csv", sample, {"download": True}, name="report-sample-csv"),
]
