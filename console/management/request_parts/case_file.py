"""The `request` sub-command that writes a regulator's case file."""

from console.audit.actors import Actor
from console.desk import case_file
from console.desk.models import ErasureRequest
from console.management import shell, terminal
from console.management.request_parts import on_request


class CaseFileCommands(shell.Base):
    @on_request("case-file")
    def case_file(self, actor: Actor, request: ErasureRequest, output: terminal.Output) -> terminal.Answer:
        """Write a ZIP for a regulator: the request's record, its letters and its receipts."""
        with terminal.writing(output) as stream:
            made = case_file.build(actor=actor, request=request)
            stream.writelines(made.chunks())
        facts = {"output": str(output), "files": list(made.files), "personal": made.personal}
        return terminal.Answer(
            request.summary() | facts,
            f"Wrote {output}. Start with {case_file.PAGE} in it.",
            "It may name the person. With --as and an auditor’s name, it does not." if made.personal else "",
        )
