"""The forms for holds. Their field names are the argument names of the hold functions."""

from typing import Any

from django import forms

from console.erasure.models import Ground
from console.web.forms import EXACT, DateInput, IdField
from memory.models import Workspace
from memory.sources import registry


def _review_on() -> forms.DateField:
    return forms.DateField(
        label="Next review",
        help_text="The hold does not end on this day. After it, the hold is marked as overdue for review.",
        error_messages={"required": "Enter the date of the next review.", "invalid": "Enter a real date."},
        widget=DateInput,
    )


class PlaceForm(forms.Form):
    identifier = IdField(help_text="Such as user:cust-123. The member’s other IDs are held with it.")
    source = forms.ChoiceField(label="Source", required=False)
    project = forms.CharField(label="Project (optional)", required=False, widget=forms.TextInput(EXACT))
    environment = forms.CharField(
        label="Environment (optional)", required=False, widget=forms.TextInput(EXACT)
    )
    ground = forms.ChoiceField(
        label="On what ground is it kept?",
        help_text="These are the exceptions in Article 17(3) of the GDPR.",
        choices=Ground.choices,
        error_messages={"required": "Choose a ground."},
        widget=forms.RadioSelect,
    )
    reason = forms.CharField(
        label="Reason",
        help_text="For your colleagues. It is stored encrypted, and shown until the hold is released.",
        error_messages={"required": "Give the reason for the hold."},
        widget=forms.Textarea({"rows": 3}),
    )
    owner = forms.CharField(
        label="Owner (optional)",
        help_text="The colleague or team who answers for it. If you leave it blank, you do.",
        required=False,
    )
    review_on = _review_on()

    def __init__(self, workspace: Workspace, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = [(source.name, source.name) for source in registry.connected(workspace)]
        self.fields["source"].choices = [("", "Every source"), *names]  # type: ignore[attr-defined]


class ReviewForm(forms.Form):
    review_on = _review_on()
