"""Finding requests, and using one as the purpose for reading a person's content."""

from django.db.models import Q, QuerySet

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Entry
from console.desk.models import ErasureRequest
from console.desk.requests import actions, clearing, workflow
from console.desk.requests.workflow import performs
from console.erasure import references
from console.people import lookups
from console.people.lookups import Person
from memory.errors import NotFound, Refused
from memory.sources.linking import identify


@action(May.READ_REQUESTS, "reading.queue", "List requests")
def queue(*, actor: Actor) -> QuerySet[ErasureRequest]:
    """Every request, soonest due first, for the caller to filter."""
    log.record(actor, Event.REQUESTS_LISTED)
    return actor.workspace.erasurerequest_set.order_by("due", "pk")


@action(May.READ_REQUESTS, "reading.get", "Open a request’s page")
def get(*, actor: Actor, reference: str) -> ErasureRequest:
    request = actor.workspace.erasurerequest_set.filter(reference=references.typed(reference)).first()
    if request is None:
        raise NotFound(f"There is no request {reference} in this workspace.")
    return request


@action(May.READ_REQUESTS, "reading.view", "Read a request")
def view(*, actor: Actor, reference: str) -> ErasureRequest:
    """As `get`, for showing it to someone. Its IDs and notes are only for those who may look people up."""
    request = get(actor=actor, reference=reference)
    workflow.record(actor, request, Event.REQUEST_VIEWED)
    return request


@action(May.READ_REQUESTS, "reading.timeline", "Read a request’s timeline")
def timeline(*, actor: Actor, request: ErasureRequest) -> QuerySet[Entry]:
    """What happened to the request, oldest first, from the log."""
    glances = [Event.REQUEST_VIEWED, Event.LISTED, Event.DELETE_INTENDED, Event.MAIL_QUEUED]
    entries = Entry.objects.filter(workspace=actor.workspace, reference=request.reference)
    return entries.exclude(event__in=glances).order_by("pk")


@action(May.LOOK_UP, "reading.about", "List a person’s requests")
def about(*, actor: Actor, person: Person) -> QuerySet[ErasureRequest]:
    """The person's requests, newest first."""
    return clearing.about(actor.workspace, person.pseudonyms).select_related("workspace").order_by("-pk")


def covers(request: ErasureRequest, person: Person) -> bool:
    """Whether the request is open, and all of this person's IDs are confirmed as its requester's."""
    if request.closed:
        return False
    return set(person.subject.ids) <= set(identify(request.workspace, request.confirmed_ids()).ids)


@performs(actions.VIEW_DATA, "reading.use_as_purpose")
def use_as_purpose(*, actor: Actor, request: ErasureRequest, person: Person) -> Person:
    if not covers(request, person):
        raise Refused(
            f"{request.reference} is not an open, confirmed request from this person.", code="no_purpose"
        )
    return lookups.set_purpose(actor, person, lookups.FOR_REQUEST, request.reference)


@performs(actions.VIEW_DATA, "reading.requester")
def requester(*, actor: Actor, request: ErasureRequest) -> Person:
    """Look up the request's confirmed IDs with it as the purpose, or its unconfirmed ones with none."""
    ids = request.confirmed_ids() or [row.value for row in request.ids.all() if row.value]
    if not ids:
        raise Refused("This request holds no IDs.", code="no_ids")
    person = lookups.look_up(actor=actor, ids=ids)
    if covers(request, person) and person.reference != request.reference:
        return use_as_purpose(actor=actor, request=request, person=person)
    return person


@action(May.READ_REQUESTS, "queries.with_ticket", "Find a ticket")
def with_ticket(*, actor: Actor, ticket: str) -> list[ErasureRequest]:
    """The newest requests for it. A bare number also finds `HELP-4811` and `#4811`."""
    bare = ticket.removeprefix("#")
    same = Q(ticket__iexact=bare) | Q(ticket__iexact=f"#{bare}")
    alike = same | Q(ticket__endswith=f"-{bare}") if bare.isdecimal() else same
    found = list(actor.workspace.erasurerequest_set.filter(alike).exclude(ticket="").order_by("-pk")[:20])
    if found:
        log.record(actor, Event.REQUESTS_LISTED)
    return found
