"""Reading, downloading and checking the audit log, each of which is itself logged."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from console import paging, spreadsheets
from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import checking, checkpoints, log, tree, triggers
from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Entry, Head
from console.proof import notes
from console.proof.notes import Checkpoint
from memory.errors import Invalid
from memory.identity import identifiers
from memory.identity.links import Walk
from memory.models import Workspace
from memory.sources.linking import links_of

_COLUMNS = ["index", "at", "event", "actor", "via", "reference", "subjects", "details", "changes"]


@dataclass(frozen=True)
class LogState:
    """The log's state, from what is quick to read."""

    size: int
    key: str
    checkpoint: Checkpoint | None
    protected: bool  # By its triggers.
    awaits_replay: bool
    restores: list[Entry]
    last_check: Entry | None


@action(May.READ_LOG, "oversight.entries", "Read the audit log")
def entries(*, actor: Actor) -> QuerySet[Entry]:
    """Returns the workspace's entries, newest first, for the caller to filter."""
    log.record(actor, Event.LOG_VIEWED)
    return actor.workspace.entries.all()


@action(May.READ_LOG, "oversight.entries_csv", "Download the audit log")
def entries_csv(*, actor: Actor, chosen: QuerySet[Entry]) -> Iterator[bytes]:
    """Those of the workspace's entries that a filter chose, newest first."""
    return _csv(actor, chosen.filter(workspace=actor.workspace), "log")


@action(May.READ_LOG, "oversight.history_of", "Read a person’s history")
def history_of(*, actor: Actor, identifier: str) -> QuerySet[Entry]:
    """Returns the entries about an ID and its linked IDs, erased or not. Raises Invalid if a link fails."""
    subjects, found = _about(actor.workspace, identifier)
    log.record(actor, Event.HISTORY_SEARCHED, subjects=subjects)
    return found


@action(May.READ_LOG, "oversight.history_csv", "Download a person’s history")
def history_csv(*, actor: Actor, identifier: str) -> Iterator[bytes]:
    subjects, found = _about(actor.workspace, identifier)
    return _csv(actor, found, "history", subjects)


def _about(workspace: Workspace, identifier: str) -> tuple[list[str], QuerySet[Entry]]:
    """Returns the pseudonyms to log a search under, and what it finds."""
    try:
        value = identifiers.parse_id(identifier)
    except identifiers.Misspelt as error:
        value = identifiers.parse_id(error.suggestion)
    except Invalid as error:
        raise Invalid(str(error), code=error.code, field="identifier") from None
    linked = Walk(links_of(workspace)).follow([value])
    for name, cause in linked.failed.items():
        raise Invalid(f"The link {name} failed, so the history would have gaps. {cause}", code="link_failed")
    # An app may use an address as its ID, and release 1.0 hashed an `email:` ID in the case in which it was typed.
    typed = identifier.strip()
    spellings = [typed, identifiers.USER + typed] if "@" in value else []
    known = {*workspace.pseudonyms({value, *linked.ids, *spellings})}
    # Once the app has deleted an account, only its erasure still ties the address to it.
    erasures = _naming(workspace, known).filter(event=Event.RECEIPT_ISSUED, reference__startswith="R-")
    known.update(*(each.split() for each in erasures.values_list("subjects", flat=True)))
    return list(workspace.pseudonyms([value, *linked.ids])), _naming(workspace, known)


def _naming(workspace: Workspace, pseudonyms: set[str]) -> QuerySet[Entry]:
    return workspace.entries.filter(
        Q(*(("subjects__contains", each) for each in pseudonyms), _connector=Q.OR)
    )


def _csv(
    actor: Actor, chosen: QuerySet[Entry], listing: str, subjects: Sequence[str] = ()
) -> Iterator[bytes]:
    """It ends before the entry that records the download."""
    recorded = log.record(actor, Event.LIST_DOWNLOADED, subjects=subjects, listing=listing)

    def rows() -> Iterator[list[object]]:
        past: int | None = recorded.pk
        while past:
            some, past = paging.take(chosen.only("leaf", "workspace"), tree.PAGE, past, descending=True)
            yield from (_cells(each.leaf) for each in some)

    return spreadsheets.csv_lines(_COLUMNS, rows())


def _cells(leaf: str) -> list[object]:
    def cell(value: object) -> object:
        if isinstance(value, list):
            return " ".join(value)
        return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) and value else value or ""

    read = json.loads(leaf)
    return [read["index"], *map(cell, map(read.get, _COLUMNS[1:]))]


@action(May.READ_LOG, "oversight.standing", "See the audit log’s state")
def state(*, actor: Actor) -> LogState:
    awaits_replay = checkpoints.restored(actor.workspace)
    mine = entries(actor=actor)
    return LogState(
        size=Head.objects.get(workspace=actor.workspace).size,
        key=checkpoints.verifier_key(actor.workspace),
        checkpoint=checkpoints.latest(actor.workspace),
        protected=triggers.installed(),
        awaits_replay=awaits_replay,
        restores=list(mine.filter(event=Event.RESTORE_NOTICED)[:10]),
        last_check=mine.filter(event=Event.LOG_CHECKED).first(),
    )


@action(May.READ_LOG, "oversight.check", "Check the audit log")
def check(*, actor: Actor) -> list[str]:
    """Read the whole stored log. Returns what is wrong with it, in sentences."""
    faults = checking.faults(actor.workspace)
    log.record(actor, Event.LOG_CHECKED, faults=len(faults))
    return faults


@action(May.READ_LOG, "oversight.checkpoint", "Download a checkpoint")
def checkpoint(*, actor: Actor) -> str:
    """Returns a signed note for the auditor to keep somewhere else."""
    return hand_out(actor, Event.CHECKPOINT_TAKEN)


@action(May.READ_LOG, "oversight.export", "Download the audit log")
def export(*, actor: Actor) -> Iterator[bytes]:
    """Returns the hashed bytes of each entry, then the checkpoint that covers them."""
    note = hand_out(actor, Event.LOG_EXPORTED)

    def lines() -> Iterator[bytes]:
        for leaves in _leaves(actor.workspace, note):
            yield "".join(f"{leaf}\n" for leaf in leaves).encode()
        yield json.dumps({"checkpoint": note}, separators=(",", ":")).encode() + b"\n"

    return lines()


@action(May.READ_LOG, "oversight.export_csv", "Download the audit log")
def export_csv(*, actor: Actor) -> Iterator[bytes]:
    """For reading in a spreadsheet. It is made from the hashed bytes, but cannot itself be verified."""
    note = hand_out(actor, Event.LOG_EXPORTED)
    return spreadsheets.csv_lines(
        _COLUMNS, (_cells(leaf) for leaves in _leaves(actor.workspace, note) for leaf in leaves)
    )


def hand_out(actor: Actor, event: Event, reference: str = "") -> str:
    """Sign a checkpoint and log its size, so that later receipts can prove that they follow from it."""
    note = checkpoints.sign(actor.workspace)
    log.record(actor, event, reference=reference, size=notes.read(note).size)
    return note


def _leaves(workspace: Workspace, note: str) -> Iterator[list[str]]:
    for page in tree.pages(workspace, notes.read(note).size):
        yield list(page.values_list("leaf", flat=True))
