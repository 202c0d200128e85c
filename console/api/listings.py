"""Lists of what the built-in store holds, and the export of one owner's conversations."""

from dataclasses import fields
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.http import StreamingHttpResponse
from ninja import Field, Query, Schema
from pydantic import BeforeValidator

from console.api import base
from console.api.base import Call, Parameters
from console.api.paging import Paged, Pager, page_of
from console.people import listings
from memory import transcripts
from memory.models import Member, MemoryFile

router = base.router("Lists")

JSON_LINES = "application/x-ndjson"
Timestamp = Annotated[str, BeforeValidator(transcripts.timestamp)]


def _moment(text: str) -> datetime:
    """Pydantic alone would read `2026` as seconds since 1970, and so answer that nothing is that old."""
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            "give a date or a time, such as 2026-03-01T09:00:00Z, with + written as %2B"
        ) from None


class Filters(Parameters):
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


class FileQuery(Paged, Filters):
    category: Literal["memory", "output", "file"] = Field("memory", description="Only `memory` has files.")
    name_contains: str | None = Field(
        None, description="Literal text in `memory/<environment>/<owner>/<path>`. Case counts."
    )


class ConversationQuery(Paged, Filters):
    agent: str | None = Field(None, description="Default: every agent.")


class ExportQuery(Filters):
    agent: str | None = Field(None, description="Default: every agent.")
    conversation_id: list[str] = Field([], description="Only this conversation. Repeat it for several.")
    basis: Literal["consent", "legal_duty"] | None = Field(
        None, description="Why restricted conversations may be read. It is logged."
    )


class MemberRecord(Schema):
    id: UUID = Field(validation_alias="uuid")
    owner_key: str = Field(validation_alias="key")
    external_ids: list[str]
    created_at: Timestamp

    @staticmethod
    def resolve_external_ids(member: Member) -> list[str]:
        return sorted(row.value for row in member.external_ids.all())


class FileRecord(Schema):
    name: str = Field(description="`memory/<environment>/<owner>/<path>`")
    path: str
    owner: str = Field(validation_alias="scope.owner.key", description="`member:<uuid>` or `conv:<id>`")
    project: str = Field(validation_alias="scope.project")
    environment: str = Field(validation_alias="scope.environment")
    size: int = Field(description="In bytes.")
    sha256: str
    is_template: bool = Field(description="Still the agent’s template, with nothing learned.")
    updated_at: Timestamp

    @staticmethod
    def resolve_name(file: MemoryFile) -> str:
        return listings.full_name(file)


class ConversationRecord(Schema):
    conversation_id: str = Field(validation_alias="key")
    owner_key: str = Field(description="The ID by which it named its owner.")
    owner: str = Field(validation_alias="owner.key", description="`member:<uuid>` or `conv:<id>`")
    project: str
    environment: str
    agent: Annotated[str | None, BeforeValidator(lambda name: name or None)]
    restricted: bool
    message_count: int
    size: int = Field(description="Of its messages, in bytes.")
    created_at: Timestamp
    updated_at: Timestamp


@router.get("/members", response=page_of(MemberRecord))
def list_members(request: Call, query: Query[MemberQuery]) -> dict[str, Any]:
    """The member with one external ID, or all members. Needs `store`."""
    return Pager(request, query).page(listings.members(actor=request.auth, external_id=query.external_id))


@router.get("/files", response=page_of(FileRecord))
def list_files(request: Call, query: Query[FileQuery]) -> dict[str, Any]:
    """Memory files, without their content. A member’s include the memory of their sessions. Needs `store`."""
    pager = Pager(request, query)
    rows = listings.files(
        actor=request.auth,
        filters=query.filters(),
        category=query.category,
        name_contains=query.name_contains,
    )
    return pager.page(rows)


@router.get("/conversations", response=page_of(ConversationRecord))
def list_conversations(request: Call, query: Query[ConversationQuery]) -> dict[str, Any]:
    """Conversations, without their messages. Needs `store`."""
    pager = Pager(request, query)
    return pager.page(listings.conversations(actor=request.auth, filters=query.filters()))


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
