"""Lists of what the built-in store holds, and the export of one owner's conversations."""

from dataclasses import fields
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.http import StreamingHttpResponse
from ninja import Field, Query, Schema
from pydantic import BeforeValidator

from console.api import base
from console.api.base import Call
from console.api.paging import Paged, Pager
from console.people import listings
from memory import transcripts
from memory.models import Conversation, Member, MemoryFile

router = base.router("Lists")

JSON_LINES = "application/x-ndjson"


def _moment(text: str) -> datetime:
    """Pydantic alone would read `2026` as seconds since 1970, and so answer that nothing is that old."""
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            "give a date or a time, such as 2026-03-01T09:00:00Z, with + written as %2B"
        ) from None


class Narrowing(Schema):
    owner_key: str | None = Field(None, description="A `member:<uuid>`, a `conv:<id>` or an external ID.")
    external_id: str | None = Field(
        None, description="Such as `user:cust-123`. Covers the member’s other IDs."
    )
    project: str | None = Field(None, description="Default: every project.")
    environment: str | None = Field(None, description="Default: every environment.")
    updated_before: Annotated[datetime, BeforeValidator(_moment)] | None = Field(
        None, description="An ISO 8601 date or time, in UTC unless it names a zone."
    )

    def filters(self) -> listings.Filters:
        return listings.Filters(**self.model_dump(include={field.name for field in fields(listings.Filters)}))


class MemberQuery(Paged):
    external_id: str | None = Field(None, description="Such as `user:cust-123`. It must match exactly.")


class FileQuery(Paged, Narrowing):
    category: Literal["memory", "output", "file"] = Field("memory", description="Only `memory` has files.")
    name_contains: str | None = Field(
        None, description="Literal text in `memory/<environment>/<owner>/<path>`. Case counts."
    )


class ConversationQuery(Paged, Narrowing):
    agent: str | None = Field(None, description="Default: every agent.")


class ExportQuery(Narrowing):
    agent: str | None = Field(None, description="Default: every agent.")
    conversation_id: list[str] = Field([], description="Only this conversation. Repeat it for several.")
    basis: Literal["consent", "legal_duty"] | None = Field(
        None, description="Why restricted conversations may be read. It is logged."
    )


class MemberRecord(Schema):
    id: UUID
    owner_key: str
    external_ids: list[str]
    created_at: str


class FileRecord(Schema):
    name: str = Field(description="`memory/<environment>/<owner>/<path>`")
    path: str
    owner: str = Field(description="`member:<uuid>` or `conv:<id>`")
    project: str
    environment: str
    size: int = Field(description="In bytes.")
    sha256: str
    is_template: bool = Field(description="Still the agent’s template, with nothing learned.")
    updated_at: str


class ConversationRecord(Schema):
    conversation_id: str
    owner_key: str = Field(description="The ID by which it named its owner.")
    owner: str = Field(description="`member:<uuid>` or `conv:<id>`")
    project: str
    environment: str
    agent: str | None
    restricted: bool
    message_count: int
    size: int = Field(description="Of its messages, in bytes.")
    created_at: str
    updated_at: str


class MemberPage(Schema):
    records: list[MemberRecord]
    next: str | None


class FilePage(Schema):
    records: list[FileRecord]
    next: str | None


class ConversationPage(Schema):
    records: list[ConversationRecord]
    next: str | None


@router.get("/members", response=MemberPage)
def list_members(request: Call, query: Query[MemberQuery]) -> dict[str, Any]:
    """The member with one external ID, or all members. Needs `store`."""
    return Pager(request, query).page(
        listings.members(actor=request.auth, external_id=query.external_id), _member
    )


@router.get("/files", response=FilePage)
def list_files(request: Call, query: Query[FileQuery]) -> dict[str, Any]:
    """Memory files, without their content. A member’s include the memory of their sessions. Needs `store`."""
    pager = Pager(request, query)
    rows = listings.files(
        actor=request.auth,
        filters=query.filters(),
        category=query.category,
        name_contains=query.name_contains,
    )
    return pager.page(rows, _file)


@router.get("/conversations", response=ConversationPage)
def list_conversations(request: Call, query: Query[ConversationQuery]) -> dict[str, Any]:
    """Conversations, without their messages. Needs `store`."""
    pager = Pager(request, query)
    return pager.page(listings.conversations(actor=request.auth, filters=query.filters()), _conversation)


_EXPORTED = {
    "description": "JSON Lines: one conversation a line, oldest first.",
    "content": {JSON_LINES: {"schema": {"type": "string"}}},
    "headers": {
        name: {"description": meaning, "schema": {"type": "integer"}}
        for name, meaning in [
            ("X-Conversations", "How many lines to expect."),
            ("X-Conversations-Withheld", "How many restricted conversations were left out."),
        ]
    },
}


@router.get("/conversations/export", response=None, openapi_extra={"responses": {200: _EXPORTED}})
def export_conversations(request: Call, query: Query[ExportQuery]) -> StreamingHttpResponse:
    """One owner’s conversations with their messages. Give `owner_key` or `external_id`. Needs `store`."""
    export = listings.export(
        actor=request.auth, filters=query.filters(), conversation_ids=query.conversation_id, basis=query.basis
    )
    counts = {"X-Conversations": export.conversations, "X-Conversations-Withheld": export.withheld}
    return StreamingHttpResponse(export.lines, content_type=JSON_LINES, headers=counts)


def _member(member: Member) -> dict[str, Any]:
    return {
        "id": member.uuid,
        "owner_key": member.key,
        "external_ids": sorted(row.value for row in member.external_ids.all()),
        "created_at": transcripts.timestamp(member.created_at),
    }


def _file(file: MemoryFile) -> dict[str, Any]:
    return {
        "name": listings.full_name(file),
        "path": file.path,
        "owner": file.scope.owner.key,
        "project": file.scope.project,
        "environment": file.scope.environment,
        "size": file.size,
        "sha256": file.sha256,
        "is_template": file.is_template,
        "updated_at": transcripts.timestamp(file.updated_at),
    }


def _conversation(conversation: Conversation) -> dict[str, Any]:
    return {
        "conversation_id": conversation.key,
        "owner_key": conversation.owner_key,
        "owner": conversation.owner.key,
        "project": conversation.project,
        "environment": conversation.environment,
        "agent": conversation.agent or None,
        "restricted": conversation.restricted,
        "message_count": conversation.message_count,
        "size": conversation.size,
        "created_at": transcripts.timestamp(conversation.created_at),
        "updated_at": transcripts.timestamp(conversation.updated_at),
    }
