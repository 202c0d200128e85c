"""How much of each source's data is tied to a person, and the ways to account for the rest."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.requests import rechecks
from console.upkeep import coverage
from console.web.forms import EXACT, done, errors_on, posted
from console.web.frame import page


class ShareForm(forms.Form):
    pattern = forms.CharField(
        label="Pattern (optional)",
        help_text="Such as faq.**, which also covers later data. Leave it blank for all that is tied to nobody today.",
        required=False,
        widget=forms.TextInput(EXACT),
    )
    reason = forms.CharField(
        label="Why does it belong to no one person?",
        error_messages={"required": "Say why this data belongs to no one person."},
        widget=forms.Textarea({"rows": 2}),
    )


@page(May.APPROVE, "page.coverage.listing", "See the sources’ coverage")
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "coverage/list.html", {"rows": actor.workspace.sources.defer("values")})


@page(May.APPROVE, "page.coverage.show", "See a source’s coverage", methods=("GET", "POST"))
def show(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    form = ShareForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            coverage.share(actor=actor, name=name, **form.cleaned_data)
            return done(
                request,
                "The data is declared shared. It is still searched for each person.",
                "coverage",
                name,
            )
    account, declarations = coverage.look(actor=actor, name=name)
    context = {"name": name, "account": account, "declarations": declarations, "form": form}
    return render(request, "coverage/source.html", context | _verdict(account))


@page(May.APPROVE, "page.coverage.unshare", "Stop treating data as shared", methods=("POST",))
def unshare(request: HttpRequest, actor: Actor, name: str, pk: int) -> HttpResponse:
    coverage.unshare(actor=actor, name=name, declaration=pk)
    return done(request, "The declaration is withdrawn.", "coverage", name)


@page(May.WORK_REQUESTS, "page.coverage.purge", "Ask to purge leftovers", methods=("POST",))
def purge(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    case = rechecks.purge(actor=actor, source=name)
    return done(request, "The purge awaits a second person’s approval.", "request", case.reference)


def _verdict(account: coverage.Account) -> dict[str, str]:
    if account.error:
        return {"tone": "unknown", "verdict": "Could not count"}
    if account.totals and account.totals["unattributed"]:
        return {"tone": "warn", "verdict": "Every erasure here will be partial"}
    return {"tone": "good", "verdict": "All of its data is accounted for"}
