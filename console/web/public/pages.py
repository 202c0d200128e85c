"""The request page, and the secret page on which a code is typed."""

from collections.abc import Iterator
from contextlib import contextmanager

from allauth.account.adapter import get_adapter
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.utils import translation
from django.utils.translation import gettext as _

from console.desk.languages import Language
from console.desk.mail import challenges, identity_codes, messages, package_links, submissions
from console.desk.models import Challenge
from console.web import downloads
from console.web.forms import posted
from console.web.public.forms import BAD_CODE, AskForm, CodeForm
from console.web.public.frame import language_of, public_page, show
from memory.models import Workspace


@public_page
def ask(request: HttpRequest, workspace: Workspace) -> HttpResponseBase:
    if not submissions.is_open(workspace):
        raise challenges.Gone
    language = language_of(request, workspace.language)
    with translation.override(language):
        form = AskForm(posted(request), initial={"regime": workspace.regime})
        if not form.is_valid():
            others = [translation.get_language_info(code) for code in Language.values]
            return show("ask", language, workspace=workspace, form=form, languages=others)
    asked = form.cleaned_data | {"regime": form.cleaned_data["regime"] or workspace.regime}
    try:
        caller = get_adapter().get_client_ip(request)
        challenge = submissions.submit(workspace, language=language, caller=caller, **asked)
    except submissions.TooMany:
        return show("later", language, 429, workspace=workspace)
    return HttpResponseRedirect(challenges.path(challenge), status=303)


@public_page
def code(request: HttpRequest, workspace: Workspace, token: str) -> HttpResponseBase:
    challenge = challenges.find(workspace, token)
    with translation.override(challenge.language):
        return (_collect if challenge.purpose == Challenge.Purpose.COLLECT else _confirm)(request, challenge)


def _confirm(request: HttpRequest, challenge: Challenge) -> HttpResponseBase:
    asking, page = challenge.purpose == Challenge.Purpose.ASK, {"workspace": challenge.workspace}
    if challenge.passed_at:
        return show("confirmed", challenge.language, case=challenge.request, **page)
    if not (challenge.address if asking else identity_codes.still_wanted(challenge)):
        raise challenges.Gone
    form = CodeForm(posted(request))
    if form.is_valid():
        with _errors_on(form):
            (submissions.confirm if asking else identity_codes.typed_by_requester)(
                challenge, form.cleaned_data["code"]
            )
    if form.is_bound and Challenge.objects.filter(pk=challenge.pk, passed_at__isnull=False).exists():
        return HttpResponseRedirect(request.path, status=303)  # Also the second post of a double click.
    facts = {"asks_for": messages.ASKS_FOR.get(challenge.kind), "spent": challenge.tries >= challenges.TRIES}
    return show("confirm", challenge.language, form=form, asking=asking, **facts, **page)


def _collect(request: HttpRequest, link: Challenge) -> HttpResponseBase:
    if not (link.request and package_links.works(link)):
        raise challenges.Gone
    if "send" in request.POST:
        if not package_links.send_code(link):
            return show("later", link.language, 429, workspace=link.workspace)
        return HttpResponseRedirect(f"{request.path}?sent", status=303)
    form = CodeForm(posted(request))
    if form.is_valid():
        with _errors_on(form):
            chunks = package_links.collect(link, form.cleaned_data["code"])
            return downloads.attachment(f"{link.request.reference}.zip", "application/zip", chunks)
    sent = form.is_bound or "sent" in request.GET
    return show("collect", link.language, workspace=link.workspace, case=link.request, form=form, sent=sent)


@contextmanager
def _errors_on(form: CodeForm) -> Iterator[None]:
    try:
        yield
    except challenges.NotACode:
        form.add_error("code", str(BAD_CODE))
    except challenges.WrongCode:
        form.add_error("code", _("That code is wrong, or no longer works."))
