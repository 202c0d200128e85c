"""Accounting for all of a source's data: what is somebody's, what is shared, and what is neither."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum
from functools import cached_property

from memory.identity import identifiers, uuids
from memory.identity.links import Walk
from memory.models import SharedData, Workspace
from memory.sources.base import CONTENT, Item, Source
from memory.sources.findings import Code, Finding, counted
from memory.sources.support import patterns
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

    def cover(self, item: Item) -> bool:
        by_name = patterns.first_fit(self._patterns, *filter(None, [item.name, item.group, item.within]))
        return by_name is not None or (bool(self._marks) and self.mark(item.handle) in self._marks)


class Coverage:
    """One source's inventory, sorted into the three classes."""

    def __init__(self, workspace: Workspace, source: Source, items: Iterable[Item], walk: Walk) -> None:
        self.items = list(items)
        self.by_handle: dict[str, list[Item]] = defaultdict(list)
        for item in self.items:
            self.by_handle[item.handle].append(item)
        self._workspace, self._source = workspace, source.name
        untied = (item for item in self.items if identifiers.kind_of(item.owner) in ("", "conv"))
        self._linked = walk.owners({item.conversation for item in untied} - {""}, source.name)
        self._nameless = _nameless_members(workspace, source, {item.owner for item in self.items})
        # What is derived from an item is in the item's class.
        self._shared = {
            item.handle for item in self.items if self.is_loose(item) and self.declarations.cover(item)
        }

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
        ours = {item.conversation for item in self.items} if given else ()
        return {name: given[key] for name in ours if (key := uuids.canonical(name)) in given} | conversations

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

    def counts(self, but: Collection[str] = ()) -> dict[Ownership, Counter[str]]:
        """By kind, less the items with the handles in `but`. What is derived from another item is not counted."""
        counts: dict[Ownership, Counter[str]] = {ownership: Counter() for ownership in Ownership}
        for item in self._counted(but):
            counts[self.ownership(item)][item.kind] += item.stands_for
        return counts

    def findings(self, but: Collection[str]) -> list[Finding]:
        """Returns findings about the data that is nobody's, leaving out the items with these handles."""
        counts: dict[Code, Counter[str]] = defaultdict(Counter)
        for item in self._counted(but):
            if (ownership := self.ownership(item)) == Ownership.UNATTRIBUTED:
                counts[Code.LEFTOVERS if item.leftover else Code.UNATTRIBUTED][item.kind] += item.stands_for
            elif ownership == Ownership.SHARED:
                counts[Code.SHARED][item.kind] += item.stands_for
        return [finding for code, kinds in counts.items() for finding in counted(code, kinds)]

    def shapes(self) -> list[tuple[str, int]]:
        """The forms of the unattributed names. They can name people, so they are never stored."""
        loose = [item for item in self._counted(()) if self.ownership(item) == Ownership.UNATTRIBUTED]
        tables: Counter[str] = Counter()
        for item in (each for each in loose if each.fixed and each.name == each.group):
            tables[item.group] += item.stands_for
        named = (item.group or item.name for item in loose if not item.leftover and item.group not in tables)
        return [*tables.most_common(), *patterns.shapes(named)]

    def _counted(self, but: Collection[str]) -> Iterator[Item]:
        for handle, alike in self.by_handle.items():
            if handle not in but:
                yield next((item for item in alike if item.kind in CONTENT), alike[0])

    def is_loose(self, item: Item) -> bool:
        """Whether neither the source nor a link ties it to anyone."""
        owner = self.owner(item)
        return not item.shared and (not owner or owner in self._nameless)


def _nameless_members(workspace: Workspace, source: Source, owners: set[str]) -> set[str]:
    """Member keys that neither the source nor the built-in store ties to an ID. Any one may be the person's."""
    keys = {owner for owner in owners if owner.startswith(identifiers.MEMBER)}
    keys -= source.names(keys).keys() if keys and not source.all_owned else keys
    return keys - {key for key, ids in resolve(workspace, keys).members.items() if ids} if keys else keys
