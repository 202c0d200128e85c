"""The one module that reads and writes the built-in store's content.

Content is a memory file's bytes, and a conversation's extras and messages. Other modules choose the rows and lock
them. Some paths here skip Django's field conversion for speed, so a change to how content is stored goes here, and
not into a model field.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from django.db import connection
from django.db.models import BinaryField, BooleanField, Func, QuerySet
from django.db.models.expressions import RawSQL

from memory import prompt
from memory.identity import identifiers
from memory.models import Conversation, MemoryFile, Workspace
from memory.search import attachments
from memory.store import fast

Stored = TypeVar("Stored", MemoryFile, Conversation)
FIELDS = {MemoryFile: ("content",), Conversation: ("extras", "messages")}


def deferred(rows: QuerySet[Stored]) -> QuerySet[Stored]:
    """Returns the same rows, without loading their content."""
    return rows.defer(*FIELDS[rows.model])


def file_bytes(file: MemoryFile) -> bytes:
    return bytes(file.content)


def transcript(conversation: Conversation) -> tuple[str, str]:
    """Returns its extras and its messages, as JSON text."""
    return conversation.extras, conversation.messages


def read_files(files: QuerySet[MemoryFile], *columns: str) -> list[tuple[Any, ...]]:
    """Returns each file's `columns`, followed by its bytes."""
    return fast.rows(files.values_list(*columns, "content"))


def read_transcripts(conversations: QuerySet[Conversation], *columns: str) -> list[tuple[Any, ...]]:
    """Returns each conversation's `columns`, followed by its extras and its messages as UTF-8 bytes."""
    postgresql = connection.vendor == "postgresql"
    as_bytes = "textsend(%(expressions)s)" if postgresql else "CAST(%(expressions)s AS BLOB)"
    texts = (Func(name, template=as_bytes, output_field=BinaryField()) for name in FIELDS[Conversation])
    return fast.rows(conversations.values_list(*columns, *texts))


def read_index(workspace: Workspace, owner: str, project: str, environment: str) -> bytes | None:
    """Returns a scope's MEMORY.md, or None. Every agent's call asks for it, so the statement is prepared."""
    whose = "workspace_id = %s AND key = %s"
    if identifiers.is_external(owner):
        whose = "member_id = (SELECT member_id FROM memory_externalid WHERE workspace_id = %s AND value = %s)"
    statement = (
        "SELECT content FROM memory_memoryfile WHERE scope_id = (SELECT id FROM memory_memoryscope "
        f"WHERE owner_id = (SELECT id FROM memory_owner WHERE {whose}) "
        "AND project = %s AND environment = %s) AND path = %s"
    )
    rows = fast.prepared(statement, [workspace.pk, owner, project, environment, prompt.INDEX])
    return bytes(rows[0][0]) if rows else None


def files_that_may_match(ascii_patterns: Iterable[str]) -> QuerySet[MemoryFile]:
    """Returns the files that match a pattern in any case, or hold what could disguise a match. PostgreSQL only."""
    # `encode` writes each byte that is not ASCII with a backslash. The screen's own pattern could rule
    # those files out too, but PostgreSQL takes far longer to run it than to hand them over.
    test = """encode(content || convert_to(' ' || path, 'UTF8'), 'escape') COLLATE "C" ~* %s"""
    pattern = "|".join([*ascii_patterns, attachments.START, r"[\\%&\u001b]"])
    # The planner guesses that a bare match keeps every row, and then scans with one process.
    return MemoryFile.objects.filter(RawSQL(f"({test})::int = 1", [pattern], BooleanField()))


def set_file(file: MemoryFile, data: bytes) -> None:
    """Sets its bytes, size and SHA-256, without saving."""
    file.content, file.size, file.sha256 = data, len(data), hashlib.sha256(data).hexdigest()


def set_transcript(conversation: Conversation, extras: str, messages: str) -> None:
    """Sets its extras, messages and size, without saving."""
    conversation.extras, conversation.messages = extras, messages
    conversation.size = len(extras.encode()) + len(messages.encode())


def save(row: MemoryFile | Conversation, *other_fields: str) -> None:
    """Saves what `set_file` or `set_transcript` set on a stored row, with `written_at` and the other fields."""
    digest = ["sha256"] if isinstance(row, MemoryFile) else []
    row.save(update_fields=[*FIELDS[type(row)], "size", *digest, "written_at", *other_fields])


def insert(model: type[Stored], rows: Sequence[Stored]) -> None:
    """Inserts new rows in bulk. They may not learn their primary keys."""
    if connection.vendor != "postgresql":
        model.objects.bulk_create(rows)
        return
    # There bulk_create sends each column as one array, and escaping JSON for that takes several times
    # as long as the rest of an import.
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    statement = f"COPY {quote(model._meta.db_table)} ({columns}) FROM STDIN"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        for row in rows:
            copy.write_row([getattr(row, field.attname) for field in fields])
