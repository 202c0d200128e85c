"""Memory in place on a disk or volume, laid out as `memory/<env>/<owner>/<path>`."""

import os
import stat
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from pydantic import Field, field_validator

from memory import disk, layout, prompt
from memory.cleanup.base import Place
from memory.cleanup.on_disk import largest
from memory.errors import Invalid, NotFound
from memory.identity import identifiers
from memory.identity.subject import Subject
from memory.sources.abilities import Edit, HasPlaces, Indexed, ListsByAge, Rewrites, Selection
from memory.sources.base import PLACE, Doubt, Item, Kind, Listing, Settings, Source, SourceError, Why
from memory.sources.errors import on_disk
from memory.sources.kinds import folder_names
from memory.sources.kinds.folder_members import Members, MembersFile
from memory.sources.support import activity
from memory.sources.support.files import AbsolutePath


class FolderSettings(Settings):
    path: AbsolutePath = Field(title="Folder", description="The folder that holds memory/<env>/<owner>/…")

    @field_validator("path")
    @classmethod
    def _folder_above_memory(cls, text: str) -> str:
        path = Path(text)
        named_the_inner_one = path.name == layout.MEMORY and not (path / layout.MEMORY).exists()
        return str(path.parent if named_the_inner_one else path)


class Folder(Source, Indexed, Rewrites, ListsByAge, HasPlaces):
    title = "Memory folder"
    settings: FolderSettings
    holds = (Kind.FILES,)
    batch_size = 1000

    @property
    def root(self) -> Path:
        return Path(self.settings.path)

    @on_disk()
    def check(self) -> None:
        self._members()
        for environment in filter(disk.is_folder, self._top().iterdir()):
            os.scandir(environment).close()

    @on_disk()
    def has_more_than(self, count: int) -> bool:
        return disk.has_more(self._top(), count)

    def owners(self, subject: Subject) -> set[str]:
        return self._members(subject.ids).names_of(subject)

    def names(self, owners: set[str]) -> dict[str, list[str]]:
        ids = self._members(owners).ids
        return {key: sorted(ids[key]) for key in sorted(owners) if ids.get(key)}

    @on_disk()
    def find(self, subject: Subject) -> Listing:
        members = self._members(subject.ids)
        theirs = members.names_of(subject)
        items: list[Item] = []
        records = theirs & members.ids.keys()
        for name, folder in self._folders_of(theirs):
            files = list(self._files(members.owner(name), folder))
            items += files
            if not files:  # An empty folder's name is still their ID.
                records.add(members.owner(name))
        links = [item._replace(fixed=True) for item in items if (self.root / item.handle).is_symlink()]
        doubts = [Doubt(Why.UNRECOGNISED, disk.shown(link.handle), (link,), link.owner) for link in links]
        items = [item for item in items if item._replace(fixed=True) not in links] if links else items
        items += [Item(Kind.IDENTITY, key, "", "", key, key) for key in sorted(records) if not links]
        return Listing(items, [*doubts, *self._doubts(members, subject, theirs)])

    def _doubts(self, members: Members, subject: Subject, theirs: set[str]) -> Iterator[Doubt]:
        loosely = theirs | {name.partition(":")[2] for name in theirs}
        # An owner's folder that is one level too high reads as an environment.
        too_high = [each for each in self._environments() if unquote(each.name).strip() in loosely]
        misplaced = [
            (name, folder) for name, folder in self._contents(too_high) if name and name not in theirs
        ]
        for name, folder in dict.fromkeys([*misplaced, *self._folders_of(members.disputed(subject))]):
            files = tuple(self._files(members.owner(name), folder))
            shown = disk.shown(folder.relative_to(self.root).as_posix())
            yield Doubt(Why.IN_NAME if (name, folder) in misplaced else Why.CONFLICT, shown, files)

    def inventory(self) -> Iterator[Item]:
        with on_disk():
            members = self._members()
            # A clean-up of the root keeps its backups there until the folder is connected.
            strays = list(filter(os.path.lexists, [self.root / layout.BACKUPS]))
            strays += (each for each in sorted(self._top().iterdir()) if not disk.is_folder(each))
            for name, path in self._contents(self._environments()):
                if name:
                    yield from self._files(members.owner(name), path)
                else:
                    strays.append(path)
            files = (path for stray in strays for path in _files_at(stray))
            yield from (self._stray(path) for path in files if not layout.is_litter(path.name))

    @on_disk()
    def ids_like(self, fragments: set[str]) -> set[str]:
        folded = [each.casefold() for each in fragments]

        def is_alike(name: str) -> bool:
            return any(map(name.casefold().__contains__, folded))

        if self.glancing and not any("@" in each for each in fragments):
            return set()  # Only an address has spellings that a glance does not ask for.
        found = set(filter(is_alike, chain.from_iterable(self._members().ids.values())))
        for environment in self._environments() if self.glancing else ():
            names = (name for name in os.listdir(environment) if is_alike(unquote(name)))  # noqa: PTH208
            found.update(_named_for(environment / name) for name in names)
        return found - {""}

    def _stray(self, path: Path) -> Item:
        """A file outside any owner's folder, or a link, which is never followed."""
        relative, facts = path.relative_to(self.root).as_posix(), path.lstat()
        odd = not stat.S_ISREG(facts.st_mode)
        item = Item(Kind.FILES, "", *PLACE, disk.shown(relative), relative, size=0 if odd else facts.st_size)
        return item._replace(updated_at=disk.moment(facts.st_mtime), fixed=odd, undecodable=odd)

    @on_disk()
    def find_all(self, wanted: Selection) -> Listing:
        found = (item for scope in self._scopes() for item in self._files(*scope))
        return Listing(list(filter(wanted.allows, found)))

    @on_disk()
    def read(self, item: Item) -> bytes:
        try:
            return disk.read(disk.inside(self.root, item.handle))
        except FileNotFoundError:
            raise NotFound("That file has just been deleted.") from None

    @on_disk()
    def delete(self, items: Sequence[Item]) -> int:
        if items and items[0].kind == Kind.IDENTITY:
            return self._forget({item.owner for item in items})
        deleted = 0
        for item in items:
            with suppress(FileNotFoundError):
                path = disk.inside(self.root, item.handle)
                # If it has been written since, it may not be due.
                if disk.moment(path.lstat().st_mtime) == item.updated_at:
                    path.unlink()
                    deleted += 1
        for folder in set(map(self._scope_folder, items)):
            disk.prune(folder)
        return deleted

    def folders(self) -> list[Path]:
        return [self.root]

    @on_disk()
    def places(self, *, limit: int, key: str, hasher: Callable[[str], str]) -> list[Place]:
        return largest(list(self._scopes()), hasher, key, limit)

    @on_disk()
    def item_at(self, address: str) -> Item | None:
        path = Path(address)
        parts = path.relative_to(self.root).parts if path.is_relative_to(self.root) else ()
        if len(parts) < 4 or parts[0] != layout.MEMORY:
            return None
        try:
            owner = self._known.owner(layout.parse_owner(parts[2]))
        except Invalid:
            return None
        facts = (path if path.exists() else self.root).lstat()
        return self._item(owner, self.root.joinpath(*parts[:3]), path, facts)

    @cached_property
    def _known(self) -> Members:
        return self._members_file.everyone()

    @on_disk()
    def index_of(self, file: Item) -> tuple[Item, bytes] | None:
        folder = self._scope_folder(file)
        if not (folder / prompt.INDEX).is_file():
            return None
        index = self._item(file.owner, folder, folder / prompt.INDEX, (folder / prompt.INDEX).lstat())
        return index, self.read(index)

    @on_disk()
    def rewrite(self, item: Item, edit: Edit) -> None:
        with suppress(FileNotFoundError):
            path = disk.inside(self.root, item.handle)
            before = disk.read(path)
            after = edit(before)
            if after is None:
                disk.expect(path, before)
                path.unlink()
                disk.prune(self._scope_folder(item))
            elif after != before:
                disk.replace(path, after, was=before)

    def _top(self) -> Path:
        top = self.root / layout.MEMORY
        if not top.is_dir() or top.resolve() != top:  # As when a volume is not mounted.
            raise SourceError("Its memory/ folder is missing, or is a link.")
        return top

    def _environments(self) -> list[Path]:
        return sorted(filter(disk.is_folder, self._top().iterdir()))

    def _contents(self, environments: list[Path]) -> Iterator[tuple[str, Path]]:
        """All that they hold. An owner's folder comes with the ID that it is named for, and the rest with none."""
        paths = (each / name for each in environments for name in sorted(os.listdir(each)))  # noqa: PTH208
        return ((_named_for(path), path) for path in paths)

    def _scopes(self) -> Iterator[tuple[str, Path]]:
        """Every owner's folder, with its owner."""
        members = self._members()
        return ((members.owner(name), path) for name, path in self._contents(self._environments()) if name)

    def _folders_of(self, ids: set[str]) -> Iterator[tuple[str, Path]]:
        """Those that are named for these IDs, each with its ID."""
        lower = set(map(str.lower, ids))
        for environment in self._environments() if ids else ():
            if self.glancing and folder_names.are_usual(environment):
                names = [name for name in folder_names.usual(ids) if disk.has_entry(environment, name)]
            else:
                names = [name for name in os.listdir(environment) if unquote(name).lower() in lower]  # noqa: PTH208
            for folder in (environment / name for name in sorted(names)):
                if (name := _named_for(folder)) in ids:
                    yield name, folder

    @cached_property
    def _members_file(self) -> MembersFile:
        return MembersFile(self.root / layout.MEMBERS)

    @on_disk()
    def _members(self, around: Collection[str] | None = None) -> Members:
        """Everyone or, at a glance, at least those with these IDs or keys."""
        self._top()
        if self.glancing and around is not None:
            return self._members_file.around(around)
        return self._members_file.everyone()

    def _scope_folder(self, item: Item) -> Path:
        return self.root.joinpath(*Path(item.handle).parts[:3])

    def _files(self, owner: str, folder: Path) -> Iterator[Item]:
        activity.note()
        with suppress(FileNotFoundError):
            yield from (self._item(owner, folder, path, facts) for path, facts in disk.walk(folder))

    def _item(self, owner: str, folder: Path, path: Path, facts: os.stat_result) -> Item:
        return Item(
            Kind.FILES,
            owner,
            identifiers.DEFAULT_PROJECT,
            disk.shown(folder.parent.name),
            disk.shown(path.relative_to(folder).as_posix()),
            path.relative_to(self.root).as_posix(),
            size=facts.st_size if stat.S_ISREG(facts.st_mode) else 0,
            updated_at=disk.moment(facts.st_mtime),
            version=disk.shown(folder.name),  # One member can have a folder under each of their IDs.
        )

    def _forget(self, keys: set[str]) -> int:
        """Remove their empty folders and their lines in members.jsonl."""
        members = self._members()
        names = keys.union(*(members.ids.get(key, ()) for key in keys))
        found = ((members.owner(name), folder) for name, folder in self._folders_of(names))
        folders = [(key, folder) for key, folder in found if key in keys]
        for _, folder in folders:
            disk.prune(folder)
        gone = (keys & {*members.ids, *dict(folders)}) - {key for key, folder in folders if folder.exists()}
        if gone & members.ids.keys():
            self._members_file.drop(gone)
        return len(gone - self._members().ids.keys())


def _named_for(path: Path) -> str:
    """The ID that an owner's folder is named for. Empty for anything else, such as a link."""
    try:
        return layout.parse_owner(path.name) if disk.is_folder(path) else ""
    except Invalid:
        return ""


def _files_at(path: Path) -> list[Path]:
    return [each for each, _ in disk.walk(path)] if disk.is_folder(path) else [path]
