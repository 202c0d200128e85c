"""Checking an audit export in one pass, with flat memory and without parsing its entries."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from console.proof import codec, merkle, notes
from console.proof.errors import Unverified
from console.proof.notes import Checkpoint

CHECKPOINT_LINE = b'{"checkpoint"'


@dataclass(frozen=True)
class Export:
    """A checkpoint whose signature holds, and what the lines above it hash to."""

    checkpoint: Checkpoint
    size: int
    root: bytes
    earlier_root: bytes | None

    @property
    def holds(self) -> bool:
        return (self.size, self.root) == (self.checkpoint.size, self.checkpoint.root)


def scan(batches: Iterator[list[bytes]], key: str, earlier_size: int = 0) -> Export:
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
            return Export(checkpoint, tree.size, tree.root(), earlier_root)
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
