"""The places that hold memory, and each one's report and limits."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from console.accounts.roles import May
from console.audit.actors import Actor
from console.upkeep import cleanup_advice, cleanup_sites
from console.upkeep.cleanup_sites import ConnectedSite
from console.web.frame import page
from console.web.health import purpose, suggestions, tables
from console.web.templatetags.ui import source_name
from memory.cleanup import operations
from memory.cleanup.base import PlaceLabel
from memory.health import limits
from memory.identity import identifiers
from memory.sources.base import Source

LARGEST = 500
PER_PAGE = 25
LEADING = 8
VIEWS = {
    "report": "Worth doing",
    "trim": "All entries",
    "dedupe": "Repeats",
    "prune": "Old snapshots",
    "limits": "Limits",
    "backups": "Backups",
}


@page(May.RETAIN, "page.places.listed", "List places that hold memory")
def listed(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = cleanup_sites.listed(actor=actor, limit=LARGEST)
    places = cleanup_advice.survey(actor=actor, found=found)
    worth_doing = [
        (source, site, suggestions.worded(each))
        for source, site, advice in places
        if advice and not advice.blocked
        for each in advice.suggestions
    ]
    worth_doing.sort(key=lambda row: (row[2].suggestion.concern, -row[2].suggestion.count))
    leading, shown = worth_doing[:LEADING], Paginator(places, PER_PAGE).get_page(request.GET.get("page"))
    owners = [(source, site.place.label.owner) for source, site, _ in (*leading, *shown)]
    names = {
        source: source.names({owner for its, owner in owners if its is source}) for source in dict(owners)
    }

    def row(source: Source, site: ConnectedSite, **more: Any) -> dict[str, Any]:
        label = site.place.label
        name, where = _name(source, label.owner, names[source]), _where(source, label)
        return {"name": name, "where": where, "size": label.size, "url": address(site, "report"), **more}

    context = {
        "page": shown,
        "leading": [row(source, site, job=job, action=_action(site, job)) for source, site, job in leading],
        "more": len(worth_doing) - len(leading),
        "rows": [row(source, site, advice=advice) for source, site, advice in shown],
        "unexamined": sum(not advice or bool(advice.error) for *_, advice in places),
        "blocked": sum(bool(advice and advice.blocked) for *_, advice in places),
        "unknown": [each for each in found if each.error],
        "most": LARGEST if any(len(each.places) == LARGEST for each in found) else 0,
    }
    return render(request, "health/places.html", context)


@page(May.RETAIN, "page.places.show_report", "Open a memory health report")
@purpose.required
def show_report(request: HttpRequest, site: ConnectedSite) -> HttpResponse:
    advice = cleanup_advice.of(site, operations.read(site=site, view="report"))
    data, jobs = advice.data, map(suggestions.worded, advice.suggestions)
    context = {
        "advice": advice,
        "data": data,
        "jobs": [(job, address(site, job.view)) for job in jobs],
        "trim": address(site, "trim"),
        "lone": {row["path"] for row in data["files"] if row["entries"] == 1},
        "shown": suggestions.SHOWN,
        "listed": suggestions.LISTED,
        "tables": tables.of_report(data),
        # A full file has a suggestion of its own.
        "warnings": [each for each in data["warnings"] if " its cap: " not in each],
    }
    return render_tab(request, site, "report", **context)


@page(May.RETAIN, "page.places.show_limits", "See memory limits")
@purpose.required
def show_limits(request: HttpRequest, site: ConnectedSite) -> HttpResponse:
    data = limits.build(operations.read(site=site, view="limits"), today=site.today())
    return render_tab(request, site, "limits", data=data, warnings=data["warnings"])


def address(site: ConnectedSite, view: str) -> str:
    return reverse(f"health-{view}", args=[site.claims[0].source.name, site.place.label.key])


def render_tab(request: HttpRequest, site: ConnectedSite, template: str, **context: Any) -> HttpResponse:
    source, label = site.claims[0].source, site.place.label
    # The built-in store takes no snapshots.
    views = {address(site, view): name for view, name in VIEWS.items() if view != "prune" or not source.local}
    frame = {
        "where": _where(source, label),
        "name": _name(source, label.owner, source.names({label.owner})),
        "views": views,
        "title": views.get(request.path, ""),
    }
    return render(request, f"health/{template}.html", frame | context)


def _action(site: ConnectedSite, job: suggestions.Worded) -> str:
    """From the list, a trim begins at the report, which shows the entries or files that it is about."""
    return address(site, job.view if job.view in ("dedupe", "prune") else "report")


def _where(source: Source, label: PlaceLabel) -> str:
    return " · ".join(filter(None, [source_name(source.name), label.project, label.environment]))


def _name(source: Source, owner: str, names: dict[str, list[str]]) -> str:
    if known := names.get(owner):
        return ", ".join(known)
    if owner.startswith(identifiers.CONVERSATION):
        return f"conversation {owner.removeprefix(identifiers.CONVERSATION)}"
    return "someone with no known ID" if owner.startswith(identifiers.MEMBER) else owner or source.name
