"""Removing an agent or a whole workspace, with the requests that this opens or ends."""

from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.models import ApiKey
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import UNDECIDED, Cause, ErasureRequest, State
from console.desk.requests import clearing, intake, workflow
from console.erasure import api_deletes, direct, holds
from console.erasure.api_deletes import Deleted
from console.erasure.models import Erasure, Origin
from console.erasure.targets import Target
from console.people.models import Lookup
from memory.errors import NotFound, Refused
from memory.identity import identifiers
from memory.models import Agent, Conversation, ExternalId, MemoryScope, Workspace
from memory.sources.kinds import builtin


@dataclass(frozen=True)
class RemovedAgent:
    deleted: Deleted
    channels: dict[str, str]  # Each Slack channel that it leaves memory in, and the request that offers it.


@action(May.ERASE, "removals.remove_agent", "Remove an agent")
def remove_agent(*, actor: Actor, name: str) -> RemovedAgent:
    """Delete an agent with its sessions and their own memory. Users' memory outlives it."""
    workspace = actor.workspace
    agent = Agent.objects.filter(workspace=workspace, name=identifiers.check_name(name, "agent"))
    conversations = Conversation.objects.filter(workspace=workspace, agent=name)
    sessions = tuple(map(identifiers.conversation_key, conversations.values_list("key", flat=True)))
    scopes = MemoryScope.objects.filter(owner__workspace=workspace)
    slack = ExternalId.objects.filter(workspace=workspace, value__startswith=identifiers.SLACK)
    used = {*slack.filter(member__owner__conversations__in=conversations).values_list("value", flat=True)}
    used.update(
        slack.filter(member__owner__scopes__in=scopes.filter(agent=name)).values_list("value", flat=True)
    )
    if not (sessions or used or agent.exists()):
        raise NotFound(f"There is no agent named “{name}”.")
    remembered = slack.filter(value__in=used, member__owner__scopes__isnull=False).values_list(
        "value", flat=True
    )
    channels = sorted(filter(identifiers.is_shared, set(remembered)))

    deleted = api_deletes.erase(actor, Target(sessions), "agent") if sessions else Deleted()
    with transaction.atomic():
        agent.delete()
        scopes.filter(agent=name).update(agent="")
        offers = {channel: _offer(actor, channel).reference for channel in channels}
        log.record(actor, Event.AGENT_REMOVED, conversations=deleted.conversations, channels=len(offers))
    return RemovedAgent(deleted, offers)


def _offer(actor: Actor, channel: str) -> ErasureRequest:
    workspace = actor.workspace
    waiting = clearing.about(workspace, workspace.pseudonyms([channel])).filter(closed_at=None).first()
    return waiting or intake.raise_request(actor, [channel], Cause.AGENT_REMOVED)


@action(May.OPERATE, "removals.delete_workspace", "Delete the workspace")
def delete_workspace(*, actor: Actor) -> Erasure:
    """Erase all of its built-in store and close it for good. Its log and receipts stay."""
    workspace = actor.workspace
    found = direct.draft(actor, Target(everyone=True, only=(builtin.NAME,)), whole=False)
    with transaction.atomic():
        workspace.lock()
        if holds.active(workspace).exists():
            raise Refused("The workspace has a legal hold in force, so nothing was deleted.", code="held")
        unfinished = Erasure.objects.filter(workspace=workspace, finished_at=None)
        if any(
            erasure.started for erasure in unfinished.filter(origin=Origin.REQUEST).defer("plan", "target")
        ):
            raise Refused("Finish or close the erasures that are under way first.", code="wrong_state")
        close_workspace(actor)
        erasure = direct.begin(actor, found, Origin.WORKSPACE, "workspace")
    direct.advance(erasure)
    return erasure


def close_workspace(actor: Actor) -> None:
    """Shut out staff and keys, and drop what the console itself holds about its members."""
    workspace = actor.workspace
    requests = workspace.erasurerequest_set
    for request in requests.filter(state__in=UNDECIDED).select_for_update():
        workflow.withdraw(actor, request, State.CANCELLED, Event.CANCELLED)
    for request in requests.all():
        clearing.clear(request)
        clearing.forget_replies(request)
    workspace.mail_set.filter(request=None).delete()
    workspace.challenge_set.all().delete()
    Erasure.objects.filter(workspace=workspace, state=Erasure.State.DONE).update(target=None, recheck_at=None)
    workspace.manualtask_set.update(description=None)
    Lookup.objects.filter(workspace=workspace).delete()
    Agent.objects.filter(workspace=workspace).delete()
    with log.changing(actor, Event.SOURCE_REMOVED):
        workspace.sources.all().delete()
    workspace.links.all().delete()
    ApiKey.objects.filter(workspace=workspace).update(revoked=True)
    Workspace.objects.filter(pk=workspace.pk).update(deleted_at=timezone.now())
    log.record(actor, Event.WORKSPACE_DELETED)
