"""Opening a request, and settling whose it is."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import (
    UNDECIDED,
    Cause,
    ErasureRequest,
    LinkedId,
    Regime,
    RequestId,
    RequestKind,
    State,
    Verification,
)
from console.desk.requests import deadlines, decisions, workflow
from console.erasure import references
from console.erasure.plans import Plan
from console.people import lookups
from memory.errors import Invalid, NotFound, Problem
from memory.identity import identifiers
from memory.models import Workspace
from memory.search.matcher import check_terms
from memory.store.subjects import resolve

MAX_IDS = 100
EARLIEST = date(2000, 1, 1)


@action(May.WORK_REQUESTS, "intake.open_request", "Open a request")
def open_request(
    *,
    actor: Actor,
    ids: Iterable[str],
    kind: str = RequestKind.ERASURE,
    verified: str = "",
    evidence: str = "",
    ticket: str = "",
    received: date | None = None,
    regime: str = Regime.GDPR,
    mentions: Iterable[str] = (),
    once: UUID | None = None,
    submit: bool = True,
) -> ErasureRequest:
    """Open a request, even with no ID yet, so that its clock runs.

    If identity is confirmed already, it is planned, and submitted unless its address leads to no one account.
    """
    workspace, typed = actor.workspace, [each for each in ids if each.strip()]
    ids = identifiers.parse_ids(typed) if typed else ()
    if verified and not ids:
        raise Invalid("Give the e-mail address or ID that was confirmed as theirs.", field="ids")
    names = check_terms(mentions)
    if names and kind == RequestKind.ACCESS:
        raise Invalid("Mentions are searched for only to erase them. Leave the names out.", field="mentions")
    if kind != RequestKind.ACCESS and _mixes_in_a_channel(workspace, ids, names):
        raise Invalid(decisions.CHANNEL, field="ids", code="shared_channel")
    fields = opening(actor, ticket, received, regime, kind) | {"mentions": list(names) or None}
    with transaction.atomic():
        request, created = ErasureRequest.objects.get_or_create(
            fields, workspace=workspace, once=once or uuid4()
        )
        if not created:
            if set(workspace.pseudonyms(ids)) - set(request.ids.values_list("pseudonym", flat=True)):
                raise Invalid(f"This form has opened {request.reference} already. Start a new request.")
            return request
        for value in ids:
            _attach(request, value)
        workflow.record(actor, request, Event.REQUEST_OPENED, regime=regime, kind=kind)
        if verified:
            confirm_identity(actor=actor, request=request, method=verified, evidence=evidence)
    if verified and submit:
        with suppress(Problem):  # The request stands, and its page says what is next.
            decisions.submit(actor=actor, request=request, if_identified=True)
    return request


def _mixes_in_a_channel(workspace: Workspace, ids: tuple[str, ...], names: tuple[str, ...]) -> bool:
    person = resolve(workspace, ids)
    plan = Plan(person.ids, (), (), members=person.members)
    return plan.mixes_in_a_channel or (bool(names) and any(map(identifiers.is_shared, person.ids)))


def opening(
    actor: Actor, ticket: str, received: date | None, regime: str, kind: str = RequestKind.ERASURE
) -> dict[str, Any]:
    """The checked fields of a new request, whether it is typed or imported."""
    workspace = actor.workspace
    received = received or workspace.today()
    if not EARLIEST <= received <= workspace.today():
        raise Invalid("The date received must be today or earlier, and not before 2000.", field="received")
    if regime not in Regime.values:
        raise Invalid(f"The law must be one of: {', '.join(Regime.values)}.", field="regime")
    if kind not in RequestKind.values:
        raise Invalid(f"The kind must be one of: {', '.join(RequestKind.values)}.", field="kind")
    return dict(  # noqa: C408
        reference=references.new("R"),
        ticket=identifiers.check_text(ticket, "ticket reference", 100),
        regime=regime,
        received=received,
        due=deadlines.due(regime, received, workspace.holiday_calendar),
        calendar=workspace.holiday_calendar,
        opened_by=actor.name,
        opened_via=actor.via,
        authors=[actor.name],
        kind=kind,
    )


@action(May.WORK_REQUESTS, "intake.confirm_identity", "Work on a request")
def confirm_identity(
    *,
    actor: Actor,
    request: ErasureRequest,
    method: str,
    evidence: str = "",
    only: Iterable[int] | None = None,
) -> None:
    """Record that the request's IDs, or `only` those rows, are shown to be the requester's."""
    if method not in Verification.values:
        raise Invalid(f"Identity is confirmed by one of: {', '.join(Verification.values)}.", field="method")
    evidence = identifiers.check_text(evidence, "evidence", workflow.MAX_NOTE)
    with workflow.locked(actor, request, *UNDECIDED):
        rows = request.ids.filter(confirmed=False)
        rows = rows if only is None else rows.filter(pk__in=list(only))
        confirmed = rows.update(confirmed=True, evidence=evidence or None)
        if not confirmed:
            raise Invalid("There is no unconfirmed ID to confirm. Add or choose one first.")
        request.verification, request.verified_by, request.verified_at = method, actor.name, timezone.now()
        changed(actor, request, Event.IDENTITY_CONFIRMED, method=method, ids=confirmed)


@action(May.WORK_REQUESTS, "intake.add_id", "Work on a request")
def add_id(*, actor: Actor, request: ErasureRequest, value: str) -> RequestId:
    """Add an ID. Until it is confirmed, it is neither exported nor erased."""
    with workflow.locked(actor, request, *UNDECIDED):
        row = _attach(request, identifiers.parse_id(value))
        changed(actor, request, Event.ID_ADDED)
    return row


@action(May.WORK_REQUESTS, "intake.confirm_and_submit", "Work on a request")
def confirm_and_submit(
    *, actor: Actor, request: ErasureRequest, method: str, evidence: str = "", ids: Iterable[str] = ()
) -> None:
    """Add these IDs, such as a candidate for the request's address, confirm all of its IDs, and submit it."""
    with transaction.atomic():
        for value in ids:
            add_id(actor=actor, request=request, value=value)
        confirm_identity(actor=actor, request=request, method=method, evidence=evidence)
    decisions.submit(actor=actor, request=request, if_identified=True)


