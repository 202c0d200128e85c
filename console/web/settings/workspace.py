"""The admin's page for the workspace's own settings."""

import zoneinfo
from functools import cache
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts import workspaces
from console.accounts.roles import May
from console.audit.actors import Actor
from console.web.forms import EditForm, done, errors_on, posted, set_choices
from console.web.frame import page

_AREAS = (
    "Africa",
    "America",
    "Antarctica",
    "Arctic",
    "Asia",
    "Atlantic",
    "Australia",
    "Europe",
    "Indian",
    "Pacific",
)


@cache
def _time_zones(present: str) -> list[tuple[str, str]]:
    cities = {name for name in zoneinfo.available_timezones() if name.partition("/")[0] in _AREAS}
    return [(name, name.replace("_", " ")) for name in sorted({*cities, "UTC", present})]


def _line(label: str, hint: str, length: int, widget: forms.Widget | None = None) -> forms.CharField:
    return forms.CharField(
        label=f"{label} (optional)", help_text=hint, required=False, max_length=length, widget=widget
    )


def _paragraph(label: str, hint: str = "") -> forms.CharField:
    return _line(label, hint, 2000, forms.Textarea({"rows": 3}))


class SettingsForm(EditForm):
    time_zone = forms.ChoiceField(
        help_text="Dates and times are shown in this zone to everyone in the workspace.",
        error_messages=dict.fromkeys(["required", "invalid_choice"], "Choose a time zone from the list."),
    )
    holiday_calendar = _line(
        "Holiday calendar",
        "Such as DE, GB-ENG or US-CA. For new requests. With none, holidays move no deadline.",
        40,
    )
    organisation = _line("Organisation", "The name that signs letters.", 200)
    contact = _line("Contact", "Where people can reply, such as your privacy team’s e-mail address.", 200)
    purposes = _paragraph("Why your agents keep people’s data")
    recipients = _paragraph("Who receives it", "Name each one, such as your model and tracing providers.")
    automated_decisions = _paragraph(
        "Automated decisions",
        "Those that rest on this data and matter to the person, or that there are none.",
    )
    safeguards = _paragraph(
        "Safeguards for transfers abroad",
        "Such as standard contractual clauses, or that nothing is transferred.",
    )
    require_mfa = forms.BooleanField(
        required=False,
        label="Require two-factor authentication",
        help_text="Anyone without it, you included, must set it up before opening another page.",
    )
    self_approval = forms.BooleanField(
        required=False,
        label="Let officers approve their own requests",
        help_text="Only for a team of one.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        set_choices(self, "time_zone", _time_zones(self.initial["time_zone"]))


@page(
    May.MANAGE,
    "page.workspace.configure",
    "Change the workspace’s settings",
    methods=("GET", "POST"),
    sensitive=True,
)
def configure(request: HttpRequest, actor: Actor) -> HttpResponse:
    present = {name: getattr(actor.workspace, name) for name in SettingsForm.base_fields}
    form = SettingsForm(posted(request), initial=present)
    form.remember(*present)
    if form.is_valid():
        with errors_on(form):
            workspaces.configure(actor=actor, **form.edits)
            return done(request, "The settings are saved.", "workspace-settings")
    return render(request, "workspace/settings.html", {"form": form})
