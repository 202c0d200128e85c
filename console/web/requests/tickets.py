"""Importing tickets: upload, choose columns if need be, preview, confirm.

Nothing is kept between the steps. What the next one needs goes to the browser and back, encrypted.
"""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.tickets import column_names, columns, importing, tables
from console.desk.tickets.importing import Choice
from console.desk.tickets.rows import Status, Ticket
from console.web import carrying
from console.web.forms import errors_on
from console.web.frame import page
from console.web.requests import ticket_forms
from console.web.requests.ticket_forms import ColumnsForm, OptionsForm, UploadForm
from memory.errors import Invalid

_EXPIRED = "That preview has expired, and nothing was imported. Choose the file again."
MAX_CARRIED = 15 * 2**20  # Under the limit on a form's fields.
PAGE = 200
TONES = {Status.NEW: "good", Status.NEEDS_ID: "warn", Status.ERROR: "bad"}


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
    return _preview(request, actor, columns.TicketExport.load(carried["export"]), carried)


def _upload(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES)
    if int(request.META.get("CONTENT_LENGTH") or 0) > tables.MAX_BYTES and not request.FILES:
        # Django drops an upload that it may not hold in memory.
        form.fields["file"].error_messages["required"] = str(tables.too_large())
    if form.is_valid():
        with errors_on(form):
            table = tables.read(form.cleaned_data["file"].read())
            found = column_names.recognise(table.header).keys()
            if (
                form.cleaned_data["choose"]
                or columns.NEEDED.keys() - found
                or not found & {"identifier", "email"}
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
    request: HttpRequest, actor: Actor, export: columns.TicketExport, before: dict[str, Any] | None = None
) -> HttpResponse:
    """`before` is what the last preview carried: its settings, its rows and their order, and staff's choices."""
    usual = {name: getattr(actor.workspace, name) for name in ("regime", "language", "time_zone")}
    form = OptionsForm(request.POST if before else usual | {"helpdesk": export.helpdesk})
    before = before or {"previewed": None, "choices": {}, "shown": {}, "order": []}
    choices = {int(line): Choice(**each) for line, each in before["choices"].items()}
    ticket_forms.read_choices(request.POST, before["shown"], choices)
    context: dict[str, Any] = {"form": form, "export": export, "warnings": export.warnings}
    carried: dict[str, Any] = {"previewed": None, "shown": {}, "order": []}
    if form.is_valid():
        with errors_on(form):
            # Settings that were changed after the preview get a preview of their own.
            same = form.cleaned_data == before["previewed"]
            confirm = same and "confirm" in request.POST
            result = importing.import_tickets(
                actor=actor, export=export, confirm=confirm, choices=choices, **form.cleaned_data
            )
            if confirm:
                return _done(request, result)
            # The order is kept, so that correcting one page moves no row of the next one onto it.
            order = before["order"] if same else [row.line for row in result.by_urgency]
            turned = request.POST.get("turn") or request.POST.get("page") if same else 1
            lines, by_line = Paginator(order, PAGE).get_page(turned), {row.line: row for row in result.rows}
            rows = [by_line[line] for line in lines]
            shown = {row.line: ticket_forms.as_shown(row) for row in rows if ticket_forms.editable(row)}
            carried = {"previewed": form.cleaned_data, "shown": shown, "order": order}
            context |= _table(export, result, rows) | {"lines": lines, "changed": "confirm" in request.POST}
    chosen = {line: vars(each) for line, each in choices.items()}
    context["carried"] = _seal(actor, export=vars(export), choices=chosen, **carried)
    return render(request, "requests/import/preview.html", context)


def _table(export: columns.TicketExport, result: importing.Imported, rows: list[Ticket]) -> dict[str, Any]:
    counts, subjects = result.counts, {cells.line: cells.subject for cells in export.rows}
    totals = [(status.label, counts[status]) for status in Status]
    if duplicates := sum(bool(row.duplicate_of) for row in result.rows):
        totals.append(("Likely duplicates among the new", duplicates))
    shown = [
        {
            "row": row,
            "subject": subjects[row.line],
            "label": Status(row.status).label,
            "tone": TONES.get(Status(row.status), "neutral"),
            "editable": ticket_forms.editable(row),
            "details": [
                (name, label, getattr(row, name), options)
                for name, (label, options) in ticket_forms.OPTIONS.items()
            ],
        }
        for row in rows
    ]
    return {"result": result, "warnings": result.warnings, "counts": totals, "rows": shown}


def _done(request: HttpRequest, result: importing.Imported) -> HttpResponse:
    opened, counts = len(result.opening), result.counts
    said = f"Opened {opened:,} request{pluralize(opened)}." if opened else "No request was opened."
    if filled := len(result.filling):
        said += f" Filled in {filled:,} earlier request{pluralize(filled)}."
    if waiting := counts[Status.NEEDS_ID]:
        said += f" {waiting:,} still need{pluralize(waiting, 's,')} an ID."
    messages.success(request, said)
    if unclear := result.unclear:
        messages.warning(
            request,
            f"In {unclear:,} of them it is not clear what is asked for. Choose that on each one’s page.",
        )
    if skipped := counts[Status.ERROR]:
        messages.warning(request, f"Skipped {skipped:,} row{pluralize(skipped)} with an error.")
    return redirect("queue")


def _seal(actor: Actor, **content: Any) -> str:
    token = carrying.pack(actor, "tickets", **content)
    if len(token) > MAX_CARRIED:
        raise Invalid("The file holds too much text to choose its columns here. Export fewer columns.")
    return token
