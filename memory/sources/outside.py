"""What a source outside the console's database adds to the protocol: its settings."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from django.conf import settings
from django.db import connection
from filelock import FileLock

from memory import disk, transcripts
from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Workspace
from memory.sources.base import Item, Source, SourceError
from memory.store.subjects import Subject

# The project and environment of everything in a store that has neither.
PLACE = identifiers.DEFAULT_PROJECT, identifiers.DEFAULT_ENVIRONMENT
AMBIGUOUS = (
    "It holds data under a name that could be this person’s or another’s: the same ID or UUID, with or without "
    "“user:” in front. If both are theirs, put both on the request."
)


class Setting(NamedTuple):
    name: str  # For `--set NAME=VALUE`.
    label: str  # For the form.
    help: str
    default: str | None = None  # None if it is required.
    secret: bool = False  # Never shown again.


class Outside(Source):
    """Making one does no I/O. An instance serves one page, command or run, in one thread at a time."""

    title: ClassVar[str]
    settings: ClassVar[tuple[Setting, ...]]

    def __init__(self, workspace: Workspace, name: str, config: Mapping[str, str]) -> None:
        self.workspace, self.name, self.config = workspace, name, config

    @classmethod
    def clean(cls, config: dict[str, str]) -> dict[str, str]:
        """The values to store, such as paths made absolute. Raises Invalid, with `field`, for a wrong one."""
        return config

    def line(self, item: Item, messages: list[Any], owner_key: str = "") -> bytes:
        """One of this source's conversations, for an export."""
        return transcripts.line(
            conversation_id=item.name,
            owner_key=owner_key or item.owner,
            project=item.project,
            environment=item.environment,
            agent=item.agent,
            created_at=item.created_at,
            source=self.name,
            messages=transcripts.dumps(messages),
        )


def typed_uuids(subject: Subject) -> set[str]:
    """A typed UUID is read as a member's, but apps give UUIDs to users too: `user:<uuid>` may be meant.

    Reading it lost its case, so both spellings are given.
    """
    uuids = identifiers.suffixes(subject.asked, identifiers.MEMBER)
    spelt = (spelling for each in uuids for spelling in (each, each.upper()))
    return {each for each in spelt if identifiers.USER + each not in subject.ids}


def absolute(text: str) -> str:
    """A worker does not run in the folder where the operator typed the path."""
    return str(Path(text).expanduser().resolve())


def require(condition: object, field: str, message: str) -> None:
    if not condition:
        raise Invalid(f"{field}: {message}", field=field)


def moment(value: object) -> datetime | None:
    """A time in ISO form, in UTC unless it says otherwise. None for anything else."""
    try:
        parsed = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


@contextmanager
def in_turn() -> Iterator[None]:
    """Keep other workers, on any host, out while a file is read and replaced. They would undo the change."""
    if connection.vendor != "postgresql":
        with FileLock(settings.DATA_DIR / "rewrite.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(hashtext('expunge:rewrite'))")
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(hashtext('expunge:rewrite'))")


@contextmanager
def on_disk() -> Iterator[None]:
    """Say why the disk failed, without the path, which may name a person."""
    try:
        yield
    except disk.WrittenMeanwhile:
        raise SourceError(
            "An agent wrote to a file while it was being changed.", code="written_meanwhile"
        ) from None
    except OSError as error:
        raise SourceError(f"Its files cannot be used: {error.strerror or type(error).__name__}.") from None
