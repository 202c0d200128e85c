"""E-mail to the person, from the desk's side: codes, several at once, and what became of each."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django_htmx.http import HttpResponseClientRefresh

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.letters.writing import LetterKind
from console.desk.mail import identity_codes, outgoing, queueing, several, smtp
from console.desk.models import Challenge, ErasureRequest, Mail
from console.desk.requests import actions, planning, queries
from console.web.forms import errors_on, posted, set_choices
from console.web.frame import page, wants_fragment
from console.web.requests.cases import case_page, form_page
from memory.errors import Invalid, Refused

MOST = 200
_SEVERAL = {"acknowledgement": several.acknowledgements, "code": several.codes}


class CodeForm(forms.Form):
    address = forms.ChoiceField(
        label="Send it to", error_messages={"required": "Choose an address."}, widget=forms.RadioSelect
    )


@case_page(actions.SEND_CODE, "page.mail.send_code")
def send_code(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    actions.SEND_CODE.check(actor, case)
    smtp.require()
    if not (offered := identity_codes.offered(queries.view(actor=actor, reference=case.reference))):
        raise Refused(identity_codes.NOT_ON_RECORD if case.verification else identity_codes.NO_ADDRESS)
    form = CodeForm(posted(request), initial={"address": offered[0]})
    set_choices(form, "address", zip(offered, offered, strict=True))
    if form.is_valid():
        with errors_on(form):
            return on_its_way(
                request, actor, case, identity_codes.send(actor=actor, request=case, **form.cleaned_data)
            )
    lede = (
        f"They get a code, in {case.get_language_display()}, that works for three days. Once they type it, the "
        "address and the accounts that a link ties to it are confirmed, and the request goes to an officer."
    )
    return form_page(request, case, form, actions.SEND_CODE.label, lede)


@page(May.LOOK_UP, "page.mail.send_several", "Send e-mail for several requests", methods=("GET", "POST"))
def send_several(request: HttpRequest, actor: Actor) -> HttpResponse:
    given, confirm = posted(request) or request.GET, request.method == "POST"
    what, references = given.get("send", "acknowledgement"), list(dict.fromkeys(given.getlist("reference")))
    if what not in _SEVERAL or len(references) > MOST:
        raise Invalid(f"Choose at most {MOST} requests, and send each an acknowledgement or a code.")
    cases = [queries.view(actor=actor, reference=reference) for reference in references]
    planned = _SEVERAL[what](actor, cases, confirm=confirm) if cases else []
    if confirm and planning.runs_here(actor):
        outgoing.send_all()
    context = {
        "what": what,
        "planned": planned,
        "going": sum(not each.refusal for each in planned),
        "sent": confirm,
    }
    return render(request, "letters/several.html", context)


@case_page(actions.READ, "page.mail.progress", methods=("GET",))
def progress(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    if not wants_fragment(request):
        return redirect("request", case.reference)
    return HttpResponse(status=204) if _leaving(case) else HttpResponseClientRefresh()


def on_its_way(request: HttpRequest, actor: Actor, case: ErasureRequest, mail: Mail) -> HttpResponse:
    """Go back to the request, whose page says what becomes of it."""
    if planning.runs_here(actor):
        outgoing.send_now(case)
    if Mail.objects.filter(pk=mail.pk, status=Mail.Status.SENT).exists():
        messages.success(request, "The e-mail has gone.")
    return redirect("request", case.reference)


def status(case: ErasureRequest) -> dict[str, Any]:
    """For `letters/_mail.html`. The codes that the person orders for a download are their own affair."""
    rows = case.mail.exclude(kind=Mail.CODE, challenge__purpose=Challenge.Purpose.COLLECT)
    newest = queueing.newest(rows)
    told = {letter.kind for letter in case.sent_letters.all()}
    settled = {
        Mail.CODE: case.verification,
        LetterKind.PACKAGE.value: case.packages.filter(collected_at__isnull=False).exists(),
    }
    return {
        "mail": [(_title(row), row) for row in newest],
        "mail_trouble": [
            (_title(row), row)
            for row in newest
            if row.error
            and not (case.finished and row.kind != LetterKind.PACKAGE)
            and not settled.get(row.kind, row.kind in told)
        ],
        "mail_leaving": _leaving(case),
        "code_waiting": identity_codes.outstanding(case),
    }


def _leaving(case: ErasureRequest) -> bool:
    queued = case.mail.filter(status__in=queueing.GOING, error="").exists()
    return not smtp.missing_settings() and (queued or bool(case.mail_for and case.closed))


def _title(mail: Mail) -> str:
    return "Code" if mail.kind == Mail.CODE else str(LetterKind(mail.kind).label)


urlpatterns = [
    path("requests/send/together/", send_several, name="send-together"),
    path("requests/<str:reference>/code/", send_code, name="request-send-code"),
    path("requests/<str:reference>/mail/progress/", progress, name="request-mail-progress"),
]
