"""The agents that a workspace knows, and the template that each one's new scopes start with."""

from django.db import transaction
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from memory import prompt
from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Agent, Conversation
from memory.store.templates import FALLBACK

LIMIT = f"{prompt.MAX_LINES} lines and {prompt.MAX_BYTES // 1024} KB"


@action(May.MANAGE, "agents.known", "List agents")
def known(*, actor: Actor) -> list[tuple[str, Agent | None]]:
    """Each name with its own settings, if it has any. The fallback comes first."""
    own = {agent.name: agent for agent in Agent.objects.filter(workspace=actor.workspace)}
    talked = Conversation.objects.filter(workspace=actor.workspace).values_list("agent", flat=True)
    others = sorted({*own, *talked.distinct()} - {"", FALLBACK}, key=lambda name: (name.casefold(), name))
    return [(name, own.get(name)) for name in [FALLBACK, *others]]


@action(May.MANAGE, "agents.find", "Read an agent’s template")
def find(*, actor: Actor, name: str) -> Agent | None:
    """Returns None if the agent has no template of its own."""
    return Agent.objects.filter(workspace=actor.workspace, name=identifiers.check_name(name, "agent")).first()


@action(May.MANAGE, "agents.set_template", "Change an agent’s template")
@transaction.atomic
def set_template(*, actor: Actor, name: str, template: str) -> Agent:
    """Saves it, or raises Invalid if it is too long. A blank one turns seeding off for new scopes."""
    text = template.replace("\r\n", "\n").replace("\r", "\n") if template.strip() else ""
    content = text.encode()
    if prompt.head(content) != content:
        lines = len(content.splitlines())
        raise Invalid(
            f"A prompt takes at most {LIMIT} ({prompt.MAX_BYTES:,} bytes). "
            f"This template has {lines:,} line{'' if lines == 1 else 's'} and {len(content):,} bytes.",
            field="template",
        )
    agent, _ = Agent.objects.update_or_create(
        {"template": text, "updated_at": timezone.now()},
        workspace=actor.workspace,
        name=identifiers.check_name(name, "agent"),
    )
    log.record(actor, Event.TEMPLATE_CHANGED, template="own" if text else "off", bytes=len(content))
    return agent


@action(May.MANAGE, "agents.use_default", "Reset an agent’s template")
@transaction.atomic
def use_default(*, actor: Actor, name: str) -> None:
    """Follow the fallback again. The fallback itself goes back to the stock text."""
    if agent := find(actor=actor, name=name):
        agent.delete()
        log.record(actor, Event.TEMPLATE_CHANGED, template="default")
