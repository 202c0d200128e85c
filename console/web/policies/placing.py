"""Placing a hold, and saying what it covers."""

from collections import Counter

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from console.accounts.roles import May
from console.audit.actors import Actor
from console.erasure import holds
from console.erasure.models import Hold
from console.erasure.plans import in_words
from console.people import content, lookups
from console.web.forms import errors_on, posted
from console.web.frame import page
from console.web.people.prefill import looked_up
from console.web.policies.forms import PlaceForm


@page(May.HOLD, methods=("GET", "POST"))
def place(request: HttpRequest, actor: Actor) -> HttpResponse:
    initial = {
        "identifier": next(iter(looked_up(request, actor)), ""),
        "review_on": actor.workspace.today() + holds.REVIEW_AFTER,
    }
    form = PlaceForm(actor.workspace, posted(request), initial=initial)
    if form.is_valid():
        with errors_on(form):
            hold = holds.place(actor=actor, **form.cleaned_data)
            messages.add_message(request, *_reach(actor, hold, form.cleaned_data["identifier"]))
            return redirect(reverse("holds", query={"reference": hold.reference}))
    return render(request, "holds/place.html", {"form": form})


def _reach(actor: Actor, hold: Hold, identifier: str) -> tuple[int, str]:
    """A mistyped ID or scope is accepted like any other, and would protect nothing."""
    person = lookups.look_up(actor=actor, ids=[identifier])
    holdings = content.holdings(actor=actor, person=person, source=hold.source or None)
    kinds: Counter[str] = Counter(
        item.kind
        for holding in holdings
        for item in holding.listing.items
        if hold.project in ("", item.project) and hold.environment in ("", item.environment)
    )
    placed, covered = f"Hold {hold.reference} is placed", in_words(kinds)
    if unchecked := ", ".join(holding.source.name for holding in holdings if not holding.complete):
        seen = f"It covers at least {covered}." if covered else "No data was found for it elsewhere."
        return messages.WARNING, f"{placed}, but {unchecked} could not be checked. {seen}"
    if covered:
        return messages.SUCCESS, f"{placed}. It now covers {covered}."
    return messages.WARNING, (
        f"{placed}, but it matches no data now. Check the ID and the scope below: a mistyped hold protects "
        "nothing. If they are wrong, place another and release this one."
    )
