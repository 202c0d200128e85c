"""The `request` sub-commands for deadlines and letters."""

import sys
from datetime import datetime
from typing import Annotated

import typer
from django_typer.management import command

from console.audit.actors import Actor
from console.desk.letters import sending, writing
from console.desk.models import ErasureRequest, Extension
from console.desk.requests import clock, queries
from console.desk.requests.deadlines import written
from console.management import shell

Ref = Annotated[str, typer.Argument(metavar="REF", help="The request's reference.")]
Note = Annotated[str, typer.Option(help="Kept with the request until the person is erased.")]
Day = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Default: today.")]


class ClockCommands(shell.Base):
    @command()
    @shell.answers
    def extend(
        self,
        actor: Actor,
        reference: Ref,
        reason: Annotated[Extension, typer.Option(help="Why more time is needed.")],
        told: Day = None,
        note: Note = "",
    ) -> shell.Answer:
        """Extend the deadline, once. It moves only if the person was told by the first one."""
        request = queries.get(actor=actor, reference=reference)
        day = told.date() if told else actor.workspace.today()
        clock.extend(actor=actor, request=request, reason=reason.value, told_on=day, note=note)
        moved = clock.Clock(request).extended
        return _dates(request, "Extended." if moved else "Recorded, but too late to move the deadline.")

    @command()
    @shell.answers
    def notified(self, actor: Actor, reference: Ref, on: Day = None) -> shell.Answer:
        """Record when the extension notice was sent."""
        request = queries.get(actor=actor, reference=reference)
        sending.notified(actor=actor, request=request, sent_on=on.date() if on else None)
        return _dates(request, "The notice is recorded.")

    @command("start-later")
    @shell.answers
    def start_later(self, actor: Actor, reference: Ref, on: Day = None) -> shell.Answer:
        """Under the UK GDPR, count from the day on which requested identity information arrived."""
        request = queries.get(actor=actor, reference=reference)
        clock.start_later(actor=actor, request=request, arrived_on=on.date() if on else None)
        return _dates(request, "The later start is recorded.")

    @command()
    @shell.answers
    def acknowledge(self, actor: Actor, reference: Ref, on: Day = None) -> shell.Answer:
        """Record when the acknowledgement was sent."""
        request = queries.get(actor=actor, reference=reference)
        sending.acknowledge(actor=actor, request=request, sent_on=on.date() if on else None)
        late = clock.Clock(request).acknowledgement_late
        return _dates(request, f"The acknowledgement is recorded{', as late' * late}.")

    @command()
    @shell.answers
    def answered(self, actor: Actor, reference: Ref, on: Day = None) -> shell.Answer:
        """Record when the final reply was sent."""
        request = queries.get(actor=actor, reference=reference)
        sending.answered(actor=actor, request=request, sent_on=on.date() if on else None)
        return _dates(request, f"The reply is recorded{', as late' * clock.Clock(request).answered_late}.")

    @command()
    @shell.answers
    def letter(
        self,
        actor: Actor,
        reference: Ref,
        kind: Annotated[
            writing.LetterKind | None, typer.Option(help="Default: the one to send next.")
        ] = None,
        current: Annotated[
            bool, typer.Option("--current", help="As it reads now, even if it was sent.")
        ] = False,
    ) -> shell.Answer:
        """Print a letter to the person, as plain text."""
        request = queries.get(actor=actor, reference=reference)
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
