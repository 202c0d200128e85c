"""The MEMORY.md that a scope starts with."""

from memory.models import Agent, Workspace

# The template of this agent serves any session or call that names no agent, or one with no template set.
FALLBACK = "default"
STOCK = """# Memory

This file is loaded into every prompt. Keep it an index: one line for each thing worth remembering about
this person, with the path of a file for anything longer. Never record a password or other secret.
"""


def text(workspace: Workspace, agent: str) -> str:
    """Returns the agent's template. It is empty if an admin has turned seeding off."""
    agents = Agent.objects.filter(workspace=workspace, name__in=[agent, FALLBACK])
    stored = dict(agents.values_list("name", "template"))
    return stored.get(agent, stored.get(FALLBACK, STOCK))