@action(May.WORK_REQUESTS, "intake.remove_id", "Work on a request")
def remove_id(*, actor: Actor, request: ErasureRequest, row: int) -> None:
    with workflow.locked(actor, request, *UNDECIDED):
        if not request.ids.filter(pk=row).delete()[0]:
            raise NotFound("That ID is not on this request.")
        if not request.ids.filter(confirmed=True).exists():
            request.verification, request.verified_by, request.verified_at = "", "", None
        # These may have come through the ID that is now gone.
        request.linked, request.known, request.claimed = None, None, []
        LinkedId.objects.filter(request=request).delete()
        lookups.end_purpose(request.workspace, request.reference)
        changed(actor, request, Event.ID_REMOVED)


def _attach(request: ErasureRequest, value: str) -> RequestId:
    if request.cause == Cause.LEFTOVERS:
        raise Invalid("A purge is about no one person, so it takes no IDs.")
    if request.ids.count() >= MAX_IDS:
        raise Invalid(f"A request is one person’s, and takes at most {MAX_IDS} IDs.")
    [pseudonym] = request.workspace.pseudonyms([value])
    row, created = RequestId.objects.get_or_create(
        request=request, pseudonym=pseudonym, defaults={"value": value}
    )
    if not created:
        raise Invalid(f"{value} is on this request already.")
    return row


def changed(actor: Actor, request: ErasureRequest, event: Event, **details: int | str) -> None:
    """A change to who the request is about takes back the plan that was submitted."""
    request.authors = sorted({*request.authors, actor.name})
    request.save()
    workflow.record(actor, request, event, **details)
    if request.state == State.AWAITING_APPROVAL:
        decisions.withdraw(actor, request, State.OPEN, Event.RETURNED)
