"""Asking why someone needs to see a place's memory, before any page shows it."""

from collections.abc import Callable
from functools import wraps

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.people.lookups import LIFETIME
from console.people.models import Reason
from console.upkeep import cleanup_sites
from console.upkeep.cleanup_sites import ConnectedSite
from console.web.forms import form_page, posted
from console.web.frame import View, page, send_to
from console.web.people.purpose import onward


class PurposeForm(forms.Form):
    purpose = forms.ChoiceField(
        choices=Reason.choices, widget=forms.RadioSelect, error_messages={"required": "Pick a reason."}
    )


@page(May.RETAIN, "page.purpose.choose", "Give a purpose", methods=("GET", "POST"))
def choose(request: HttpRequest, actor: Actor, source: str, key: str) -> HttpResponse:
    site, form = cleanup_sites.find(actor=actor, source=source, key=key), PurposeForm(posted(request))
    target = onward(request, reverse("health-report", args=[source, key]))
    if form.is_valid():
        purpose = form.cleaned_data["purpose"]
        site.purpose = purpose
        site.log(Event.PURPOSE_GIVEN)
        request.session[_slot(source, key)] = [purpose, (timezone.now() + LIFETIME).timestamp()]
        return redirect(target)
    return form_page(
        request,
        form,
        back=("Memory health", "health"),
        title="Give a purpose – Memory health",
        heading="Why do you need to see this memory?",
        lede="These pages show what an agent has noted about people. You pick once for this place, and the audit "
        "log records it with each page that you open.",
        button="Continue",
        next=target,
    )


def required(view: Callable[[HttpRequest, ConnectedSite], HttpResponse]) -> View:
    """Call `view(request, site)` once there is a purpose for that place. Until then, ask for one."""

    @wraps(view)
    def checked(request: HttpRequest, actor: Actor, source: str, key: str) -> HttpResponse:
        site = cleanup_sites.find(actor=actor, source=source, key=key)
        purpose, until = request.session.get(_slot(source, key), ("", 0))
        if until > timezone.now().timestamp():
            site.purpose = purpose
            return view(request, site)
        asking = reverse("health-purpose", args=[source, key], query={"next": request.get_full_path()})
        return send_to(request, asking)

    return checked


def _slot(source: str, key: str) -> str:
    return f"purpose:{source}:{key}"
