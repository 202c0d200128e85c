"""What a source is, and the plain values that it takes and returns."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from memory import transcripts
from memory.errors import NotFound
from memory.identity import identifiers
from memory.identity.subject import Subject
from memory.search.matcher import Matcher
from memory.search.passages import Part
from memory.sources.errors import SourceError
from memory.sources.findings import Code, Finding

CLAIMED, STRUCK = "claimed", "struck"
# The project and environment of everything in a store that has neither.
PLACE = identifiers.DEFAULT_PROJECT, identifiers.DEFAULT_ENVIRONMENT


class Kind(StrEnum):
    """The kinds of data, in the order in which they are deleted: each is found through those after it."""

    MENTIONS = "mentions"  # Lines, entries and messages about the person in someone else's data.
    DERIVED = "derived"  # Embeddings, histories, index rows and other copies.
    RECORDS = "records"  # Rows, and anything else that reads as one JSON object.
    FILES = "files"
    CONVERSATIONS = "conversations"
    IDENTITY = "identity"  # The member's own row and IDs.


# What staff can preview, and a person is given a copy of.
CONTENT = (Kind.FILES, Kind.CONVERSATIONS, Kind.RECORDS)


class Mention(NamedTuple):
    document: "Item"
    part: Part
    # The line that names the person, which still marks the hit when its entry is later read as lines.
    anchor: str = ""
    because: "Item | None" = None  # For a line of an index: the hit that removes the file it points to.
    matcher: Matcher | None = None  # What found it, and finds it again for the cut.
    enclosed: bool = False  # It lies in a block or a file that goes.
    struck: bool = False  # Someone has said that it is about a namesake.
    claimed: bool = False  # It is a weaker form, which someone has said is about the person.


class Item(NamedTuple):
    """One thing that a source holds. It has a name and a size here, but no content."""

    kind: Kind
    owner: str  # Empty if the source ties it to nobody.
    project: str
    environment: str
    name: str  # A file's path or a conversation's ID.
    # Whatever the source needs to read or delete it. An item and what is derived from it have the same.
    handle: str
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
    named: tuple[str, ...] = ()  # Every user that the source records in it, as the source spells them.
    within: str = ""  # The ID of the conversation that it belongs to, if that is not its name.
    group: str = ""  # Its namespace or folder, by which it can be declared shared.
    fixed: bool = False  # The source cannot delete this one.
    leftover: bool = False  # One of the library's own deletes left it behind.
    undecodable: bool = False  # Some of it is encrypted, or is not plain data.
    shared: bool = False  # The source's own settings say that it belongs to no one person.
    kept: bool = False  # They say that it is kept, on a legal ground.
    stands_for: int = 1  # In an inventory, how many items it counts as.
    expires_as: Kind | None = None  # The kind whose retention rule it is under, if that is not its own.
    # For a source whose items refer to each other.
    rank: int = 0  # Lower ones are deleted first.
    after: tuple[str, ...] = ()  # The handles of the items without whose deletion it must stay.
    # For an erasure to keep and give back: see `Relational`. Any other source gets them as conversations.
    keys: tuple[str, ...] = ()
    session: str = ""  # A further ID of its conversation, such as the whole of `ana:8`. A hold on it counts.

    @property
    def scope(self) -> tuple[str, str, str]:
        return self.owner, self.project, self.environment

    @property
    def conversation(self) -> str:
        """The ID of the conversation that it is, or belongs to. Empty if there is none."""
        if self.kind == Kind.CONVERSATIONS:
            return self.within or self.name
        own = self.owner.startswith(identifiers.CONVERSATION)
        return self.within or (self.owner.removeprefix(identifiers.CONVERSATION) if own else "")

    def changed_since(self, moment: datetime) -> bool:
        return (self.written_at or self.updated_at or moment) > moment

    def is_renewed(self, updated_at: datetime | None) -> bool:
        """Whether it was listed to expire and has since been written to, given its time as it is now."""
        return bool(self.expires_as and self.updated_at and updated_at and updated_at > self.updated_at)

    @property
    def identity(self) -> str:
        """What stays the same about an item when its store is restored from a backup."""
        return "\0".join((self.kind, self.owner, self.project, self.environment, self.name, self.version))


def filed_under(subject: Subject, items: Iterable[Item]) -> list[Item]:
    """Returns those that a store with bare names gives to the subject, or to a conversation that was named."""
    asked = subject.named_conversations
    return [
        item
        for item in items
        if (item.owner and subject.names.has_name(item.named[0])) or (item.within and item.within in asked)
    ]


class Piece(NamedTuple):
    """Some of a source's text, decoded, with where it lies."""

    item: Item
    content: bytes  # A conversation's is its messages, as a JSON array.
    labels: str = ""  # Fields that a program wrote, as JSON. What only they hold is a possible match.


