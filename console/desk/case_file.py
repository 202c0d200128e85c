"""One request's evidence for a regulator: a readable page, its receipts and the key that checks them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import checkpoints
from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Entry
from console.desk.letters import typed_text
from console.desk.letters.writing import LetterKind
from console.desk.models import ErasureRequest, Mail
from console.desk.packages.zipping import Zip
from console.desk.requests import queries, workflow
from console.desk.requests.clock import Clock
from console.erasure import holds, receipts
from console.erasure.models import Hold
from memory.sources.findings import in_words

PAGE = "case-file.html"
KEY = "key.txt"


@dataclass(frozen=True)
class CaseFile:
    name: str
    files: dict[str, bytes]
    personal: bool  # Whether it may name the person.

    def chunks(self) -> Iterator[bytes]:
        archive = Zip()
        for path, content in self.files.items():
            yield from archive.add(path, [content])
        yield from archive.end()


@action(May.READ_REQUESTS, "case_file.build", "Download a case file")
def build(*, actor: Actor, request: ErasureRequest) -> CaseFile:
    """What could name the person is left out, unless the actor may look people up."""
    personal = actor.may(May.LOOK_UP)
    timeline = list(queries.timeline(actor=actor, request=request))
    follow_ups = list(_follow_ups(request))
    proofs = dict(_receipts(actor, [request, *follow_ups]))
    context = {
        "case": request,
        "made_by": actor,
        "made_at": timezone.now(),
        "clock": Clock(request),
        "days_late": request.days_late,
        "approvals": _approvals(request, timeline),
        "holds": _holds(request),
        "tasks": request.tasks.select_related("owner").order_by("pk"),
        "packages": request.packages.exclude(approved_by=""),
        "letters": [
            (LetterKind(row.kind).label, row, row.parts if personal else typed_text.without(row))
            for row in request.sent_letters.all()
        ],
        "mail": [(_mail_title(row), row) for row in request.mail.all()],
        "follow_ups": follow_ups,
        "receipts": [(name, each["statement"], _sources(each["statement"])) for name, each in proofs.items()],
        "timeline": timeline,
        "key": checkpoints.verifier_key(actor.workspace),
        "key_file": KEY,
        "personal": personal,
        "ids": request.ids.all() if personal else (),
        "notes": request.notes.all() if personal else (),
    }
    with timezone.override(actor.workspace.zone):
        page = render_to_string("audit/case_file/page.html", context)
    files = {PAGE: page.encode(errors="backslashreplace"), KEY: f"{context['key']}\n".encode()}
    files |= {name: receipts.encode(each) for name, each in proofs.items()}
    workflow.record(actor, request, Event.CASE_FILE_TAKEN, receipts=len(proofs), personal=personal)
    return CaseFile(f"case-file-{request.reference}.zip", files, personal)


def _follow_ups(request: ErasureRequest) -> Iterator[ErasureRequest]:
    for each in request.follow_ups.order_by("pk"):
        yield each
        yield from _follow_ups(each)


def _holds(request: ErasureRequest) -> list[Hold]:
    """Those that kept something from its erasure, and the person's own that were in force while it was open."""
    every = list(Hold.objects.filter(workspace=request.workspace).order_by("pk"))
    results = request.erasure.results.all() if request.erasure else []
    named = {finding.hold for row in results for finding in row.findings}
    own = [
        hold
        for hold in holds.concerning(every, workflow.pseudonyms(request))
        if hold.placed_at <= (request.closed_at or timezone.now())
        and not (
            hold.released_at
            and timezone.localdate(hold.released_at, request.workspace.zone) < request.received
        )
    ]
    return [hold for hold in every if hold.reference in named or hold in own]


def _receipts(actor: Actor, requests: list[ErasureRequest]) -> Iterator[tuple[str, dict[str, Any]]]:
    for request in requests:
        issued = receipts.every(actor=actor, erasure=request.erasure) if request.erasure else []
        for number, receipt in enumerate(issued, 1):
            yield f"receipt-{request.reference}{f'-{number}' if number > 1 else ''}.json", receipt


def _sources(statement: dict[str, Any]) -> list[tuple[dict[str, Any], str, str]]:
    return [(each, in_words(each["counts"]), in_words(each["remaining"])) for each in statement["sources"]]


def _approvals(request: ErasureRequest, timeline: list[Entry]) -> list[dict[str, Any]]:
    """An erasure keeps its own, which outlive a restore. Only the log has the others."""
    others = [
        {
            "what": entry.label,
            "by": entry.actor_name,
            "via": entry.via,
            "at": entry.timestamp,
            "self_approved": entry.details.get("self_approved"),
        }
        for entry in timeline
        if entry.event in (Event.ACCESS_APPROVED, Event.WORK_APPROVED)
    ]
    own = request.erasure.approvals if request.erasure else []
    return [*others, *(each | {"what": Event.APPROVED.label} for each in own)]


def _mail_title(mail: Mail) -> str:
    return dict(LetterKind.choices).get(mail.kind, "Code to confirm their address")
