"""Sessions, and deleting a session, a user or an agent."""

from datetime import datetime
from typing import Any
from uuid import uuid4

from ninja import Field, Query, Schema, Status
from pydantic import field_validator

from console.accounts.roles import May
from console.api import base, places
from console.api.base import Call, Strict
from console.api.memory import Erased
from console.api.places import Using, Where
from console.desk import removals
from console.erasure import api_deletes
from console.people import content, lookups
from memory.errors import Refused, TooLarge
from memory.identity import identifiers
from memory.models import Conversation
from memory.store import limits, sessions
from memory.store.files import Scope
from memory.store.importing import records

router = base.router("Sessions, users and agents")


class Start(Strict):
    id: str | None = Field(None, description="Default: a new UUID.")
    user_id: str | None = Field(None, description="Without it, the session’s memory is its own.")
    agent: str | None = None
    project: str | None = None
    environment: str | None = None
    restricted: bool = Field(
        False, description="Staff read it only with the person’s consent or a legal duty."
    )


class Messages(Strict):
    messages: list[dict[str, Any]] = Field(
        description="In the common chat format. Unknown keys are kept.", max_length=limits.MAX_APPENDED
    )

    @field_validator("messages", mode="before")
    @classmethod
    def few_enough(cls, messages: Any) -> Any:
        if isinstance(messages, list) and len(messages) > limits.MAX_APPENDED:
            raise TooLarge(f"One call can add at most {limits.MAX_APPENDED:,} messages. Send them in parts.")
        return messages


class Summary(Strict):
    summary: str = Field(min_length=1)


class Mark(Strict):
    restricted: bool


class Session(Schema):
    id: str = Field(validation_alias="key")
    owner_key: str
    agent: str
    project: str
    environment: str
    restricted: bool
    message_count: int
    created_at: datetime
    updated_at: datetime


class AgentErased(Erased):
    channels: dict[str, str] = Field(
        description="Each Slack channel with memory, and the request that offers it for erasure."
    )


@router.post("/sessions", response={200: Session, 201: Session})
def start_session(request: Call, body: Start, where: Query[Where]) -> Status[Conversation]:
    """Start a conversation, and seed its scope. Needs `store`. Starting it again for the same owner gives 200."""
    workspace = base.permit(request, May.USE_STORE).workspace
    key = str(uuid4()) if body.id is None else body.id
    owner = places.session_owner(key) if body.user_id is None else places.user_id(body.user_id)
    named = (
        where.named() | Using(project=body.project, environment=body.environment, agent=body.agent).named()
    )
    conversation, created = sessions.start(
        Scope(workspace, owner, **named), key, body.restricted, request.began
    )
    return Status(201 if created else 200, conversation)


@router.post("/sessions/{id:session_id}/messages", response=Session)
def add_messages(request: Call, session_id: str, body: Messages, where: Query[Where]) -> Conversation:
    """Append messages, exactly as they are written. Needs `store`."""
    workspace = base.permit(request, May.USE_STORE).workspace
    place = sessions.place_of(workspace, session_id)
    if place.session and any(getattr(place, name) != value for name, value in where.named().items()):
        raise Refused("That session is in another project or environment.", code="wrong_place")
    spelt = records.one(request.body).spellings["messages"]
    return sessions.append(workspace, session_id, spelt, len(body.messages), request.began)


@router.post("/sessions/{id:session_id}/compact", response=Session)
def compact_session(request: Call, session_id: str, body: Summary) -> Conversation:
    """Replace the messages with a summary. Memory stays whole. Needs `store`; a hold gives 409."""
    return api_deletes.compact(
        actor=request.auth, conversation_id=session_id, summary=body.summary, began=request.began
    )


@router.patch("/sessions/{id:session_id}", response=Mark)
def restrict_session(request: Call, session_id: str, body: Mark) -> Mark:
    """Mark a conversation restricted, or take the mark off. Needs `store`."""
    person = lookups.look_up(actor=request.auth, ids=[places.session_owner(session_id)])
    content.restrict(
        actor=request.auth, person=person, conversation_id=session_id, restricted=body.restricted
    )
    return body


@router.delete("/sessions/{id:session_id}", response=Erased)
def delete_session(request: Call, session_id: str, where: Query[Where]) -> Erased:
    """Delete the conversation and its own memory. Its user keeps theirs. Needs `erase`; a hold gives 409."""
    return Erased.of(
        api_deletes.everything_of(actor=request.auth, owner=places.session_owner(session_id), **where.named())
    )


@router.delete("/users/{id:user_id}", response=Erased)
def delete_user(request: Call, user_id: str, where: Query[Where]) -> Erased:
    """Delete the user, their IDs, sessions and memory. Needs `erase`; a hold gives 409."""
    return Erased.of(
        api_deletes.everything_of(actor=request.auth, owner=places.user_id(user_id), **where.named())
    )


@router.delete("/agents/{id:agent_id}", response=AgentErased)
def delete_agent(request: Call, agent_id: str) -> AgentErased:
    """Delete the agent, its sessions and their own memory. Users keep theirs. Needs `erase`; a hold gives 409."""
    removed = removals.remove_agent(actor=request.auth, name=identifiers.check_name(agent_id, "agent"))
    return AgentErased.of(removed.deleted, channels=removed.channels)
