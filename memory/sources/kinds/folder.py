"""Memory in place on a disk or volume, laid out as `memory/<env>/<owner>/<path>`."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from memory import disk, layout, prompt, transcripts
from memory.cleanup import folders as folder_places
from memory.cleanup.base import Place
from memory.errors import Invalid, NotFound
from memory.identity import identifiers
from memory.search import encodings, passages
from memory.search.matcher import Matcher
from memory.sources import outside
from memory.sources.base import Item, Kind, Listing, Selection, SourceError
from memory.sources.documents import Documents, Edit
from memory.sources.outside import Outside, Setting, in_turn, on_disk
from memory.store.importing import records
from memory.store.subjects import Subject, resolve


@dataclass
class _Map:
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


class Folder(Outside, Documents):
    title = "Memory folder"
    settings = (Setting("path", "Folder", "The folder that holds memory/<env>/<owner>/…"),)
    lists_all = True
    batch_size = 1000

    @classmethod
    def clean(cls, config: dict[str, str]) -> dict[str, str]:
        path = Path(outside.absolute(config["path"]))
        named_the_inner_one = path.name == layout.MEMORY and not (path / layout.MEMORY).exists()
        return {"path": str(path.parent if named_the_inner_one else path)}

    @property
    def root(self) -> Path:
        return Path(self.config["path"])

    def check(self) -> None:
        self._map()

    def owners(self, subject: Subject) -> set[str]:
        return self._map().names_of(subject)

    def names(self, owners: set[str]) -> dict[str, list[str]]:
        return {
            key: sorted(values) for key, values in self._map().members.items() if key in owners and values
        }

    @on_disk()
    def find(self, subject: Subject) -> Listing:
        known = self._map()
        theirs = known.names_of(subject)
        items: list[Item] = []
        records = theirs & known.members.keys()
        for name, folder in known.folders:
            if name in theirs:
                files = list(self._files(known.owner(name), folder))
                items += files
                records |= (
                    set() if files else {known.owner(name)}
                )  # An empty folder's name is still their ID.
        links = [item for item in items if (self.root / item.handle).is_symlink()]
        doubts = list(self._doubts(known, subject, theirs))
        if links:
            doubts.append(
                f"Links in their folder, which may lead to their data and were left alone: {len(links):,}."
            )
        items = [item for item in items if item not in links]
        items += [Item(Kind.IDENTITY, key, "", "", key, key) for key in sorted(records) if not links]
        return Listing(items, tuple(doubts))

    def _doubts(self, known: _Map, subject: Subject, theirs: set[str]) -> Iterator[str]:
        if known.disputed(subject):
            yield "Its members.jsonl and the built-in store give one UUID to different people."
        if resolve(self.workspace, theirs - subject.owners).members:
            yield "Its members.jsonl ties them to an ID that the built-in store also has. Add that ID too."
        keys = {name for name, _ in known.folders if name.startswith(identifiers.MEMBER)} - theirs
        keys -= {key for key, values in known.members.items() if values}
        untied = keys - {key for key, values in resolve(self.workspace, keys).members.items() if values}
        if untied:
            yield f"Member folders that may be theirs, since members.jsonl ties them to no ID: {len(untied):,}."
        there = {*(name for name, _ in known.folders), *chain(*known.members.values())} - theirs
        if any(identifiers.USER + uuid in there for uuid in outside.typed_uuids(subject)):
            yield outside.AMBIGUOUS
        # As a person might have named it: with no prefix, or cut short at a slash.
        loosely = (
            theirs | {name.partition(":")[2] for name in theirs} | {name.partition("/")[0] for name in theirs}
        )
        upper = {folder.parent for _, folder in known.folders}
        suspects = sum(unquote(each.name).strip() in loosely for each in upper)
        for stray in known.strays:
            paths = [path.relative_to(self.root) for path in (stray, *_files_at(stray))]
            names = {stray.stem, *(part for path in paths for part in path.parts[1:])}
            hides_owners = stray.is_symlink() and stray.parent == self.root / layout.MEMORY
            suspects += hides_owners or any(unquote(name).strip() in loosely for name in names)
        if suspects:
            yield f"Links, misplaced files or clean-up backups that may be theirs, and were left alone: {suspects:,}."

    @on_disk()
    def find_all(self, wanted: Selection) -> Listing:
        known = self._map()
        found = (item for name, folder in known.folders for item in self._files(known.owner(name), folder))
        return Listing(list(filter(wanted.allows, found)))

    @on_disk()
    def read(self, item: Item) -> bytes:
        try:
            return disk.read(disk.inside(self.root, item.handle))
        except FileNotFoundError:
            raise NotFound("That file has just been deleted.") from None

    def export(self, items: Sequence[Item]) -> Iterator[bytes]:
        return iter(())  # A folder holds no conversations.

    @on_disk()
    def delete(self, items: Sequence[Item]) -> int:
        if items and items[0].kind == Kind.IDENTITY:
            return self._forget({item.owner for item in items})
        deleted = 0
        for item in items:
            with suppress(FileNotFoundError):
                path = disk.inside(self.root, item.handle)
                if (
                    disk.moment(path.lstat().st_mtime) == item.updated_at
                ):  # If written since, it may not be due.
                    path.unlink()
                    deleted += 1
        for folder in {Path(item.handle).parts[:3] for item in items}:
            disk.prune(self.root.joinpath(*folder))
        return deleted

    def folders(self) -> list[Path]:
        return [self.root]

    @on_disk()
    def places(self, *, limit: int, key: str = "") -> list[Place]:
        known = self._map()
        scopes = [(known.owner(name), folder) for name, folder in known.folders]
        return folder_places.largest(scopes, self.workspace.hasher(f"place:{self.name}"), key, limit)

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
    def _known(self) -> _Map:
        return _Map(self._members())

    @on_disk()
    def mentions(self, subject: Subject, matcher: Matcher) -> Listing:
        hits = super().mentions(subject, matcher)
        named = sum(
            matcher.finds(f"{path.relative_to(self.root)}\n{encodings.decode(disk.read(path))[0]}")
            for stray in self._map().strays
            for path in _files_at(stray)
        )
        doubt = f"Files outside any owner’s folder that name the person, and were left alone: {named:,}."
        return replace(hits, doubts=(*hits.doubts, doubt)) if named else hits

    def candidates(self, matcher: Matcher) -> Iterator[tuple[Item, bytes]]:
        for item in self.find_all(Selection()).items:
            with suppress(NotFound):
                if matcher.may_find(content := self.read(item)) or matcher.finds(item.name):
                    yield item, content

    @on_disk()
    def index_of(self, file: Item) -> tuple[Item, bytes] | None:
        folder = self.root.joinpath(*Path(file.handle).parts[:3])
        if not (folder / prompt.INDEX).is_file():
            return None
        index = self._item(file.owner, folder, folder / prompt.INDEX, (folder / prompt.INDEX).lstat())
        return index, self.read(index)

    @on_disk()
    @in_turn()
    def rewrite(self, item: Item, edit: Edit) -> None:
        with suppress(FileNotFoundError):
            path = disk.inside(self.root, item.handle)
            before = disk.read(path)
            after = edit(before)
            if after is None:
                disk.expect(path, before)
                path.unlink()
                disk.prune(self.root.joinpath(*Path(item.handle).parts[:3]))
            elif after != before:
                disk.replace(path, after, was=before)

    @on_disk()
    def _map(self) -> _Map:
        top = self.root / layout.MEMORY
        if not top.is_dir() or top.resolve() != top:  # As when a volume is not mounted.
            raise SourceError("Its memory/ folder is missing, or is a link.")
        known = _Map(self._members())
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

    def _files(self, owner: str, folder: Path) -> Iterator[Item]:
        with suppress(FileNotFoundError):
            yield from (self._item(owner, folder, path, facts) for path, facts in disk.walk(folder))

    def _item(self, owner: str, folder: Path, path: Path, facts: os.stat_result) -> Item:
        def shown(name: str) -> str:
            return name.encode(errors="surrogateescape").decode(errors="backslashreplace")

        return Item(
            Kind.FILES,
            owner,
            identifiers.DEFAULT_PROJECT,
            shown(folder.parent.name),
            shown(path.relative_to(folder).as_posix()),
            path.relative_to(self.root).as_posix(),
            size=facts.st_size if stat.S_ISREG(facts.st_mode) else 0,
            updated_at=disk.moment(facts.st_mtime),
            version=shown(folder.name),  # One member can have a folder under each of their IDs.
        )

    def _forget(self, keys: set[str]) -> int:
        """Remove their empty folders and their lines in members.jsonl."""
        known = self._map()
        folders = [(known.owner(name), folder) for name, folder in known.folders if known.owner(name) in keys]
        for _, folder in folders:
            disk.prune(folder)
        gone = (keys & {*known.members, *dict(folders)}) - {key for key, folder in folders if folder.exists()}
        if gone & known.members.keys():
            self._drop_members(gone)
        return len(gone - self._members().keys())

    @in_turn()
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
            kept = (row for key, row in rows if key not in keys)
            fields = (
                ",".join(f"{transcripts.dumps(name)}:{row.source(name)}" for name in row.values)
                for row in kept
            )
            disk.replace(path, "".join(f"{{{each}}}\n" for each in fields).encode(), was=content)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _files_at(path: Path) -> list[Path]:
    return [each for each, _ in disk.walk(path)] if _is_folder(path) else [path]
