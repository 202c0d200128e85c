"""A workspace's stored entries, read as a Merkle tree."""

from collections.abc import Iterator

from django.db.models import QuerySet

from console.audit.models import HASH, Entry
from console.proof import merkle
from memory.errors import Problem
from memory.models import Workspace

PAGE = 2000


class Damaged(Problem):
    code = "log_damaged"


def nodes(workspace: Workspace, *edges: int) -> merkle.Nodes:
    """Returns a reader of the tree's hashes, which raises Damaged for one that is missing.

    `edges` are the sizes and indexes that proofs will be made for: the nodes along them come in one query.
    """
    near = {
        (((edge >> level) + side + 1) << level) - 1
        for edge in edges
        for level in range(edge.bit_length() + 1)
        for side in (-1, 0, 1)
    }
    near |= {
        ((((edge >> level) ^ 1) + 1) << level) - 1
        for edge in edges
        for level in range(max(edges).bit_length())
    }
    entries = workspace.entries.order_by().values_list("index", "hashes")
    known = dict(entries.filter(index__in=near)) if edges else {}

    def node(level: int, position: int) -> bytes:
        last = ((position + 1) << level) - 1
        if last not in known:
            known.update(entries.filter(index=last))
        found = bytes(known.get(last, b""))[level * HASH : (level + 1) * HASH]
        if len(found) != HASH:
            raise Damaged(f"Entry {last} of the audit log is missing or damaged.")
        return found

    return node


def pages(workspace: Workspace, size: int) -> Iterator[QuerySet[Entry]]:
    """The first `size` entries in order, in short queries that hold no lock between them."""
    entries = workspace.entries.order_by("index")
    for start in range(0, size, PAGE):
        yield entries.filter(index__gte=start, index__lt=min(start + PAGE, size))
