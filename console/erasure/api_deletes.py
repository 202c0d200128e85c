"""The deletes that a program with the `erase` scope may make. They reach the built-in store only."""

from dataclasses import dataclass, replace
from datetime import datetime

from django.db import transaction

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import direct, holds
from console.erasure.models import Erasure, Result
from console.erasure.targets import Target
from console.people import ownership
from memory.errors import Refused
from memory.identity import identifiers
from memory.models import Conversation
from memory.sources.base import Kind
from memory.sources.kinds import builtin
from memory.store import sessions
from memory.store.subjects import resolve


@dataclass(frozen=True)
class Deleted:
    files: int = 0
    conversations: int = 0
    members: int = 0
    reference: str | None = None  # Of the erasure and its receipt; None if nothing was held.


@action(May.ERASE, "deletes.memory", "Delete memory")
def memory(*, actor: Actor, owner: str, project: str = "", environment: str = "") -> Deleted:
    """A user's files with their sessions' own, or with a `conv:` owner only that session's."""
    target = Target((owner,), kinds=(Kind.FILES,), project=project, environment=environment)
    return erase(actor, target, _scope(owner))


@action(May.ERASE, "deletes.file", "Delete a file")
def file(*, actor: Actor, owner: str, project: str, environment: str, path: str, as_of: datetime) -> Deleted:
    """One file in one scope. `as_of` is its `written_at`: a later write is left."""
    subject = resolve(actor.workspace, [owner])
    key = next(iter(subject.members), owner)
    target = Target((owner,), kinds=(Kind.FILES,), project=project, environment=environment)
    return erase(
        actor,
        replace(target, owner=key, path=path, as_of=as_of.isoformat()),
        "file",
        finish_soon=False,
    )


@action(May.ERASE, "deletes.everything_of", "Delete a user or session")
def everything_of(*, actor: Actor, owner: str, project: str = "", environment: str = "") -> Deleted:
    """A user with their sessions and memory, or with a `conv:` owner that session and its own memory."""
    return erase(actor, Target((owner,), project=project, environment=environment), _scope(owner))


@action(May.USE_STORE, "deletes.compact", "Compact a conversation")
def compact(*, actor: Actor, conversation_id: str, summary: str, began: datetime) -> Conversation:
    """Compacting destroys the messages, so it passes the hold check too."""
    workspace, source = actor.workspace, builtin.Builtin(actor.workspace)
    in_force = holds.ActiveHolds(workspace, source)
    own = identifiers.conversation_key(conversation_id)
    with transaction.atomic():
        if not in_force.unchanged():
            in_force = holds.ActiveHolds(workspace, source, follow_links=False)
        conversation = sessions.locked(workspace, conversation_id, began)
        items = source.find(resolve(workspace, [own])).items
        items = [item for item in items if item.kind == Kind.CONVERSATIONS]
        if any(map(in_force.owes, items)):
            raise Refused(
                "A copy of this conversation is owed, so it cannot be compacted yet.", code="copy_owed"
            )
        if any(map(in_force.covers, items)):
            raise Refused("A legal hold covers this conversation, so it cannot be compacted.", code="held")
        count = conversation.message_count
        sessions.compact(conversation, summary)
        subjects = sorted({*workspace.pseudonyms([own]), *ownership.pseudonyms(workspace, source, items)})
        log.record(actor, Event.COMPACTED, subjects=subjects, messages=count)
    return conversation


def erase(actor: Actor, target: Target, scope: str, *, finish_soon: bool = True) -> Deleted:
    erasure = direct.erase(actor, replace(target, only=(builtin.NAME,)), scope, finish_soon=finish_soon)
    return counted(erasure) if erasure else Deleted()


def counted(erasure: Erasure) -> Deleted:
    """Refuses unless the read-back found nothing left."""
    row = erasure.results.get()
    if row.result != Result.VERIFIED:
        code = "held" if row.result == Result.RETAINED else "incomplete"
        raise Refused(
            f"{erasure.reference} did not delete everything. {' '.join(row.notes)}".strip(), code=code
        )
    counts = (row.counts.get(kind, 0) for kind in (Kind.FILES, Kind.CONVERSATIONS, Kind.IDENTITY))
    files, conversations, members = counts
    return Deleted(files, conversations, members, erasure.reference)


def _scope(owner: str) -> str:
    return "session" if owner.startswith(identifiers.CONVERSATION) else "user"
