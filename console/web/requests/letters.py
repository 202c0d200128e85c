"""A letter, to print or to paste into the ticket."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import letters
from console.desk.letters import Kind
from console.desk.models import ErasureRequest
from console.web.requests.cases import case_page
from console.web.requests.clock import SentForm


@case_page(May.READ_REQUESTS, methods=("GET",))
def letter(request: HttpRequest, actor: Actor, case: ErasureRequest, kind: str = "") -> HttpResponse:
    written = letters.write(actor=actor, request=case, kind=kind, current="current" in request.GET)
    routes = {Kind.ACKNOWLEDGEMENT: "request-acknowledge", Kind.EXTENSION: "request-notified"}
    recorded = letters.recorded_on(case, written.kind) or case.sent_letters.filter(kind=written.kind).exists()
    context = {
        "case": case,
        "letter": written,
        "overtaken": letters.OVERTAKEN in written.cautions and written.kind in letters.offered(case),
        "route": "" if recorded else routes.get(written.kind, "request-answered"),
        "sent": SentForm(case),
        "dated": written.sent_on or actor.workspace.today(),
    }
    return render(request, "letters/letter.html", context)
