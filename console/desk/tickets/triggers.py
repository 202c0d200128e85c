"""Opening a request for a ticket that a helpdesk or a program sends, perhaps more than once."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import ErasureRequest, RequestKind
from console.desk.requests import actions, decisions, intake, workflow
from console.desk.tickets import earlier, rows
from console.desk.tickets.details import Details
from console.desk.tickets.earlier import Earlier
from memory.errors import Invalid, Problem
from memory.identity import identifiers


@action(May.OPEN_REQUESTS, "intake.open_request", "Open a request")
def receive(
    *,
    actor: Actor,
    ids: Sequence[str],
    says: Details,
    ticket: str = "",
    received: date | None = None,
    verified: str = "",
    once: UUID | None = None,
) -> ErasureRequest:
    """Returns a new request, or the one that this ticket opened for the same person and kind, filled in."""
    workspace, ids = actor.workspace, identifiers.parse_ids(ids) if ids else ()
    ticket = identifiers.check_text(ticket, "ticket reference", 100)
    if verified and not ids:
        raise Invalid("Give the e-mail address or ID that was confirmed as theirs.", field="ids")
    if says.unknown_regime:
        raise Invalid(f"“{says.unknown_regime}” is not one law that Expunge knows.", field="regime")
    stated = {
        "kind": says.kind or RequestKind.UNCLEAR.value,
        "regime": says.regime,
        "language": says.language,
    }
    with transaction.atomic():
        workspace.lock()  # Of two deliveries at once, the second sees what the first has opened.
        retried = once and workspace.erasurerequest_set.filter(once=once).exists()
        day = received or workspace.today()
        before = None if retried else _first(actor, ticket, ids, stated["kind"], day)
        if before:
            request = before.request
            before.fill(actor, before.missing_ids(actor, ids), before.missing_details(actor, stated))
        else:
            request = intake.open_request(
                actor=actor,
                ids=ids,
                ticket=ticket,
                received=received,
                kind=stated["kind"],
                regime=says.regime,
                language=says.language,
                once=once,
            )
        if retried:
            return request
        if says.unknown_language and not before:
            workflow.note(actor, request, rows.no_letters_in(says.unknown_language))
        vouched = request.ids.filter(confirmed=False, pseudonym__in=workspace.pseudonyms(ids))
        confirming = verified and vouched.exists() and actions.CONFIRM.allows(actor, request)
        if confirming:
            only = vouched.values_list("pk", flat=True)
            intake.confirm_identity(actor=actor, request=request, method=verified, only=only)
        if ticket and not before:
            assumed = ".".join(name for name, value in stated.items() if not value)
            workflow.record(actor, request, Event.TICKET_RECEIVED, assumed=assumed)
    if confirming and request.kind != RequestKind.UNCLEAR:
        with suppress(Problem):  # The request stands, and its page says what is next.
            decisions.submit(actor=actor, request=request, if_identified=True)
    return request


def _first(actor: Actor, ticket: str, ids: Sequence[str], kind: str, received: date) -> Earlier | None:
    if not (key := rows.ticket_key(ticket)):
        return None
    spelt = Q(ticket__in={each for name in (ticket, key, key.upper()) for each in (name, f"#{name}")})
    keys = actor.workspace.erasurerequest_set.filter(spelt, cause="").values_list("pk", flat=True)
    found = list(earlier.load(actor.workspace, keys).values())
    if not ids and len(found) > 1:  # Nothing tells which of them is meant.
        found = [each for each in found if not each.named]
    found.sort(key=lambda each: (not any(map(each.knows, ids)), kind not in each.kinds))
    return next((each for each in found if _repeats(actor, each, ids, kind, received)), None)


def _repeats(actor: Actor, before: Earlier, ids: Sequence[str], kind: str, received: date) -> bool:
    """When in doubt it does not: a second request is pointed out as a duplicate, but a swallowed one is lost."""
    request = before.request
    if kind not in before.kinds and RequestKind.UNCLEAR not in (kind, request.kind):
        return False
    if request.closed and request.received != received:  # They are asking again.
        return False
    if before.contradicts(ids) or (ids and before.named and not any(map(before.knows, ids))):
        return False
    lost = {value for value in ids if not before.knows(value)} - set(before.missing_ids(actor, ids))
    return not lost or (bool(before.named) and all(value.startswith(identifiers.EMAIL) for value in lost))
