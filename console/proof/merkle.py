"""The Merkle tree of RFC 9162, section 2.1."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from hashlib import sha256

# (level, index) -> the hash of the 2**level leaves that start at index * 2**level.
Nodes = Callable[[int, int], bytes]

EMPTY_ROOT = sha256().digest()
HASH_BYTES = len(EMPTY_ROOT)


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\x00" + data).digest()


def parent(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Frontier:
    """The complete subtrees of a tree, largest first: all that is needed to grow it and give its root."""

    def __init__(self, size: int = 0, hashes: Iterable[bytes] = ()) -> None:
        self.size, self.hashes = size, list(hashes)
        if size < 0 or len(self.hashes) != size.bit_count():
            raise ValueError(f"A tree of {size} leaves does not have {len(self.hashes)} complete subtrees")

    def root(self) -> bytes:
        return _join(self.hashes)

    def append(self, leaf_hash: bytes) -> list[bytes]:
        """Add a leaf. Gives the complete subtrees that end at it, from level 0 upward."""
        completed = [leaf_hash]
        while self.size >> (len(completed) - 1) & 1:
            completed.append(parent(self.hashes.pop(), completed[-1]))
        self.hashes.append(completed[-1])
        self.size += 1
        return completed

    def extend(self, leaf_hashes: Iterable[bytes]) -> None:
        """Add many leaves a level at a time, which is faster than appending each."""
        row, unpaired, before = list(leaf_hashes), [], self.size
        self.size += len(row)
        while row:
            if before & 1:
                row.insert(0, self.hashes.pop())
            if len(row) & 1:
                unpaired.append(row.pop())
            row = list(map(parent, row[::2], row[1::2]))
            before >>= 1
        self.hashes.extend(reversed(unpaired))


def root(size: int, nodes: Nodes) -> bytes:
    return _span(0, size, nodes)


def inclusion_proof(index: int, size: int, nodes: Nodes) -> list[bytes]:
    if not 0 <= index < size:
        raise ValueError(f"A tree of {size} leaves has no leaf {index}")
    return [_span(start, end, nodes) for start, end in _siblings(index, 1, size)]


def consistency_proof(old: int, new: int, nodes: Nodes) -> list[bytes]:
    if not 0 <= old <= new:
        raise ValueError(f"A tree of {new} leaves cannot have grown from {old}")
    if old in (0, new):
        return []
    start, width = _last_subtree(old)
    # A first subtree that is the whole old tree is left out: the verifier has its root.
    spans = [(start, old)] if start else []
    return [_span(first, end, nodes) for first, end in [*spans, *_siblings(start, width, new)]]


def verify_inclusion(index: int, size: int, leaf_hash: bytes, proof: Sequence[bytes], root: bytes) -> bool:
    if not 0 <= index < size:
        return False
    climbed = _climb(index, 1, size, [leaf_hash, *proof])
    return climbed is not None and climbed[1] == root


def verify_consistency(old: int, new: int, old_root: bytes, new_root: bytes, proof: Sequence[bytes]) -> bool:
    """False for an old size of 0, for which the RFC defines no proof."""
    if not 0 < old <= new:
        return False
    if old == new:
        return not proof and old_root == new_root
    start, width = _last_subtree(old)
    return _climb(start, width, new, proof if start else [old_root, *proof]) == (old_root, new_root)


def _climb(start: int, width: int, size: int, path: Sequence[bytes]) -> tuple[bytes, bytes] | None:
    """From a subtree's hash and its siblings: the root of the tree that ends with it, and of the whole."""
    siblings = list(_siblings(start, width, size))
    if len(path) != len(siblings) + 1 or any(len(each) != HASH_BYTES for each in path):
        return None
    prefix = whole = path[0]
    for (first, _), sibling in zip(siblings, path[1:], strict=True):
        if first < start:
            prefix, whole = parent(sibling, prefix), parent(sibling, whole)
        else:
            whole = parent(whole, sibling)
    return prefix, whole


def _siblings(start: int, width: int, size: int) -> Iterator[tuple[int, int]]:
    """The ranges of leaves beside the path from a complete subtree up to the root."""
    while width < size:
        beside = start ^ width
        if beside < size:
            yield beside, min(beside + width, size)
        start &= ~width
        width *= 2


def _last_subtree(size: int) -> tuple[int, int]:
    width = size & -size
    return size - width, width


def _span(start: int, end: int, nodes: Nodes) -> bytes:
    hashes = []
    while start < end:
        level = (end - start).bit_length() - 1
        hashes.append(nodes(level, start >> level))
        start += 1 << level
    return _join(hashes)


def _join(subtrees: Sequence[bytes]) -> bytes:
    return reduce(lambda right, left: parent(left, right), reversed(subtrees)) if subtrees else EMPTY_ROOT
