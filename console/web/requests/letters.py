"""A letter: reading it, e-mailing it, or copying it into the ticket."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils import translation

from console.audit.actors import Actor
from console.desk.languages import Language, long_date
from console.desk.letters import sending, writing
from console.desk.letters.writing import Letter, LetterKind
from console.desk.mail import addresses, package_links, smtp
from console.desk.models import ErasureRequest, Mail
from console.desk.requests import actions
from console.desk.requests.workflow import MAX_NOTE
from console.web.forms import errors_on, posted
from console.web.requests import mail
from console.web.requests.cases import case_page
from console.web.requests.forms import SentForm

_RECORDED_AT = {LetterKind.ACKNOWLEDGEMENT: "request-acknowledge", LetterKind.EXTENSION: "request-notified"}


class SendForm(forms.Form):
    address = forms.ChoiceField(label="Send it to", widget=forms.RadioSelect)
    seen = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, case: ErasureRequest, letter: Letter, data: QueryDict | None = None) -> None:
        offered = addresses.confirmed(case)
        super().__init__(
            data, initial={"address": "".join(offered[:1]), "seen": writing.digest(case, letter)}
        )
        self.fields["address"].choices = [(each, each) for each in offered]  # type: ignore[attr-defined]
        for number, gap in enumerate(sending.gaps(letter)):
            self.fields[f"gap{number}"] = forms.CharField(
                label=f"For the gap “{gap}”",
                help_text=f"In {Language(letter.language).label}. It replaces the part in square brackets.",
                max_length=MAX_NOTE,
                error_messages={"required": "Write what goes in the gap."},
                widget=forms.Textarea({"rows": 3}),
            )

    @property
    def arguments(self) -> dict[str, Any]:
        fill = [text for name, text in self.cleaned_data.items() if name.startswith("gap")]
        return {"address": self.cleaned_data["address"], "seen": self.cleaned_data["seen"], "fill": fill}


@case_page(actions.READ_LETTER, "page.letters.letter", methods=("GET",))
def letter(request: HttpRequest, actor: Actor, case: ErasureRequest, kind: str = "") -> HttpResponse:
    written = _read(request, actor, case, kind)
    return _page(request, actor, case, written, SendForm(case, written))


@case_page(actions.SEND_LETTER, "page.letters.send")
def send(request: HttpRequest, actor: Actor, case: ErasureRequest, kind: str) -> HttpResponse:
    written = _read(request, actor, case, kind)
    form = SendForm(case, written, posted(request))
    if form.is_valid():
        with errors_on(form):
            how: dict[str, Any] = {
                "kind": kind,
                "language": written.language,
                "again": "again" in request.POST,
            }
            return mail.on_its_way(
                request, actor, case, sending.send(actor=actor, request=case, **how, **form.arguments)
            )
        # The letter above the form is today's, so that is the one that a second try means.
        form.data = {**request.POST.dict(), "seen": form.initial["seen"]}
    return _page(request, actor, case, written, form)


def _read(request: HttpRequest, actor: Actor, case: ErasureRequest, kind: str) -> Letter:
    current, language = "current" in request.GET, request.GET.get("language", "")
    return sending.preview(actor=actor, request=case, kind=kind, current=current, language=language)


def _page(
    request: HttpRequest, actor: Actor, case: ErasureRequest, written: Letter, form: SendForm
) -> HttpResponse:
    kind, link = written.kind, written.kind == LetterKind.PACKAGE
    unsent = link or not sending.unsendable(case, kind)
    last = sending.last_mail(case, kind)
    with translation.override(written.language):
        dated = long_date(written.sent_on or actor.workspace.today())
    sendable = unsent and actions.SEND_LETTER.allows(actor, case)
    context = {
        "case": case,
        "letter": written,
        "dated": dated,
        "languages": Language.choices,
        "overtaken": writing.OVERTAKEN in written.cautions and kind in writing.offered(case),
        "unsent": sendable,
        "mail_on": not smtp.missing_settings(),
        "form": form if sendable and not smtp.missing_settings() and addresses.confirmed(case) else None,
        "last": last if unsent else None,
        "again": bool(last and last.status in (Mail.Status.UNSURE, Mail.Status.SENT)),
        "with_link": sending.promises_package(case, kind) and package_links.undelivered(case),
        "route": "" if link or not sendable else _RECORDED_AT.get(kind, "request-answered"),
        "sent": SentForm(case, initial={"language": written.language}),
    }
    return render(request, "letters/letter.html", context)
