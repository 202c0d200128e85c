"""Filling in a form from `?person=<look-up token>`, which keeps the IDs out of its address."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest

from console.audit.actors import Actor
from console.people import lookups
from memory.errors import NotFound


def looked_up(request: HttpRequest, actor: Actor) -> tuple[str, ...]:
    """Returns the IDs typed for that look-up. Returns none for a POST, no token or an expired one."""
    if request.method != "GET" or not (token := request.GET.get("person")):
        return ()
    try:
        return lookups.resume(actor=actor, token=UUID(token)).typed
    except (ValueError, NotFound):
        messages.info(request, "That look-up has ended. Enter the person’s ID below.")
        return ()
