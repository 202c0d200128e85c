"""The log's state, and the files that let an auditor check it without the console."""

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from console.accounts import oversight
from console.accounts.roles import May
from console.audit import checking
from console.audit.actors import Actor
from console.proof import codec
from console.web import downloads
from console.web.frame import page


@page(May.READ_LOG, methods=("GET", "POST"))
def proof(request: HttpRequest, actor: Actor) -> HttpResponse:
    faults = oversight.check(actor=actor) if request.method == "POST" else None
    standing = oversight.standing(actor=actor)
    context = {
        "faults": faults,
        "most_faults": checking.MOST,
        "standing": standing,
        "root": standing.checkpoint and codec.encode(standing.checkpoint.root),
        "export_name": _name(actor, "jsonl"),
    }
    return render(request, "audit/proof.html", context)


@page(May.READ_LOG, methods=("POST",))
def export(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    return downloads.attachment(_name(actor, "jsonl"), downloads.JSONL, oversight.export(actor=actor))


@page(May.READ_LOG, methods=("POST",))
def export_csv(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    return downloads.attachment(_name(actor, "csv"), downloads.CSV, oversight.export_csv(actor=actor))


@page(May.READ_LOG, methods=("POST",))
def checkpoint(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    note = oversight.checkpoint(actor=actor)
    return downloads.attachment(_name(actor, "checkpoint"), "text/plain; charset=utf-8", [note.encode()])


def _name(actor: Actor, extension: str) -> str:
    return f"audit-{actor.workspace.today()}.{extension}"
