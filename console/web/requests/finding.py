"""The one box that takes whatever a ticket holds: an address, an ID, a ticket number or a reference."""

import re

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.requests import manual_tasks, queries
from console.erasure import references
from console.people import lookups
from console.web.forms import posted
from console.web.frame import page
from console.web.templatetags.entries import address
from memory.errors import Invalid, NotFound
from memory.identity import identifiers

_REFERENCE = re.compile(r"[RTEH]-[2-9A-Z]{8}")


class FindForm(forms.Form):
    id = forms.CharField(
        max_length=identifiers.MAX_ID,
        error_messages={"required": "Enter an address, a customer ID, a ticket number or a reference."},
    )


@page(May.READ_REQUESTS, "page.finding.find", "Find a person or a request", methods=("GET", "POST"))
def find(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Goes straight there unless the text could mean several things."""
    form, cases, person = FindForm(posted(request)), [], ""
    if form.is_valid():
        text = form.cleaned_data["id"]
        cases = queries.with_ticket(actor=actor, ticket=text)
        try:
            if not cases and _REFERENCE.fullmatch(reference := references.typed(text)):
                return redirect(_page_of(actor, reference))
            person = _as_id(text)
        except (Invalid, NotFound) as problem:
            if not cases:
                form.add_error("id", str(problem))
        # A bare number is as likely to be a customer's ID as a ticket's.
        if cases and not (text.isdecimal() or ":" in text or "@" in text):
            person = ""
        if len(cases) == 1 and not person:
            return redirect("request", cases[0].reference)
        if person and not cases and actor.may(May.LOOK_UP):
            return redirect("person", lookups.look_up(actor=actor, ids=[person]).token)
    return render(
        request, "requests/found.html", {"form": form, "lookup": form, "cases": cases, "person": person}
    )


def _page_of(actor: Actor, reference: str) -> str:
    if reference.startswith("T-"):
        task = manual_tasks.get(actor=actor, reference=reference)
        return (
            reverse("task", args=[reference])
            if actor.may(May.WORK_REQUESTS)
            else address(task.request.reference)
        )
    if reference.startswith("R-"):
        queries.get(actor=actor, reference=reference)
    return address(reference)


def _as_id(text: str) -> str:
    try:
        return identifiers.parse_id(text)
    except identifiers.Misspelt as typed:
        if ":" in text:
            raise
        if " " in text or text.startswith("#"):
            raise Invalid(
                "No request has that ticket. To find a person, enter their e-mail address or customer ID, "
                "not their name."
            ) from None
        return typed.suggestion
