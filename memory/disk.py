"""Careful work on files that other programs may be using."""

import errno
import os
import stat
import tempfile
import unicodedata
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import IO

_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)  # Windows lacks it.


class WrittenMeanwhile(OSError):
    """Another program changed a file after it was read, so it was left as that program wrote it."""


@contextmanager
def whole_file(
    path: Path, *, like: os.stat_result | None = None, was: bytes | None = None
) -> Iterator[IO[bytes]]:
    """A file that replaces the old one whole or not at all. It is private, or has the mode and owner of `like`."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=".expunge-")
    try:
        with os.fdopen(handle, "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(handle)
        if like:
            give(Path(draft), like)
            Path(draft).chmod(stat.S_IMODE(like.st_mode))
        if was is not None:  # Last of all, since syncing is slow and agents may write without a lock.
            expect(path, was)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def replace(path: Path, content: bytes, *, was: bytes) -> None:
    """Replaces a file atomically. Raises WrittenMeanwhile if it no longer holds `was`."""
    with whole_file(path, like=path.stat(), was=was) as stream:
        stream.write(content)


def expect(path: Path, content: bytes) -> None:
    if read(path) != content:
        raise WrittenMeanwhile


def give(path: Path, like: os.stat_result) -> None:
    """Hand what was just made to the owner of `like`, so that their agent can still use it."""
    with suppress(PermissionError, AttributeError):  # Only root can, and not on Windows.
        os.chown(path, like.st_uid, like.st_gid)


def walk(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Everything below a folder but its folders, in order. A link is given as itself, and never followed."""
    with os.scandir(folder) as found:
        entries = sorted(found, key=lambda entry: entry.name)
    for entry in entries:
        with suppress(FileNotFoundError):  # Removed since it was listed.
            if entry.is_dir(follow_symlinks=False):
                yield from walk(Path(entry.path))
            else:
                yield Path(entry.path), entry.stat(follow_symlinks=False)


def has_entry(folder: Path, name: str) -> bool:
    """Whether the folder has exactly this name, even on a disk that ignores case or Unicode form."""
    if name in ("", "..") or Path(name).name != name:
        return False
    try:
        (folder / name).lstat()
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
            return False
        raise
    alike = {name.swapcase(), *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))} - {name}
    return not any(os.path.lexists(folder / each) for each in alike) or name in os.listdir(folder)  # noqa: PTH208


def has_more(folder: Path, count: int) -> bool:
    """Whether more than this many names lie below a folder. It stops counting there."""
    waiting = deque([str(folder)])
    while waiting:
        with suppress(FileNotFoundError), os.scandir(waiting.popleft()) as listing:
            entries = list(islice(listing, count + 1))
            if (count := count - len(entries)) < 0:
                return True
            waiting += (entry.path for entry in entries if entry.is_dir(follow_symlinks=False))
    return False


def is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def shown(name: str) -> str:
    """A name on a disk can hold bytes that are not text."""
    return name if name.isascii() else name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def inside(root: Path, relative: str) -> Path:
    """Returns the path below a resolved `root`. Raises PermissionError if a folder on the way is a link."""
    path = root / relative
    if path.parent.resolve() != path.parent or not path.is_relative_to(root):
        raise PermissionError(0, "A link leads out of the folder")
    return path


def read(path: Path) -> bytes:
    """Returns a regular file's bytes, and no bytes for a link or a pipe."""
    if not stat.S_ISREG(path.lstat().st_mode):
        return b""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | _NO_FOLLOW)) as file:
        return file.read()


def prune(folder: Path) -> None:
    """Remove the empty folders at and below this one."""
    for each, _, _ in os.walk(folder, topdown=False):
        with suppress(OSError):
            Path(each).rmdir()


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
