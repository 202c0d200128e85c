"""The `request` sub-commands for a request's details and dates."""

from datetime import datetime
from typing import Annotated

import typer

from console.audit.actors import Actor
from console.desk.languages import Language
from console.desk.letters import recording
from console.desk.models import ErasureRequest, Extension, Regime, RequestKind
from console.desk.requests import clock, editing
from console.desk.requests.deadlines import written
from console.management import shell, terminal
from console.management.request_parts import Note, on_request

Day = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Default: today.")]


class ClockCommands(shell.Base):
    @on_request()
    def extend(
        self,
        actor: Actor,
        request: ErasureRequest,
        reason: Annotated[Extension, typer.Option(help="Why more time is needed.")],
        told: Day = None,
        note: Note = "",
    ) -> terminal.Answer:
        """Extend the deadline, once. It moves only if the person was told by the first one."""
        day = told.date() if told else actor.workspace.today()
        clock.extend(actor=actor, request=request, reason=reason.value, told_on=day, note=note)
        moved = clock.Clock(request).extended
        return _dates(request, "Extended." if moved else "Recorded, but too late to move the deadline.")

    @on_request()
    def notified(self, actor: Actor, request: ErasureRequest, on: Day = None) -> terminal.Answer:
        """Record when the extension notice was sent."""
        recording.notified(actor=actor, request=request, sent_on=on.date() if on else None)
        return _dates(request, "The notice is recorded.")

    @on_request("start-later")
    def start_later(self, actor: Actor, request: ErasureRequest, on: Day = None) -> terminal.Answer:
        """Under the UK GDPR, count from the day on which requested identity information arrived."""
        clock.start_later(actor=actor, request=request, arrived_on=on.date() if on else None)
        return _dates(request, "The later start is recorded.")

    @on_request()
    def acknowledge(self, actor: Actor, request: ErasureRequest, on: Day = None) -> terminal.Answer:
        """Record when the acknowledgement was sent."""
        recording.acknowledge(actor=actor, request=request, sent_on=on.date() if on else None)
        late = clock.Clock(request).acknowledgement_late
        return _dates(request, f"The acknowledgement is recorded{', as late' * late}.")

    @on_request()
    def answered(self, actor: Actor, request: ErasureRequest, on: Day = None) -> terminal.Answer:
        """Record when the final reply was sent."""
        recording.answered(actor=actor, request=request, sent_on=on.date() if on else None)
        return _dates(request, f"The reply is recorded{', as late' * clock.Clock(request).answered_late}.")

    @on_request()
    def edit(
        self,
        actor: Actor,
        request: ErasureRequest,
        kind: RequestKind | None = None,
        regime: Regime | None = None,
        language: Language | None = None,
        received: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"])] = None,
    ) -> terminal.Answer:
        """Correct the kind, law, language or date received, until approval. A new kind must be submitted again."""
        given = {
            name: each.value
            for name, each in {"kind": kind, "regime": regime, "language": language}.items()
            if each
        }
        if not (given or received):
            raise typer.BadParameter("give at least one of --kind, --regime, --language and --received.")
        changed = editing.edit(actor=actor, request=request, received=received and received.date(), **given)
        return _dates(request, "The details are saved." if changed else "Nothing has changed.")


def _dates(request: ErasureRequest, done: str) -> terminal.Answer:
    dates = clock.Clock(request)
    recorded = {
        name: getattr(request, name) or None for name in (*clock.FIELDS, "acknowledged_on", "answered_on")
    }
    worked_out = {"explanation": dates.explanation, "acknowledge_by": dates.acknowledge_by}
    return terminal.Answer(
        request.summary() | recorded | worked_out,
        f"{done} {request.reference} {'was' if request.closed else 'is'} due on {written(request.due)}.",
        dates.explanation,
    )
