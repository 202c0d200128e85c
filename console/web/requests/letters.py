"""A letter, to print or to paste into the ticket."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.audit.actors import Actor
from console.desk.letters import writing
from console.desk.letters.writing import LetterKind
from console.desk.models import ErasureRequest
from console.desk.requests import actions
from console.web.requests.cases import case_page
from console.web.requests.forms import SentForm


@case_page(actions.READ_LETTER, "page.letters.letter", methods=("GET",))
def letter(request: HttpRequest, actor: Actor, case: ErasureRequest, kind: str = "") -> HttpResponse:
    written = writing.write(actor=actor, request=case, kind=kind, current="current" in request.GET)
    routes = {LetterKind.ACKNOWLEDGEMENT: "request-acknowledge", LetterKind.EXTENSION: "request-notified"}
    recorded = writing.recorded_on(case, written.kind) or case.sent_letters.filter(kind=written.kind).exists()
    context = {
        "case": case,
        "letter": written,
        "overtaken": writing.OVERTAKEN in written.cautions and written.kind in writing.offered(case),
        "route": "" if recorded else routes.get(written.kind, "request-answered"),
        "sent": SentForm(case),
        "dated": written.sent_on or actor.workspace.today(),
    }
    return render(request, "letters/letter.html", context)
