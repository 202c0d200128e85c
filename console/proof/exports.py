"""Checking an audit export in one pass, in flat memory. Its entries are parsed only to name a fault."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import rfc8785

from console.proof import codec, merkle, notes
from console.proof.errors import Unverified
from console.proof.notes import Checkpoint

CHECKPOINT_LINE = b'{"checkpoint"'
_ROOT_DIFFERS = "Root differs from the signed one"


@dataclass(frozen=True)
class ScannedExport:
    """A checkpoint whose signature holds, and what the lines above it hash to."""

    checkpoint: Checkpoint
    size: int
    root: bytes
    earlier_root: bytes | None

    @property
    def holds(self) -> bool:
        return (self.size, self.root) == (self.checkpoint.size, self.checkpoint.root)


def scan(batches: Iterator[list[bytes]], key: str, earlier_size: int = 0) -> ScannedExport:
    """Hashes the lines. Raises Unverified unless they end with a checkpoint that this key signed."""
    tree, earlier_root = merkle.Frontier(), None
    for batch in batches:
        end = next((at for at, line in enumerate(batch) if line.startswith(CHECKPOINT_LINE)), len(batch))
        hashes = list(map(merkle.leaf_hash, batch[:end]))
        if 0 <= (short := earlier_size - tree.size) <= end:
            tree.extend(hashes[:short])
            earlier_root, hashes = tree.root(), hashes[short:]
        tree.extend(hashes)
        if end < len(batch):
            _refuse_more(chain(batch[end + 1 :], chain.from_iterable(batches)), tree.size + 1)
            checkpoint = notes.verify(_note(batch[end], tree.size + 1), key)
            return ScannedExport(checkpoint, tree.size, tree.root(), earlier_root)
    raise Unverified(
        f"The export has no checkpoint line: it stops at line {tree.size:,}. Its end was cut off or changed."
    )


def _note(line: bytes, number: int) -> str:
    what = f"The checkpoint line (line {number:,})"
    note = codec.exactly(codec.json_object(codec.text(line, what), what), ("checkpoint",), what)["checkpoint"]
    if not isinstance(note, str):
        raise Unverified(f"{what} does not hold a signed note.")
    return note


def _refuse_more(lines: Iterable[bytes], last: int) -> None:
    for number, line in enumerate(lines, last + 1):
        if line.strip():
            raise Unverified(
                f"Line {number:,} comes after the checkpoint line (line {last:,}), which must be the last."
            )


def describe_fault(export: ScannedExport, lines: Iterable[bytes] | None, since: Checkpoint | None) -> str:
    """Says why the export does not hold. `lines` is the file from its start, or None if it cannot be read again."""
    found, signed = export.size, export.checkpoint.size
    counts = f"the checkpoint covers {signed:,} and the export has {found:,}"
    if lines is None:
        fault = _ROOT_DIFFERS if found == signed else f"Wrong number of entries: {counts}"
        return f"{fault}. Verify a file instead of a pipe to look for the line."
    if misplaced := _first_misplaced(enumerate(islice(lines, found), 1), signed):
        return misplaced
    if found < signed:
        return f"Entries were cut from the end: {counts}."
    if found > signed:
        return f"Entries were added from line {signed + 1:,} on: {counts}."
    edited = f"{_ROOT_DIFFERS}: every entry is in its place, so at least one was edited."
    if since is None or not 0 < since.size < signed:
        return edited
    if export.earlier_root == since.root:
        return f"{edited} It is after line {since.size:,}, where the --since checkpoint ends."
    return f"{edited} The lines up to {since.size:,} do not match the --since checkpoint either."


def _first_misplaced(lines: Iterator[tuple[int, bytes]], signed: int) -> str | None:
    for number, line in lines:
        index, expected = _index(line), number - 1
        if index is None:
            return f"Line {number:,} is " + ("not a log entry." if line.strip() else "blank. Remove it.")
        if index < expected:
            return f"Line {number:,} repeats index {index}, which line {index + 1:,} already has."
        if index > expected:
            return _skipped(number, index, lines, signed)
        # Canonicalising is slow, and a tool that reformats one line reformats the first.
        if number == 1 and not _canonical(line):
            return "Line 1 is not in the RFC 8785 form that was hashed: it was edited or reformatted."
    return None


def _skipped(number: int, index: int, later: Iterator[tuple[int, bytes]], signed: int) -> str:
    expected, edited = number - 1, index >= signed
    for other, line in later:
        its_index = _index(line)
        if its_index == expected:
            return (
                f"Entries are out of order: index {expected} belongs on line {number:,} but is on line "
                f"{other:,}, and line {number:,} has index {index}."
            )
        edited = edited or (other == number + 1 and its_index == number)
    if edited:
        return f"Line {number:,} was edited or put in: it has index {index} instead of {expected}."
    if index == number:
        return f"Line {number:,} is missing: there is no entry with index {expected}."
    return f"Lines {number:,} to {index:,} are missing: the index jumps to {index} where {expected} is due."


def _index(line: bytes) -> int | None:
    try:
        index = json.loads(line.decode())["index"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return index if type(index) is int and 0 <= index < 2**64 else None


def _canonical(line: bytes) -> bool:
    try:
        return rfc8785.dumps(json.loads(line)) == line
    except (ValueError, RecursionError):
        return False
