"""Creating workspaces and changing their settings."""

import re
import zoneinfo
from contextlib import suppress
from typing import Any

import holidays
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from console.accounts.access import as_operator
from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from memory import vault
from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Workspace

DEFAULT = "default"
COVER_SHEET = ["purposes", "recipients", "automated_decisions", "safeguards"]
SETTINGS = [
    "time_zone",
    "self_approval",
    "require_mfa",
    *COVER_SHEET,
    "holiday_calendar",
    "organisation",
    "contact",
    "setup_hidden",
]
DESK_SETTINGS = ["regime", "language", "request_page", "letter_texts"]  # `desk/preferences.py` changes these.


def add(*, name: str) -> Workspace:
    """Only the shell can do this, so the actor is the operator."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,49}", name):
        raise Invalid(
            "A workspace name has lower-case letters, digits, - and _ only, and at most 50 of them."
        )
    workspace = Workspace(name=name, key_fingerprint=vault.fingerprint())
    with log.changing(as_operator(workspace), Event.WORKSPACE_CREATED):
        if Workspace.objects.filter(name=name).exists():
            raise Invalid(f"The workspace name “{name}” is taken. A deleted workspace keeps its name.")
        workspace.save()
    return workspace


@action(May.MANAGE, "workspaces.configure", "Change the workspace’s settings")
def configure(*, actor: Actor, **changes: Any) -> None:
    """Change any of `SETTINGS`."""
    if unknown := changes.keys() - set(SETTINGS):
        raise TypeError(f"Not workspace settings: {sorted(unknown)}")
    if "time_zone" in changes and (zone := changes["time_zone"]) not in zoneinfo.available_timezones():
        raise Invalid(f"“{zone}” is not a time zone. Use a name such as Europe/Berlin.", field="time_zone")
    if "holiday_calendar" in changes:
        changes["holiday_calendar"] = _check_calendar(changes["holiday_calendar"])
    for name in changes.keys() & {"organisation", "contact", *COVER_SHEET}:
        what = f"text for “{name.replace('_', ' ')}”"
        changes[name] = identifiers.check_text(changes[name], what, 2000 if name in COVER_SHEET else 200)
    if "@" in changes.get("contact", ""):
        _check_address_in(changes["contact"])
    for name, value in changes.items():
        setattr(actor.workspace, name, value)
    with log.changing(actor, Event.SETTINGS_CHANGED):
        actor.workspace.save(update_fields=list(changes))


def _check_address_in(contact: str) -> None:
    for word in re.split(r"[\s<>()\[\],;:“”\"]+", contact):
        with suppress(ValidationError):
            validate_email(word.rstrip(".!?"))
            return
    raise Invalid(
        "The contact has an @ but no whole e-mail address. Give one such as privacy@example.org.",
        field="contact",
    )


def _check_calendar(typed: str) -> str:
    if not (code := typed.strip()):
        return ""
    for country, regions in holidays.list_supported_countries().items():
        for known in (country, *(f"{country}-{region}" for region in regions)):
            if known.casefold() == code.casefold():
                return known
    raise Invalid(
        f"“{code}” is not a holiday calendar. Use a country’s code, with a region if need be: DE, GB-ENG, US-CA.",
        field="holiday_calendar",
    )
