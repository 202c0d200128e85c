"""The names that a request searches for, and deciding on each place where they are found."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import decisions, mentions
from console.desk.models import ErasureRequest, State
from console.web.forms import errors_on, posted
from console.web.requests import wording
from console.web.requests.cases import case_page
from console.web.requests.forms import NamesField


class NamesForm(forms.Form):
    names = NamesField("Their names and addresses")


@case_page(May.WORK_REQUESTS)
def names(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    form = NamesForm(posted(request), initial={"names": "\n".join(case.mentions or ())})
    if form.is_valid():
        with errors_on(form):
            mentions.set_names(actor=actor, request=case, names=form.cleaned_data["names"])
            if case.mentions and case.verification:
                return redirect("request-mentions", case.reference)
            messages.success(request, "The names are saved.")
            return redirect("request", case.reference)
    return render(request, "requests/names.html", {"case": case, "form": form})


@case_page(May.WORK_REQUESTS)
def hits(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    if request.method == "POST":
        unseen = set(case.struck) - set(request.POST.getlist("shown"))
        mentions.strike(actor=actor, request=case, keys=[*unseen, *request.POST.getlist("struck")])
        messages.success(request, "Your choices are saved.")
        if case.state == State.OPEN:
            return redirect("request-plan", case.reference)
        return redirect("request-approve" if actor.may(May.APPROVE) else "request", case.reference)
    plan = decisions.review(actor=actor, request=case).draft.plan
    return render(
        request, "requests/mentions.html", {"case": case, "plan": wording.plan(plan), "choosing": True}
    )
