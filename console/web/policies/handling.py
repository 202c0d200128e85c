"""The “Data handling” page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.web.frame import page
from console.web.policies.handling_rows import SECTIONS
from console.web.policies.handling_setup import Setup


@page(May.READ_REQUESTS, "page.handling.show", "Read how data is handled")
def show(request: HttpRequest, actor: Actor) -> HttpResponse:
    setup = Setup(actor)
    sections = [(title, list(rows(setup))) for title, rows in SECTIONS]
    log.record(actor, Event.POLICY_VIEWED, policy="data_handling")
    return render(
        request, "handling/page.html", {"setup": setup, "sections": sections, "now": timezone.now()}
    )
