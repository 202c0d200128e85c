"""From a route's user or session, and its query, to a scope in the store."""

from dataclasses import replace

from ninja import Field

from console.api.base import Call, Parameters
from memory.errors import Invalid
from memory.identity import identifiers
from memory.store import sessions
from memory.store.files import Scope


class Where(Parameters):
    project: str | None = Field(
        None, description="Default: the session’s, or `default`. Reports and deletes: all."
    )
    environment: str | None = Field(
        None, description="Default: the session’s, or `production`. Reports and deletes: all."
    )

    def named(self) -> dict[str, str]:
        """Returns those of project, environment and agent that were given. Raises Invalid for a bad name."""
        given = self.model_dump(include={"project", "environment", "agent"}, exclude_none=True)
        return {name: identifiers.check_name(value, name) for name, value in given.items()}


class Using(Where):
    agent: str | None = Field(
        None, description="Whose template a new scope starts with. Default: the session’s."
    )


def user_id(text: str) -> str:
    """Returns the ID with its prefix; a bare one, even a UUID, is the app's own.

    Raises Invalid rather than trim or correct it, since that could merge two users.
    """
    value = text if ":" in text else identifiers.USER + text
    if value.startswith(identifiers.EMAIL) and identifiers.address_in(value):
        return value.lower()
    if identifiers.parse_id(value) != value or value.startswith(identifiers.CONVERSATION):
        raise Invalid(f"“{text}” is not a user’s exact ID.")
    return value


def of_user(request: Call, text: str, where: Where) -> Scope:
    return Scope(request.auth.workspace, user_id(text), **where.named())


def of_session(request: Call, key: str, where: Where) -> Scope:
    return replace(sessions.place_of(request.auth.workspace, key), **where.named())  # type: ignore[arg-type]


def session_owner(key: str) -> str:
    """Returns the owner of what is scoped to one session alone."""
    return identifiers.conversation_key(identifiers.check_conversation_id(key))
