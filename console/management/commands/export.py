"""Write a person's conversations to a JSON Lines file."""

from console.audit.actors import Actor
from console.management import shell
from console.people import content, lookups


class Command(shell.Base):
    help = __doc__

    @shell.answers
    def handle(self, actor: Actor, ids: shell.Ids, output: shell.Output) -> shell.Answer:
        written = 0
        with shell.writing(output) as stream:
            export = content.export(actor=actor, person=lookups.look_up(actor=actor, ids=ids))
            for line in export.lines:
                stream.write(line)
                written += 1
        missing = {holding.source.name: holding.notes for holding in export.incomplete}
        return shell.Answer(
            {
                "output": str(output),
                "conversations": written,
                "messages": export.messages,
                "incomplete": missing,
            },
            f"Wrote {written:,} conversation{'' if written == 1 else 's'} to {output}.",
            *(f"Not complete. {name}: {' '.join(notes)}" for name, notes in missing.items()),
            incomplete=bool(missing) or written < export.conversations,
        )
