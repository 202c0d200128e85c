"""Accounting for all of a source's data: what is somebody's, what is shared, and what is neither."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from enum import StrEnum
from functools import cached_property
from itertools import compress

from memory.identity import identifiers, uuids
from memory.identity.links import Walk
from memory.identity.names import without_prefix
from memory.identity.subject import Subject
from memory.models import SharedData, Workspace
from memory.search.folding import reveal
from memory.sources.abilities import FindsInInventory
from memory.sources.base import Item, Kind, Listing, Source
from memory.sources.findings import Code, Finding, counted
from memory.sources.packed_items import PackedItems
from memory.sources.support import patterns
from memory.sources.text_index import TextIndex
from memory.store.subjects import resolve

# What ends a segment in a pattern that declares data shared.
SEPARATORS = ".:/"


class Ownership(StrEnum):
    OWNED = "owned"
    SHARED = "shared"
    UNATTRIBUTED = "unattributed"


class Declarations:
    """What officers have declared shared in one source."""

    def __init__(self, workspace: Workspace, source: str) -> None:
        rows = list(SharedData.objects.filter(source__workspace=workspace, source__name=source))
        self.mark = workspace.hasher(f"shared:{source}")
        self._marks = {mark for row in rows for mark in row.items}
        self._patterns = [patterns.Pattern(row.pattern, SEPARATORS) for row in rows if row.pattern]

    def __bool__(self) -> bool:
        return bool(self._marks or self._patterns)

    def cover(self, item: Item) -> bool:
        by_name = patterns.first_fit(self._patterns, *filter(None, [item.name, item.group, item.within]))
        return by_name is not None or (bool(self._marks) and self.mark(item.handle) in self._marks)


class Coverage:
    """One source's inventory, sorted into the three classes.

    It may serve many people, so whatever goes through all of its items is worked out once.
    """

    def __init__(self, workspace: Workspace, source: Source, items: Iterable[Item], walk: Walk) -> None:
        self.items = PackedItems(items)
        self._workspace, self._source, self._walk = workspace, source.name, walk
        self._finder: Callable[[Subject], Listing] | None = None
        self.owners, untied = set[str](), set[str]()
        for item in self.items:
            self.owners.add(item.owner)
            if identifiers.kind_of(item.owner) in ("", "conv"):
                untied.add(item.conversation)
        self._linked = walk.owners(untied - {""}, source.name)
        self._nameless = _nameless_members(workspace, source, self.owners)
        # What is derived from an item is in the item's class.
        loose = filter(self.is_loose, self.items) if self.items and self.declarations else ()
        self._shared = {item.handle for item in loose if self.declarations.cover(item)}

    @classmethod
    def of_source(cls, workspace: Workspace, source: Source, walk: Walk) -> "Coverage":
        """As a survey needs it: empty where everything has an owner by design."""
        return cls(workspace, source, () if source.all_owned else source.inventory(), walk)

    @property
    def failed_links(self) -> dict[str, str]:
        return self._walk.failed

    @cached_property
    def external_owners(self) -> set[str]:
        return set(filter(identifiers.is_external, self.owners))

    @cached_property
    def strangers(self) -> set[str]:
        """The owners, other than addresses, that a link could know and none does."""
        return {
            each for each in self._walk.strangers(self.external_owners) if not identifiers.address_in(each)
        }

    @cached_property
    def numbered_conversations(self) -> set[str]:
        return numbered_conversations(self.items)

    def find(self, source: Source, subject: Subject) -> Listing:
        """As `source.find`. It may lack what has been written since the inventory was taken."""
        if not (self.items and isinstance(source, FindsInInventory)):
            return source.find(subject)
        self._finder = self._finder or source.finder(self.items)
        return self._finder(subject)

    def owners_like(self, fragments: Iterable[str]) -> list[str]:
        """Returns at least the owners that hold one of the fragments in any case."""
        return [self._owners_by_name[at] for at in self._owner_index.holding(fragments)]

    def owners_named(self, names: Iterable[str]) -> list[str]:
        """Returns the owners whose ID, less its prefix, is one of these."""
        owners, key = self._owners_by_name, without_prefix
        spans = (
            slice(bisect_left(owners, name, key=key), bisect_right(owners, name, key=key)) for name in names
        )
        return [owner for span in spans for owner in owners[span]]

    def handles_like(self, fragments: Iterable[str], conversations: Collection[str]) -> list[str]:
        """At least those whose item records a fragment, or is loose and has one in its name or such a conversation."""
        found = [self.items[at].handle for at in self._name_index.holding(fragments)]
        found += (handle for name in sorted(conversations) for handle in self._loose_handles.get(name, ()))
        return list(dict.fromkeys(found))

    @cached_property
    def declarations(self) -> Declarations:
        return Declarations(self._workspace, self._source)

    def owner(self, item: Item) -> str:
        """Returns whose it is, by the source or else by a link. Empty if it is nobody's."""
        linked = self._linked.get(item.conversation)
        return min(linked) if linked and identifiers.kind_of(item.owner) in ("", "conv") else item.owner

    def as_spelt(self, conversations: dict[str, set[str]]) -> dict[str, set[str]]:
        """What a link gave, and each UUID among it once more as this source spells it."""
        given = {
            uuids.canonical(name): owners for name, owners in conversations.items() if uuids.is_one(name)
        }
        return {name: given[key] for key in given for name in self._spellings.get(key, ())} | conversations

    def ownership(self, item: Item) -> Ownership:
        if item.shared:
            return Ownership.SHARED
        if item.leftover and item.conversation not in self._linked:
            return Ownership.UNATTRIBUTED
        if self.is_loose(item):
            shared = item.handle in self._shared or self.declarations.cover(item)
            return Ownership.SHARED if shared else Ownership.UNATTRIBUTED
        return Ownership.SHARED if self.owner(item).startswith(identifiers.CONVERSATION) else Ownership.OWNED

    def of(self, ownership: Ownership) -> list[Item]:
        return [item for item in self.items if self.ownership(item) == ownership]

    @property
    def leftovers(self) -> list[Item]:
        return [item for item in self.of(Ownership.UNATTRIBUTED) if item.leftover]

    @property
    def shareable(self) -> list[Item]:
        """The items that can be declared shared: the unattributed, less leftovers."""
        return [item for item in self.of(Ownership.UNATTRIBUTED) if not item.leftover]

    def counts(self) -> dict[Ownership, Counter[str]]:
        """By kind. What is derived from another item is not counted."""
        counts: dict[Ownership, Counter[str]] = {ownership: Counter() for ownership in Ownership}
        for item in self.items.main():
            counts[self.ownership(item)][item.kind] += item.stands_for
        return counts

    def findings(self, but: Collection[str]) -> list[Finding]:
        """Returns findings about the data that is nobody's, leaving out the items with these handles."""
        counts: dict[Code, Counter[str]] = defaultdict(Counter)
        left_out = self._nobodys(self.items.main(but))
        for (code, kind), count in (self._all_nobodys - left_out).items():
            counts[code][kind] = count
        return [finding for code, kinds in counts.items() for finding in counted(code, kinds)]

    def shapes(self) -> list[tuple[str, int]]:
        """The forms of the unattributed names. They can name people, so they are never stored."""
        loose = [item for item in self.items.main() if self.ownership(item) == Ownership.UNATTRIBUTED]
        tables: Counter[str] = Counter()
        for item in (each for each in loose if each.fixed and each.name == each.group):
            tables[item.group] += item.stands_for
        named = (item.group or item.name for item in loose if not item.leftover and item.group not in tables)
        return [*tables.most_common(), *patterns.shapes(named)]

    def _nobodys(self, items: Iterable[Item]) -> Counter[tuple[Code, Kind]]:
        counts: Counter[tuple[Code, Kind]] = Counter()
        for item in items:
            if (ownership := self.ownership(item)) == Ownership.UNATTRIBUTED:
                counts[Code.LEFTOVERS if item.leftover else Code.UNATTRIBUTED, item.kind] += item.stands_for
            elif ownership == Ownership.SHARED:
                counts[Code.SHARED, item.kind] += item.stands_for
        return counts

    @cached_property
    def _all_nobodys(self) -> Counter[tuple[Code, Kind]]:
        return self._nobodys(self.items.main())

    @cached_property
    def _owners_by_name(self) -> list[str]:
        return sorted(self.owners, key=without_prefix)

    @cached_property
    def _owner_index(self) -> TextIndex:
        return TextIndex(self._owners_by_name)

    @cached_property
    def _name_index(self) -> TextIndex:
        def text(item: Item, is_first: bool) -> str:
            if not is_first:
                return ""
            name = reveal(f"{item.name}\0{item.group}") if self.is_loose(item) else ""
            return "\0".join([*item.named, name])

        return TextIndex(map(text, self.items, self.items.are_first()))

    @cached_property
    def _loose_handles(self) -> dict[str, list[str]]:
        firsts = compress(self.items, self.items.are_first())
        return _grouped((item.conversation, item.handle) for item in firsts if self.is_loose(item))

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        return _grouped((uuids.canonical(name), name) for name in {item.conversation for item in self.items})

    def is_loose(self, item: Item) -> bool:
        """Whether neither the source nor a link ties it to anyone."""
        owner = self.owner(item)
        return not item.shared and (not owner or owner in self._nameless)


def numbered_conversations(items: Iterable[Item]) -> set[str]:
    """Returns the IDs of those conversations that another source could well have come up with too."""
    return {item.name for item in items if item.kind == Kind.CONVERSATIONS and not uuids.is_random(item.name)}


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _nameless_members(workspace: Workspace, source: Source, owners: set[str]) -> set[str]:
    """Member keys that neither the source nor the built-in store ties to an ID. Any one may be the person's."""
    keys = {owner for owner in owners if owner.startswith(identifiers.MEMBER)}
    keys -= source.names(keys).keys() if keys and not source.all_owned else keys
    return keys - {key for key, ids in resolve(workspace, keys).members.items() if ids} if keys else keys
