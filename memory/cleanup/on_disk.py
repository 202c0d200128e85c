"""A folder or a file. Any of Hermes' files in it is read and written as Hermes does."""

import heapq
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from memory import disk, prompt
from memory.cleanup.base import TEXT, Place, PlaceLabel, note
from memory.cleanup.disk_backups import BackupFolder
from memory.errors import NotFound
from memory.health import plans
from memory.health.snapshot import File, MeasuredFile, Snapshot
from memory.identity import identifiers
from memory.layout import BACKUPS
from memory.sources.errors import on_disk
from memory.sources.kinds.hermes import writing
from memory.sources.kinds.hermes.store import (
    CONFIG,
    DATABASE,
    DEFAULTS,
    STANDING,
    TARGETS,
    HermesStore,
    LiveFile,
    default_root,
)

# Measuring a scope takes a call for each of its files, so only those with the largest indexes are measured.
MEASURED = 2000


class _Rootless(HermesStore):
    """A global folder whose root is not known."""

    @property
    def memory(self) -> Path:
        return self.root

    def old_layout(self) -> list[LiveFile]:
        return []


def at(path: Path | None, roots: Sequence[Path] = ()) -> "OnDisk":
    """Returns the place at a path, or raises NotFound. `roots` may keep their global folder elsewhere."""
    given = (path or default_root()).expanduser()
    if not (given.is_dir() or given.is_file()):
        hint = "" if path else " That is Pi’s own root: give a PATH to look somewhere else."
        raise NotFound(f"There is no folder or file at {given}.{hint}")
    known = list(filter(None, map(HermesStore.at, [*roots, default_root()])))
    for store in known:
        for live in store.live():
            if live.path.is_symlink() and live.path.resolve() == given.resolve():
                return OnDisk(live.path, known)
    unfollowed = OnDisk(given.parent.resolve() / given.name, known)
    is_live = given.is_file() and unfollowed.live(unfollowed.path)
    return unfollowed if is_live else OnDisk(given.resolve(), known)


