"""Logs, exports and receipts made without a database."""

import hashlib
import json

import rfc8785

from console.proof import merkle, notes, receipts

BASE = "expunge/5f0c2f0e-3a53-4d0b-9d4e-0d6a3f1c7b11"
SEED = bytes(range(32))
KEY = notes.verifier_key(BASE, SEED)
STATEMENT = {
    "reference": "REQ-7",
    "outcome": "partial",
    "self_approved": True,
    "finished_at": "2026-03-01T09:00:00Z",
    "sources": [{"name": "mémoire", "result": "erased", "deleted": 3}],
}


def naive_root(leaves):
    if len(leaves) < 2:
        return hashlib.sha256(b"\x00" + leaves[0] if leaves else b"").digest()
    half = split(len(leaves))
    return hashlib.sha256(b"\x01" + naive_root(leaves[:half]) + naive_root(leaves[half:])).digest()


def split(size):
    return max(2**power for power in range(size.bit_length()) if 2**power < size)


def stored(leaves):
    """The subtree hashes that appending gives, kept as a database would keep them."""
    tree, kept = merkle.Frontier(), {}
    for index, leaf in enumerate(leaves):
        for level, node in enumerate(tree.append(merkle.leaf_hash(leaf))):
            kept[level, index >> level] = node
    return lambda level, index: kept[level, index]


def entry(index, **fields):
    usual = {
        "actor": "Zoë\u2028",
        "at": "2026-03-01T09:00:00Z",
        "changes": {},
        "details": {},
        "event": "memory.erased",
        "index": index,
        "reference": "",
        "subjects": [],
        "via": "web",
        "workspace": "default",
    }
    return rfc8785.dumps(usual | fields)


class Log:
    def __init__(self, size=0, *, generation=0, seed=SEED, base=BASE):
        self.leaves = [entry(index) for index in range(size)]
        self.names = [notes.origin(base, each) for each in range(generation, -1, -1)]
        self.seed = seed

    def add(self, **fields):
        self.leaves.append(entry(len(self.leaves), **fields))
        return self

    def note(self):
        checkpoint = notes.Checkpoint(self.names[0], len(self.leaves), naive_root(self.leaves))
        return notes.sign(checkpoint, self.seed, self.names)

    def lines(self):
        return [*self.leaves, json.dumps({"checkpoint": self.note()}, ensure_ascii=False).encode()]

    def export(self):
        return joined(self.lines())

    def receipt(self, earlier=(), **fields):
        index, details = len(self.leaves), {"statement": receipts.digest(STATEMENT)}
        self.add(**{"event": "receipt.issued", "reference": "REQ-7", "details": details} | fields).add()
        nodes, size = stored(self.leaves), len(self.leaves)
        return receipts.build(
            statement=STATEMENT,
            entry=self.leaves[index],
            index=index,
            proof=merkle.inclusion_proof(index, size, nodes),
            note=self.note(),
            earlier=[(n, merkle.root(n, nodes), merkle.consistency_proof(n, size, nodes)) for n in earlier],
        )


def joined(lines):
    return b"".join(line + b"\n" for line in lines)
