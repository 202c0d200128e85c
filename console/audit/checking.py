"""Checking the stored log against itself, its triggers and its last checkpoint."""

from collections.abc import Iterator
from itertools import islice

from console.audit import checkpoints, tree, triggers
from console.audit.models import Head
from console.proof import merkle
from memory.models import Workspace

MAX_FAULTS = 20


def faults(workspace: Workspace) -> list[str]:
    """Returns the first things that are wrong, in sentences. It reads every entry."""
    return list(islice(_faults(workspace), MAX_FAULTS))


def _faults(workspace: Workspace) -> Iterator[str]:
    if not triggers.installed():
        yield "The triggers that protect the log are missing. `expunge migrate` puts them back."
    if checkpoints.restored(workspace):
        yield "The log does not extend its last checkpoint: the database was restored or altered."
    newest = workspace.entries.order_by("-index").values_list("index", flat=True).first()
    head = Head.objects.get(workspace=workspace)
    if newest is not None and newest >= head.size:
        yield f"Entry {newest} lies beyond the end of the tree."
    frontier = merkle.Frontier()
    for page in tree.pages(workspace, head.size):
        for entry in page:
            if entry.index != frontier.size:
                yield f"Entry {frontier.size} is missing."
                return
            if not entry.intact:
                yield f"Entry {entry.index} shows something other than the bytes that were hashed."
            if b"".join(frontier.append(merkle.leaf_hash(entry.leaf.encode()))) != bytes(entry.hashes):
                yield f"Entry {entry.index} does not have the hash that is in the tree."
                return
    if frontier.size != head.size:
        yield f"The entries from {frontier.size} on are missing."
    elif b"".join(frontier.hashes) != bytes(head.frontier):
        yield "The head of the tree does not match its entries."
