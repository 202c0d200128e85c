"""Invented people to erase, their neighbours, and what must be true afterwards."""

import json
import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction

from console.audit import checkpoints
from console.audit.events import Event
from console.audit.models import Entry
from console.desk.models import ErasureRequest, State
from console.erasure import ledger
from console.erasure.models import Batch, Erasure, LedgerRecord
from memory.models import Conversation, ExternalId, Fence, Member, MemoryFile, MemoryScope, Owner
from tests.support import conversation, memory_file, remember

GOING = "zq7going"
ONCE = [Event.REQUEST_OPENED, Event.ERASURE_FINISHED, Event.RECEIPT_ISSUED, Event.COMPLETED]


@dataclass
class Person:
    name: str
    counts: dict  # By source and kind.
    reference: str = ""
    retries: int = 0  # Each follows a run that stalled.

    @property
    def id(self):
        return f"user:{self.name}"

    @property
    def address(self):
        return f"{self.name}@example.org"


@transaction.atomic
def add(workspace, folder, name, rng, on_disk=0):
    """A member with files, conversations and `conv:` memory, and with `on_disk` files in the folder."""
    files, talks = rng.randint(1, 6), rng.randint(1, 3)
    scope = remember(workspace, f"user:{name}", "notes/0.md", f"- {name} likes tea\n").scope
    MemoryFile.objects.bulk_create(
        memory_file(scope, f"notes/{number}.md", f"- {name} likes tea {number}\n")
        for number in range(1, files)
    )
    Conversation.objects.bulk_create(
        conversation(scope.owner, f"user:{name}", f"{name}-talk-{number}", f"I am {name}.")
        for number in range(talks)
    )
    remember(workspace, f"conv:{name}-talk-0", content=f"- {name} asked about a refund\n")
    counts = {
        ("builtin", "files"): files + 1,
        ("builtin", "conversations"): talks,
        ("builtin", "identity"): 1,
    }
    theirs = folder / "memory" / "production" / f"user:{name}"
    for number in range(on_disk):
        theirs.mkdir(parents=True, exist_ok=True)
        (theirs / f"{number:05}.md").write_text(f"- {name} rides a bicycle {number}\n")
        counts["volume", "files"] = on_disk
    return Person(name, counts)


def everything(folder):
    """Every row of the built-in store, and every name and byte in the folder."""
    models = Member, ExternalId, Owner, MemoryScope, MemoryFile, Conversation
    rows = {(model.__name__, *row) for model in models for row in model.objects.values_list()}
    return rows | set(files(folder).items())


def files(folder):
    """The bytes of each file, and None for each folder. Another process may be deleting them."""
    found = {}
    for parent, _, names in os.walk(folder):
        found[parent] = None
        for path in (Path(parent, name) for name in names):
            with suppress(FileNotFoundError):
                found[str(path)] = path.read_bytes()
    return found


def compare(left, neighbours):
    assert not neighbours - left, f"Neighbours lost {list(neighbours - left)[:5]}"
    assert not left - neighbours, f"Left behind: {list(left - neighbours)[:5]}"


def check_console(workspace, people):
    """Once every erasure has ended."""
    assert Erasure.objects.count() == len(people)
    for person in people:
        check_record(person)
    assert not Fence.objects.filter(lifted_at=None).exists(), "A fence is still up"
    assert not Batch.objects.exists()
    assert not Entry.objects.filter(event=Event.RESTORE_NOTICED).exists(), "A false restore was noticed"
    assert not checkpoints.restored(workspace)
    records = LedgerRecord.objects.all()
    assert records.count() == sum(1 + person.retries for person in people), "One for each run"
    assert not records.filter(unwritten__isnull=False).exists()
    assert ledger.forgotten(workspace) == ({}, [])


def check_record(person):
    request = ErasureRequest.objects.get(reference=person.reference)
    erasure, results = request.erasure, list(request.erasure.results.all())
    about = f"{person}: {[row.summary() for row in results]}"
    assert (request.state, request.outcome, erasure.state) == (State.COMPLETED, "complete", "done"), about
    assert erasure.receipts.count() == 1, about
    entries = list(Entry.objects.filter(workspace=request.workspace_id, reference=person.reference))
    events = Counter(entry.event for entry in entries)
    assert [events[event] for event in ONCE] == [1] * len(ONCE), (about, events)
    assert events[Event.APPROVED] == len(erasure.approvals) <= 1 + person.retries, (about, events)
    assert 1 <= events[Event.READ_BACK] / len(results) <= 1 + person.retries, (about, events)

    counted = {(row.name, kind): count for row in results for kind, count in row.counts.items()}
    logged = Counter()
    for entry in entries:
        if entry.event in (Event.MEMORY_ERASED, Event.MEMBER_ERASED):
            logged[entry.details["source"], entry.details["kind"]] += entry.details["count"]
    assert logged == counted, (about, logged)
    # A kill after the last file leaves an empty folder, whose name is then erased as a record of its own.
    assert counted.pop(("volume", "identity"), 0) <= 1, about
    assert counted == person.counts, about


def check_proof(expunge, scratch):
    """As an auditor would. `expunge` runs a command and gives its output, having checked its status."""
    export = scratch / "audit.jsonl"
    expunge("audit", "check")
    expunge("audit", "export", "--output", export)
    expunge("verify", export, "--key", json.loads(expunge("audit", "key", "--json"))["key"])
