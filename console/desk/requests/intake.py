"""Opening a request, and settling whose it is."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import Any
from uuid import UUID

from django.db import IntegrityError, transaction
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk import languages
from console.desk.models import (
    BY_CODE,
    Cause,
    ErasureRequest,
    LinkedId,
    Regime,
    RequestId,
    RequestKind,
    State,
    Verification,
)
from console.desk.requests import actions, deadlines, decisions, erasure_flow, workflow
from console.desk.requests.workflow import changes, performs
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


@action(May.OPEN_REQUESTS, "intake.open_request", "Open a request")
def open_request(
    *,
    actor: Actor,
    ids: Iterable[str],
    kind: str = RequestKind.ERASURE,
    verified: str = "",
    evidence: str = "",
    ticket: str = "",
    received: date | None = None,
    regime: str = "",
    language: str = "",
    mentions: Iterable[str] = (),
    once: UUID | None = None,
    review_copy: bool = False,
) -> ErasureRequest:
    """Open a request, even with no ID yet, so that its clock runs.

    If identity is confirmed already, it is planned, and submitted unless its address leads to no one account.
    With `review_copy`, a request for a copy stays open, so that someone looks through the copy first.
    """
    workspace, typed = actor.workspace, [each for each in ids if each.strip()]
    ids = identifiers.parse_ids(typed) if typed else ()
    if verified and not ids:
        raise Invalid("Give the e-mail address or ID that was confirmed as theirs.", field="ids")
    names = check_terms(mentions)
    request = new_request(
        actor,
        kind=kind,
        ticket=ticket,
        received=received,
        regime=regime,
        language=language,
        mentions=list(names) or None,
    )
    if names and not request.asks_for_erasure:
        raise Invalid("Mentions are searched for only to erase them. Leave the names out.", field="mentions")
    person = resolve(workspace, ids)
    if erasure_flow.mixes_in_a_channel(request, Plan(person.ids, (), (), members=person.members), names):
        raise Invalid(erasure_flow.CHANNEL, field="ids", code="shared_channel")
    with transaction.atomic():
        if earlier := _save_once(request, once):
            if set(workspace.pseudonyms(ids)) - set(earlier.ids.values_list("pseudonym", flat=True)):
                raise Invalid(f"This form has opened {earlier.reference} already. Start a new request.")
            return earlier
        for value in ids:
            attach(request, value)
        workflow.record(actor, request, Event.REQUEST_OPENED, regime=request.regime, kind=kind)
        if verified:
            confirm_identity(actor=actor, request=request, method=verified, evidence=evidence)
    if verified and kind != RequestKind.UNCLEAR and not (review_copy and request.asks_for_copy):
        with suppress(Problem):  # The request stands, and its page says what is next.
            decisions.submit(actor=actor, request=request, if_identified=True)
    return request


def _save_once(request: ErasureRequest, once: UUID | None) -> ErasureRequest | None:
    """Returns the request that was opened with the same `once`, if there is one, and then saves nothing."""
    request.once = once or request.once
    try:
        with transaction.atomic():
            request.save()
    except IntegrityError:
        return request.workspace.erasurerequest_set.get(once=request.once)
    return None


def new_request(
    actor: Actor,
    *,
    kind: str = RequestKind.ERASURE,
    ticket: str = "",
    received: date | None = None,
    regime: str = "",
    language: str = "",
    **fields: Any,
) -> ErasureRequest:
    """Returns an unsaved request, with its reference and deadline. Every new one is made here. Raises Invalid.

    The law and the language are the workspace's usual ones, unless they are given.
    """
    workspace = actor.workspace
    received, regime = received or workspace.today(), regime or workspace.regime
    language = language or workspace.language
    check_details(workspace, kind=kind, regime=regime, language=language, received=received)
    return ErasureRequest(
        workspace=workspace,
        reference=references.new("R"),
        kind=kind,
        ticket=identifiers.check_text(ticket, "ticket reference", 100),
        regime=regime,
        language=language,
        received=received,
        due=deadlines.due(regime, received, workspace.holiday_calendar),
        calendar=workspace.holiday_calendar,
        opened_by=actor.name,
        opened_via=actor.via,
        **{"authors": [actor.name]} | fields,
    )


def check_details(workspace: Workspace, *, kind: str, regime: str, language: str, received: date) -> None:
    if not EARLIEST <= received <= workspace.today():
        raise Invalid("The date received must be today or earlier, and not before 2000.", field="received")
    if regime not in Regime.values:
        raise Invalid(f"The law must be one of: {', '.join(Regime.values)}.", field="regime")
    if kind not in RequestKind.values:
        raise Invalid(f"The kind must be one of: {', '.join(RequestKind.values)}.", field="kind")
    languages.check(language)


def raise_request(actor: Actor, ids: Iterable[str], cause: Cause, **fields: Any) -> ErasureRequest:
    """Put data that may need erasing in the queue, for a person to decide. The caller holds a transaction."""
    fields = {
        "verification": Verification.OTHER,
        "verified_by": actor.name,
        "verified_at": timezone.now(),
        **fields,
    }
    request = new_request(actor, cause=cause, clear_on_close=True, **fields)
    request.save()
    RequestId.objects.bulk_create(
        RequestId(
            request=request, pseudonym=actor.workspace.pseudonyms([value])[0], value=value, confirmed=True
        )
        for value in ids
    )
    follows = request.follows.reference if request.follows else ""
    workflow.record(actor, request, Event.REQUEST_OPENED, cause=cause, follows=follows)
    return request


@changes(actions.CONFIRM, "intake.confirm_identity")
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
    rows = request.ids.filter(confirmed=False)
    rows = rows if only is None else rows.filter(pk__in=list(only))
    confirmed = rows.update(confirmed=True, evidence=evidence or None)
    if not confirmed:
        raise Invalid("There is no unconfirmed ID to confirm. Add or choose one first.")
    _identified(actor, request, method, confirmed)


def confirm_by_code(actor: Actor, request: ErasureRequest, mailbox: str, tied: Iterable[str]) -> None:
    """Confirm an `email:` ID, and those of the request's IDs that are `tied` to it. The caller holds the lock."""
    if not request.ids.filter(pseudonym__in=request.workspace.pseudonyms([mailbox])).exists():
        attach(request, mailbox)
    theirs = {mailbox, *(each for each in tied if not identifiers.is_shared(each))}
    rows = [row.pk for row in request.ids.all() if row.value in theirs]
    _identified(actor, request, BY_CODE, request.ids.filter(pk__in=rows).update(confirmed=True))


