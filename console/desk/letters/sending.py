"""Recording that a letter was sent, which keeps it as it read then."""

from datetime import date, timedelta

from django.conf import settings

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.letters import writing
from console.desk.letters.writing import LetterKind
from console.desk.models import ErasureRequest
from console.desk.requests import actions, clock, workflow
from console.desk.requests.deadlines import written
from console.desk.requests.workflow import changes
from memory.errors import Invalid


@changes(actions.ACKNOWLEDGE, "clock.acknowledge")
def acknowledge(*, actor: Actor, request: ErasureRequest, sent_on: date | None = None) -> None:
    request.acknowledged_on = day = clock.checked_day(request, sent_on, "sent_on")
    if request.answered_on and day > request.answered_on:
        raise Invalid("The final reply had been sent before that day.", field="sent_on")
    request.save(update_fields=["acknowledged_on"])
    _keep(request, LetterKind.ACKNOWLEDGEMENT, day)
    late = clock.Clock(request).acknowledgement_late
    workflow.record(actor, request, Event.ACKNOWLEDGED, on=str(day), late=late)


@changes(actions.RECORD_REPLY, "clock.answered")
def answered(*, actor: Actor, request: ErasureRequest, sent_on: date | None = None) -> None:
    """Record when the final reply was sent, which cannot be before there was a result to tell."""
    day, closed = clock.checked_day(request, sent_on, "sent_on"), clock.closed_on(request)
    if day < closed:
        raise Invalid(f"The request had no result to tell until {written(closed)}.", field="sent_on")
    request.answered_on, request.reply_owed = day, False
    request.forget_on = day + timedelta(days=settings.REPLY_DAYS)
    request.save(update_fields=["answered_on", "reply_owed", "forget_on"])
    for kind in writing.offered(request):
        _keep(request, kind, day)
    workflow.record(actor, request, Event.ANSWERED, on=str(day), late=clock.Clock(request).answered_late)


@changes(actions.RECORD_NOTICE, "sending.notified")
def notified(*, actor: Actor, request: ErasureRequest, sent_on: date | None = None) -> None:
    """Record when the extension notice was sent. That moves the deadline, unless the person was told earlier."""
    day = clock.checked_day(request, sent_on, "sent_on")
    request.extension_told_on = min(day, request.extension_told_on or day)
    clock.recount(request)
    _keep(request, LetterKind.EXTENSION, day)
    late = not clock.Clock(request).extended
    workflow.record(actor, request, Event.NOTIFIED, on=str(day), late=late, due=str(request.due))


def _keep(request: ErasureRequest, kind: LetterKind, day: date) -> None:
    """A letter that is no longer true of the request cannot be worked out again, so only its date is kept."""
    if kind in writing.offered(request):
        request.sent_letters.create(kind=kind, parts=writing.compose(request, kind).parts, sent_on=day)
