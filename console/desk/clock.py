"""A request's legal clock: what moves its deadline, and when the person was written to."""

from dataclasses import dataclass
from datetime import date

from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk import deadlines, workflow
from console.desk.deadlines import written
from console.desk.models import CLOSED, ErasureRequest, Extension, Regime, State
from memory.errors import Invalid, Refused

UNDER_WAY = tuple(state for state in State if state not in CLOSED)
DECIDED = (State.COMPLETED, State.REJECTED)
# What the ledger keeps, so that a restored request can still explain its date.
FIELDS = ("due", "calendar", "identified_on", "extension", "extension_told_on")


@dataclass(frozen=True)
class Clock:
    request: ErasureRequest

    @property
    def start(self) -> date:
        return self.request.identified_on or self.request.received

    @property
    def first(self) -> date:
        return deadlines.due(self.request.regime, self.start, self.request.calendar)

    @property
    def longest(self) -> date | None:
        return deadlines.extended(self.request.regime, self.start, self.request.calendar)

    @property
    def extended(self) -> bool:
        """Whether an extension counts: the person was told by the first deadline."""
        told = self.request.extension_told_on
        return told is not None and told <= self.first

    @property
    def explanation(self) -> str:
        request = self.request
        began = "the arrival of identity information" if request.identified_on else "receipt"
        return deadlines.explain(
            request.regime, self.start, request.calendar, longer=self.extended, began=began
        )

    @property
    def acknowledge_by(self) -> date | None:
        request = self.request
        if request.cause:  # The console opened it, so there is nobody to acknowledge.
            return None
        return deadlines.acknowledge_by(request.regime, request.received, request.calendar)

    @property
    def acknowledgement_late(self) -> bool:
        """A final reply within the ten days serves as one."""
        request, by = self.request, self.acknowledge_by
        if by is None or request.state == State.CANCELLED:
            return False
        return (request.acknowledged_on or request.answered_on or request.workspace.today()) > by

    @property
    def answered_late(self) -> bool:
        return self.request.answered_on is not None and self.request.answered_on > self.request.due


@action(May.APPROVE)
def extend(
    *, actor: Actor, request: ErasureRequest, reason: str, told_on: date | None = None, note: str = ""
) -> None:
    """Record the one extension. It moves the deadline only if the person was told in time."""
    if reason not in Extension.values:
        raise Invalid(f"The reason must be one of: {', '.join(Extension.values)}.", field="reason")
    with workflow.locked(actor, request, *UNDER_WAY):
        if Clock(request).longest is None:
            raise Refused("The LGPD has no extension.", code="no_extension")
        _once(request.extension_told_on, "A request is extended only once. The person was told")
        request.extension_told_on = day = _day(request, told_on, "told_on")
        request.extension = reason
        workflow.note(actor, request, note)
        _recount(request)
        late = not Clock(request).extended
        workflow.record(
            actor, request, Event.EXTENDED, reason=reason, on=str(day), late=late, due=str(request.due)
        )


@action(May.APPROVE)
def start_later(*, actor: Actor, request: ErasureRequest, arrived_on: date | None = None) -> None:
    """In the UK, count from the day on which the identity information that was asked for arrived."""
    with workflow.locked(actor, request, *UNDER_WAY):
        if request.regime != Regime.UK_GDPR:
            raise Refused(
                "Only the UK GDPR’s clock waits for identity information. This one runs from receipt.",
                code="no_later_start",
            )
        _once(request.identified_on, "The identity information is recorded already. It arrived")
        day = _day(request, arrived_on, "arrived_on")
        if request.verified_at and day > timezone.localdate(request.verified_at, request.workspace.zone):
            raise Invalid("Identity had been confirmed before that day.", field="arrived_on")
        request.identified_on = day
        _recount(request)
        workflow.record(actor, request, Event.CLOCK_STARTED, on=str(day), due=str(request.due))


@action(May.WORK_REQUESTS)
def acknowledge(*, actor: Actor, request: ErasureRequest, sent_on: date | None = None) -> None:
    with workflow.locked(actor, request):
        _once(request.acknowledged_on, "The acknowledgement is recorded already. It was sent")
        request.acknowledged_on = day = _day(request, sent_on, "sent_on")
        if request.answered_on and day > request.answered_on:
            raise Invalid("The final reply had been sent before that day.", field="sent_on")
        request.save(update_fields=["acknowledged_on"])
        late = Clock(request).acknowledgement_late
        workflow.record(actor, request, Event.ACKNOWLEDGED, on=str(day), late=late)


@action(May.WORK_REQUESTS)
def answered(*, actor: Actor, request: ErasureRequest, sent_on: date | None = None) -> None:
    """Record when the final reply was sent, which cannot be before there was a result to tell."""
    with workflow.locked(actor, request, *DECIDED):
        _once(request.answered_on, "The reply is recorded already. It was sent")
        day, closed = _day(request, sent_on, "sent_on"), closed_on(request)
        if day < closed:
            raise Invalid(f"The request had no result to tell until {written(closed)}.", field="sent_on")
        request.answered_on = day
        request.save(update_fields=["answered_on"])
        workflow.record(actor, request, Event.ANSWERED, on=str(day), late=Clock(request).answered_late)


def closed_on(request: ErasureRequest) -> date:
    return timezone.localdate(request.closed_at, request.workspace.zone)


def _once(recorded: date | None, sentence: str) -> None:
    if recorded:
        raise Refused(f"{sentence} on {written(recorded)}.", code="already_recorded")


def _day(request: ErasureRequest, day: date | None, field: str) -> date:
    today = request.workspace.today()
    if day and not request.received <= day <= today:
        raise Invalid(
            f"The date must be from receipt, on {written(request.received)}, to today.", field=field
        )
    return day or today


def _recount(request: ErasureRequest) -> None:
    clock = Clock(request)
    request.due = clock.longest if clock.extended and clock.longest else clock.first
    request.save(update_fields=FIELDS)
    if request.erasure and request.state != State.RUNNING:
        request.erasure.context |= {name: getattr(request, name) for name in FIELDS}
        request.erasure.save(update_fields=["context"])
