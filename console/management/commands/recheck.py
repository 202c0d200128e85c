"""Look again for people who were erased."""

from dataclasses import asdict
from typing import Annotated

import typer

from console.audit.actors import Actor
from console.desk.requests import rechecks
from console.management import shell, terminal


class Command(shell.Base):
    help = __doc__

    @shell.answers
    def handle(
        self,
        actor: Actor,
        everything: Annotated[bool, typer.Option("--all", help="Do not wait for the schedule.")] = False,
    ) -> terminal.Answer:
        report = rechecks.recheck(actor=actor, everything=everything)
        return terminal.Answer(
            asdict(report),
            f"Erasures checked: {len(report.checked)}.",
            *(f"{each}: data is back." for each in report.returned),
            *(f"{each}: a source could not be checked in full." for each in report.unknown),
            *(f"{each} is in the queue for a person to decide." for each in report.raised),
            incomplete=bool(report.returned or report.unknown),
        )
