"""Enforcing the table in `actions.py`: the lock under which a request changes, and its one way to change state."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from typing import ParamSpec, TypeVar, cast

from django.db import transaction
from django.utils import timezone

from console.accounts.guard import action
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.mail import addresses
from console.desk.models import CLOSED, UNDECIDED, Attachment, ErasureRequest, LinkedId, Note, Planning, State
from console.desk.notifications import digests
from console.desk.packages import storage
from console.desk.requests import actions, clearing
from console.desk.requests.actions import Action
from console.people import lookups
from memory.identity import identifiers

P = ParamSpec("P")
R = TypeVar("R")

MAX_NOTE = 5000


def changes(row: Action, name: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Guard `function(*, actor, request, …)` by its row, and run it under the request's lock.

    `name` is what the log stores when it is refused.
    """
    return _guarded(row, name, lock=True)


def performs(row: Action, name: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """As `changes`, with no lock, for a function that only reads or that calls the sources first."""
    return _guarded(row, name, lock=False)


def _guarded(row: Action, name: str, *, lock: bool) -> Callable[[Callable[P, R]], Callable[P, R]]:
    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @action(row.permission, name, row.label)
        @wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> R:
            actor, request = cast(Actor, kwargs["actor"]), cast(ErasureRequest, kwargs["request"])
            if not lock:
                row.check(actor, request)
            with locked(actor, request, row) if lock else nullcontext():
                return function(*args, **kwargs)

        return checked

    return decorate


@contextmanager
def locked(actor: Actor, request: ErasureRequest, row: Action = actions.READ) -> Iterator[None]:
    """A transaction in which `request` is fresh, nobody else changes it, and `row` allows the action."""
    actions.expect(actor, request)
    with transaction.atomic():
        request.refresh_from_db(from_queryset=ErasureRequest.objects.select_for_update())
        request.workspace = actor.workspace
        row.check(actor, request)
        yield


def move(actor: Actor, request: ErasureRequest, state: State, event: Event, **details: int | str) -> None:
    """The only way that a request changes state. The caller holds the lock."""
    starts = (start for row in actions.ALL.values() if state in row.leads_to for start in row.states)
    actions.expect(actor, request, *starts)
    before, request.state = request.state, state
    if state != before:
        digests.moved(request)
    if state == State.OPEN:  # These were for the approval.
        request.addresses = None
        storage.discard(request.packages.filter(collected_at=None), "replaced")
    elif state not in UNDECIDED:
        request.sent_back_by, request.sent_back_note = "", None
    if state not in UNDECIDED:
        Planning.objects.filter(request=request).delete()
    answerable = state in (State.COMPLETED, State.REJECTED) and not request.cause
    request.reply_owed = answerable and not request.answered_on
    if state in (State.OPEN, State.REJECTED, State.CANCELLED):
        request.mail_for = ""
    if state in CLOSED:
        request.closed_at = timezone.now()
        if not request.reply_owed:
            request.forget_on = addresses.last_day(request)
        lookups.end_purpose(request.workspace, request.reference)
        if request.clear_on_close:
            clearing.clear(request, keep_package=True)  # It may be the answer that they are still owed.
        if state != State.COMPLETED:
            request.masks = None
            drop_automatic_tasks(actor, request)
            Attachment.objects.filter(task__request=request).delete()
            storage.discard(request.packages.all(), "closed")
    request.save()
    record(actor, request, event, **details)


def withdraw(actor: Actor, request: ErasureRequest, state: State, event: Event, **details: int | str) -> None:
    """Drop the submitted plan, if there is one, and move on. The caller holds the lock."""
    actions.not_started(actor, request)
    erasure, request.erasure, request.outcome = request.erasure, None, ""
    move(actor, request, state, event, **details)
    if erasure:
        erasure.delete()


def drop_automatic_tasks(actor: Actor, request: ErasureRequest) -> None:
    """Cancel the open ones. They then count as added by hand, so that Expunge may raise them anew."""
    unwanted = request.tasks.filter(automatic=True, closed_at=None)
    unwanted.update(automatic=False, cancelled=True, closed_by=actor.name, closed_at=timezone.now())


def record(actor: Actor, request: ErasureRequest, event: Event, **details: int | str) -> None:
    log.record(actor, event, reference=request.reference, subjects=pseudonyms(request), **details)


def pseudonyms(request: ErasureRequest) -> list[str]:
    """Of its own IDs, and of those that links gave."""
    linked = LinkedId.objects.filter(request=request).values_list("pseudonym")
    return sorted(each for (each,) in request.ids.order_by().values_list("pseudonym").union(linked))


def note(actor: Actor, request: ErasureRequest, text: str) -> Note | None:
    text = identifiers.check_text(text, "note", MAX_NOTE)
    return Note.objects.create(request=request, author=actor.name, text=text) if text else None
