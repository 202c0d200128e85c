"""What only some sources can do. A kind inherits those that it has, beside `Source`."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from memory.identity.subject import Subject
from memory.search import removal
from memory.search.matcher import Matcher
from memory.search.passages import Part
from memory.sources.base import Item, Kind, Listing

if TYPE_CHECKING:
    from memory.cleanup.base import Place

Edit = Callable[[bytes], bytes | None]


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
            self.wants(item.expires_as or item.kind)
            and self.project in ("", item.project)
            and self.environment in ("", item.environment)
            and (before is None or (item.updated_at is not None and item.updated_at < before))
        )


class ListsByAge(ABC):
    """A source that can list everyone's items by age, which retention rules need."""

    @abstractmethod
    def find_all(self, wanted: Selection) -> Listing:
        """Everyone's items. It may give more than is wanted, and the caller drops the rest."""


def with_their_copies(items: Collection[Item]) -> list[Item]:
    """For `find_all`: the files and conversations, and what is derived from each, which expires with it."""
    dated = {
        item.handle: item
        for item in items
        if item.kind in (Kind.FILES, Kind.CONVERSATIONS) and item.updated_at and not item.fixed
    }
    return [
        item._replace(updated_at=original.updated_at, expires_as=original.kind)
        for item in items
        if (original := dated.get(item.handle))
    ]


class RemovesMentions(ABC):
    """A source that can remove mentions. In any other, a mention is reported as remaining."""

    @abstractmethod
    def remove_mentions(self, items: Sequence[Item], matcher: Matcher) -> int:
        """Removes those whose text is still as it was found, and returns how many."""


class Rewrites(RemovesMentions):
    """It can replace a file or a transcript, so only the passage with a mention goes."""

    @abstractmethod
    def rewrite(self, item: Item, edit: Edit) -> None:
        """Replace the item's bytes with `edit` of them. None removes it, and a missing one is skipped."""

    def index_of(self, file: Item) -> tuple[Item, bytes] | None:
        """The MEMORY.md that may point to the file."""
        return None

    def remove_mentions(self, items: Sequence[Item], matcher: Matcher) -> int:
        by_document: dict[tuple[Item, Matcher], list[Part]] = defaultdict(list)
        for hit in filter(None, (item.mention for item in items)):
            by_document[hit.document, hit.matcher or matcher].append(hit.part)
        return sum(self._cut(*found_in, parts) for found_in, parts in by_document.items())

    def _cut(self, document: Item, matcher: Matcher, parts: list[Part]) -> int:
        count = 0

        def edit(content: bytes) -> bytes | None:
            nonlocal count
            if document.kind == Kind.CONVERSATIONS:
                text, count = removal.from_messages(content.decode(), parts, matcher)
                return text.encode()
            left, count = removal.from_file(document.name, content, parts, matcher)
            return left

        self.rewrite(document, edit)
        return count


class GroupsMentions(RemovesMentions):
    """It keeps many copies of each passage, so it applies the matcher itself and gives one hit for them all."""

    @abstractmethod
    def mentions(self, subject: Subject, matcher: Matcher) -> Listing:
        """Where data that is not the subject's names them."""


class CountsShared(ABC):
    """For a source that is `all_owned`, and whose contract lets a conversation be its own owner."""

    @abstractmethod
    def count_shared(self) -> Mapping[Kind, int]: ...


@dataclass(frozen=True)
class Scrub:
    """What was done about the bytes that deleted data leaves on a source's disk."""

    clean: bool  # None is left in its files.
    note: str
    readable: bool = False  # A query may still show some of it.


class Scrubs(ABC):
    @abstractmethod
    def scrub(self) -> Scrub | None:
        """Clear freed space, after an erasure's deletes. None if there was nothing to do."""

    def sqlite_files(self) -> list[Path]:
        """Those that a scrub would lock and rewrite. It is skipped if they hold no trace of the person."""
        return []


class Indexed(ABC):
    """It can list what is filed under a person's IDs without going through everyone's data. See `glances`."""

    glancing = False  # `find` may leave out possible matches, but none of the person's own items.

    @abstractmethod
    def has_more_than(self, count: int) -> bool:
        """Whether it has about this many names or more. It must not count the rest."""

    def glances_by_index(self, subject: Subject) -> bool:
        """Whether it is enough to ask for `subject.names.spellings`."""
        return self.glancing and subject.names.are_all_spelt


class FindsInInventory(ABC):
    """Its `find` goes through every name. So a survey has it pick from the inventory, which people share."""

    @abstractmethod
    def finder(self, inventory: Sequence[Item]) -> Callable[[Subject], Listing]:
        """Returns what stands in for `find`, for as long as that inventory is fresh enough."""


class Relational(ABC):
    """Its items are found through each other, and are too many to list. Its inventory counts them in bulk."""

    @abstractmethod
    def surveying(
        self, keys: Collection[str], links: Sequence[tuple[str, str]], *, quick: bool
    ) -> AbstractContextManager[None]:
        """Surrounds one survey. `keys` are those that an erasure has kept, and `links` are addresses with queries.

        A `quick` one is for counts and previews. It takes no pass over the data, and its items cannot be deleted.
        """

    @abstractmethod
    def covers(self, url: str, query: str) -> bool:
        """Whether an erasure here reaches all of the tables that this link reads."""


class HasPlaces(ABC):
    """A source whose memory can be examined and cleaned up."""

    @abstractmethod
    def places(self, *, limit: int, key: str, hasher: Callable[[str], str]) -> "list[Place]":
        """The largest places, or the one with this key. A key that would name someone goes through `hasher`."""

    @abstractmethod
    def item_at(self, address: str) -> Item | None:
        """Whose file a place's address is, so that holds and erasure apply to its clean-up."""

    def folders(self) -> list[Path]:
        """Where on disk its places are, with its root first."""
        return []


class WorkedByHand(ABC):
    """A source that Expunge cannot reach, so each request raises a task for the staff."""

    @property
    @abstractmethod
    def keeper(self) -> str:
        """The name of the staff member who gets its tasks, if any."""

    @property
    @abstractmethod
    def instructions(self) -> str: ...
