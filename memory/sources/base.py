"""What a source is, and the plain values that it takes and returns."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from memory.cleanup.base import Place
from memory.errors import Problem
from memory.search.matcher import Matcher
from memory.search.passages import Part
from memory.sources.findings import Code
from memory.store.subjects import Subject


class Kind(StrEnum):
    """The kinds of data, in the order in which they are deleted: each is found through those after it."""

    MENTIONS = "mentions"  # Lines, entries and messages about the person in someone else's data.
    DERIVED = "derived"  # Embeddings, histories, index rows and other copies.
    RECORDS = "records"  # Rows, and anything else that reads as one JSON object.
    FILES = "files"
    CONVERSATIONS = "conversations"
    IDENTITY = "identity"  # The member's own row and IDs.


# What people can preview and are given a copy of.
CONTENT = (Kind.FILES, Kind.CONVERSATIONS, Kind.RECORDS)


class Mention(NamedTuple):
    document: "Item"
    part: Part
    # The line that names the person, which still marks the hit when its entry is later read as lines.
    anchor: str = ""
    because: "Item | None" = None  # For a line of an index: the hit that removes the file it points to.
    struck: bool = False  # Someone has said that it is about a namesake.


class Item(NamedTuple):
    """One thing that a source holds. It has a name and a size here, but no content."""

    kind: Kind
    owner: str
    project: str
    environment: str
    name: str  # A file's path or a conversation's ID.
    handle: str  # Whatever the source needs to read or delete it.
    size: int = 0
    created_at: datetime | None = None
    updated_at: datetime | None = None
    written_at: datetime | None = None  # By the store's own clock, where `updated_at` can be backdated.
    messages: int = 0
    agent: str = ""
    restricted: bool = False
    is_template: bool = False
    version: str = ""  # Tells apart items with one name.
    # The source cannot say whether this is there. It is deleted once, and never counted as found or left.
    unconfirmed: bool = False
    mention: Mention | None = None

    @property
    def scope(self) -> tuple[str, str, str]:
        return self.owner, self.project, self.environment

    def changed_since(self, moment: datetime) -> bool:
        return (self.written_at or self.updated_at or moment) > moment

    @property
    def identity(self) -> str:
        """What stays the same about an item when its store is restored from a backup."""
        return "\0".join((self.kind, self.owner, self.project, self.environment, self.name, self.version))


@dataclass(frozen=True)
class Listing:
    """Everything that a source holds for a subject: every page, every environment."""

    items: list[Item]
    # Sentences about data that may or may not be theirs, which is never deleted or exported. They are
    # stored and printed on receipts, so they give counts and no IDs.
    doubts: tuple[str, ...] = ()
    # Sentences of the same sort about data that is tied to nobody. They are reported, and change no result.
    remarks: tuple[str, ...] = ()

    def counts(self) -> Counter[Kind]:
        return Counter(item.kind for item in self.items if not item.unconfirmed)


@dataclass(frozen=True)
class Selection:
    """Narrows a listing. An empty field allows anything."""

    kinds: tuple[str, ...] = ()
    project: str = ""
    environment: str = ""
    updated_before: datetime | None = None

    def wants(self, kind: Kind) -> bool:
        return not self.kinds or kind in self.kinds

    def allows(self, item: Item) -> bool:
        before = self.updated_before
        return (
            self.wants(item.kind)
            and self.project in ("", item.project)
            and self.environment in ("", item.environment)
            and (before is None or (item.updated_at is not None and item.updated_at < before))
        )


@dataclass(frozen=True)
class Limit:
    """Why a source cannot prove that one kind of data is gone."""

    reason: str
    can_delete: bool
    always: bool = False  # It holds even when nothing of that kind was found.
    code: Code = Code.UNCHECKABLE


@dataclass(frozen=True)
class Scrub:
    """What was done about the bytes that deleted data leaves on a source's disk."""

    clean: bool  # None is left in its files.
    note: str
    readable: bool = False  # A query may still show some of it.


class SourceError(Problem):
    """The source could not answer. The message is stored, so it holds no ID, path or content."""

    code = "source_failed"


class Source(ABC):
    """A place that holds data about people. Every method raises SourceError when it cannot tell."""

    name: str
    # It lives in the console's database, so a delete and its log entry can share a transaction.
    local = False
    batch_size = 100
    searches = False  # It has `mentions` and `remove_mentions`.
    lists_all = False  # It has `find_all`, so retention rules work on it.
    limits: Mapping[Kind, Limit] = {}

    @abstractmethod
    def check(self) -> None:
        """Confirm that it is reachable and sees everyone's data."""

    @abstractmethod
    def find(self, subject: Subject) -> Listing:
        """List the subject's items, matching IDs exactly."""

    @abstractmethod
    def read(self, item: Item) -> bytes:
        """A file's bytes."""

    @abstractmethod
    def export(self, items: Sequence[Item]) -> Iterator[bytes]:
        """A line of `memory.transcripts` for each of these conversations, in the order given."""

    @abstractmethod
    def delete(self, items: Sequence[Item]) -> int:
        """Delete these items, all of one kind, and say how many went. A missing one is no error."""

    def conversations(self, subject: Subject) -> Listing:
        """For an export. It may give other kinds too, and the caller drops them."""
        return self.find(subject)

    def find_all(self, wanted: Selection) -> Listing:
        """Everyone's items. It may give more than is wanted, and the caller drops the rest."""
        raise SourceError("This source cannot list its data by age.", code="unsupported")

    def mentions(self, subject: Subject, matcher: Matcher) -> Listing:
        """Where other owners' data names the person."""
        raise SourceError("This source cannot search its text.", code="unsupported")

    def remove_mentions(self, items: Sequence[Item], matcher: Matcher) -> int:
        """Cut out those parts whose text is still as it was found, and no other byte. Says how many."""
        raise SourceError("This source cannot rewrite its text.", code="unsupported")

    def scrub(self) -> Scrub | None:
        """Clear freed space, after an erasure's deletes. None if the source has no way to."""
        return None

    def places(self, *, limit: int, key: str = "") -> list[Place]:
        """The largest places that can be cleaned up, or the one with this key."""
        return []

    def item_at(self, address: str) -> Item | None:
        """Whose file a place's address is, so that holds and erasure apply to its clean-up."""
        return None

    def folders(self) -> list[Path]:
        """Where on disk its places are, with its root first."""
        return []

    def names(self, owners: set[str]) -> dict[str, list[str]]:
        """The external IDs of those owner keys that are not readable as they stand."""
        return {}

    def owners(self, subject: Subject) -> set[str]:
        """Every `Item.owner` that the subject's items could have here."""
        return subject.owners

    def can_delete(self, kind: Kind) -> bool:
        return kind not in self.limits or self.limits[kind].can_delete
