"""Write an erasure's receipt, with its proof."""

from pathlib import Path
from typing import Annotated

import typer

from console.audit import checkpoints
from console.audit.actors import Actor
from console.erasure import receipts
from console.management import shell, terminal
from console.proof import verify


class Command(shell.Base):
    help = __doc__

    @shell.answers
    def handle(
        self,
        actor: Actor,
        reference: Annotated[str, typer.Argument(metavar="REF")],
        output: terminal.Output,
        since: Annotated[
            Path | None,
            typer.Option(metavar="CHECKPOINT", help="Also prove that it follows from this checkpoint."),
        ] = None,
    ) -> terminal.Answer:
        earlier = (
            verify.check(since, checkpoints.verifier_key(actor.workspace, 0)).checkpoint if since else None
        )
        with terminal.writing(output) as stream:
            receipt = receipts.document(actor=actor, reference=reference, since=earlier)
            stream.write(receipts.encode(receipt))
        statement = receipt["statement"]
        data = {"output": str(output), "reference": statement["reference"], "outcome": statement["outcome"]}
        return terminal.Answer(data, f"Wrote {output}. The outcome was {statement['outcome']}.")
