"""Show what each source holds about a person."""

from console.audit.actors import Actor
from console.management import shell
from console.people import content, lookups
from memory.sources.registry import Holding

_WORDS = {"found": "Found", "empty": "Nothing found", "unknown": "Could not check"}


class Command(shell.Base):
    help = __doc__

    @shell.answers
    def handle(self, actor: Actor, ids: shell.Ids) -> shell.Answer:
        person = lookups.look_up(actor=actor, ids=ids)
        holdings = content.holdings(actor=actor, person=person)
        sources = [
            {
                "name": holding.source.name,
                "status": holding.status,
                "files": holding.files,
                "conversations": holding.conversations,
                "notes": [*holding.notes, *holding.listing.remarks],
            }
            for holding in holdings
        ]
        return shell.Answer(
            {"ids": person.subject.ids, "sources": sources},
            "IDs: " + ", ".join(person.subject.ids),
            shell.table(["Source", "Status", "Files", "Conversations"], map(_row, holdings)),
            *(
                f"{each.source.name}: {note}"
                for each in holdings
                for note in [*each.notes, *each.listing.remarks]
            ),
            incomplete=not all(holding.complete for holding in holdings),
        )


def _row(holding: Holding) -> list[object]:
    counts = ["?", "?"] if holding.status == "unknown" else [holding.files, holding.conversations]
    return [holding.source.name, _WORDS[holding.status], *counts]
