"""Recording someone's word that what Expunge could not delete is gone, and the tasks that wait for it."""

from datetime import datetime

from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import receipts, verdicts
from console.erasure.models import PAST_DELETING, Erasure, Result, SourceResult
from memory import transcripts
from memory.sources.findings import Code, Finding


def awaited(erasure: Erasure | None, source: str) -> SourceResult | None:
    """The result that an attestation would change, if there is one."""
    if erasure is None or erasure.state not in PAST_DELETING:
        return None
    row = erasure.results.filter(name=source).first()
    return row if row and Result.UNSUPPORTED in (row.result, *row.kinds.values()) else None


def attest(actor: Actor, erasure: Erasure, source: str, task: str, at: datetime) -> bool:
    """False if the source has nothing that is `unsupported`. The caller locks the erasure, and calls `restate`."""
    row = awaited(erasure, source)
    if row is None:
        return False
    by = f"by {actor.name.removeprefix('staff:')} at {transcripts.timestamp(at)}"
    still_true = (each for each in row.findings if each.code != Code.HELD_BY_HAND)
    row.findings = [*still_true, Finding(Code.ATTESTED, name=task, detail=by)]
    row.result, row.kinds = verdicts.result(row.findings), verdicts.by_kind(row.findings, row.kinds)
    row.save(update_fields=["kinds", "result", "stored_findings"])
    log.record(
        actor,
        Event.ATTESTED,
        reference=erasure.reference,
        subjects=erasure.subjects.split(),
        source=source,
        result=row.result,
        task=task,
    )
    return True


def restate(
    erasure: Erasure, open_tasks: list[str], done_tasks: list[str], *, attested: bool = False
) -> bool:
    """Name the tasks to delete by hand. Gives whether that, or an attestation, called for a further receipt.

    A task that a receipt has named stays on record once it is done, since only someone's word says so.
    """
    before, issued = erasure.findings, erasure.state == Erasure.State.DONE
    named = {
        each.name
        for each in before
        if each.code == Code.TASK_DONE or (each.code == Code.TASK_OPEN and issued)
    }
    erasure.findings = [
        *(each for each in before if each.code not in (Code.TASK_OPEN, Code.TASK_DONE)),
        *(Finding(Code.TASK_OPEN, name=task) for task in open_tasks),
        *(Finding(Code.TASK_DONE, name=task) for task in done_tasks if task in named),
    ]
    again = issued and (attested or erasure.findings != before)
    if again:
        verdicts.settle(erasure)
        receipts.issue(erasure)
    erasure.save(update_fields=["stored_findings", "outcome", "on_word"])
    return again
