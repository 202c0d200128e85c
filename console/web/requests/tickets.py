"""Importing tickets: upload, choose columns if need be, preview, confirm.

Nothing is kept between the steps. What the next one needs goes to the browser and back, encrypted.
"""

import json
import zlib
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.tickets import columns, importing, limits, names, tables
from console.desk.tickets.importing import Status
from console.web.forms import errors_on
from console.web.frame import page
from console.web.requests.ticket_forms import ColumnsForm, OptionsForm, UploadForm
from memory import vault
from memory.errors import Invalid, Problem

LIFETIME = timedelta(minutes=30)
MAX_CARRIED = 15 * 2**20  # Under the limit on a form's fields.
TONES = {Status.NEW: "good", Status.NEEDS_ID: "warn", Status.ALREADY_IMPORTED: "neutral", Status.ERROR: "bad"}


@page(May.WORK_REQUESTS, "page.tickets.import_tickets", "Import tickets", methods=("GET", "POST"))
def import_tickets(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "GET":
        return _upload_page(request, UploadForm())
    if "carried" not in request.POST:
        return _upload(request, actor)
    carried = _unseal(actor, request.POST["carried"])
    if carried is None:
        messages.warning(
            request, "That preview has expired, and nothing was imported. Choose the file again."
        )
        return redirect("request-import")
    if "table" in carried:
        return _columns(request, actor, tables.Table(**carried["table"]), request.POST)
    export = columns.TicketExport(**carried["export"])
    export.rows = [columns.Cells(*row) for row in export.rows]
    return _preview(request, actor, export, request.POST, carried["previewed"])


def _upload(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES)
    if int(request.META.get("CONTENT_LENGTH") or 0) > limits.MAX_BYTES and not request.FILES:
        # Django drops an upload that it may not hold in memory.
        form.fields["file"].error_messages["required"] = str(limits.exceeded(limits.BYTES))
    if form.is_valid():
        with errors_on(form):
            table = tables.read(form.cleaned_data["file"].read())
            if form.cleaned_data["choose"] or len(names.recognise(table.header)) < len(names.FIELDS):
                return _columns(request, actor, table)
            return _preview(request, actor, columns.pick(table, {}))
    return _upload_page(request, form)


def _upload_page(request: HttpRequest, form: UploadForm) -> HttpResponse:
    return render(request, "requests/import/upload.html", {"form": form})


def _columns(request: HttpRequest, actor: Actor, table: tables.Table, data: Any = None) -> HttpResponse:
    form = ColumnsForm(table, data)
    if form.is_valid():
        with errors_on(form):
            return _preview(request, actor, columns.pick(table, form.cleaned_data))
    context = {"form": form, "carried": _seal(actor, table=vars(table))}
    return render(request, "requests/import/columns.html", context)


def _preview(
    request: HttpRequest, actor: Actor, export: columns.TicketExport, data: Any = None, previewed: Any = None
) -> HttpResponse:
    form = OptionsForm(OptionsForm.usual(actor.workspace, export) if data is None else data)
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
            options, counts = form.cleaned_data, result.counts
            context |= {
                "result": result,
                "changed": "confirm" in request.POST,
                "counts": [(status.label, counts[status]) for status in Status],
                "duplicates": sum(bool(row.duplicate_of) for row in result.rows),
                "rows": [(row, Status(row.status).label, TONES[Status(row.status)]) for row in result.shown],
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


def _holder(actor: Actor) -> str:
    return f"tickets:{actor.workspace.uuid}:{actor.staff_id}"


def _seal(actor: Actor, **content: Any) -> str:
    content |= {"holder": _holder(actor), "until": (timezone.now() + LIFETIME).timestamp()}
    token = vault.encrypt(zlib.compress(json.dumps(content).encode(), 1))
    if len(token) > MAX_CARRIED:
        raise Invalid("The file holds too much text to choose its columns here. Export fewer columns.")
    return token


def _unseal(actor: Actor, token: str) -> dict[str, Any] | None:
    try:
        content = json.loads(zlib.decompress(vault.decrypt(token)))
    except (Problem, zlib.error):
        return None
    fresh = content["holder"] == _holder(actor) and timezone.now().timestamp() < content["until"]
    return content if fresh else None
