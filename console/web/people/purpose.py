"""Asking why someone needs a person's content, before any page shows it."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import ErasureRequest
from console.desk.requests import queries
from console.people import lookups
from console.people.lookups import Person
from console.people.models import Reason
from console.web.forms import errors_on, posted
from console.web.frame import View, local_path, page, send_to
from console.web.people import display


class PurposeForm(forms.Form):
    purpose = forms.ChoiceField(
        label="Purpose",
        widget=forms.RadioSelect,
        error_messages={
            "required": "Pick a request or a reason.",
            "invalid_choice": "That purpose cannot be used for this person. Pick another.",
        },
    )

    def __init__(self, data: Any, *, person: Person, requests: Sequence[ErasureRequest]) -> None:
        super().__init__(data, initial={"purpose": person.reference or person.purpose})
        self.requests = {
            row.reference: row for row in requests if not row.closed and queries.covers(row, person)
        }
        theirs = [(reference, f"Working on their request {reference}") for reference in self.requests]
        self.fields["purpose"].choices = [*theirs, *Reason.choices]  # type: ignore[attr-defined]


@page(May.LOOK_UP, "page.purpose.choose", "Give a purpose", methods=("GET", "POST"))
def choose(request: HttpRequest, actor: Actor, token: UUID) -> HttpResponse:
    person = lookups.resume(actor=actor, token=token)
    requests = list(queries.about(actor=actor, person=person))
    form = PurposeForm(posted(request), person=person, requests=requests)
    target = onward(request, reverse("person", args=[token]))
    if form.is_valid():
        with errors_on(form):
            if (chosen := form.cleaned_data["purpose"]) in form.requests:
                queries.use_as_purpose(actor=actor, request=form.requests[chosen], person=person)
            else:
                lookups.give_reason(actor=actor, person=person, reason=chosen)
            return redirect(target)
    context = {"form": form, "next": target}
    return render(request, "people/purpose.html", display.heading(person) | context)


def required(view: Callable[..., HttpResponseBase]) -> View:
    """Call `view(request, actor, person, ...)` once there is a purpose. Until then, ask for one."""

    @wraps(view)
    def checked(request: HttpRequest, actor: Actor, token: UUID, **url_kwargs: Any) -> HttpResponseBase:
        person = lookups.resume(actor=actor, token=token)
        if person.purpose:
            return view(request, actor, person, **url_kwargs)
        # The browser comes back with a GET, which the download does not answer.
        listing = reverse("person-conversations", args=[token])
        target = listing if request.method == "POST" else request.get_full_path()
        return send_to(request, reverse("person-purpose", args=[token], query={"next": target}))

    return checked


def onward(request: HttpRequest, otherwise: str) -> str:
    """The page of this console that the visitor was on their way to."""
    return local_path(request.POST.get("next") or request.GET.get("next", "")) or otherwise
