"""Receipts: a statement, the log entry that holds its digest, and the proof that the entry is logged."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import rfc8785

from console.proof import codec, merkle, notes
from console.proof.errors import Altered, Unverified
from console.proof.notes import Checkpoint

FORMAT = "expunge-receipt/1"
EVENT = "receipt.issued"
KEYS = ("format", "statement", "entry", "proof", "consistency")
_PROOF_HEADER = "c2sp.org/tlog-proof@v1"


@dataclass(frozen=True)
class VerifiedReceipt:
    """A receipt that holds. `roots` are those that its log provably had, by size."""

    statement: dict[str, Any]
    index: int
    checkpoint: Checkpoint
    roots: dict[int, bytes]


def digest(statement: Mapping[str, Any]) -> str:
    return sha256(rfc8785.dumps(dict(statement))).hexdigest()


def build(
    *,
    statement: Mapping[str, Any],
    entry: bytes,
    index: int,
    proof: list[bytes],
    note: str,
    earlier: Sequence[tuple[int, bytes, list[bytes]]],
) -> dict[str, Any]:
    """`earlier` holds the size, root and consistency proof of earlier checkpoints, in any order."""
    by_size = {size: (root, path) for size, root, path in earlier}
    return {
        "format": FORMAT,
        "statement": dict(statement),
        "entry": entry.decode(),
        "proof": "\n".join([_PROOF_HEADER, f"index {index}", *map(codec.encode, proof), "", note]),
        "consistency": [
            {"size": size, "root": codec.encode(root), "proof": [codec.encode(each) for each in path]}
            for size, (root, path) in sorted(by_size.items())
        ],
    }


def verify(document: str, key: str) -> VerifiedReceipt:
    """Raises Unverified unless the statement is in a log that this key signed."""
    receipt = codec.json_object(document, "The receipt")
    if receipt.get("format", FORMAT) != FORMAT:
        raise Unverified(f"The receipt’s format is not {FORMAT}, the only one that this version reads.")
    codec.exactly(receipt, KEYS, "The receipt")
    statement, entry = receipt["statement"], receipt["entry"]
    if not (isinstance(statement, dict) and isinstance(entry, str) and isinstance(receipt["proof"], str)):
        raise Unverified("The receipt’s statement must be an object, and its entry and proof strings.")
    index, path, note = _read_proof(receipt["proof"])
    checkpoint = notes.verify_sole_signer(note, key)
    leaf = merkle.leaf_hash(entry.encode(errors="surrogatepass"))
    if not merkle.verify_inclusion(index, checkpoint.size, leaf, path, checkpoint.root):
        raise Altered("The receipt’s entry is not in the signed log: the entry or its proof was changed.")
    _check_entry(codec.json_object(entry, "The receipt’s entry"), index, statement)
    return VerifiedReceipt(statement, index, checkpoint, _earlier_roots(receipt["consistency"], checkpoint))


def _read_proof(text: str) -> tuple[int, list[bytes], str]:
    # The format's optional `extra` line is refused, because nothing signs it.
    head, _, note = text.partition("\n\n")
    lines = head.split("\n")
    index = re.fullmatch(f"index ({codec.DECIMAL})", lines[1]) if len(lines) > 1 else None
    if lines[0] != _PROOF_HEADER or not index:
        raise Unverified(
            f"The receipt’s proof does not start with the lines “{_PROOF_HEADER}” and “index N”."
        )
    path = [codec.decode_hash(line, "A line of the receipt’s proof") for line in lines[2:]]
    return int(index[1]), path, note


def _check_entry(entry: dict[str, Any], index: int, statement: dict[str, Any]) -> None:
    if entry.get("event") != EVENT:
        raise Altered(f"The receipt’s entry is in the log, but its event is not {EVENT}.")
    if entry.get("index") != index:
        raise Altered(f"The receipt’s entry is at index {index} of the log, but gives another index.")
    try:
        actual = digest(statement)
    except (ValueError, RecursionError):
        raise Altered("The receipt’s statement was changed: it has no RFC 8785 form.") from None
    details = entry.get("details")
    if not isinstance(details, dict) or details.get("statement") != actual:
        raise Altered("The receipt’s statement was changed: its digest is not the one that was logged.")
    if "reference" not in statement or entry.get("reference") != statement["reference"]:
        raise Altered("The receipt’s statement and its entry do not have the same reference.")


def _earlier_roots(items: object, checkpoint: Checkpoint) -> dict[int, bytes]:
    if not isinstance(items, list):
        raise Unverified("The receipt’s consistency is not a list.")
    roots, previous = {0: merkle.EMPTY_ROOT, checkpoint.size: checkpoint.root}, -1
    for number, item in enumerate(items, 1):
        what = f"Consistency proof {number} of the receipt"
        fields = codec.exactly(item, ("size", "root", "proof"), what)
        size = fields["size"]
        if type(size) is not int or size <= previous or not isinstance(fields["proof"], list):
            raise Unverified(f"{what} needs a list of hashes, and a whole size above the one before it.")
        root = codec.decode_hash(fields["root"], f"{what} has a root that")
        path = [codec.decode_hash(each, f"{what} has a hash that") for each in fields["proof"]]
        empty = (size, root, path) == (0, merkle.EMPTY_ROOT, [])
        if not (empty or merkle.verify_consistency(size, checkpoint.size, root, checkpoint.root, path)):
            raise Altered(f"{what}, from size {size:,}, does not lead to the receipt’s checkpoint.")
        roots[size], previous = root, size
    return roots