class Why(StrEnum):
    """What makes something a possible match."""

    OTHER_READING = "It is filed under a name that may be theirs, with or without a prefix such as “user:”."
    OTHER_CASE = "Their ID finds nothing, and this one differs from it only in case or by a prefix."
    SAME_ADDRESS = (
        "It is filed under their address, in another case or form, or one that another account shares."
    )
    LINKED_TO_SEVERAL = "A link leads to this ID, but it may be someone else’s."
    RESPELT = "It is filed under a name that may be how the app spells their ID."
    DEEPER = "It lies below their namespace, where the app may file other people."
    SEVERAL = "It is tied to this person and to someone else."
    EITHER = "By the source’s pattern its name could be theirs, or another user’s."
    UNCONFIRMED_ACCOUNT = "A link gives it to an account that is not confirmed as the person’s."
    WHICH_SOURCE = "A link gives this ID, but several sources use such IDs. Limit the link to its source."
    CONFLICT = "The source and a link disagree on whose it is."
    UNLISTED = "It is filed under one of their IDs, but the source does not list it as theirs."
    NAMED = "It records their ID, but not as its only owner."
    IN_NAME = "Its name holds their ID or name."
    IN_TEXT = "It is tied to nobody, and its text holds their ID, address or name."
    SAME_SESSION = "It names no user, but it lies in a session of theirs."
    SAME_CONVERSATION = "It has the ID of a conversation that was asked for, but is filed under another user."
    HINT = "It holds a short form of their ID, or a name or address that is not known to be theirs alone."
    OTHER_ID = "This source ties them to an ID that is not on the request. If it is theirs, add it."
    CASCADE = "Deleting the person’s rows would take these too, and the map does not say whose they are."
    UNRECOGNISED = "Expunge does not recognise or follow it, and it may hold their data."


class Doubt(NamedTuple):
    """A possible match: what may be the person's or someone else's. It is left alone until staff decide."""

    why: Why
    name: str  # What staff know it by. With `owner`, it must stay the same from one listing to the next.
    items: tuple[Item, ...] = ()  # What claiming it adds to the plan.
    owner: str = ""
    excerpt: str = ""
    # The survey sets these.
    key: str = ""
    decision: str = ""  # `claimed`, `struck` or empty.


@dataclass(frozen=True)
class Listing:
    """Everything that a source holds for a subject: every page, every environment."""

    items: list[Item]
    doubts: Sequence[Doubt] = ()
    findings: Sequence[Finding] = ()
    aliases: Sequence[str] = ()  # The source's own keys and addresses for them, which are searched for too.

    def counts(self) -> Counter[Kind]:
        return Counter(item.kind for item in self.items if not item.unconfirmed)


@dataclass(frozen=True)
class Limit:
    """Why a source cannot prove that one kind of data is gone."""

    reason: str
    can_delete: bool
    always: bool = False  # It holds even when nothing of that kind was found.
    code: Code = Code.UNCHECKABLE


class NotYet(SourceError):
    """An erasure should look again in `seconds`. To anything else it is a failure like any other.

    From `delete`, `accepted` has the items that the store will delete in its own time. They are not sent again,
    and are counted when they have gone.
    """

    def __init__(self, reason: str, seconds: float, *, accepted: Sequence[Item] = ()) -> None:
        super().__init__(reason)
        self.seconds, self.accepted = seconds, accepted


