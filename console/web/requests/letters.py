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
    written = letters.write(actor=actor, request=case, kind=kind)
    sent_on, route = {
        Kind.ACKNOWLEDGEMENT: (case.acknowledged_on, "request-acknowledge"),
        Kind.EXTENSION: (case.extension_told_on, ""),
    }.get(written.kind, (case.answered_on, "request-answered"))
    context = {"case": case, "letter": written, "sent_on": sent_on, "route": route, "sent": SentForm(case)}
    return render(request, "letters/letter.html", context | {"dated": sent_on or actor.workspace.today()})
