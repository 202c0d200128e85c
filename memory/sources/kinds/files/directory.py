"""A folder on a disk. No link below it is followed."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from memory import disk
from memory.errors import NotFound
from memory.sources.base import SourceError
from memory.sources.errors import on_disk
from memory.sources.kinds.files.store import Entry, Form, Store
from memory.sources.support import activity
from memory.sources.support.patterns import Start

# A file may be swapped for a link or a pipe after it is listed. Windows has neither flag.
_CAREFULLY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class Directory(Store):
    def __init__(self, root: Path) -> None:
        self._root = root

    @on_disk()
    def check(self) -> None:
        if not self._root.is_dir():
            raise SourceError("Its folder is missing.")
        os.scandir(self._root).close()

    def entries(self, folder: str = "") -> Iterator[Entry]:
        return self._walk(folder, "")

    def starting(self, start: Start) -> Iterator[Entry]:
        *folders, stem = start.text.split("/")
        here = self._root
        with on_disk():
            for name in folders:
                if not disk.has_entry(here, name):
                    return
                if not disk.is_folder(here := here / name):  # A link may stand where their folder would.
                    yield _entry(here.relative_to(self._root).as_posix(), here.lstat())
                    return
            if not start.whole:
                yield from self._walk(start.text.removesuffix(stem), stem)
            elif disk.has_entry(here, stem) and not disk.is_folder(here / stem):
                yield _entry(start.text, (here / stem).lstat())

    @on_disk()
    def has_more_than(self, count: int) -> bool:
        return disk.has_more(self._root, count)

    def _walk(self, folder: str, stem: str) -> Iterator[Entry]:
        """Of the folder's own names, only those that begin with `stem` are followed."""
        with on_disk():
            levels = [self._children(folder, stem)]
            while levels:
                match next(levels[-1], None):
                    case None:
                        levels.pop()
                    case str(below):
                        levels.append(self._children(below, ""))
                    case entry:
                        yield entry
        self.check()  # Last, so that a folder which went away meanwhile is not taken for an empty one.

    def _children(self, here: str, stem: str) -> Iterator[Entry | str]:
        """Its entries, and the paths of its folders."""
        with suppress(FileNotFoundError):  # Removed since its parent was listed.
            path, is_empty = disk.inside(self._root, f"{here}*").parent, bool(here)
            with os.scandir(path) as listing:
                for child in listing:
                    is_empty = False
                    activity.note()
                    if child.name.startswith(stem):
                        with suppress(FileNotFoundError):
                            facts = child.stat(follow_symlinks=False)
                            name = here + child.name
                            yield f"{name}/" if stat.S_ISDIR(facts.st_mode) else _entry(name, facts)
            if is_empty:
                yield Entry(here, Form.FOLDER, modified=disk.moment(path.lstat().st_mtime))

    @on_disk()
    def read(self, path: str, version: str, most: int) -> bytes:
        try:
            place = disk.inside(self._root, path)
            if not stat.S_ISREG(place.lstat().st_mode):
                return b""
            with open(place, "rb", opener=lambda name, flags: os.open(name, flags | _CAREFULLY)) as file:
                return file.read(min(most, os.fstat(file.fileno()).st_size))
        except FileNotFoundError:
            self.check()
            raise NotFound("That file has just been deleted.") from None

    @on_disk()
    def remove(self, going: Sequence[Entry], listed: Sequence[Entry]) -> set[Entry]:
        gone = set()
        for entry in going:
            with suppress(FileNotFoundError):
                place = disk.inside(self._root, entry.path)
                if entry.form == Form.FOLDER and not any(place.iterdir()):
                    place.rmdir()
                elif entry.form == Form.FILE and disk.moment(place.lstat().st_mtime) == entry.modified:
                    place.unlink()
                else:
                    continue
                gone.add(entry)
        return gone

    def prune(self, path: str, spared: int) -> None:
        parts = path.rstrip("/").split("/")
        with suppress(OSError):  # The first that is not empty ends it. One that is left shows in a listing.
            for depth in range(len(parts) - 1, spared, -1):
                disk.inside(self._root, "/".join(parts[:depth])).rmdir()


def _entry(path: str, facts: os.stat_result) -> Entry:
    modified = disk.moment(facts.st_mtime)
    if not stat.S_ISREG(facts.st_mode):
        return Entry(path, Form.LINK, modified=modified)
    inode = facts.st_dev, facts.st_ino
    return Entry(path, Form.FILE, facts.st_size, modified, inode=inode, hard_links=facts.st_nlink)
