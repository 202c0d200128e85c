"""The log's state, and the files that let an auditor check it without the console."""

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from console.accounts import audit_access
from console.accounts.roles import May
from console.audit import checking
from console.audit.actors import Actor
from console.proof import codec
from console.web import downloads
from console.web.frame import page


@page(May.READ_LOG, "page.proof.proof", "See the audit log’s state", methods=("GET", "POST"))
def proof(request: HttpRequest, actor: Actor) -> HttpResponse:
    faults = audit_access.check(actor=actor) if request.method == "POST" else None
    state = audit_access.state(actor=actor)
    context = {
        "faults": faults,
        "more_faults": len(faults or ()) == checking.MAX_FAULTS,
        "state": state,
        "root": state.checkpoint and codec.encode(state.checkpoint.root),
        "export_name": _name(actor, "jsonl"),
    }
    return render(request, "audit/proof.html", context)


@page(May.READ_LOG, "page.proof.export", "Download the audit log", methods=("POST",))
def export(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    return downloads.attachment(_name(actor, "jsonl"), downloads.JSONL, audit_access.export(actor=actor))


@page(May.READ_LOG, "page.proof.export_csv", "Download the audit log", methods=("POST",))
def export_csv(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    return downloads.attachment(_name(actor, "csv"), downloads.CSV, audit_access.export_csv(actor=actor))


@page(May.READ_LOG, "page.proof.checkpoint", "Download a checkpoint", methods=("POST",))
def checkpoint(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    note = audit_access.checkpoint(actor=actor)
    return downloads.attachment(_name(actor, "checkpoint"), "text/plain; charset=utf-8", [note.encode()])


def _name(actor: Actor, extension: str) -> str:
    return f"audit-{actor.workspace.today()}.{extension}"
