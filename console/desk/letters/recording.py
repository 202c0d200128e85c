"""Recording that a letter was sent, by staff or by e-mail, which keeps it as it read then."""

from datetime import date, timedelta

from django.conf import settings

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk import languages
from console.desk.letters import writing
from console.desk.letters.writing import LetterKind
from console.desk.models import ErasureRequest, Mail
from console.desk.requests import actions, clock, workflow
from console.desk.requests.deadlines import written
from console.desk.requests.workflow import changes
from memory.errors import Invalid


@changes(actions.ACKNOWLEDGE, "clock.acknowledge")
def acknowledge(
    *, actor: Actor, request: ErasureRequest, sent_on: date | None = None, language: str = ""
) -> None:
    day = clock.checked_day(request, sent_on, "sent_on")
    if request.answered_on and day > request.answered_on:
        raise Invalid("The final reply had been sent before that day.", field="sent_on")
    _keep(request, LetterKind.ACKNOWLEDGEMENT, day, language)
    _acknowledged(actor, request, day)


@changes(actions.RECORD_REPLY, "clock.answered")
def answered(
    *, actor: Actor, request: ErasureRequest, sent_on: date | None = None, language: str = ""
) -> None:
    """Record when the final reply was sent, which cannot be before there was a result to tell."""
    day, closed = clock.checked_day(request, sent_on, "sent_on"), clock.closed_on(request)
    if day < closed:
        raise Invalid(f"The request had no result to tell until {written(closed)}.", field="sent_on")
    for kind in writing.offered(request):
        _keep(request, kind, day, language)
    _answered(actor, request, day)


@changes(actions.RECORD_NOTICE, "sending.notified")
def notified(
    *, actor: Actor, request: ErasureRequest, sent_on: date | None = None, language: str = ""
) -> None:
    """Record when the extension notice was sent. That moves the deadline, unless the person was told earlier."""
    day = clock.checked_day(request, sent_on, "sent_on")
    _notified(actor, request, day)
    _keep(request, LetterKind.EXTENSION, day, language)


def mailed(actor: Actor, request: ErasureRequest, mail: Mail) -> None:
    """The mail server has taken this letter. The caller holds the lock."""
    kind, day = LetterKind(mail.kind), request.workspace.today()
    if writing.recorded_on(request, kind):  # Staff recorded it while it was going.
        return
    request.sent_letters.create(
        kind=kind, parts=mail.parts, language=mail.language, by_mail=True, sent_on=day
    )
    record = {LetterKind.ACKNOWLEDGEMENT: _acknowledged, LetterKind.EXTENSION: _notified}.get(kind, _answered)
    record(actor, request, day)


def _acknowledged(actor: Actor, request: ErasureRequest, day: date) -> None:
    request.acknowledged_on = day
    request.save(update_fields=["acknowledged_on"])
    late = clock.Clock(request).acknowledgement_late
    workflow.record(actor, request, Event.ACKNOWLEDGED, on=str(day), late=late)


def _notified(actor: Actor, request: ErasureRequest, day: date) -> None:
    request.extension_told_on = min(day, request.extension_told_on or day)
    clock.recount(request)
    late = not clock.Clock(request).extended
    workflow.record(actor, request, Event.NOTIFIED, on=str(day), late=late, due=str(request.due))


def _answered(actor: Actor, request: ErasureRequest, day: date) -> None:
    request.answered_on, request.reply_owed = day, False
    request.forget_on = day + timedelta(days=settings.REPLY_DAYS)
    request.save(update_fields=["answered_on", "reply_owed", "forget_on"])
    workflow.record(actor, request, Event.ANSWERED, on=str(day), late=clock.Clock(request).answered_late)


def _keep(request: ErasureRequest, kind: LetterKind, day: date, language: str) -> None:
    """A letter that is no longer true of the request cannot be worked out again, so only its date is kept."""
    if kind in writing.offered(request):
        letter = writing.compose(request, kind, language and languages.check(language))
        request.sent_letters.create(kind=kind, parts=letter.parts, language=letter.language, sent_on=day)