class Settings(BaseModel):
    """A kind's settings. Forms show each field's title and description, and never one with `repr=False`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    label: str = Field(
        "",
        max_length=100,
        title="Name in letters",
        description="What the person reads, such as “our chat assistant”",
    )


class Source(ABC):
    """A place that holds data about people. Every method raises SourceError when it cannot tell.

    Making one does no I/O. An instance serves one page, command or run, in one thread at a time.
    """

    title: ClassVar[str]
    settings: Settings  # A kind annotates this with its own class.
    # It lives in the console's database, so a delete and its log entry can share a transaction.
    local = False
    bare_names = False  # It may know a user by the external ID without `user:`.
    all_owned = False  # Everything in it has an owner by design, so a look-up need not take its inventory.
    searchable = True  # It can give all of its text.
    holds: ClassVar[tuple[Kind, ...]] = (Kind.FILES, Kind.CONVERSATIONS)  # For the data-handling page.
    batch_size = 100
    limits: Mapping[Kind, Limit] = {}
    max_wait = timedelta(hours=24)  # From its first `NotYet`. Then the erasure needs attention.

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.settings = name, settings

    @abstractmethod
    def check(self) -> None:
        """Raises SourceError unless it is reachable and sees everyone's data."""

    @abstractmethod
    def find(self, subject: Subject) -> Listing:
        """List what is filed under exactly the subject's IDs, and the conversations that are named in them."""

    @abstractmethod
    def inventory(self) -> Iterable[Item]:
        """Every item that it holds, whoever's it is."""

    @abstractmethod
    def read(self, item: Item) -> bytes:
        """A file's bytes, a record as a JSON object, or a conversation's messages as a JSON array on one line.

        Raises NotFound if it has gone.
        """

    @abstractmethod
    def delete(self, items: Sequence[Item]) -> int:
        """Deletes these items, all of one kind, and returns how many went. A missing one is no error."""

    def read_each(self, items: Sequence[Item]) -> Iterator[bytes | None]:
        """What `read` gives for each of these files or records in turn, or None for one that has gone."""
        for item in items:
            try:
                yield self.read(item)
            except NotFound:
                yield None

    def lingering(self, handles: Collection[str]) -> set[str]:
        """Of the items whose delete was accepted, those with a part still there, which `find` may not show."""
        return set()

    def scan(self, wanted: Matcher) -> Iterator[Piece]:
        """All of its text, earlier versions included. It may leave out what `wanted.may_find` rules out."""
        for item in self.inventory():
            if item.kind in CONTENT:
                with suppress(NotFound):
                    yield Piece(item, self.read(item))

    def export(self, items: Sequence[Item]) -> Iterator[bytes]:
        """A line of `memory.transcripts` for each of these conversations that is still there, in order."""
        for item in items:
            with suppress(NotFound):
                yield self.line(item, self.read(item))

    def line(self, item: Item, messages: bytes, owner_key: str = "", extras: str = "") -> bytes:
        return transcripts.line(
            conversation_id=item.name,
            owner_key=owner_key or item.owner,
            project=item.project,
            environment=item.environment,
            agent=item.agent,
            created_at=item.created_at,
            source=self.name,
            restricted=item.restricted,
            messages=messages,
            extras=extras,
            updated_at=item.updated_at,
        )

    def names(self, owners: set[str]) -> dict[str, list[str]]:
        """The external IDs of those owner keys that are not readable as they stand."""
        return {}

    def owners(self, subject: Subject) -> set[str]:
        """Every `Item.owner` that the subject's items could have here."""
        return subject.owners

    def ids_like(self, fragments: set[str]) -> Iterable[str]:
        """The IDs that it knows and its inventory does not show: at least those that hold a fragment in any case."""
        return ()

    @property
    def label(self) -> str:
        return self.settings.label or self.name

    def can_delete(self, kind: Kind) -> bool:
        return kind not in self.limits or self.limits[kind].can_delete
