"""Opening and following people's requests, and fetching receipts. Nothing here approves."""

import re
from datetime import date, tzinfo
from typing import Annotated, Any, Literal
from uuid import UUID

from django.http import HttpResponse
from ninja import Field, Header, Query, Schema, Status
from pydantic import StrictInt, field_validator

from console.accounts.roles import May
from console.api import base
from console.api.base import Call, Strict
from console.api.lookups import CandidateRecord
from console.api.paging import Paged, Pager
from console.audit.actors import Actor
from console.desk.languages import Language
from console.desk.models import ErasureRequest, Regime, RequestKind, State, Verification
from console.desk.packages import contents
from console.desk.requests import editing, intake, matches, planning, queries
from console.desk.tickets import dates, details, triggers, values
from console.erasure import receipts
from memory.identity import identifiers

router = base.router("Requests")


class NewRequest(Strict):
    """An empty string counts as no value, since a helpdesk sends one for each empty placeholder."""

    ids: list[str] = Field(
        [],
        max_length=intake.MAX_IDS,
        description="One person’s e-mail address or IDs. With none, the clock still runs.",
        examples=[["user:cust-123"]],
    )
    email: str | None = Field(None, description="Their address, which joins `ids`.")
    kind: str | None = Field(
        None,
        description=f"One of {', '.join(RequestKind.values)}, or a helpdesk’s words for it. Anything else is "
        "`unclear`. With no `kind`, `tags` or `subject` at all, it is `erasure`.",
    )
    tags: str | list[str] | None = Field(
        None, description="The ticket’s. Read for the kind, law and language."
    )
    subject: str | None = Field(None, description="The ticket’s. Read for the kind and law, and not kept.")
    verified: Verification | Literal[""] | None = Field(
        None,
        description="How identity was confirmed. With it, the plan is submitted for approval at once, "
        "unless an address leads to no one account.",
    )
    ticket: str | StrictInt | None = Field(
        None,
        description="The helpdesk’s reference. Sent again for the same person and kind, it gives the first request.",
    )
    received: str | StrictInt | None = Field(
        None,
        description="A date or a time. Default: today, in the workspace’s time zone.",
        examples=["2026-03-17T09:12Z"],
    )
    regime: str | None = Field(
        None, description=f"The law: {', '.join(Regime.values)}, or its usual name. Default: the workspace’s."
    )
    language: str | None = Field(
        None, description="A language’s code or name, or a locale. Default: the workspace’s."
    )

    @field_validator("ids", mode="before")
    @classmethod
    def _without_blanks(cls, ids: Any) -> Any:
        """A prefix before an empty placeholder, as in `user:`, is blank too."""
        ids = [ids] if isinstance(ids, str) else ids
        if not isinstance(ids, list):
            return ids
        return [each for each in ids if not (isinstance(each, str) and re.fullmatch(r"\s*(\w+:\s*)?", each))]

    def says(self) -> details.Details:
        cells = {}
        for name in ("kind", "tags", "subject", "regime", "language"):
            value = getattr(self, name) or ""
            cells[name] = [
                identifiers.check_text(",".join(value) if isinstance(value, list) else value, name, 5000)
            ]
        if self.model_fields_set.isdisjoint({"kind", "tags", "subject"}):
            cells["kind"] = [RequestKind.ERASURE.value]
        elif "tags" not in self.model_fields_set and details.read(cells).kind in ("", RequestKind.UNCLEAR):
            cells["tags"], cells["kind"] = cells["kind"], []  # A trigger may put its tags there.
        return details.read(cells)

    def day(self, zone: tzinfo) -> date | None:
        text = "" if self.received is None else str(self.received).strip()
        return dates.day(text, dates.settle([text], ""), zone, zone) if text else None


class Corrections(Strict):
    kind: RequestKind | None = None
    regime: Regime | None = None
    language: Language | None = None
    received: date | None = None


class Confirmation(Strict):
    verified: Verification
    ids: list[str] = Field(
        [], max_length=intake.MAX_IDS, description="IDs to add first, such as a candidate’s."
    )


class Decisions(Strict):
    claim: list[str] = Field([], description="The keys of possible matches that are the person’s.")
    strike: list[str] = Field(
        [], description="The keys of possible matches or mentions that are someone else’s."
    )


class RequestQuery(Paged):
    state: State | None = None


class RequestRecord(Schema):
    reference: str
    kind: RequestKind
    state: State
    outcome: str | None = Field(description="`complete` or `partial`, once it has finished.")
    cause: str | None = Field(description="Set when the console itself opened it.")
    ticket: str | None
    regime: Regime
    language: Language
    received: date
    due: date
    overdue: bool
    reply_owed: bool = Field(description="It has a result, which the person has not been told.")


class SourceRecord(Schema):
    name: str
    label: str
    result: str | None = Field(
        description="`verified`, `attested`, `retained`, `unsupported` or `failed`. For access: `read` or `failed`."
    )
    included: int = Field(0, description="Files and conversations in an access request’s package.")
    deleted: int = Field(description="Files and conversations.")
    counts: dict[str, int] = Field(description="How many of each kind were deleted.")
    kinds: dict[str, str] = Field(description="The result for each kind.")
    remaining: dict[str, int] = Field(description="How many of each kind the read-back found.")
    findings: list[dict[str, Any]] = Field(description="Codes and counts, from which `notes` are worded.")
    notes: list[str]
    read_back_at: str | None
    look_again_at: str | None = Field(None, description="While the erasure waits for this source.")
    give_up_at: str | None = Field(None, description="When that wait ends, and the request needs attention.")


