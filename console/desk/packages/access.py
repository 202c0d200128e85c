"""The course of a copy: built when it is submitted, approved as that very file, and only then delivered."""

from collections import Counter
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from console.audit.actors import Actor
from console.audit.events import Event
from console.celery import wake
from console.desk.models import ErasureRequest, Package, RequestKind, State, TaskKind
from console.desk.packages import building, contents
from console.desk.requests import manual_tasks, workflow
from console.erasure.approvals import ABOUT_YOU
from console.erasure.models import Outcome
from memory.errors import Forbidden, Refused
from memory.sources.base import CONTENT

UNCOLLECTED = (
    "The person also asked for a copy of their data. Erasure waits until an up-to-date package "
    "has been approved and downloaded."
)
UNAPPROVED = "Nothing leaves until an officer has approved the package."


def collected(request: ErasureRequest) -> bool:
    """Whether a package for the request's present IDs and choices was downloaded to the end."""
    package = contents.current(request)
    return bool(package and package.collected_at)


def awaits_approval(request: ErasureRequest) -> bool:
    """Whether the next approval is of the package, and not of an erasure."""
    if (
        request.state != State.AWAITING_APPROVAL
        or request.kind == RequestKind.ERASURE
        or request.erasure_started
    ):
        return False
    return request.kind == RequestKind.ACCESS or not _is_settled(request)


def erasure_refusal(request: ErasureRequest) -> str:
    """Why the erasure must wait for the package, for the page and the POST alike; empty if it need not."""
    waits = request.kind == RequestKind.BOTH and not request.erasure_started and not collected(request)
    return UNCOLLECTED if waits else ""


def refusal(actor: Actor, request: ErasureRequest) -> str:
    """Why this actor cannot be a package's second person; empty if they can."""
    if actor.own_ids and actor.own_ids.intersection(_pseudonyms(request)):
        return ABOUT_YOU
    if actor.name in request.authors and not actor.workspace.self_approval:
        return "You worked on this request, so a different person must approve it."
    return ""


def submit(actor: Actor, request: ErasureRequest) -> None:
    """Order the package that an officer will be shown. The caller holds the lock, and moves the request."""
    request.submitted_ids = _pseudonyms(request)
    request.authors = sorted({*request.authors, actor.name})
    manual_tasks.raise_for_sources(request, TaskKind.SUPPLY)
    if request.kind == RequestKind.ACCESS or not _is_settled(request):
        wake(building.BUILD, building.order(actor, request).pk)


def build_again(actor: Actor, request: ErasureRequest) -> None:
    """A new file needs a new approval, so this reopens a request that was completed. The caller holds the lock."""
    if request.state == State.COMPLETED:
        request.closed_at, request.outcome = None, ""
        workflow.move(actor, request, State.AWAITING_APPROVAL, Event.SUBMITTED)
    wake(building.BUILD, building.order(actor, request).pk)


def approve(actor: Actor, request: ErasureRequest, checksum: str | None) -> None:
    """Approve the package with this checksum or, with none, the one that was built for the IDs as submitted."""
    if reason := refusal(actor, request):
        raise Forbidden(reason, code="data_subject" if reason == ABOUT_YOU else "second_person")
    if checksum is None:
        with workflow.locked(actor, request, State.AWAITING_APPROVAL):
            if not request.packages.exists():  # Release 1.0 built none before the approval.
                building.order(actor, request)
        building.wait(request)
    with workflow.locked(actor, request, State.AWAITING_APPROVAL):
        package = _as_seen(request, checksum)
        if reason := refusal(actor, request):
            raise Forbidden(reason, code="second_person")
        package.approved_by = actor.name
        package.expires_at = timezone.now() + timedelta(days=settings.PACKAGE_DAYS)
        package.save(update_fields=["approved_by", "expires_at"])
        facts: dict[str, Any] = {"plan": package.checksum, "self_approved": actor.name in request.authors}
        if request.kind == RequestKind.BOTH:
            workflow.record(actor, request, Event.ACCESS_APPROVED, **facts)
            return
        workflow.move(actor, request, State.RUNNING, Event.ACCESS_APPROVED, **facts)
        request.outcome = Outcome.PARTIAL if package.partial else Outcome.COMPLETE
        system = Actor.system(request.workspace)
        workflow.move(system, request, State.COMPLETED, Event.COMPLETED, outcome=request.outcome)


def unsupplied(request: ErasureRequest) -> tuple[int, int]:
    """How many items an erasure would take that the person was not given: withheld ones, and later ones."""
    if (
        request.kind != RequestKind.BOTH
        or request.erasure_started
        or not (package := contents.current(request))
    ):
        return 0, 0
    return withheld(package), len(
        contents.later(package, contents.survey(request, contents.subject(request)))
    )


def withheld(package: Package) -> int:
    return sum(
        count
        for why, count in package.left_out.items()
        if why not in (contents.Out.DERIVED, contents.Out.REDACTED)
    )


def counts(package: Package) -> dict[str, int]:
    """How many of each kind it holds."""
    held: Counter[str] = Counter()
    for source in package.sources:
        held.update({kind.value: source.get(kind, 0) for kind in CONTENT})
    return held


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


def _is_settled(request: ErasureRequest) -> bool:
    """Whether the present package is delivered, or approved and ready to be."""
    package = contents.current(request)
    return bool(package and (package.collected_at or (package.approved_by and package.available)))


def _as_seen(request: ErasureRequest, checksum: str | None) -> Package:
    package = contents.current(request)
    if package and package.error:
        raise Refused(f"{package.error} Retry, to build it again.", code="no_package")
    same_ids = set(_pseudonyms(request)) <= set(request.submitted_ids)
    if not (
        package and package.available and (same_ids if checksum is None else checksum == package.checksum)
    ):
        raise Refused(
            "The package, or the person’s IDs, have changed. Submit the request, or review it, again.",
            code="plan_changed",
        )
    if package.approved_by:
        raise Refused("The package is approved already.", code="wrong_state")
    return package


def _pseudonyms(request: ErasureRequest) -> list[str]:
    return request.workspace.pseudonyms(contents.subject(request).ids)
