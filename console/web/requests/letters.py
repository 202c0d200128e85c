"""A letter, to print or to paste into the ticket."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import letters, reading
from console.desk.letters import Kind
from console.web.frame import page
from console.web.requests.clock import SentForm


@page(May.READ_REQUESTS)
def letter(request: HttpRequest, actor: Actor, reference: str, kind: str = "") -> HttpResponse:
    case = reading.get(actor=actor, reference=reference)
    written = letters.write(actor=actor, request=case, kind=kind)
    sent_on, route = {
        Kind.ACKNOWLEDGEMENT: (case.acknowledged_on, "request-acknowledge"),
        Kind.EXTENSION: (case.extension_told_on, ""),
    }.get(written.kind, (case.answered_on, "request-answered"))
    context = {"case": case, "letter": written, "sent_on": sent_on, "route": route, "sent": SentForm(case)}
    return render(request, "letters/letter.html", context | {"dated": sent_on or actor.workspace.today()})
