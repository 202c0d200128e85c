"""Recording someone's word that what a source would not let Expunge delete is gone."""

from django.utils import timezone

from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import receipts, verdicts
from console.erasure.models import Erasure, Result, SourceResult
from memory import transcripts
from memory.sources.findings import Code, Finding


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
    by = f"by {actor.name.removeprefix('staff:')} at {transcripts.timestamp(timezone.now())}"
    row.findings = [*row.findings, Finding(Code.ATTESTED, name=task, detail=by)]
    row.result, row.kinds = verdicts.result(row.findings), verdicts.by_kind(row.findings, row.kinds)
    row.save(update_fields=["kinds", "result", "stored_findings"])
    verdicts.settle(erasure)
    erasure.save(update_fields=["outcome", "on_word"])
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
