"""Checking a receipt that someone holds, against this workspace's key and its log as it is today."""

import io
import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import checkpoints, log, tree
from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Head
from console.proof import merkle, receipts, saved
from console.proof.errors import Altered, Unverified, WrongKey
from memory.models import Workspace


class Verdict(StrEnum):
    GENUINE = "genuine"
    NOT_IN_LOG = "not_in_log"  # This key signed it, but for a log that today's did not grow from.
    FOREIGN = "foreign"
    ALTERED = "altered"
    UNREADABLE = "unreadable"
    NOT_A_RECEIPT = "not_a_receipt"


@dataclass(frozen=True)
class Checked:
    verdict: Verdict
    problem: str = ""  # In the verifier's words.
    statement: dict[str, Any] = field(default_factory=dict)  # Only if its signature holds.
    superseded: bool = False  # The erasure has a later receipt.


@action(May.READ_LOG, "receipt_check.check", "Check a receipt")
def check(*, actor: Actor, content: bytes) -> Checked:
    """Nothing of the file is kept or logged, but the reference of one that this workspace signed."""
    checked = _checked(actor.workspace, content)
    reference = checked.statement.get("reference", "")
    log.record(actor, Event.RECEIPT_CHECKED, reference=reference, verdict=checked.verdict.value)
    return checked


def _checked(workspace: Workspace, content: bytes) -> Checked:
    encoding = json.detect_encoding(content)
    start = content[: saved.CHUNK].decode(encoding, "replace")
    # Sorting a receipt's keys puts its format after its proofs of consistency.
    if "expunge-receipt/" not in start and '"consistency"' not in start:
        return Checked(Verdict.NOT_A_RECEIPT)
    try:
        text = saved.whole(io.TextIOWrapper(io.BytesIO(content), encoding, "surrogateescape"), "The receipt")
        receipt = receipts.verify(text, checkpoints.verifier_key(workspace, 0))
    except UnicodeDecodeError:
        return Checked(
            Verdict.UNREADABLE, f"It starts as {encoding.upper()} text, but is damaged or cut short."
        )
    except WrongKey as problem:
        return Checked(Verdict.FOREIGN, str(problem))
    except Altered as problem:
        return Checked(Verdict.ALTERED, str(problem))
    except Unverified as problem:
        return Checked(Verdict.UNREADABLE, str(problem))
    if not _in_log(workspace, receipt):
        return Checked(Verdict.NOT_IN_LOG, statement=receipt.statement)
    issued = workspace.entries.filter(event=Event.RECEIPT_ISSUED, reference=receipt.statement["reference"])
    return Checked(Verdict.GENUINE, "", receipt.statement, issued.filter(index__gt=receipt.index).exists())


def _in_log(workspace: Workspace, receipt: receipts.VerifiedReceipt) -> bool:
    entry, size = workspace.entries.filter(index=receipt.index).first(), receipt.checkpoint.size
    if not (entry and entry.intact and entry.details.get("statement") == receipts.digest(receipt.statement)):
        return False
    try:
        grown = size <= Head.objects.get(workspace=workspace).size
        return grown and merkle.root(size, tree.nodes(workspace, size)) == receipt.checkpoint.root
    except tree.Damaged:
        return False
