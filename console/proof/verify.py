"""Checking a receipt, an audit export or a checkpoint against a pinned key and an earlier checkpoint."""

import os
import re
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Literal

from console.proof import exports, merkle, notes, receipts, saved
from console.proof.errors import Altered, Diverged, Unverified
from console.proof.notes import Checkpoint

Kind = Literal["receipt", "export", "checkpoint"]


@dataclass(frozen=True)
class Verified:
    kind: Kind
    checkpoint: Checkpoint
    receipt: receipts.VerifiedReceipt | None = None
    since: Checkpoint | None = None

    @property
    def restores(self) -> int:
        return notes.split_origin(self.checkpoint.origin)[1]


def pinned_key(given: str) -> str:
    """Returns the key that is given, or the one in the file at `@PATH` or `PATH`. Raises Unverified for neither."""
    given = given.strip()
    if not given.startswith("@") and not os.path.lexists(given):
        if "+" not in given:
            raise Unverified("--key is neither a file nor a key (NAME+ID+KEY, from `expunge audit key`).")
        return str(notes.VerifierKey.parse(given))
    path = Path(given.removeprefix("@"))
    with saved.opened(path, f"the key file {path}") as file:
        text = saved.whole(file, "The key file")
    # Splitting at quotes also finds the key in what `audit key --json` prints.
    found = {word for word in re.split(r'[\s"]+', text) if notes.WRITTEN_KEY.fullmatch(word)}
    if len(found) != 1:
        raise Unverified(f"{path} must hold one key of the form NAME+ID+KEY, but holds {len(found)}.")
    return str(notes.VerifierKey.parse(found.pop()))


def check(path: Path, key: str, since: Path | None = None) -> Verified:
    """Raises Unverified, naming the fault, unless the file holds."""
    try:
        earlier = _check_file(since, key, None).checkpoint if since else None
    except Unverified as problem:
        raise type(problem)(f"The --since file does not verify. {problem}") from None
    return _check_file(path, key, earlier)


def _check_file(path: Path, key: str, since: Checkpoint | None) -> Verified:
    with saved.opened(path, str(path)) as file:
        return _check_text(file, key, since)


def _check_text(file: IO[str], key: str, since: Checkpoint | None) -> Verified:
    head = file.read(saved.CHUNK)
    kind, receipt = _kind(head), None
    if kind == "export":
        export = exports.scan(saved.batches(file, head), key, since.size if since else 0)
        if not export.holds:
            lines = None
            if file.seekable():
                file.seek(0)
                lines = chain.from_iterable(saved.batches(file))
            raise Altered(exports.describe_fault(export, lines, since))
        checkpoint = export.checkpoint
        roots = {since.size: export.earlier_root} if since and export.earlier_root else {}
    elif kind == "receipt":
        receipt = receipts.verify(saved.whole(file, "The receipt", head), key)
        checkpoint, roots = receipt.checkpoint, receipt.roots
    else:
        pasted = saved.whole(file, "The checkpoint", head).strip().split("\n")
        checkpoint = notes.verify("".join(line.strip() + "\n" for line in pasted), key)
        roots = {0: merkle.EMPTY_ROOT, checkpoint.size: checkpoint.root}
    verified = Verified(kind, checkpoint, receipt, since)
    if since:
        _check_growth(verified, since, roots.get(since.size))
    return verified


def _kind(head: str) -> Kind:
    start = head.lstrip()
    if not start:
        raise Unverified("The file is empty.")
    # Any line counts, so that an export with a damaged first line is still diagnosed as one.
    if re.search(r'(?m)^\{"(actor|checkpoint)"', start):
        return "export"
    if start.startswith("{") and any(f'"{name}"' in start for name in receipts.KEYS):
        return "receipt"
    if re.match(r"[^\n{]+\n\s*[0-9]+\s", start):
        return "checkpoint"
    raise Unverified("The file is not a receipt, an audit export or a checkpoint as Expunge writes them.")


def _check_growth(verified: Verified, since: Checkpoint, root_then: bytes | None) -> None:
    now, kind = verified.checkpoint, verified.kind
    restores = verified.restores - notes.split_origin(since.origin)[1]
    if restores < 0:
        raise Diverged(
            f"The --since checkpoint is not earlier: it is from {since.origin}, after a restore, and this "
            f"{kind} is from before it."
        )
    restarted = (
        f" The log was restarted as {now.origin} after a restore from a backup, which drops the entries "
        "made since that backup."
        if restores
        else ""
    )
    if now.size < since.size:
        raise Diverged(
            f"The log is shorter than at the --since checkpoint: {now.size:,} against {since.size:,} entries."
            + (restarted or f" Either this {kind} is the older of the two, or entries were removed.")
        )
    if root_then is None:
        reference = verified.receipt.statement["reference"] if verified.receipt else None
        remedy = (
            f"Ask for a receipt made with `expunge receipt {reference} --since FILE`, or for an audit export."
            if reference
            else "Ask for an audit export (`expunge audit export`) and verify that."
        )
        raise Unverified(
            f"This {kind} has no consistency proof from the --since checkpoint (size {since.size:,}). "
            f"{remedy}{restarted}"
        )
    if root_then != since.root:
        raise Diverged(
            f"The log has forked from the --since checkpoint: at size {since.size:,} their roots differ."
            + (restarted or " Both are signed, so someone with the key rewrote the log.")
        )
