"""Memory in place on a disk or volume, laid out as `memory/<env>/<owner>/<path>`."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from memory import disk, identifiers, layout, mentions, prompt
from memory.errors import Invalid, NotFound
from memory.mentions import Matcher
from memory.sources import outside
from memory.sources.base import Item, Kind, Limit, Listing, Selection, SourceError
from memory.sources.documents import Documents, Edit
from memory.sources.outside import Outside, Setting, on_disk
from memory.store.importing import records
from memory.store.subjects import Subject, resolve

LINKED = Limit(
    "A link in their folder was not followed, so what it led to is out of reach.",
    can_delete=True,
    always=True,
)


@dataclass
class _Map:
    """Which folders there are, and whose."""

    members: dict[str, set[str]]  # The external IDs of each member's key, from members.jsonl.
    folders: list[tuple[str, Path]] = field(default_factory=list)  # With the ID that each is named for.
    strays: list[Path] = field(default_factory=list)  # Links, and folders that are not named for an ID.

    def __post_init__(self) -> None:
        self._member_of = {value: key for key, values in self.members.items() for value in values}

    def owner(self, name: str) -> str:
        return self._member_of.get(name, name)

    def names_of(self, subject: Subject) -> set[str]:
        keys = set(map(self.owner, subject.ids))
        return subject.owners | keys | {value for key in keys for value in self.members.get(key, ())}


class Folder(Outside, Documents):
    title = "Memory folder"
    settings = (Setting("path", "The folder that holds memory/<env>/<owner>/…"),)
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
        if any((self.root / item.handle).is_symlink() for item in items):
            self.limits = {Kind.FILES: LINKED}
        items += [Item(Kind.IDENTITY, key, "", "", key, key) for key in sorted(records)]
        return Listing(items, tuple(self._doubts(known, theirs)))

    def _doubts(self, known: _Map, theirs: set[str]) -> Iterator[str]:
        keys = {name for name, _ in known.folders if name.startswith(identifiers.MEMBER)} - theirs
        keys -= {key for key, values in known.members.items() if values}
        untied = keys - {key for key, values in resolve(self.workspace, keys).members.items() if values}
        if untied:
            yield f"Member folders that may be theirs, since members.jsonl ties them to no ID: {len(untied):,}."
        loosely = theirs | {name.removeprefix(identifiers.USER) for name in theirs}
        suspects = sum(
            path.parent.name == layout.MEMORY or unquote(path.name).strip() in loosely
            for path in known.strays
        )
        if suspects:
            yield f"Links or misnamed folders that may hold their data, and were left alone: {suspects:,}."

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
    def rewrite(self, item: Item, edit: Edit) -> None:
        with suppress(FileNotFoundError):
            path = disk.inside(self.root, item.handle)
            before = disk.read(path)
            after = edit(before)
            if disk.read(path) != before:  # There is no lock to take, so look again just before replacing it.
                raise SourceError("An agent wrote to a file while it was being changed.")
            if after is None:
                path.unlink()
                disk.prune(self.root.joinpath(*Path(item.handle).parts[:3]))
            elif after != before:
                disk.replace(path, after)

    @on_disk()
    def _map(self) -> _Map:
        top = self.root / layout.MEMORY
        if not top.is_dir() or top.resolve() != top:  # As when a volume is not mounted.
            raise SourceError("Its memory/ folder is missing, or is a link.")
        known = _Map(self._members())
        for environment in sorted(top.iterdir()):
            if environment.is_symlink():
                known.strays.append(environment)
            for folder in (
                sorted(environment.iterdir()) if environment.is_dir() and not environment.is_symlink() else ()
            ):
                try:
                    if folder.is_symlink() or not folder.is_dir():
                        raise Invalid("Not a folder")
                    known.folders.append((layout.parse_owner(folder.name), folder))
                except Invalid:
                    known.strays.append(folder)
        return known

    def _members(self) -> dict[str, set[str]]:
        members: dict[str, set[str]] = defaultdict(set)
        path = self.root / layout.MEMBERS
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
            path = self.root / layout.MEMBERS
            content = disk.read(path)
            lines = (part for part in mentions.lines(content) if _member_on(part.text) in gone)
            disk.replace(path, mentions.without(content, {part.digest for part in lines})[0] or b"")
        return len(gone - self._members().keys())


def _member_on(line: str) -> str | None:
    try:
        return identifiers.member_key(
            layout.parse_member(records.one(line.encode(errors="replace")).values)[0]
        )
    except Invalid:
        return None
