"""The routes for an AI assistant, which `expunge mcp` calls. They give counts, and never confirm or approve."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from django.conf import settings
from django.http import StreamingHttpResponse
from django.urls import reverse
from ninja import Field, Query, Status

from console.accounts.roles import PERMISSIONS, Role
from console.api import base
from console.api.base import Call, Parameters, Strict
from console.api.lookups import NewLookup
from console.audit.actors import Actor
from console.desk import assistants
from console.desk.models import ErasureRequest, Package
from console.desk.packages import contents
from console.desk.requests import planning
from console.desk.requests.steps import Facts, next_step
from console.mcp import answers

router = base.router("Assistants")


class UnconfirmedRequest(NewLookup):
    kind: answers.Asks = Field(description="`both` is a copy, and then an erasure.")
    received: date | None = Field(None, description="Default: today, in the workspace’s time zone.")


class SavedFile(Strict):
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$", description="Of the file as it was saved.")


class DueQuery(Parameters):
    within_days: int | None = Field(None, ge=0, le=3650, description="Overdue ones are always included.")
    limit: int = Field(20, ge=1, le=200)


@router.post("/assistant/counts", response=answers.Counts)
def count_data(request: Call, body: NewLookup) -> answers.Counts:
    """How much each source holds about a person, and nothing else. Needs `assistant`."""
    found, accounts = assistants.count(actor=request.auth, ids=body.ids)
    sources = [
        answers.SourceCounts(
            name=holding.source.name,
            held=_held(holding.status == "found", holding.complete),
            complete=holding.complete,
            files=holding.files,
            conversations=holding.conversations,
            records=holding.records,
            findings=_codes(finding.dump() for finding in holding.findings),
        )
        for holding in found
    ]
    complete = not accounts and all(source.complete for source in sources)
    held = _held(any(source.held == "found" for source in sources), complete)
    return answers.Counts(held=held, complete=complete, possible_accounts=accounts, sources=sources)


@router.post("/assistant/requests", response={200: answers.Opened, 201: answers.Opened})
def open_unconfirmed(request: Call, body: UnconfirmedRequest) -> Status[answers.Opened]:
    """Open a request for staff to confirm. Asking again while it is open gives it, with 200. Needs `assistant`."""
    case, again = assistants.open_request(
        actor=request.auth, ids=body.ids, kind=body.kind, received=body.received
    )
    opened = answers.Opened(**dict(_progress(request.auth, case)), already_open=again)
    return Status(200 if again else 201, opened)


@router.get("/assistant/requests", response=answers.Due)
def list_due(request: Call, query: Query[DueQuery]) -> answers.Due:
    """The unfinished requests, soonest due first, each with its next step. Needs `assistant`."""
    rows = assistants.due(actor=request.auth, within_days=query.within_days)
    cases = list(rows[: query.limit])
    facts = Facts.of_each(cases)
    return answers.Due(
        total=rows.count(),
        overdue=rows.filter(due__lt=request.auth.workspace.today()).count(),
        requests=[_standing(request.auth, case, facts[case.pk]) for case in cases],
    )


@router.get("/assistant/requests/{reference}", response=answers.Progress)
def follow_request(request: Call, reference: str) -> answers.Progress:
    """Where a request stands, and the page that a person must open next. Needs `assistant`."""
    return _progress(request.auth, assistants.view(actor=request.auth, reference=reference))


_ZIP = {"responses": {200: {"description": "The package.", "content": {"application/zip": {}}}}}


@router.get("/assistant/requests/{reference}/package", response=None, openapi_extra=_ZIP)
def download_package(request: Call, reference: str) -> StreamingHttpResponse:
    """The approved package of a request that this key opened. This does not collect it. Needs `assistant`."""
    case = assistants.find(actor=request.auth, reference=reference)
    package, chunks = assistants.download(actor=request.auth, request=case)
    return StreamingHttpResponse(chunks, "application/zip", headers={"Content-Length": str(package.size)})


@router.post("/assistant/requests/{reference}/collected", response=answers.Progress)
def collect_package(request: Call, reference: str, body: SavedFile) -> answers.Progress:
    """Say that the whole package is saved, so that an officer can approve the erasure. Needs `assistant`."""
    case = assistants.find(actor=request.auth, reference=reference)
    assistants.note_saved(actor=request.auth, request=case, sha256=body.sha256)
    return _progress(request.auth, case)


def _held(found: bool, complete: bool) -> answers.Held:
    return "found" if found else "nothing" if complete else "could_not_check"


def _codes(findings: Iterable[Mapping[str, Any]]) -> list[answers.FindingCount]:
    """Without their names and details, which staff or a source wrote."""
    return [answers.FindingCount.model_validate(finding) for finding in findings]


def _standing(actor: Actor, case: ErasureRequest, facts: Facts) -> answers.Standing:
    return answers.Standing.model_validate(case.summary() | {"next": _next(actor, case, facts)})


def _next(actor: Actor, case: ErasureRequest, facts: Facts) -> answers.Next | None:
    """What the console would offer to an officer who has had no hand in the request, and so may take any step."""
    officer = Actor(actor.workspace, "", actor.via, Role.OFFICER, PERMISSIONS[Role.OFFICER])
    step = next_step(officer, case, facts)
    if step is None or step.route == "receipt":
        return None
    return answers.Next(
        step=step.label,
        why=step.explanation,
        who="officer" if step.route == "request-approve" else "staff" if step.route else None,
        page=settings.SITE_URL + reverse(step.route or "request", args=[case.reference]),
    )


def _progress(actor: Actor, case: ErasureRequest) -> answers.Progress:
    facts, erasure = Facts.of(case), case.erasure
    results = [row.summary() for row in erasure.results.all()] if erasure else []
    return answers.Progress(
        **dict(_standing(actor, case, facts)),
        identity_confirmed=bool(case.verification),
        planning=planning.under_way(case) is not None,
        package=_package(actor, case, facts.package) if case.asks_for_copy else None,
        erased=[answers.SourceResult.model_validate(row | {"deleted": row["counts"]}) for row in results],
        findings=_codes(erasure.stored_findings if erasure else []),
        has_receipt=bool(erasure and erasure.receipts.exists()),
    )


def _package(actor: Actor, case: ErasureRequest, package: Package | None) -> answers.PackageCounts:
    if package is None:
        return answers.PackageCounts(state="not_built", may_save=False, partial=False, holds={})
    state: answers.PackageState
    if package.collected_at:
        state = "collected"
    elif package.available:
        state = "ready" if package.approved_by else "awaiting_approval"
    else:
        state = "building" if package.state == Package.State.BUILDING else "unavailable"
    may_save = bool(package.available and package.approved_by) and assistants.may_collect(actor, case)
    return answers.PackageCounts(
        state=state, may_save=may_save, partial=package.partial, holds=contents.counts(package)
    )
