"""The course of an access request, from submission to completion. Nothing here erases."""

from contextlib import suppress
from typing import Any

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk import manual, workflow
from console.desk.models import UNDECIDED, ErasureRequest, Package, RequestKind, State, TaskKind
from console.desk.packages import building, contents, shelf
from console.erasure.approvals import ABOUT_YOU
from console.erasure.models import Outcome
from memory.errors import Forbidden, Refused
from memory.sources.base import CONTENT

UNCOLLECTED = (
    "The person also asked for a copy of their data. Erasure waits until an up-to-date package "
    "has been built and downloaded."
)


def collected(request: ErasureRequest) -> bool:
    """Whether a package for the request's present IDs and choices was downloaded to the end."""
    return any(package.collected_at for package in contents.for_present_terms(request))


def erasure_refusal(request: ErasureRequest) -> str:
    """Why the erasure must wait for the package, for the page and the POST alike; empty if it need not."""
    waits = request.kind == RequestKind.BOTH and not request.erasure_started and not collected(request)
    return UNCOLLECTED if waits else ""


def refusal(actor: Actor, request: ErasureRequest) -> str:
    """Why this actor cannot be an access request's second person; empty if they can."""
    if actor.own_ids and actor.own_ids.intersection(_pseudonyms(request)):
        return ABOUT_YOU
    if actor.name in request.authors and not actor.workspace.self_approval:
        return "You worked on this request, so a different person must approve it."
    return ""


def within_approval(request: ErasureRequest) -> bool:
    """Whether the person has no ID now that they lacked when it was submitted or approved."""
    try:
        return set(_pseudonyms(request)) <= set(request.submitted_ids)
    except Refused:
        return False


def submit(actor: Actor, request: ErasureRequest) -> None:
    with workflow.locked(actor, request, *UNDECIDED):
        request.submitted_ids = _pseudonyms(request)
        request.authors = sorted({*request.authors, actor.name})
        manual.raise_for_sources(request, TaskKind.SUPPLY)
        workflow.move(actor, request, State.AWAITING_APPROVAL, Event.SUBMITTED)


def approve(actor: Actor, request: ErasureRequest, digest: str | None) -> None:
    """Approve the contents with this digest or, with none, the IDs as submitted."""
    with workflow.locked(actor, request, State.AWAITING_APPROVAL):
        if reason := refusal(actor, request):
            raise Forbidden(reason, code="second_person")
        present = contents.digest(request, contents.subject(request))
        if not (within_approval(request) if digest is None else digest == present):
            raise Refused(
                "The person’s IDs, or what was chosen for the package, have changed. Review it again.",
                code="plan_changed",
            )
        request.submitted_ids = _pseudonyms(request)
        alone = actor.name in request.authors
        _start(actor, request, Event.ACCESS_APPROVED, plan=present, self_approved=alone)


def retry(actor: Actor, request: ErasureRequest) -> None:
    """Build again under the same approval or, if the person has a new ID, ask for another."""
    with workflow.locked(actor, request, State.NEEDS_ATTENTION):
        if within_approval(request):
            _start(actor, request, Event.RETRIED)
        else:
            request.submitted_ids = _pseudonyms(request)
            workflow.move(actor, request, State.AWAITING_APPROVAL, Event.RETRIED)


def advance(request: ErasureRequest) -> None:
    """Build the approved package unless it is ready, and close the request."""
    package = request.packages.last()
    if package:
        building.build(package)
    system = Actor.system(request.workspace)
    # A refusal here means that another worker has closed it.
    with suppress(Refused), workflow.locked(system, request, State.RUNNING):
        package = request.packages.last()
        if package and package.available:
            request.outcome = Outcome.PARTIAL if package.partial else Outcome.COMPLETE
            workflow.move(system, request, State.COMPLETED, Event.COMPLETED, outcome=request.outcome)
        elif not (package and package.state == Package.State.BUILDING):
            workflow.move(system, request, State.NEEDS_ATTENTION, Event.NEEDS_ATTENTION)


def sources(request: ErasureRequest) -> list[dict[str, Any]]:
    """What the newest package took from each source, in the form of an erasure's results."""
    package = request.packages.last()
    return [
        {
            "name": source["name"],
            "result": "failed" if source["notes"] else "read",
            "included": sum(source.get(kind, 0) for kind in CONTENT),
            "label": source.get("label", source["name"]),
            "findings": source.get("findings", []),
            "notes": source["notes"],
            "deleted": 0,
            "counts": {},
            "kinds": {},
            "remaining": {},
            "read_back_at": None,
        }
        for source in (package.sources if package else [])
    ]


def _start(actor: Actor, request: ErasureRequest, event: Event, **details: int | str) -> None:
    if package := contents.current(request):
        shelf.discard_if_overtaken(package)
    workflow.move(actor, request, State.RUNNING, event, **details)
    # A source that could not be read earlier gets another chance before the answer is called partial.
    if not (package and package.available) or any(source["notes"] for source in package.sources):
        building.order(actor, request)


def _pseudonyms(request: ErasureRequest) -> list[str]:
    return request.workspace.pseudonyms(contents.subject(request).ids)
