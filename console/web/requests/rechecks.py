"""Checking now that a request's person is still erased."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import aftercare
from console.desk.models import ErasureRequest
from console.web.requests.cases import case_page


@case_page(May.WORK_REQUESTS, methods=("POST",))
def recheck(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    messages.add_message(request, *_finding(aftercare.recheck(actor=actor, request=case)))
    return redirect("request", case.reference)


def _finding(report: aftercare.Report) -> tuple[int, str]:
    if not report.checked:
        return messages.INFO, "Nothing was checked: this request has not finished, or its checks have ended."
    if report.raised:
        return messages.WARNING, f"Data was found. Request {report.raised[0]} is opened to decide about it."
    if report.returned:
        return messages.WARNING, "Data has come back. A request to decide about it is open already."
    if report.unknown:
        return messages.WARNING, "A source could not be checked. It will be tried again within hours."
    return messages.SUCCESS, "Checked again. There is nothing new to decide."