class OnDisk(Place):
    def __init__(
        self, path: Path, known: Sequence[HermesStore] = (), label: PlaceLabel | None = None
    ) -> None:
        self.path, self.label, self._known = path, label or PlaceLabel(), known
        self._base = path.parent if path.is_file() else path
        self._stores: set[HermesStore] = set()  # Those that it has come across.
        self._store_at = cache(self._find_store)
        self._lives = cache(lambda store: {each.path: each for each in store.live()})
        self._olds = cache(lambda store: {each.path: each for each in store.old_layout()})
        self._store = self._store_at(self._base)
        self._whole = self._store if self._store and self._store.root == path else None

    def extent(self) -> list[Path]:
        """Every folder and file that it can change, with links followed."""
        lives = self._lives(self._store) if self._store else ()
        return [*self._tops(), *(path.resolve() for path in lives if self.path_at(str(path)))]

    def _tops(self) -> list[Path]:
        return [self.path, self._whole.memory] if self._whole else [self.path]

    def live(self, file: Path) -> tuple[HermesStore, LiveFile] | None:
        store = self._store_at(file.parent)
        return (store, self._lives(store)[file]) if store and file in self._lives(store) else None

    @on_disk()
    def snapshot(self) -> Snapshot:
        walked = list(self._walk())
        found = [each for file, facts in walked if (each := self._read(file, facts))]
        order = [*TARGETS.values(), "project", "standing", "index", "note"]
        files = [each for each in found if isinstance(each, File)]
        files.sort(key=lambda each: order.index(each.role))
        stores = (self._store_at(Path(self.address(each.path)).parent) for each in files if each.delimited)
        store = self._whole or next(filter(None, stores), None)
        warnings = [
            f"{self._relative(file)} is a link, so it was skipped. Give its own path to clean it up."
            for file, facts in walked
            if stat.S_ISLNK(facts.st_mode) and file.suffix.lower() in TEXT and not self.live(file)
        ]
        if store and store.config_is_broken:
            warnings.append(f"{CONFIG} is not a JSON object, so Hermes uses every default.")
        if self.path.is_file() and not files:
            warnings.append(f"{self.path.name} is not a file of entries, so it was only measured.")
        config = store.config if store else dict(DEFAULTS) if any(each.delimited for each in files) else None
        return Snapshot(files, [each for each in found if isinstance(each, MeasuredFile)], config, warnings)

    @on_disk()
    def rewrite(self, path: str, edit: Callable[[bytes], bytes]) -> None:
        file = Path(self.address(path))
        if found := self.live(file):
            return writing.rewrite(*found, edit)
        before = disk.read(disk.inside(file.parent, file.name))
        disk.replace(file, edit(before), was=before)

    def address(self, path: str) -> str:
        return os.path.normpath(self._base / path)

    def path_at(self, address: str) -> str | None:
        return self._relative(Path(address)) if any(map(Path(address).is_relative_to, self._tops())) else None

    @on_disk()
    def remove(self, snapshot: MeasuredFile) -> bool:
        file = Path(self.address(snapshot.path))
        try:
            disk.inside(file.parent, file.name).unlink()
        except FileNotFoundError:
            return False
        return True

    @on_disk()
    def old_copies(self) -> dict[str, File]:
        return {
            self._relative(store.projects / old.project / file.name): File(
                self._relative(file), disk.read(file), "project", old.project
            )
            for store in self._stores
            for file, old in self._olds(store).items()
        }

    def backup_folder(self, path: str) -> BackupFolder:
        file = Path(self.address(path))
        store = self._store_at(file.parent)
        if store and (file in self._lives(store) or file in self._olds(store)):
            return BackupFolder(store.memory, store.root, erasable=not isinstance(store, _Rootless))
        return BackupFolder(self._base, self._base)

    @on_disk()
    def backup_folders(self) -> list[BackupFolder]:
        homes = {self._base, *([self._store.memory] if self._store else [])}
        if self.path.is_dir() and not self._whole:
            homes.update(Path(folder) for folder, inner, _ in os.walk(self.path) if BACKUPS in inner)
        stores = {home: self._store_at(home) for home in sorted(homes)}
        return [
            BackupFolder(home, store.root if store and store.memory == home else home)
            for home, store in stores.items()
        ]

    def _relative(self, file: Path) -> str:
        return os.path.relpath(file, self._base).replace(os.sep, "/")

    def _find_store(self, folder: Path) -> HermesStore | None:
        """The Hermes store that this folder is part of."""
        if store := HermesStore.at(folder) or next(
            (each for each in self._known if each.memory == folder), None
        ):
            self._stores.add(store)
            return store
        above = self._store_at(folder.parent) if folder != folder.parent else None
        if above and above.memory == folder:
            return above
        return _Rootless(folder) if (folder / DATABASE).is_file() and _Rootless(folder).live() else above

    def _walk(self) -> Iterator[tuple[Path, os.stat_result]]:
        tops = [self.path]
        if (store := self._whole) and store.memory != store.root:  # The rest of the root is Pi's.
            tops = [store.memory, store.projects, store.root / "sessions", store.root / "memory"]
            tops = [top for top in dict.fromkeys([*tops, *self._olds(store)]) if not top.is_symlink()]
            tops = [top for top in tops if not set(top.parents) & set(tops)]
        for top in tops:
            if top.is_dir():
                yield from disk.walk(top)
            elif top.exists():
                yield top, top.lstat()

    def _read(self, file: Path, facts: os.stat_result) -> File | MeasuredFile | None:
        path, store = self._relative(file), self._store_at(file.parent)
        if found := self.live(file):
            live = found[1]
            return File(path, file.read_bytes(), "project" if live.project else live.target, live.project)
        if not stat.S_ISREG(facts.st_mode):
            return None
        if BACKUPS in file.parts:
            return MeasuredFile(path, facts.st_size, "backup")
        if snapshot := plans.SNAPSHOT.fullmatch(file.name):
            return MeasuredFile(path, facts.st_size, snapshot[2])
        if store and file == store.memory / STANDING:
            return File(path, disk.read(file), "standing")
        if store and file in self._olds(store) and not store.root.is_relative_to(self.path):
            return File(path, disk.read(file), "project", file.parent.name)
        if store and (
            store.root.is_relative_to(self.path)
            or any(map(file.is_relative_to, (store.memory, store.projects)))
        ):
            return MeasuredFile(path, facts.st_size, _kind(file))
        hidden = any(part.startswith(".") for part in path.split("/"))
        if hidden or file.suffix.lower() not in TEXT:
            return MeasuredFile(path, facts.st_size, "other")
        content = disk.read(file)
        like_hermes = any(mark.encode() in content for mark in ("\n§\n", "\n§\r\n")) or (
            content.count(b"<!-- created=") == 1 and content.rstrip().endswith(b"-->")
        )
        if path in TARGETS and like_hermes and not self.label.key:  # A loose copy of one of its files.
            return File(path, content, TARGETS[path])
        return note(path, content)


def _kind(file: Path) -> str:
    if file.name.startswith((DATABASE, "memory.db")) and file.suffix != ".json":
        return "database"
    if file.suffix == ".jsonl":
        return "transcript"
    return "skill" if "skills" in file.parts[-4:-1] else "other"


def largest(
    scopes: list[tuple[str, Path]], hasher: Callable[[str], str], key: str, limit: int
) -> list[Place]:
    """Returns the largest of a folder source's scopes, or the one with this key. Each has its owner first."""
    if key:
        scopes = [(owner, folder) for owner, folder in scopes if hasher(str(folder)) == key]
    if len(scopes) > MEASURED:
        scopes = heapq.nlargest(MEASURED, scopes, key=lambda scope: _index_size(scope[1]))
    sized = sorted(((_size(folder), owner, folder) for owner, folder in scopes), key=lambda each: -each[0])
    project = identifiers.DEFAULT_PROJECT
    return [
        OnDisk(folder, label=PlaceLabel(hasher(str(folder)), owner, project, folder.parent.name, size))
        for size, owner, folder in sized[:limit]
    ]


def _index_size(folder: Path) -> int:
    with suppress(FileNotFoundError):
        return (folder / prompt.INDEX).lstat().st_size
    return 0


def _size(folder: Path) -> int:
    with suppress(FileNotFoundError):
        return sum(facts.st_size for _, facts in disk.walk(folder))
    return 0
