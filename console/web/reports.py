"""The report by period, on screen and as CSV."""

from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import path

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import reports
from console.desk.models import ErasureRequest
from console.web import downloads
from console.web.audit import periods
from console.web.frame import page

# The chart, in the units of its viewBox.
ROW, LONGEST_BAR, LABEL = 28, 150, 68


class Period(periods.PeriodFilter):
    """Only its form is used: `received` is a day already, and these filters compare moments."""

    since = periods.since("received")
    until = periods.until("received")


@page(May.READ_LOG)
def report(request: HttpRequest, actor: Actor, download: str = "") -> HttpResponseBase:
    form = Period(request.GET, ErasureRequest.objects.none()).form
    if not form.is_valid():
        return render(request, "reports/report.html", {"form": form}, status=400)
    since, until = form.cleaned_data["since"], form.cleaned_data["until"]
    found = reports.period(actor=actor, since=since, until=until)
    if download:
        name = f"{download}-{since or 'start'}-to-{until or actor.workspace.today()}.csv"
        lines = found.requests_csv() if download == "requests" else found.figures_csv()
        return downloads.attachment(name, downloads.CSV, lines)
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
]
