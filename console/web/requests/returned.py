"""What came back after an erasure, for someone to decide on."""

from contextlib import suppress

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.text import Truncator

from console.audit.actors import Actor
from console.desk.models import ErasureRequest, State
from console.desk.packages import contents
from console.desk.requests import actions, queries
from console.people import content
from console.web.frame import wants_fragment
from console.web.requests.cases import case_page
from console.web.transcript import visible
from memory.errors import Problem
from memory.sources.base import CONTENT, Kind

LISTED, QUOTED, QUOTE_LENGTH = 20, 3, 400


@case_page(actions.VIEW_DATA, "page.returned.came_back", methods=("GET",))
def came_back(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    """It asks the sources, so it loads on its own. Each quotation is logged as a preview."""
    actions.expect(actor, case, State.OPEN)
    subject, person = contents.subject(case), queries.requester(actor=actor, request=case)
    shares = contents.survey(case, subject)
    found = [
        (share.source.name, entry)
        for share in shares
        for entry in share.entries
        if entry.item.kind in CONTENT and not entry.item.is_template
    ]
    rows = []
    for number, (source, entry) in enumerate(found[:LISTED]):
        quote = ""
        if number < QUOTED and entry.item.kind == Kind.FILES:
            with suppress(Problem):  # It can still be opened, which says why.
                start = content.preview(actor=actor, person=person, source=source, ref=entry.ref).content
                quote = visible(
                    Truncator(start[: 5 * QUOTE_LENGTH].decode(errors="replace")).chars(QUOTE_LENGTH)
                )
        rows.append((source, entry, quote))
    context = {
        "case": case,
        "person": person,
        "rows": rows,
        "more": len(found) - len(rows),
        "unread": [each for each in shares if each.notes],
    }
    return render(request, f"requests/{'_' * wants_fragment(request)}came_back.html", context)
