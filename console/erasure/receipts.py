"""The receipt: a statement of what an erasure did, whose digest is in the log."""

import json
from typing import Any

import rfc8785
from django.conf import settings

from console.accounts import audit_access
from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log, tree
from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Entry
from console.erasure import references
from console.erasure.models import Erasure, Origin, Receipt
from console.proof import merkle, notes, receipts
from console.proof.notes import Checkpoint
from memory import transcripts
from memory.errors import Invalid, NotFound, Refused

# How many of the checkpoints last handed out a receipt proves that it follows from.
EARLIER = 24


def issue(erasure: Erasure) -> None:
    """In the transaction that finishes the erasure."""
    statement = json.loads(json.dumps(_statement(erasure)))
    entry = log.record(
        Actor.system(erasure.workspace),
        Event.RECEIPT_ISSUED,
        reference=erasure.reference,
        subjects=statement["subjects"],
        statement=receipts.digest(statement),
    )
    Receipt.objects.create(erasure=erasure, statement=rfc8785.dumps(statement).decode(), index=entry.index)


@action(May.READ_RECEIPTS, "receipts.document", "Read a receipt")
def document(*, actor: Actor, reference: str, since: Checkpoint | None = None) -> dict[str, Any]:
    """The newest receipt for a reference, proved against a fresh checkpoint."""
    workspace = actor.workspace
    erasure = Erasure.objects.filter(workspace=workspace, reference=references.typed(reference)).first()
    if erasure is None:
        raise NotFound(f"There is no erasure {reference} in this workspace, so there is no receipt.")
    receipt = erasure.receipts.order_by("pk").last()
    if receipt is None:
        raise Refused(f"{erasure.reference} has not finished, so it has no receipt yet.", code="not_finished")
    return _proved(actor, erasure, receipt, since)


@action(May.READ_RECEIPTS, "receipts.every", "Read a receipt")
def every(*, actor: Actor, erasure: Erasure) -> list[dict[str, Any]]:
    """Oldest first. An erasure that was repeated after a restore may have several."""
    return [_proved(actor, erasure, receipt, None) for receipt in erasure.receipts.order_by("pk")]


def _proved(actor: Actor, erasure: Erasure, receipt: Receipt, since: Checkpoint | None) -> dict[str, Any]:
    workspace = actor.workspace
    statement = json.loads(receipt.statement)
    entry = Entry.objects.filter(workspace=workspace, index=receipt.index).first()
    if entry is None or json.loads(entry.leaf)["details"].get("statement") != receipts.digest(statement):
        raise tree.Damaged(
            f"The stored receipt for {erasure.reference} is not the one that the log recorded."
        )

    sizes = _handed_out(actor)
    note = audit_access.hand_out(actor, Event.RECEIPT_TAKEN, erasure.reference)
    size = notes.read(note).size
    nodes = tree.nodes(workspace, size, entry.index, *sizes)
    if since and since.size:
        if since.size > size or merkle.root(since.size, nodes) != since.root:
            raise Invalid(
                "That checkpoint is not from this log, or the log has been changed or restored since."
            )
        sizes.add(since.size)
    return receipts.build(
        statement=statement,
        entry=entry.leaf.encode(),
        index=entry.index,
        proof=merkle.inclusion_proof(entry.index, size, nodes),
        note=note,
        earlier=[
            (old, merkle.root(old, nodes), merkle.consistency_proof(old, size, nodes))
            for old in sorted(sizes)
            if old < size
        ],
    )


def encode(receipt: dict[str, Any]) -> bytes:
    return json.dumps(receipt, indent=2, ensure_ascii=False).encode() + b"\n"


def _handed_out(actor: Actor) -> set[int]:
    entries = Entry.objects.filter(workspace=actor.workspace)
    counts = {Event.CHECKPOINT_TAKEN: EARLIER, Event.LOG_EXPORTED: EARLIER // 3, Event.RECEIPT_TAKEN: 2}
    return {
        each.details["size"] for event, most in counts.items() for each in entries.filter(event=event)[:most]
    }


def _statement(erasure: Erasure) -> dict[str, Any]:
    kept = f"The ledger keeps the IDs, encrypted, for {settings.BACKUP_DAYS} days, to repeat this after a restore."
    watched = "The IDs are kept, encrypted, for re-checks over 30 days, and longer while anything remains."
    replies = (
        "The person’s e-mail address and the letters sent to them are kept, encrypted, until "
        f"{settings.REPLY_DAYS} days after the final reply."
    )
    return {
        "reference": erasure.reference,
        "workspace": {"name": erasure.workspace.name, "id": str(erasure.workspace.uuid)},
        "origin": erasure.origin,
        "scope": erasure.scope,
        "rule": erasure.context.get("rule"),
        "terms": erasure.context.get("terms"),
        "replayed": erasure.replayed,
        "subjects": erasure.subjects.split(),
        "asked": {
            "by": erasure.asked_by,
            "via": erasure.asked_via,
            "at": transcripts.timestamp(erasure.created_at),
        },
        "approvals": erasure.approvals,
        "self_approved": any(approval["self_approved"] for approval in erasure.approvals),
        "finished_at": transcripts.timestamp(erasure.finished_at or erasure.created_at),
        "outcome": erasure.outcome,
        "on_word": erasure.on_word,
        "findings": erasure.stored_findings,
        "notes": erasure.notes,
        "sources": [row.summary() for row in erasure.results.all()],
        "scrub": erasure.scrub,
        "limits": [
            "Backups are outside this receipt. They hold the data until they expire.",
            "It covers only the sources named, and not model providers or copies made elsewhere.",
            "Mentions in other people’s data are found only by a search of the text, which misses paraphrase.",
            *([kept] if erasure.subjects else []),
            *([watched] if erasure.recheck_at else []),
            *([replies] if erasure.origin == Origin.REQUEST else []),
            "The log keeps keyed hashes of the IDs. They are pseudonymous, not anonymous.",
        ],
    }
