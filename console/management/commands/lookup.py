"""Show what each source holds about a person."""

from console.audit.actors import Actor
from console.management import shell, terminal
from console.management.request_parts.answers import ids_line
from console.people import content, lookups
from memory.sources.holdings import Holding

_WORDS = {"found": "Found", "empty": "Nothing found", "unknown": "Could not check"}


class Command(shell.Base):
    help = __doc__

    @shell.answers
    def handle(self, actor: Actor, ids: terminal.Ids) -> terminal.Answer:
        person = lookups.look_up(actor=actor, ids=ids)
        holdings, candidates = content.identified(actor=actor, person=person)
        notes = [[*each.notes, *each.remarks] for each in holdings]
        everywhere = [note for note in notes[0] if len(notes) > 1 and all(note in each for each in notes)]
        return terminal.Answer(
            content.summary(person, holdings, candidates),
            ids_line(person.subject.ids, person.subject.linked.ids),
            terminal.table(["Source", "Status", "Files", "Conversations", "Records"], map(_row, holdings)),
            *(f"Every source: {note}" for note in everywhere),
            *(
                f"{holding.source.name}: {note}"
                for holding, own in zip(holdings, notes, strict=True)
                for note in own
                if note not in everywhere
            ),
            terminal.table(["Candidate", "Why"], candidates) if candidates else "",
            incomplete=bool(candidates) or not all(holding.complete for holding in holdings),
        )


def _row(holding: Holding) -> list[object]:
    counts = [holding.files, holding.conversations, holding.records]
    return [holding.source.name, _WORDS[holding.status], *("???" if holding.status == "unknown" else counts)]
