"""Checking a receipt, an audit export or a checkpoint against a pinned key and an earlier checkpoint."""

import os
import re
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Literal

from console.proof import exports, faults, keys, merkle, notes, receipts, saved
from console.proof.errors import Unverified
from console.proof.notes import Checkpoint

Kind = Literal["receipt", "export", "checkpoint"]


@dataclass(frozen=True)
class Verified:
    kind: Kind
    checkpoint: Checkpoint
    receipt: receipts.Receipt | None = None
    since: Checkpoint | None = None

    @property
    def restores(self) -> int:
        return notes.split_origin(self.checkpoint.origin)[1]


def pinned_key(given: str) -> str:
    """The key itself, or the one key in the file at `@PATH` or `PATH`."""
    given = given.strip()
    if not given.startswith("@") and not os.path.lexists(given):
        if "+" not in given:
            raise Unverified("--key is neither a file nor a key (NAME+ID+KEY, from `expunge audit key`).")
        return str(keys.Key.parse(given))
    path = Path(given.removeprefix("@"))
    try:
        with path.open("rb") as stream:
            text = saved.whole(saved.chunks(stream), "The key file")
    except OSError as error:
        raise Unverified(f"Cannot read the key file {path}: {error.strerror}.") from None
    # Splitting at quotes also finds the key in what `audit key --json` prints.
    found = {word for word in re.split(r'[\s"]+', text) if keys.WRITTEN.fullmatch(word)}
    if len(found) != 1:
        raise Unverified(f"{path} must hold one key of the form NAME+ID+KEY, but holds {len(found)}.")
    return str(keys.Key.parse(found.pop()))


def check(path: Path, key: str, since: Path | None = None) -> Verified:
    """Raises Unverified, naming the fault, unless the file holds."""
    try:
        earlier = _check_file(since, key, None).checkpoint if since else None
    except Unverified as problem:
        raise Unverified(f"The --since file does not verify. {problem}") from None
    return _check_file(path, key, earlier)


def _check_file(path: Path, key: str, since: Checkpoint | None) -> Verified:
    try:
        with path.open("rb") as stream:
            return _check_stream(stream, key, since)
    except OSError as error:
        raise Unverified(f"Cannot read {path}: {error.strerror}.") from None


def _check_stream(stream: IO[bytes], key: str, since: Checkpoint | None) -> Verified:
    rest = saved.chunks(stream)
    head = next(rest, b"")
    kind, source, receipt = _kind(head), chain([head], rest), None
    if kind == "export":
        export = exports.scan(saved.batches(source), key, since.size if since else 0)
        if not export.holds:
            lines = None
            if stream.seekable():
                stream.seek(0)
                lines = chain.from_iterable(saved.batches(saved.chunks(stream)))
            raise Unverified(faults.describe(export, lines, since))
        checkpoint = export.checkpoint
        roots = {since.size: export.earlier_root} if since and export.earlier_root else {}
    elif kind == "receipt":
        receipt = receipts.verify(saved.whole(source, "The receipt"), key)
        checkpoint, roots = receipt.checkpoint, receipt.roots
    else:
        pasted = saved.whole(source, "The checkpoint").strip().split("\n")
        checkpoint = notes.verify("".join(line.strip() + "\n" for line in pasted), key)
        roots = {0: merkle.EMPTY_ROOT, checkpoint.size: checkpoint.root}
    verified = Verified(kind, checkpoint, receipt, since)
    if since:
        _check_growth(verified, since, roots.get(since.size))
    return verified


def _kind(head: bytes) -> Kind:
    start = head.lstrip()
    if not start:
        raise Unverified("The file is empty.")
    # Any line counts, so that an export with a damaged first line is still diagnosed as one.
    if re.search(rb'(?m)^\{"(actor|checkpoint)"', start):
        return "export"
    if start.startswith(b"{") and any(f'"{name}"'.encode() in start for name in receipts.KEYS):
        return "receipt"
    if re.match(rb"[^\r\n{]+[\r\n]\s*[0-9]+\s", start):
        return "checkpoint"
    raise Unverified("The file is not a receipt, an audit export or a checkpoint as Expunge writes them.")


def _check_growth(verified: Verified, since: Checkpoint, root_then: bytes | None) -> None:
    now, kind = verified.checkpoint, verified.kind
    restores = verified.restores - notes.split_origin(since.origin)[1]
    if restores < 0:
        raise Unverified(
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
        raise Unverified(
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
        raise Unverified(
            f"The log has forked from the --since checkpoint: at size {since.size:,} their roots differ."
            + (restarted or " Both are signed, so someone with the key rewrote the log.")
        )
