"""Restricted conversations: recording what allows someone to read them, and putting the mark on or off."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from console.accounts.roles import May
from console.audit.actors import Actor
from console.people import content, lookups
from console.people.lookups import Person
from console.people.models import Basis
from console.web.forms import posted
from console.web.frame import page, send_to
from console.web.people import display, purpose
from memory.identity import identifiers


class BasisForm(forms.Form):
    basis = forms.ChoiceField(
        label="What allows you to read them?",
        choices=Basis.choices,
        widget=forms.RadioSelect,
        error_messages=dict.fromkeys(["required", "invalid_choice"], "Pick their consent or a legal duty."),
    )


def ask(request: HttpRequest, person: Person, onward: str) -> HttpResponse:
    return send_to(request, reverse("person-basis", args=[person.token], query={"next": onward}))


@page(May.LOOK_UP, "page.restricted.record", "Record consent or a legal duty", methods=("GET", "POST"))
@purpose.required
def record(request: HttpRequest, actor: Actor, person: Person) -> HttpResponse:
    form = BasisForm(posted(request), initial={"basis": person.basis})
    onward = purpose.onward(request, reverse("person-conversations", args=[person.token]))
    if form.is_valid():
        lookups.record_basis(actor=actor, person=person, **form.cleaned_data)
        messages.success(request, "Recorded. You can now open and download their restricted conversations.")
        return redirect(onward)
    context = {"form": form, "next": onward, "hours": int(lookups.LIFETIME.total_seconds() // 3600)}
    return render(request, "people/basis.html", display.heading(person) | context)


@page(May.LOOK_UP, "page.restricted.mark", "Restrict or free a conversation", methods=("POST",))
@purpose.required
def mark(request: HttpRequest, actor: Actor, person: Person, restricted: bool) -> HttpResponse:
    key = identifiers.check_conversation_id(request.POST.get("conversation", ""))
    listing = reverse("person-conversations", args=[person.token])
    try:
        content.restrict(actor=actor, person=person, conversation_id=key, restricted=restricted)
    except content.Restricted:
        return ask(request, person, listing)
    # The message travels in a cookie, so it does not name the conversation.
    messages.success(request, f"The conversation is {'now' if restricted else 'no longer'} restricted.")
    return redirect(listing)
