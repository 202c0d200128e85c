"""The sub-commands of `request` that share work among staff."""

from typing import Annotated

import typer
from django_typer.management import command

from console.audit.actors import Actor
from console.desk import reading, teamwork
from console.management import shell

Ref = Annotated[str, typer.Argument(metavar="REF", help="The request's reference.")]


class TeamCommands(shell.Base):
    @command()
    @shell.answers
    def assign(
        self,
        actor: Actor,
        reference: Ref,
        name: Annotated[str, typer.Argument(metavar="NAME", help="A staff member, me or nobody.")],
    ) -> shell.Answer:
        """Give a request to someone."""
        request = reading.get(actor=actor, reference=reference)
        teamwork.assign(actor=actor, request=request, assignee=name)
        return shell.Answer(
            request.summary() | {"assignee": request.assignee and request.assignee.username},
            f"{request.reference} is assigned to {request.assignee or 'nobody'}.",
        )

    @command()
    @shell.answers
    def note(
        self, actor: Actor, reference: Ref, text: Annotated[str, typer.Argument(metavar="TEXT")]
    ) -> shell.Answer:
        """Add a note, which is deleted when the person is erased."""
        request = reading.get(actor=actor, reference=reference)
        teamwork.add_note(actor=actor, request=request, text=text)
        return shell.Answer(request.summary(), f"The note is added to {request.reference}.")
