"""A request's legal clock: what moves its deadline, and when the person was written to."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from django.utils import timezone

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import ErasureRequest, Extension, State
from console.desk.requests import actions, deadlines, workflow
from console.desk.requests.deadlines import written
from console.desk.requests.workflow import changes
from memory.errors import Invalid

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


@changes(actions.EXTEND, "clock.extend")
def extend(
    *, actor: Actor, request: ErasureRequest, reason: str, told_on: date | None = None, note: str = ""
) -> None:
    """Record the one extension. It moves the deadline once the person has been told, if that is in time."""
    if reason not in Extension.values:
        raise Invalid(f"The reason must be one of: {', '.join(Extension.values)}.", field="reason")
    request.extension = reason
    request.extension_told_on = told_on and checked_day(request, told_on, "told_on")
    workflow.note(actor, request, note)
    recount(request)
    told: dict[str, Any] = {"on": str(told_on), "late": not Clock(request).extended} if told_on else {}
    workflow.record(actor, request, Event.EXTENDED, reason=reason, due=str(request.due), **told)


@changes(actions.START_LATER, "clock.start_later")
def start_later(*, actor: Actor, request: ErasureRequest, arrived_on: date | None = None) -> None:
    """Where the law allows, count from the day on which the identity information that was asked for arrived."""
    day = checked_day(request, arrived_on, "arrived_on")
    if request.verified_at and day > timezone.localdate(request.verified_at, request.workspace.zone):
        raise Invalid("Identity had been confirmed before that day.", field="arrived_on")
    request.identified_on = day
    recount(request)
    workflow.record(actor, request, Event.CLOCK_STARTED, on=str(day), due=str(request.due))


def closed_on(request: ErasureRequest) -> date:
    return timezone.localdate(request.closed_at, request.workspace.zone)


def checked_day(request: ErasureRequest, day: date | None, field: str) -> date:
    today = request.workspace.today()
    if day and not request.received <= day <= today:
        raise Invalid(
            f"The date must be from receipt, on {written(request.received)}, to today.", field=field
        )
    return day or today


def recount(request: ErasureRequest) -> None:
    clock = Clock(request)
    request.due = clock.longest if clock.extended and clock.longest else clock.first
    request.save(update_fields=FIELDS)
    if request.erasure and request.state != State.RUNNING:
        restored = (*FIELDS, "regime", "language", "received")
        request.erasure.context |= {name: getattr(request, name) for name in restored}
        request.erasure.save(update_fields=["context"])
