"""Placing a hold, and saying what it covers."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from console.accounts.roles import May
from console.audit.actors import Actor
from console.erasure import holds
from console.erasure.models import Hold
from console.web.forms import errors_on, posted
from console.web.frame import page
from console.web.people.prefill import looked_up
from console.web.policies.forms import PlaceForm
from memory.sources.findings import in_words


@page(May.HOLD, "page.placing.place", "Place a hold", methods=("GET", "POST"))
def place(request: HttpRequest, actor: Actor) -> HttpResponse:
    initial = {
        "identifier": next(iter(looked_up(request, actor)), ""),
        "review_on": actor.workspace.today() + holds.REVIEW_AFTER,
    }
    form = PlaceForm(actor.workspace, posted(request), initial=initial)
    if form.is_valid():
        with errors_on(form):
            hold = holds.place(actor=actor, **form.cleaned_data)
            messages.add_message(request, *_reach(actor, hold))
            for sentence in hold.overtaken_by:
                messages.warning(request, sentence)
            return redirect(reverse("holds", query={"reference": hold.reference}))
    return render(request, "holds/place.html", {"form": form})


def _reach(actor: Actor, hold: Hold) -> tuple[int, str]:
    """A mistyped ID or scope is accepted like any other, and would protect nothing."""
    kinds, unknown = holds.coverage(actor=actor, hold=hold)
    placed, covered = f"Hold {hold.reference} is placed", in_words(kinds)
    if unchecked := ", ".join(unknown):
        seen = f"It covers at least {covered}." if covered else "No data was found for it elsewhere."
        return messages.WARNING, f"{placed}, but {unchecked} could not be checked. {seen}"
    if covered:
        return messages.SUCCESS, f"{placed}. It now covers {covered}."
    return messages.WARNING, (
        f"{placed}, but it matches no data now. Check the ID and the scope below: a mistyped hold protects "
        "nothing. If they are wrong, place another and release this one."
    )
