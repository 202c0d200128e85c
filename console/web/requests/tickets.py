"""Importing tickets: upload, choose columns if need be, preview, confirm.

Nothing is kept between the steps. What the next one needs goes to the browser and back, encrypted.
"""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils.text import Truncator

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import Regime, RequestKind
from console.desk.tickets import column_names, columns, importing, tables
from console.desk.tickets.importing import Status
from console.web import carrying
from console.web.forms import errors_on
from console.web.frame import page
from memory.errors import Invalid

_EXPIRED = "That preview has expired, and nothing was imported. Choose the file again."
MAX_CARRIED = 15 * 2**20  # Under the limit on a form's fields.
TONES = {Status.NEW: "good", Status.NEEDS_ID: "warn", Status.ALREADY_IMPORTED: "neutral", Status.ERROR: "bad"}


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Your helpdesk’s export",
        help_text=f"CSV, TSV or xlsx, up to {tables.MAX_BYTES_IN_WORDS} and {tables.MAX_TICKETS:,} tickets.",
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

    def __init__(self, table: tables.TicketTable, data: Any) -> None:
        recognised = {field: _spaced(name) for field, name in column_names.recognise(table.header).items()}
        super().__init__(data, initial=recognised)
        labels: dict[str, str] = {}
        for at, name in enumerate(map(_spaced, table.header)):
            example = next(("".join(cells[at : at + 1]) for _, cells in table.lines[:1]), "")
            if name:
                labels.setdefault(name, f"{name} ({Truncator(example).chars(24)})" if example else name)
        for field in column_names.FIELDS:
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


@page(May.WORK_REQUESTS, "page.tickets.import_tickets", "Import tickets", methods=("GET", "POST"))
def import_tickets(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "GET":
        return _upload_page(request, UploadForm())
    if "carried" not in request.POST:
        return _upload(request, actor)
    carried = carrying.unpack(actor, "tickets", request.POST["carried"])
    if carried is None:
        messages.warning(request, _EXPIRED)
        return redirect("request-import")
    if "table" in carried:
        return _columns(request, actor, tables.TicketTable(**carried["table"]), request.POST)
    export = columns.TicketExport(**carried["export"])
    export.rows = [columns.Cells(*row) for row in export.rows]
    return _preview(request, actor, export, request.POST, carried["previewed"])


def _upload(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES)
    if int(request.META.get("CONTENT_LENGTH") or 0) > tables.MAX_BYTES and not request.FILES:
        # Django drops an upload that it may not hold in memory.
        form.fields["file"].error_messages["required"] = str(tables.too_large())
    if form.is_valid():
        with errors_on(form):
            table = tables.read(form.cleaned_data["file"].read())
            if form.cleaned_data["choose"] or len(column_names.recognise(table.header)) < len(
                column_names.FIELDS
            ):
                return _columns(request, actor, table)
            return _preview(request, actor, columns.pick(table, {}))
    return _upload_page(request, form)


def _upload_page(request: HttpRequest, form: UploadForm) -> HttpResponse:
    return render(request, "requests/import/upload.html", {"form": form})


def _columns(request: HttpRequest, actor: Actor, table: tables.TicketTable, data: Any = None) -> HttpResponse:
    form = ColumnsForm(table, data)
    if form.is_valid():
        with errors_on(form):
            return _preview(request, actor, columns.pick(table, form.cleaned_data))
    context = {"form": form, "carried": _seal(actor, table=vars(table))}
    return render(request, "requests/import/columns.html", context)


def _preview(
    request: HttpRequest, actor: Actor, export: columns.TicketExport, data: Any = None, previewed: Any = None
) -> HttpResponse:
    usual = {"regime": Regime.GDPR, "kind": RequestKind.ERASURE, "time_zone": actor.workspace.time_zone}
    form = OptionsForm(usual | {"helpdesk": export.helpdesk} if data is None else data)
    context: dict[str, Any] = {"form": form, "export": export}
    options = None
    if form.is_valid():
        with errors_on(form):
            # Settings that were changed after the preview get a preview of their own.
            confirm = "confirm" in request.POST and form.cleaned_data == previewed
            result = importing.import_tickets(
                actor=actor, export=export, confirm=confirm, **form.cleaned_data
            )
            if confirm:
                return _done(request, result)
            options, counts, shown = form.cleaned_data, result.counts, result.shown
            totals = [(status.label, counts[status]) for status in Status]
            if duplicates := sum(bool(row.duplicate_of) for row in result.rows):
                totals.append(("Likely duplicates among the new", duplicates))
            context |= {
                "result": result,
                "changed": "confirm" in request.POST,
                "counts": totals,
                "rows": [(row, Status(row.status).label, TONES[Status(row.status)]) for row in shown],
            }
    context["carried"] = _seal(actor, export=vars(export), previewed=options)
    return render(request, "requests/import/preview.html", context)


def _done(request: HttpRequest, result: importing.Imported) -> HttpResponse:
    opened, counts = len(result.opening), result.counts
    said = f"Opened {opened:,} request{pluralize(opened)}." if opened else "Every ticket was imported before."
    if waiting := counts[Status.NEEDS_ID]:
        said += f" {waiting:,} still need{pluralize(waiting, 's,')} an ID."
    messages.success(request, said)
    if skipped := counts[Status.ERROR]:
        messages.warning(request, f"Skipped {skipped:,} row{pluralize(skipped)} with an error.")
    return redirect("queue")


def _seal(actor: Actor, **content: Any) -> str:
    token = carrying.pack(actor, "tickets", **content)
    if len(token) > MAX_CARRIED:
        raise Invalid("The file holds too much text to choose its columns here. Export fewer columns.")
    return token
