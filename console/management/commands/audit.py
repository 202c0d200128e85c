"""Give an auditor the log, its key and its checkpoints."""

from typing import Annotated

import typer

from console.accounts import audit_access
from console.audit.actors import Actor
from console.management import shell, terminal


class Command(shell.Base):
    help = __doc__

    @shell.subcommand()
    def key(self, actor: Actor) -> terminal.Answer:
        """Print the workspace's verifier key, for the auditor to pin."""
        key = audit_access.state(actor=actor).key
        return terminal.Answer({"key": key}, key)

    @shell.subcommand()
    def checkpoint(self, actor: Actor, output: terminal.Output) -> terminal.Answer:
        """Write a signed checkpoint, to be kept somewhere else."""
        with terminal.writing(output) as stream:
            stream.write(audit_access.checkpoint(actor=actor).encode())
        return terminal.Answer({"output": str(output)}, f"Wrote {output}.")

    @shell.subcommand()
    def export(
        self,
        actor: Actor,
        output: terminal.Output,
        csv: Annotated[bool, typer.Option("--csv", help="For a spreadsheet. It cannot be verified.")] = False,
    ) -> terminal.Answer:
        """Check the stored log, then write all of it."""
        faults = audit_access.check(actor=actor)
        with terminal.writing(output) as stream:
            stream.writelines((audit_access.export_csv if csv else audit_access.export)(actor=actor))
        data = {"output": str(output), "faults": faults}
        return terminal.Answer(data, f"Wrote {output}.", *faults, incomplete=bool(faults))

    @shell.subcommand()
    def check(self, actor: Actor) -> terminal.Answer:
        """Check every stored entry, the triggers and the last checkpoint."""
        faults = audit_access.check(actor=actor)
        return terminal.Answer(
            {"ok": not faults, "faults": faults}, "" if faults else "The log holds.", failure=" ".join(faults)
        )
