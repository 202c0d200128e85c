"""The `request` sub-commands for deadlines and letters."""

import sys
from datetime import datetime
from typing import Annotated

import typer

from console.audit.actors import Actor
from console.desk.letters import sending, writing
from console.desk.models import ErasureRequest, Extension
from console.desk.requests import clock
from console.desk.requests.deadlines import written
from console.management import shell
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
    ) -> shell.Answer:
        """Extend the deadline, once. It moves only if the person was told by the first one."""
        day = told.date() if told else actor.workspace.today()
        clock.extend(actor=actor, request=request, reason=reason.value, told_on=day, note=note)
        moved = clock.Clock(request).extended
        return _dates(request, "Extended." if moved else "Recorded, but too late to move the deadline.")

    @on_request()
    def notified(self, actor: Actor, request: ErasureRequest, on: Day = None) -> shell.Answer:
        """Record when the extension notice was sent."""
        sending.notified(actor=actor, request=request, sent_on=on.date() if on else None)
        return _dates(request, "The notice is recorded.")

    @on_request("start-later")
    def start_later(self, actor: Actor, request: ErasureRequest, on: Day = None) -> shell.Answer:
        """Under the UK GDPR, count from the day on which requested identity information arrived."""
        clock.start_later(actor=actor, request=request, arrived_on=on.date() if on else None)
        return _dates(request, "The later start is recorded.")

    @on_request()
    def acknowledge(self, actor: Actor, request: ErasureRequest, on: Day = None) -> shell.Answer:
        """Record when the acknowledgement was sent."""
        sending.acknowledge(actor=actor, request=request, sent_on=on.date() if on else None)
        late = clock.Clock(request).acknowledgement_late
        return _dates(request, f"The acknowledgement is recorded{', as late' * late}.")

    @on_request()
    def answered(self, actor: Actor, request: ErasureRequest, on: Day = None) -> shell.Answer:
        """Record when the final reply was sent."""
        sending.answered(actor=actor, request=request, sent_on=on.date() if on else None)
        return _dates(request, f"The reply is recorded{', as late' * clock.Clock(request).answered_late}.")

    @on_request()
    def letter(
        self,
        actor: Actor,
        request: ErasureRequest,
        kind: Annotated[
            writing.LetterKind | None, typer.Option(help="Default: the one to send next.")
        ] = None,
        current: Annotated[
            bool, typer.Option("--current", help="As it reads now, even if it was sent.")
        ] = False,
    ) -> shell.Answer:
        """Print a letter to the person, as plain text."""
        letter = writing.write(actor=actor, request=request, kind=kind.value if kind else "", current=current)
        for caution in letter.cautions:
            print(f"expunge: {caution}", file=sys.stderr)
        return shell.Answer(
            {
                "kind": letter.kind,
                "text": letter.text,
                "cautions": letter.cautions,
                "systems": letter.systems,
                "sent_on": letter.sent_on,
            },
            letter.text,
        )


def _dates(request: ErasureRequest, done: str) -> shell.Answer:
    dates = clock.Clock(request)
    recorded = {
        name: getattr(request, name) or None for name in (*clock.FIELDS, "acknowledged_on", "answered_on")
    }
    worked_out = {"explanation": dates.explanation, "acknowledge_by": dates.acknowledge_by}
    return shell.Answer(
        request.summary() | recorded | worked_out,
        f"{done} {request.reference} {'was' if request.closed else 'is'} due on {written(request.due)}.",
        dates.explanation,
    )
