"""Opening and following people's requests, and fetching receipts. Nothing here approves."""

from datetime import date
from typing import Annotated, Any
from uuid import UUID

from django.http import HttpResponse
from ninja import Field, Header, Query, Schema, Status

from console.accounts.roles import May
from console.api import base
from console.api.base import Call, Strict
from console.api.lookups import CandidateRecord
from console.api.paging import Paged, Pager
from console.audit.actors import Actor
from console.desk.models import ErasureRequest, Regime, RequestKind, State, Verification
from console.desk.packages import contents
from console.desk.requests import intake, matches, planning, queries
from console.erasure import receipts

router = base.router("Requests")


class NewRequest(Strict):
    ids: list[str] = Field(
        [],
        max_length=intake.MAX_IDS,
        description="One person’s e-mail address or IDs. With none, the clock still runs.",
        examples=[["user:cust-123"]],
    )
    kind: RequestKind = Field(RequestKind.ERASURE, description="A copy of their data, its erasure, or both.")
    verified: Verification | None = Field(
        None,
        description="How identity was confirmed. With it, the plan is submitted for approval at once, "
        "unless an address leads to no one account.",
    )
    ticket: str = Field("", description="The helpdesk’s reference.")
    received: date | None = Field(None, description="Default: today, in the workspace’s time zone.")
    regime: Regime = Field(Regime.GDPR, description="The law that sets the due date.")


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
    received: date
    due: date
    overdue: bool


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
    opened = intake.open_request(
        actor=actor,
        ids=body.ids,
        kind=body.kind.value,
        verified=body.verified.value if body.verified else "",
        ticket=body.ticket,
        received=body.received,
        regime=body.regime.value,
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
    """The newest receipt of a request (`R-…`) or another erasure (`E-…`). Needs `requests`, `erase` or `audit`."""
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
