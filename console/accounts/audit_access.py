"""Reading, downloading and checking the audit log, each of which is itself logged."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from console import spreadsheets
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


@action(May.READ_LOG, "oversight.history_of", "Read an ID’s history")
def history_of(*, actor: Actor, identifier: str) -> QuerySet[Entry]:
    """Returns the entries about an ID and its linked IDs, erased or not. Raises Invalid if a link fails."""
    value = identifiers.parse_id(identifier)
    linked = Walk(links_of(actor.workspace)).follow([value])
    for name, cause in linked.failed.items():
        raise Invalid(f"The link {name} failed, so the history would have gaps. {cause}", code="link_failed")
    # The log keeps the hash of an `email:` ID from release 1.0 in the case in which it was typed.
    pseudonyms = actor.workspace.pseudonyms(
        {value, *linked.ids, *([identifier.strip()] if "@" in value else [])}
    )
    log.record(actor, Event.HISTORY_SEARCHED, subjects=actor.workspace.pseudonyms([value, *linked.ids]))
    return actor.workspace.entries.filter(
        Q(*(("subjects__contains", each) for each in pseudonyms), _connector=Q.OR)
    )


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

    def cell(value: object) -> object:
        if isinstance(value, list):
            return " ".join(value)
        return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) and value else value or ""

    read = (json.loads(leaf) for leaves in _leaves(actor.workspace, note) for leaf in leaves)
    return spreadsheets.csv_lines(
        _COLUMNS, ([each["index"], *map(cell, map(each.get, _COLUMNS[1:]))] for each in read)
    )


def hand_out(actor: Actor, event: Event, reference: str = "") -> str:
    """Sign a checkpoint and log its size, so that later receipts can prove that they follow from it."""
    note = checkpoints.sign(actor.workspace)
    log.record(actor, event, reference=reference, size=notes.read(note).size)
    return note


def _leaves(workspace: Workspace, note: str) -> Iterator[list[str]]:
    for page in tree.pages(workspace, notes.read(note).size):
        yield list(page.values_list("leaf", flat=True))
