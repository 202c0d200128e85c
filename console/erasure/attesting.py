"""Recording someone's word that what a source would not let Expunge delete is gone."""

from django.utils import timezone

from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import receipts, verdicts
from console.erasure.models import Erasure, Result, SourceResult
from console.erasure.plans import in_words
from memory import transcripts

_HELD = "Kept under a legal hold"


def awaited(erasure: Erasure | None, source: str) -> SourceResult | None:
    """The result that an attestation would change, if there is one."""
    if erasure is None or erasure.state != Erasure.State.DONE:
        return None
    row = erasure.results.filter(name=source).first()
    return row if row and Result.UNSUPPORTED in (row.result, *row.kinds.values()) else None


def attest(actor: Actor, erasure: Erasure, source: str, task: str) -> bool:
    """In the caller's transaction. False if the source has nothing that is `unsupported`."""
    erasure.refresh_from_db(from_queryset=Erasure.objects.select_for_update())
    row = awaited(erasure, source)
    if row is None:
        return False
    row.kinds = {
        kind: _without_unsupported(row, kind) if result == Result.UNSUPPORTED else result
        for kind, result in row.kinds.items()
    }
    if row.result == Result.UNSUPPORTED:
        row.result = verdicts.worst([Result.ATTESTED, *row.kinds.values()])
    row.notes = [
        *row.notes,
        f"Attested by {actor.name.removeprefix('staff:')} at {transcripts.timestamp(timezone.now())}, in task "
        f"{task}: what Expunge could not delete here is gone. Expunge has not checked that, and its counts "
        "are from the earlier read-back.",
    ]
    row.save(update_fields=["kinds", "result", "notes"])
    log.record(
        actor,
        Event.ATTESTED,
        reference=erasure.reference,
        subjects=erasure.subjects.split(),
        source=source,
        result=row.result,
        task=task,
    )
    receipts.issue(erasure)
    return True


def _without_unsupported(row: SourceResult, kind: str) -> Result:
    """A kind keeps only its worst result, so that some of it was held shows in the notes alone."""
    noun = in_words({kind: 1}).removeprefix("1 ")
    held = any(note.startswith(_HELD) and noun in note for note in row.notes)
    return Result.RETAINED if held else Result.ATTESTED
