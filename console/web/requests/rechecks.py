"""Checking now that a request's person is still erased."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from console.audit.actors import Actor
from console.desk.models import ErasureRequest
from console.desk.requests import actions, rechecks
from console.web.forms import errors_on, posted
from console.web.requests.cases import case_page, form_page
from console.web.requests.forms import IdsField

_BY_ID = (
    "Expunge no longer keeps this person’s IDs, so take them from the ticket. Every source is asked afresh, and "
    "the result goes on record for the auditor. Nothing is deleted."
)


class IdsForm(forms.Form):
    ids = IdsField(
        "One on each line. Only IDs that this request covered are accepted, and they are not kept."
    )


@case_page(actions.RECHECK, "page.rechecks.recheck")
def recheck(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    if actions.RECHECK.allows(actor, case) and case.erasure and not case.erasure.recheck_at:
        return _by_id(request, actor, case)
    if request.method == "POST":
        messages.add_message(request, *_finding(rechecks.recheck(actor=actor, request=case)))
    return redirect("request", case.reference)


def _by_id(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    form = IdsForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            found, unknown, ids, covered = rechecks.recheck_by_id(
                actor=actor, request=case, **form.cleaned_data
            )
            if found:
                said = f"Found {found:,} item{pluralize(found)}. Look the person up. Erasing needs a new request."
                messages.warning(request, said)
            if unknown:
                messages.warning(request, "A source could not be checked, so it may hold data.")
            if not (found or unknown):
                messages.success(request, "Checked again. No source holds anything under those IDs.")
            if ids < covered:
                said = (
                    f"You gave {ids} of the {covered} IDs that the erasure covered, counting Expunge’s own."
                )
                messages.info(request, f"{said} Nothing was checked under the rest.")
            return redirect("request", case.reference)
    return form_page(request, case, form, "Check again", _BY_ID)


def _finding(report: rechecks.Rechecked) -> tuple[int, str]:
    if not report.checked:
        return messages.INFO, "Nothing was checked: this request has not finished, or its checks have ended."
    if report.raised:
        return messages.WARNING, f"Data was found. Request {report.raised[0]} is opened to decide about it."
    if report.returned:
        return messages.WARNING, "Data has come back. A request to decide about it is open already."
    if report.unknown:
        return messages.WARNING, "A source could not be checked in full, so it may hold data."
    return messages.SUCCESS, "Checked again. There is nothing new to decide."
