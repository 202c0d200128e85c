"""The list of holds, as CSV. Like the log, it has no ID and no reason, whoever downloads it."""

from django.http import HttpRequest, HttpResponseBase

from console import spreadsheets
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import holds, references
from console.web import downloads
from console.web.frame import page
from memory import transcripts

_PLAIN = ["reference", "ground", "source", "project", "environment", "owner", "review_on", "released_by"]


@page(May.READ_REQUESTS, "page.holds.listed_csv", "Download the list of holds")
def listed_csv(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    rows = holds.listed(actor=actor)
    if reference := references.typed(request.GET.get("reference", "")):
        rows, which = rows.filter(reference=reference), "hold"
    elif request.GET.get("show") == "released":
        rows, which = rows.exclude(released_at=None).order_by("-released_at", "-pk"), "holds-released"
    else:
        rows, which = rows.filter(released_at=None), "holds-in-force"
    cells = [
        [*plain, transcripts.timestamp(placed), released and transcripts.timestamp(released)]
        for *plain, placed, released in rows.values_list(*_PLAIN, "placed_at", "released_at")
    ]
    log.record(actor, Event.LIST_DOWNLOADED, listing="holds")
    lines = spreadsheets.csv_lines([*_PLAIN, "placed_at", "released_at"], cells)
    return downloads.attachment(f"{which}-{actor.workspace.today()}.csv", downloads.CSV, lines)