class MatchRecord(Schema):
    key: str
    source: str
    owner: str | None
    name: str
    why: str
    counts: dict[str, int] = Field(description="What claiming it adds to the plan, by kind.")


class RequestDetail(RequestRecord):
    sources: list[SourceRecord]
    findings: list[dict[str, Any]] = Field(
        description="Those that are about no one source, such as an open task."
    )
    on_word: bool = Field(description="It is partial only because part of it rests on someone’s word.")
    planning: bool = Field(description="The sources are still being searched. Ask again later.")
    matches: list[MatchRecord] = Field(
        description="Undecided possible matches in the last plan. Empty without `store`."
    )
    candidates: list[CandidateRecord] = Field(description="Whose the address may be. Empty without `store`.")


class RequestPage(Schema):
    records: list[RequestRecord]
    next: str | None


Once = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Sent again with the same IDs, it gives the first request and opens no other.",
    ),
]


@router.post("/requests", response={201: RequestDetail})
def open_request(request: Call, body: NewRequest, once: Once = None) -> Status[dict[str, Any]]:
    """Open a request, for an officer to approve in the console. Needs `requests`."""
    actor = request.auth
    address = [] if values.is_blank(body.email or "") else [values.address([body.email or ""])]
    opened = triggers.receive(
        actor=actor,
        ids=[*body.ids, *address],
        says=body.says(),
        verified=str(body.verified or ""),
        ticket="" if body.ticket is None else str(body.ticket),
        received=body.day(actor.workspace.zone),
        once=UUID(actor.workspace.hasher("idempotency")(once)) if once else None,
    )
    return Status(201, _detail(actor, opened))


@router.get("/requests", response=RequestPage)
def list_requests(request: Call, query: Query[RequestQuery]) -> dict[str, Any]:
    """Requests, newest first. They carry no IDs. Needs `requests`."""
    pager = Pager(request, query, newest_first=True)
    rows = queries.queue(actor=request.auth)
    return pager.page(rows.filter(state=query.state) if query.state else rows, ErasureRequest.summary)


@router.get("/requests/{reference}", response=RequestDetail)
def get_request(request: Call, reference: str) -> dict[str, Any]:
    """A request’s state, and its result in each source. Needs `requests`."""
    return _detail(request.auth, queries.view(actor=request.auth, reference=reference))


@router.patch("/requests/{reference}", response=RequestDetail)
def edit_request(request: Call, reference: str, body: Corrections) -> dict[str, Any]:
    """Correct a request until it is approved, and count its deadline again. Needs `requests`."""
    case = queries.get(actor=request.auth, reference=reference)
    kind, regime, language = (str(each or "") for each in (body.kind, body.regime, body.language))
    editing.edit(
        actor=request.auth, request=case, kind=kind, regime=regime, language=language, received=body.received
    )
    return _detail(request.auth, case)


@router.post("/requests/{reference}/confirm", response=RequestDetail)
def confirm_request(request: Call, reference: str, body: Confirmation) -> dict[str, Any]:
    """Record that all of the request’s IDs are the requester’s, and submit the plan. Needs `requests`."""
    case = queries.get(actor=request.auth, reference=reference)
    intake.confirm_and_submit(actor=request.auth, request=case, method=body.verified.value, ids=body.ids)
    return _detail(request.auth, case)


@router.post("/requests/{reference}/matches", response=RequestDetail)
def decide_matches(request: Call, reference: str, body: Decisions) -> dict[str, Any]:
    """Claim or strike out possible matches, and search again. Needs `requests` and `store`."""
    case = queries.get(actor=request.auth, reference=reference)
    matches.decide(actor=request.auth, request=case, claim=body.claim, strike=body.strike)
    return _detail(request.auth, case)


_RECEIPT = {
    "responses": {
        200: {
            "description": "The receipt, which `expunge verify` checks offline.",
            "content": {"application/json": {"schema": {"type": "object"}}},
        }
    }
}


@router.get("/requests/{reference}/receipt", response=None, openapi_extra=_RECEIPT)
def get_request_receipt(request: Call, reference: str) -> HttpResponse:
    """A request’s newest receipt. Needs `requests`; with no plan it gives 404, and until it finishes, 409."""
    return get_receipt(request, queries.get(actor=request.auth, reference=reference).reference)


@router.get("/receipts/{reference}", response=None, openapi_extra=_RECEIPT)
def get_receipt(request: Call, reference: str) -> HttpResponse:
    """The newest receipt of any erasure (`R-…` or `E-…`). Needs `requests`, `erase`, `audit` or `assistant`."""
    document = receipts.document(actor=request.auth, reference=reference)
    return HttpResponse(receipts.encode(document), content_type="application/json")


def _detail(actor: Actor, case: ErasureRequest) -> dict[str, Any]:
    case.refresh_from_db()
    erasure, plan = case.erasure, matches.last_seen(case) if actor.may(May.LOOK_UP) else None
    results = [row.summary() for row in erasure.results.all()] if erasure else []
    return case.summary() | {
        "sources": results if case.asks_for_erasure else contents.by_source(case),
        "findings": erasure.stored_findings if erasure else [],
        "on_word": bool(erasure and erasure.on_word),
        "planning": planning.under_way(case) is not None,
        "matches": [match.summary() for match in plan.undecided] if plan else [],
        "candidates": [each._asdict() for each in plan.candidates] if plan else [],
    }