def _identified(actor: Actor, request: ErasureRequest, method: str, ids: int) -> None:
    request.verification, request.verified_by, request.verified_at = method, actor.name, timezone.now()
    changed(actor, request, Event.IDENTITY_CONFIRMED, method=method, ids=ids)


@changes(actions.ADD_ID, "intake.add_id")
def add_id(*, actor: Actor, request: ErasureRequest, value: str) -> RequestId:
    """Add an ID. Until it is confirmed, it is neither exported nor erased."""
    row = attach(request, identifiers.parse_id(value))
    changed(actor, request, Event.ID_ADDED)
    return row


@performs(actions.CONFIRM, "intake.confirm_and_submit")
def confirm_and_submit(
    *, actor: Actor, request: ErasureRequest, method: str, evidence: str = "", ids: Iterable[str] = ()
) -> None:
    """Add these IDs, such as a candidate for the request's address, confirm all of its IDs, and submit it."""
    with transaction.atomic():
        for value in ids:
            add_id(actor=actor, request=request, value=value)
        confirm_identity(actor=actor, request=request, method=method, evidence=evidence)
    if request.kind != RequestKind.UNCLEAR:
        decisions.submit(actor=actor, request=request, if_identified=True)


@changes(actions.REMOVE_ID, "intake.remove_id")
def remove_id(*, actor: Actor, request: ErasureRequest, row: int) -> None:
    if not request.ids.filter(pk=row).delete()[0]:
        raise NotFound("That ID is not on this request.")
    if not request.ids.filter(confirmed=True).exists():
        request.verification, request.verified_by, request.verified_at = "", "", None
    # These may have come through the ID that is now gone.
    request.linked, request.known, request.claimed = None, None, []
    LinkedId.objects.filter(request=request).delete()
    lookups.end_purpose(request.workspace, request.reference)
    changed(actor, request, Event.ID_REMOVED)


def attach(request: ErasureRequest, value: str) -> RequestId:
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
        workflow.withdraw(actor, request, State.OPEN, Event.RETURNED)
