"""The forms of the ticket import."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.text import Truncator

from console.desk.languages import Language
from console.desk.models import Regime, RequestKind
from console.desk.tickets import column_names, importing, tables
from console.desk.tickets.importing import Choice
from console.desk.tickets.rows import DETAILS, Status, Ticket

OPTIONS = {
    "kind": ("Kind", RequestKind.choices),
    "regime": ("Law", Regime.choices),
    "language": ("Language", Language.choices),
}


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Your helpdesk’s export",
        help_text=f"CSV, TSV or xlsx, up to {tables.MAX_BYTES_IN_WORDS} and {tables.MAX_TICKETS:,} tickets.",
        error_messages={"required": "Choose a file.", "empty": "The file is empty."},
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"}),
    )
    choose = forms.BooleanField(
        label="Let me choose the columns",
        help_text="Those of Zendesk, Jira, Freshdesk, HubSpot, Salesforce and ServiceNow are recognised.",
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

    email = forms.ChoiceField(label="The person’s e-mail address", required=False)
    kind = forms.ChoiceField(
        label="What they ask for", help_text="Tags, types and subjects are read in any case.", required=False
    )
    regime = forms.ChoiceField(label="Law", help_text="Its name, or a country or state.", required=False)
    language = forms.ChoiceField(label="Language", required=False)
    status = forms.ChoiceField(
        label="Status", help_text="Solved and closed tickets are left out.", required=False
    )

    def __init__(self, table: tables.TicketTable, data: Any) -> None:
        recognised = {field: _spaced(name) for field, name in column_names.recognise(table.header).items()}
        super().__init__(data, initial=recognised)
        labels: dict[str, str] = {}
        for at, name in enumerate(map(_spaced, table.header)):
            example = next(("".join(cells[at : at + 1]) for _, cells in table.lines[:1]), "")
            if name:
                labels.setdefault(name, f"{name} ({Truncator(example).chars(24)})" if example else name)
        for field in column_names.FIELDS:
            blank = "Choose a column" if self.fields[field].required else "None"
            self.fields[field].choices = [("", blank), *labels.items()]  # type: ignore[attr-defined]


def _spaced(name: str) -> str:
    """A browser would send a line break back in another form."""
    return " ".join(name.split())


class OptionsForm(forms.Form):
    kind = forms.ChoiceField(
        label="Kind, if not given",
        choices=[("", "Ask me"), *(each for each in RequestKind.choices if each[0] != RequestKind.UNCLEAR)],
        required=False,
    )
    regime = forms.ChoiceField(label="Law, if not given", choices=Regime.choices)
    language = forms.ChoiceField(label="Language, if not given", choices=Language.choices, required=False)
    time_zone = forms.CharField(label="File’s time zone", max_length=64)
    date_order = forms.ChoiceField(
        label="Date order",
        choices=[("", "As the file shows"), ("dmy", "Day first: 31/12"), ("mdy", "Month first: 12/31")],
        required=False,
    )
    helpdesk = forms.CharField(label="Helpdesk", max_length=importing.MAX_HELPDESK, required=False)
    include_solved = forms.BooleanField(label="Include solved tickets", required=False)


def editable(row: Ticket) -> bool:
    """Staff correct an imported one on its request's page."""
    return row.status != Status.ALREADY_IMPORTED


def as_shown(row: Ticket) -> dict[str, Any]:
    return {name: getattr(row, name) for name in DETAILS} | {"out": row.status == Status.LEFT_OUT}


def read_choices(data: Mapping[str, Any], shown: Mapping[str, Any], choices: dict[int, Choice]) -> None:
    """Add what staff changed in the rows that were `shown`. What they left alone is no choice of theirs."""
    for line, before in shown.items():
        if f"kind-{line}" not in data:
            continue
        choice = choices.get(int(line), Choice())
        for name in DETAILS:
            if (value := data.get(f"{name}-{line}")) and value != before[name]:
                choice.details[name] = value
        if (out := f"out-{line}" in data) != before["out"]:
            choice.leave_out = out
        if choice != Choice():
            choices[int(line)] = choice
