"""An agent's conversations: starting one, adding to it and compacting it."""

from dataclasses import replace
from datetime import datetime

from django.db import IntegrityError, transaction
from django.db.models import OuterRef, Subquery
from django.utils import timezone

from memory import transcripts
from memory.errors import NotFound, Refused, TooLarge
from memory.identity import identifiers
from memory.models import Conversation, Owner, Workspace
from memory.store import content, fences, files, limits, templates
from memory.store.files import Scope


def place_of(workspace: Workspace, key: str) -> Scope:
    """Where a session's memory is: its user's, or else its own. An unknown session has only its own."""
    own = identifiers.conversation_key(identifiers.check_conversation_id(key))
    found = Conversation.objects.filter(workspace=workspace, key=key)
    # With no statistics on keys, PostgreSQL would plan `first()`, or a join, as a scan.
    owned = Subquery(Owner.objects.filter(pk=OuterRef("owner")).values("key"))
    for owner, project, environment, agent in found.values_list(owned, "project", "environment", "agent"):
        return Scope(workspace, owner, project, environment, agent, session=key)
    if Owner.objects.filter(workspace=workspace, key=own, heir__isnull=False).exists():
        raise NotFound("There is no such session.")  # What is left under its ID is a member's.
    return Scope(workspace, own)


@transaction.atomic
def start(place: Scope, key: str, restricted: bool, began: datetime) -> tuple[Conversation, bool]:
    """Returns the session and whether it is new. Raises Refused if its ID is in use for another owner or place."""
    workspace = place.workspace
    own = identifiers.conversation_key(identifiers.check_conversation_id(key))
    fences.check(workspace, [own], began)
    if place.owner == own:
        Owner.objects.get_or_create(workspace=workspace, key=own)
    owner = files.claim(place, began)
    taken = Refused("That session ID belongs to someone else.", code="session_taken")
    if place.owner != own and not Conversation.objects.filter(workspace=workspace, key=key).exists():
        others = Owner.objects.filter(workspace=workspace, key=own).exclude(heir=owner.member_id)
    else:
        others = Owner.objects.filter(workspace=workspace, key=place.owner, heir__isnull=False)
    if others.exists():  # Memory that outlived an earlier session with this ID.
        raise taken
    fields = {"project": place.project, "environment": place.environment, "agent": place.agent}
    try:
        conversation, created = content.deferred(Conversation.objects.all()).get_or_create(
            {"owner": owner, "owner_key": place.owner, "restricted": restricted, **fields},
            workspace=workspace,
            key=key,
        )
    except IntegrityError:
        raise taken from None
    if conversation.owner_id != owner.pk:
        raise taken
    if any(value and getattr(conversation, name) != value for name, value in fields.items()):
        raise Refused("That session has another project, environment or agent.", code="session_taken")
    if restricted and not conversation.restricted:
        conversation.restricted = True
        conversation.save(update_fields=["restricted"])
    if created and templates.text(workspace, place.agent):
        files.open_scope(place, owner)
    return conversation, created


@transaction.atomic
def append(workspace: Workspace, key: str, messages: str, count: int, began: datetime) -> Conversation:
    """Adds `messages`, a one-line JSON array of `count` objects. Raises TooLarge past the size limit."""
    conversation = locked(workspace, key, began)
    if count and conversation.message_count:
        messages = f"{content.transcript(conversation)[1][:-1]},{messages[1:]}"
    return _store(conversation, messages, conversation.message_count + count) if count else conversation


def compact(conversation: Conversation, summary: str) -> Conversation:
    """Replace a locked conversation's messages with their summary. Memory is not touched."""
    message = {"role": "system", "content": summary, "summary": True}
    return _store(conversation, transcripts.dumps([message]), 1)


def locked(workspace: Workspace, key: str, began: datetime) -> Conversation:
    """Returns the conversation, locked for a write. Raises NotFound, or Refused while it is being erased."""
    place = place_of(workspace, key)
    fences.check(workspace, [identifiers.conversation_key(key)], began)
    files.claim(replace(place, session=key), began)
    return Conversation.objects.select_for_update().get(workspace=workspace, key=key)


def _store(conversation: Conversation, messages: str, count: int) -> Conversation:
    extras, _ = content.transcript(conversation)
    content.set_transcript(conversation, extras, messages)
    conversation.message_count = count
    if conversation.size > limits.MAX_CONVERSATION:
        raise TooLarge(f"A conversation holds at most {limits.MAX_CONVERSATION // 2**20} MiB. Compact it.")
    conversation.updated_at = conversation.written_at = timezone.now()
    content.save(conversation, "message_count", "updated_at")
    return conversation
