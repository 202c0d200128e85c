"""Memory in place on a disk or volume, laid out as `memory/<env>/<owner>/<path>`."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from pydantic import Field, field_validator

from memory import disk, json_text, layout, prompt
from memory.cleanup.base import Place
from memory.cleanup.on_disk import largest
from memory.errors import Invalid, NotFound
from memory.identity import identifiers
from memory.identity.subject import Subject
from memory.search import passages
from memory.sources.abilities import Edit, HasPlaces, ListsByAge, Rewrites, Selection
from memory.sources.base import PLACE, Doubt, Item, Kind, Listing, Settings, Source, SourceError, Why
from memory.sources.errors import on_disk
from memory.sources.support.files import AbsolutePath
from memory.store.importing import records


@dataclass
class _Directory:
    """Which folders there are, and whose."""

    members: dict[str, set[str]]  # The external IDs of each member's key, from members.jsonl.
    folders: list[tuple[str, Path]] = field(default_factory=list)  # With the ID that each is named for.
    strays: list[Path] = field(default_factory=list)  # Whatever else is there, links too.

    def __post_init__(self) -> None:
        self._member_of = {value: key for key, values in self.members.items() for value in values}

    def owner(self, name: str) -> str:
        return self._member_of.get(name, name)

    def disputed(self, subject: Subject) -> set[str]:
        """Member keys that came from the built-in store, and that belong to someone else here."""
        keys = set(subject.ids) - set(subject.asked)
        return {key for key in keys if self.members.get(key) and self.members[key].isdisjoint(subject.ids)}

    def names_of(self, subject: Subject) -> set[str]:
        keys = set(map(self.owner, subject.ids)) - self.disputed(subject)
        aliases = {value for key in keys for value in self.members.get(key, ())}
        return (subject.owners - self.disputed(subject)) | keys | aliases


class FolderSettings(Settings):
    path: AbsolutePath = Field(title="Folder", description="The folder that holds memory/<env>/<owner>/…")

    @field_validator("path")
    @classmethod
    def _folder_above_memory(cls, text: str) -> str:
        path = Path(text)
        named_the_inner_one = path.name == layout.MEMORY and not (path / layout.MEMORY).exists()
        return str(path.parent if named_the_inner_one else path)


class Folder(Source, Rewrites, ListsByAge, HasPlaces):
    title = "Memory folder"
    settings: FolderSettings
    holds = (Kind.FILES,)
    batch_size = 1000

    @property
    def root(self) -> Path:
        return Path(self.settings.path)

    def check(self) -> None:
        self._directory()

    def owners(self, subject: Subject) -> set[str]:
        return self._directory().names_of(subject)

    def names(self, owners: set[str]) -> dict[str, list[str]]:
        return {
            key: sorted(values)
            for key, values in self._directory().members.items()
            if key in owners and values
        }

    @on_disk()
    def find(self, subject: Subject) -> Listing:
        known = self._directory()
        theirs = known.names_of(subject)
        items: list[Item] = []
        records = theirs & known.members.keys()
        for name, folder in known.folders:
            if name in theirs:
                files = list(self._files(known.owner(name), folder))
                items += files
                if not files:  # An empty folder's name is still their ID.
                    records.add(known.owner(name))
        links = [item._replace(fixed=True) for item in items if (self.root / item.handle).is_symlink()]
        doubts = [Doubt(Why.UNRECOGNISED, _shown(link.handle), (link,), link.owner) for link in links]
        items = [item for item in items if item._replace(fixed=True) not in links] if links else items
        items += [Item(Kind.IDENTITY, key, "", "", key, key) for key in sorted(records) if not links]
        return Listing(items, [*doubts, *self._doubts(known, subject, theirs)])

    def _doubts(self, known: _Directory, subject: Subject, theirs: set[str]) -> Iterator[Doubt]:
        disputed, loosely = known.disputed(subject), theirs | {name.partition(":")[2] for name in theirs}
        for name, folder in known.folders:
            # An owner's folder that is one level too high reads as an environment.
            misplaced = name not in theirs and unquote(folder.parent.name).strip() in loosely
            if misplaced or name in disputed:
                files = tuple(self._files(known.owner(name), folder))
                shown = _shown(folder.relative_to(self.root).as_posix())
                yield Doubt(Why.IN_NAME if misplaced else Why.CONFLICT, shown, files)

    @on_disk()
    def inventory(self) -> list[Item]:
        strays = (path for stray in self._directory().strays for path in _files_at(stray))
        return [
            *self.find_all(Selection()).items,
            *(self._stray(path) for path in strays if not layout.is_litter(path.name)),
        ]

    def ids_like(self, fragments: set[str]) -> set[str]:
        return set(chain(*self._directory().members.values()))

    def _stray(self, path: Path) -> Item:
        """A file outside any owner's folder, or a link, which is never followed."""
        relative, facts = path.relative_to(self.root).as_posix(), path.lstat()
        odd = not stat.S_ISREG(facts.st_mode)
        item = Item(Kind.FILES, "", *PLACE, _shown(relative), relative, size=0 if odd else facts.st_size)
        return item._replace(updated_at=disk.moment(facts.st_mtime), fixed=odd, undecodable=odd)

    @on_disk()
    def find_all(self, wanted: Selection) -> Listing:
        known = self._directory()
        found = (item for name, folder in known.folders for item in self._files(known.owner(name), folder))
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
        known = self._directory()
        scopes = [(known.owner(name), folder) for name, folder in known.folders]
        return largest(scopes, hasher, key, limit)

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
    def _known(self) -> _Directory:
        return _Directory(self._members())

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

    @on_disk()
    def _directory(self) -> _Directory:
        top = self.root / layout.MEMORY
        if not top.is_dir() or top.resolve() != top:  # As when a volume is not mounted.
            raise SourceError("Its memory/ folder is missing, or is a link.")
        known = _Directory(self._members())
        # A clean-up of the root keeps its backups there until the folder is connected.
        known.strays += filter(os.path.lexists, [self.root / layout.BACKUPS])
        for environment in sorted(top.iterdir()):
            folders = sorted(environment.iterdir()) if _is_folder(environment) else []
            known.strays += [] if folders else [environment]
            for folder in folders:
                try:
                    if not _is_folder(folder):
                        raise Invalid("Not a folder")
                    known.folders.append((layout.parse_owner(folder.name), folder))
                except Invalid:
                    known.strays.append(folder)
        return known

    def _members(self) -> dict[str, set[str]]:
        members: dict[str, set[str]] = defaultdict(set)
        path = self.root / layout.MEMBERS
        if path.is_symlink():
            raise SourceError("Its members.jsonl is a link.")
        try:
            for record in records.read(path) if path.exists() else ():
                uuid, value = layout.parse_member(record.values)
                members[identifiers.member_key(uuid)] |= {value} if value else set()
        except Invalid:
            raise SourceError(
                "Its members.jsonl cannot be read. `expunge import` of that file names the line."
            ) from None
        values = [value for each in members.values() for value in each]
        if len(values) != len(set(values)) or any(
            len(each) > 1 and any(map(identifiers.is_shared, each)) for each in members.values()
        ):
            raise SourceError(
                "Its members.jsonl gives one ID to two members, or a Slack channel to a person."
            )
        return dict(members)

    def _scope_folder(self, item: Item) -> Path:
        return self.root.joinpath(*Path(item.handle).parts[:3])

    def _files(self, owner: str, folder: Path) -> Iterator[Item]:
        with suppress(FileNotFoundError):
            yield from (self._item(owner, folder, path, facts) for path, facts in disk.walk(folder))

    def _item(self, owner: str, folder: Path, path: Path, facts: os.stat_result) -> Item:
        return Item(
            Kind.FILES,
            owner,
            identifiers.DEFAULT_PROJECT,
            _shown(folder.parent.name),
            _shown(path.relative_to(folder).as_posix()),
            path.relative_to(self.root).as_posix(),
            size=facts.st_size if stat.S_ISREG(facts.st_mode) else 0,
            updated_at=disk.moment(facts.st_mtime),
            version=_shown(folder.name),  # One member can have a folder under each of their IDs.
        )

    def _forget(self, keys: set[str]) -> int:
        """Remove their empty folders and their lines in members.jsonl."""
        known = self._directory()
        folders = [(known.owner(name), folder) for name, folder in known.folders if known.owner(name) in keys]
        for _, folder in folders:
            disk.prune(folder)
        gone = (keys & {*known.members, *dict(folders)}) - {key for key, folder in folders if folder.exists()}
        if gone & known.members.keys():
            self._drop_members(gone)
        return len(gone - self._members().keys())

    def _drop_members(self, keys: set[str]) -> None:
        path = self.root / layout.MEMBERS
        content = disk.read(path)
        rows = [
            (identifiers.member_key(layout.parse_member(row.values)[0]), row) for row in records.read(path)
        ]
        lines = [part for part in passages.lines(content) if part.text.strip()]
        if len(lines) == len(rows) and all(part.text.strip().startswith("{") for part in lines):
            theirs = {part for part, (key, _) in zip(lines, rows, strict=True) if key in keys}
            disk.replace(path, passages.cut(content, theirs.__contains__), was=content)
        else:  # An array, or several records on a line: the others' values are kept, but not the layout.
            kept = (json_text.joined(row.spellings) for key, row in rows if key not in keys)
            disk.replace(path, "".join(f"{each}\n" for each in kept).encode(), was=content)


def _shown(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _files_at(path: Path) -> list[Path]:
    return [each for each, _ in disk.walk(path)] if _is_folder(path) else [path]
