"""The forms of the ticket import."""

from typing import Any

from django import forms
from django.utils.text import Truncator

from console.desk.models import Regime, RequestKind
from console.desk.tickets import importing, limits, names
from console.desk.tickets.columns import TicketExport
from console.desk.tickets.tables import Table
from memory.models import Workspace


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Your helpdesk’s export",
        help_text=f"CSV, TSV or xlsx, up to {limits.BYTES} and {limits.MAX_TICKETS:,} tickets.",
        error_messages={"required": "Choose a file.", "empty": "The file is empty."},
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"}),
    )
    choose = forms.BooleanField(
        label="Let me choose the columns",
        help_text="Those of Zendesk, Jira and Freshdesk are recognised.",
        required=False,
    )


class ColumnsForm(forms.Form):
    ticket = forms.ChoiceField(
        label="Ticket reference",
        help_text="It is kept after erasure, so it must not name the person.",
        error_messages={"required": "Choose the column with the ticket’s reference."},
    )
    identifier = forms.ChoiceField(
        label="The person’s external ID",
        help_text="The ID that your agents know them by, not the helpdesk’s own user number.",
        required=False,
    )
    received = forms.ChoiceField(
        label="Date received",
        help_text="When the ticket was created. The deadline counts from this day.",
        error_messages={"required": "Choose the column with the date received."},
    )

    def __init__(self, table: Table, data: Any) -> None:
        recognised = {field: _spaced(name) for field, name in names.recognise(table.header).items()}
        super().__init__(data, initial=recognised)
        labels: dict[str, str] = {}
        for at, name in enumerate(map(_spaced, table.header)):
            example = next(("".join(cells[at : at + 1]) for _, cells in table.lines[:1]), "")
            if name:
                labels.setdefault(name, f"{name} ({Truncator(example).chars(24)})" if example else name)
        for field in names.FIELDS:
            blank = "Choose a column" if self.fields[field].required else "None: add the IDs later"
            self.fields[field].choices = [("", blank), *labels.items()]  # type: ignore[attr-defined]


def _spaced(name: str) -> str:
    """A browser would send a line break back in another form."""
    return " ".join(name.split())


class OptionsForm(forms.Form):
    regime = forms.ChoiceField(label="Law", choices=Regime.choices)
    kind = forms.ChoiceField(label="They ask for", choices=RequestKind.choices)
    time_zone = forms.CharField(label="File’s time zone", max_length=64)
    date_order = forms.ChoiceField(
        label="Date order",
        choices=[("", "As the file shows"), ("dmy", "Day first: 31/12"), ("mdy", "Month first: 12/31")],
        required=False,
    )
    helpdesk = forms.CharField(label="Helpdesk", max_length=importing.MAX_HELPDESK, required=False)

    @staticmethod
    def usual(workspace: Workspace, export: TicketExport) -> dict[str, str]:
        return {
            "regime": Regime.GDPR,
            "kind": RequestKind.ERASURE,
            "time_zone": workspace.time_zone,
            "helpdesk": export.helpdesk,
        }
