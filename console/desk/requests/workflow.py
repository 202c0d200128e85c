"""The transition table, and the lock under which a request changes."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone

from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import CLOSED, UNDECIDED, Attachment, ErasureRequest, LinkedId, Note, Planning, State
from console.desk.notifications import digests
from console.desk.packages import storage
from console.desk.requests import clearing
from console.people import lookups
from memory.errors import NotFound, Refused
from memory.identity import identifiers

TRANSITIONS: dict[str, set[State]] = {
    State.OPEN: {State.AWAITING_APPROVAL, State.REJECTED, State.CANCELLED},
    State.AWAITING_APPROVAL: {
        State.OPEN,
        State.AWAITING_APPROVAL,
        State.RUNNING,
        State.REJECTED,
        State.CANCELLED,
    },
    State.RUNNING: {State.COMPLETED, State.NEEDS_ATTENTION},
    State.NEEDS_ATTENTION: {State.RUNNING, State.AWAITING_APPROVAL},
    # Only while its copy is still owed.
    State.COMPLETED: {State.AWAITING_APPROVAL, State.REJECTED, State.CANCELLED},
    State.REJECTED: set(),
    State.CANCELLED: set(),
}
MAX_NOTE = 5000
UNCONFIRMED = "Record how the person’s identity was confirmed first."


@contextmanager
def locked(actor: Actor, request: ErasureRequest, *states: State) -> Iterator[None]:
    """A transaction in which `request` is fresh, nobody else changes it, and it is in one of `states`."""
    expect(actor, request)
    with transaction.atomic():
        request.refresh_from_db(from_queryset=ErasureRequest.objects.select_for_update())
        request.workspace = actor.workspace
        expect(actor, request, *states)
        yield


def expect(actor: Actor, request: ErasureRequest, *states: State) -> None:
    """Refuse a request from another workspace or, if `states` are given, in any other state."""
    if request.workspace_id != actor.workspace.pk:
        raise NotFound("There is no such request in this workspace.")
    if states and request.state not in states:
        now = request.get_state_display().lower()
        verb = "" if request.state == State.NEEDS_ATTENTION else "is "
        raise Refused(f"{request.reference} {verb}{now}, so that cannot be done now.", code="wrong_state")


def confirmed_ids(request: ErasureRequest) -> tuple[str, ...]:
    """For work that cannot begin without any."""
    if ids := request.confirmed_ids():
        return ids
    raise Refused(UNCONFIRMED, code="unconfirmed")


def move(actor: Actor, request: ErasureRequest, state: State, event: Event, **details: int | str) -> None:
    """The only way that a request changes state. The caller holds the lock."""
    expect(actor, request, *(State(start) for start, ends in TRANSITIONS.items() if state in ends))
    digests.moving(request, state)
    request.state = state
    if state == State.OPEN:  # It was built to be approved.
        storage.discard(request.packages.filter(collected_at=None), "replaced")
    if state not in UNDECIDED:
        Planning.objects.filter(request=request).delete()
    if state in CLOSED:
        request.closed_at = timezone.now()
        lookups.end_purpose(request.workspace, request.reference)
        if request.clear_on_close:
            clearing.clear(request, keep_package=True)  # It may be the answer that they are still owed.
        if state != State.COMPLETED:
            request.masks = None
            unwanted = request.tasks.filter(automatic=True, closed_at=None)
            unwanted.update(cancelled=True, closed_by=actor.name, closed_at=request.closed_at)
            Attachment.objects.filter(task__request=request).delete()
            storage.discard(request.packages.all(), "closed")
    request.save()
    record(actor, request, event, **details)


def record(actor: Actor, request: ErasureRequest, event: Event, **details: int | str) -> None:
    log.record(actor, event, reference=request.reference, subjects=pseudonyms(request), **details)


def pseudonyms(request: ErasureRequest) -> list[str]:
    """Of its own IDs, and of those that links gave."""
    linked = LinkedId.objects.filter(request=request).values_list("pseudonym")
    return sorted(each for (each,) in request.ids.order_by().values_list("pseudonym").union(linked))


def note(actor: Actor, request: ErasureRequest, text: str) -> None:
    if text := identifiers.check_text(text, "note", MAX_NOTE):
        Note.objects.create(request=request, author=actor.name, text=text)
