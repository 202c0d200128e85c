"""What staff must give before they see a person's content: a purpose, and a basis if it is restricted."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import ErasureRequest
from console.desk.requests import queries
from console.people import content, lookups
from console.people.lookups import Person
from console.people.models import Basis, Reason
from console.web.forms import done, errors_on, posted, set_choices
from console.web.frame import View, local_path, page, send_to
from console.web.people import display
from memory.identity import identifiers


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
        set_choices(self, "purpose", [*theirs, *Reason.choices])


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
    return display.render_page(request, person, "purpose", form=form, next=target)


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


class BasisForm(forms.Form):
    basis = forms.ChoiceField(
        label="What allows you to read them?",
        choices=Basis.choices,
        widget=forms.RadioSelect,
        error_messages=dict.fromkeys(["required", "invalid_choice"], "Pick their consent or a legal duty."),
    )


def ask_for_basis(request: HttpRequest, person: Person, target: str) -> HttpResponse:
    return send_to(request, reverse("person-basis", args=[person.token], query={"next": target}))


@page(May.LOOK_UP, "page.restricted.record", "Record consent or a legal duty", methods=("GET", "POST"))
@required
def record_basis(request: HttpRequest, actor: Actor, person: Person) -> HttpResponse:
    form = BasisForm(posted(request), initial={"basis": person.basis})
    target = onward(request, reverse("person-conversations", args=[person.token]))
    if form.is_valid():
        lookups.record_basis(actor=actor, person=person, **form.cleaned_data)
        return done(
            request, "Recorded. You can now open and download their restricted conversations.", target
        )
    context = {"form": form, "next": target, "hours": int(lookups.LIFETIME.total_seconds() // 3600)}
    return display.render_page(request, person, "basis", **context)


@page(May.LOOK_UP, "page.restricted.mark", "Restrict or free a conversation", methods=("POST",))
@required
def restrict(request: HttpRequest, actor: Actor, person: Person, restricted: bool) -> HttpResponse:
    key = identifiers.check_conversation_id(request.POST.get("conversation", ""))
    listing = reverse("person-conversations", args=[person.token])
    try:
        content.restrict(actor=actor, person=person, conversation_id=key, restricted=restricted)
    except content.Restricted:
        return ask_for_basis(request, person, listing)
    # The message travels in a cookie, so it does not name the conversation.
    return done(request, f"The conversation is {'now' if restricted else 'no longer'} restricted.", listing)
