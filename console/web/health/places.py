"""The places that hold memory, and each one's report and limits."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from console.accounts.roles import May
from console.audit.actors import Actor
from console.upkeep import cleanup
from console.upkeep.cleanup_sites import Site
from console.web.frame import page
from console.web.health import purpose, tables
from memory.health import limits, report
from memory.sources.base import Source

LARGEST = 500
PER_PAGE = 25
VIEWS = ("report", "limits", "trim", "dedupe", "prune", "backups")


@page(May.RETAIN, "page.places.listed", "List places that hold memory")
def listed(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = cleanup.listed(actor=actor, limit=LARGEST)
    rows = [(each.source, place.label) for each in found for place in each.places]
    rows.sort(key=lambda row: -row[1].size)
    shown = Paginator(rows, PER_PAGE).get_page(request.GET.get("page"))
    names = {
        source: source.names({label.owner for its, label in shown if its is source})
        for source in {source for source, _ in shown}
    }
    context = {
        "page": shown,
        "rows": [(source.name, label, _name(source, label.owner, names[source])) for source, label in shown],
        "unknown": [each for each in found if each.error],
        "most": LARGEST if any(len(each.places) == LARGEST for each in found) else 0,
    }
    return render(request, "health/places.html", context)


@page(May.RETAIN, "page.places.show_report", "Open a memory health report")
@purpose.required
def show_report(request: HttpRequest, site: Site) -> HttpResponse:
    data = report.build(cleanup.read(site=site, view="report"), today=site.today())
    return render_tab(
        request, site, "report", data=data, tables=tables.of_report(data), warnings=data["warnings"]
    )


@page(May.RETAIN, "page.places.show_limits", "See memory limits")
@purpose.required
def show_limits(request: HttpRequest, site: Site) -> HttpResponse:
    data = limits.build(cleanup.read(site=site, view="limits"), today=site.today())
    return render_tab(request, site, "limits", data=data, warnings=data["warnings"])


def address(site: Site, view: str) -> str:
    return reverse(f"health-{view}", args=[site.claims[0].source.name, site.place.label.key])


def render_tab(request: HttpRequest, site: Site, template: str, **context: Any) -> HttpResponse:
    source, label = site.claims[0].source, site.place.label
    # The built-in store takes no snapshots.
    views = {address(site, view): view.title() for view in VIEWS if view != "prune" or not source.local}
    frame = {
        "where": " · ".join(filter(None, [source.name, label.project, label.environment])),
        "name": _name(source, label.owner, source.names({label.owner})),
        "views": views,
        "title": views.get(request.path, ""),
    }
    return render(request, f"health/{template}.html", frame | context)


def _name(source: Source, owner: str, names: dict[str, list[str]]) -> str:
    return ", ".join(names.get(owner) or [owner]) or source.name
