"""Signed checkpoints, kept outside the database, and noticing when the database no longer matches them."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from console import storage
from console.audit import log, tree
from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Head
from console.proof import merkle, notes
from console.proof.notes import Checkpoint
from memory import vault
from memory.errors import Problem, Refused
from memory.models import Workspace

RESTORED = (
    "This database is older than its last signed checkpoint: it was restored from a backup, or its log was "
    "altered. Erased data may be back and holds may be missing, so nothing will be deleted until a "
    "server admin runs `expunge replay --confirm` for this workspace."
)


def verifier_key(workspace: Workspace, generation: int | None = None) -> str:
    """Returns the public key under the log's present origin, or that of `generation`. 0 verifies every note."""
    generation = _head(workspace).generation if generation is None else generation
    return notes.verifier_key(_origin(workspace, generation), _seed())


def latest(workspace: Workspace) -> Checkpoint | None:
    """Returns None if none is signed yet. Raises Problem if signing.key did not sign it."""
    note = storage.get(f"{_folder(workspace)}/latest.checkpoint")
    if note is None:
        return None
    try:
        return notes.verify(note, notes.verifier_key(notes.read(note).origin, _seed()))
    except Problem:
        raise Problem(
            f"{_folder(workspace)}/latest.checkpoint was not signed with signing.key. "
            "Put back the right key or checkpoint, from your backup.",
            code="wrong_key",
        ) from None


def sign(workspace: Workspace) -> str:
    """Sign the committed log and return the note. Raises Refused if it does not extend the last checkpoint."""
    restored(workspace)
    with transaction.atomic(durable=True):
        workspace.lock()  # So that `latest` never moves backwards.
        last, head = latest(workspace), _head(workspace)
        if not _extends(workspace, head, last):
            raise Refused(RESTORED, code="restored")
        names = [_origin(workspace, generation) for generation in range(head.generation, -1, -1)]
        now = Checkpoint(names[0], head.size, merkle.root(head.size, tree.nodes(workspace, head.size)))
        # Verifiers need take only 16 signatures. The first name is the one most likely to be pinned.
        note = notes.sign(now, _seed(), list(dict.fromkeys([*names[:15], names[-1]])))
        if now != last:
            month = f"{timezone.now():%Y-%m}"
            storage.put(f"{_folder(workspace)}/{month}/{head.generation}-{head.size:012}.checkpoint", note)
            storage.put(f"{_folder(workspace)}/latest.checkpoint", note)
        return note


def restored(workspace: Workspace) -> bool:
    """Whether a restore awaits its replay. On first noticing one, the log goes on under a new origin."""
    last, head = latest(workspace), _head(workspace)  # In this order, the head cannot be the older one.
    if last is None or _extends(workspace, head, last):
        return head.restored_at is not None
    with transaction.atomic():
        workspace.lock()
        generation = max(head.generation, notes.split_origin(last.origin)[1]) + 1
        first_to_notice = Head.objects.filter(pk=head.pk, generation=head.generation)
        if first_to_notice.update(generation=generation, restored_at=timezone.now()):
            signed: dict[str, Any] = {"signed_size": last.size, "signed_root": last.root.hex()}
            log.record(Actor.system(workspace), Event.RESTORE_NOTICED, generation=generation, **signed)
    return True


def refuse_if_restored(workspace: Workspace) -> None:
    if restored(workspace):
        raise Refused(RESTORED, code="restored")


def _extends(workspace: Workspace, head: Head, last: Checkpoint | None) -> bool:
    if last is None:
        return True
    generation = notes.split_origin(last.origin)[1]
    if head.generation != generation:
        return head.generation > generation  # A new origin that is not signed yet.
    if head.size < last.size:
        return False
    nodes = tree.nodes(workspace, last.size, head.size)
    try:
        proof = merkle.consistency_proof(last.size, head.size, nodes)
        return merkle.verify_consistency(
            last.size, head.size, last.root, merkle.root(head.size, nodes), proof
        )
    except tree.Damaged:
        return False


def _head(workspace: Workspace) -> Head:
    return Head.objects.get(workspace=workspace)


def _origin(workspace: Workspace, generation: int) -> str:
    return notes.origin(f"expunge/{workspace.uuid}", generation)


def _folder(workspace: Workspace) -> str:
    return f"checkpoints/{workspace.uuid}"


def _seed() -> bytes:
    return vault.secret("signing")
