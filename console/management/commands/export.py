"""Write a person's conversations, or records, to a JSON Lines file."""

from pathlib import Path
from typing import Annotated

import typer
from django.template.defaultfilters import pluralize

from console.audit.actors import Actor
from console.management import shell, terminal
from console.people import content, lookups
from console.people.models import Basis


class Command(shell.Base):
    help = __doc__

    @shell.answers
    def handle(
        self,
        actor: Actor,
        ids: terminal.Ids,
        output: terminal.Output,
        basis: Annotated[
            Basis | None, typer.Option(help="Records why restricted conversations may be included.")
        ] = None,
        records: Annotated[
            bool, typer.Option("--records", help="Their records, in place of conversations.")
        ] = False,
    ) -> terminal.Answer:
        person = lookups.look_up(actor=actor, ids=ids)
        if records:
            return _records(actor, person, output)
        if basis:
            person = lookups.record_basis(actor=actor, person=person, basis=basis.value)
        with terminal.writing(output) as stream:
            export = content.export(actor=actor, person=person)
            written = sum(1 for _ in map(stream.write, export.lines))
        missing = {holding.source.name: holding.notes for holding in export.incomplete}
        return terminal.Answer(
            {
                "output": str(output),
                "conversations": written,
                "messages": export.messages,
                "incomplete": missing,
                "withheld": export.withheld,
            },
            f"Wrote {written:,} conversation{pluralize(written)} to {output}.",
            *(f"Not complete. {name}: {' '.join(notes)}" for name, notes in missing.items()),
            f"Restricted, and left out without --basis: {export.withheld}." if export.withheld else "",
            incomplete=bool(missing or export.withheld) or written < export.conversations,
        )


def _records(actor: Actor, person: lookups.Person, output: Path) -> terminal.Answer:
    with terminal.writing(output) as stream:
        lines, incomplete = content.export_records(actor=actor, person=person)
        written = sum(1 for _ in map(stream.write, lines))
    missing = {holding.source.name: holding.notes for holding in incomplete}
    return terminal.Answer(
        {"output": str(output), "records": written, "incomplete": missing},
        f"Wrote {written:,} record{pluralize(written)} to {output}.",
        *(f"Not complete. {name}: {' '.join(notes)}" for name, notes in missing.items()),
        incomplete=bool(missing),
    )
