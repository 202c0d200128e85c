"""Saving a download in the operator's folder: whole, private, on the disk, and over nothing."""

import hashlib
import itertools
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memory.errors import Problem


class Saved(NamedTuple):
    path: Path
    size: int
    sha256: str
    new: bool  # False if the very same file was there already.


def save(folder: Path, stem: str, suffix: str, chunks: Iterable[bytes]) -> Saved:
    """If another file has the name, this one is numbered. Raises Problem if the folder cannot take it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".expunge-") as draft:
            digest = hashlib.sha256()
            for chunk in chunks:
                draft.write(chunk)
                digest.update(chunk)
            draft.flush()
            os.fsync(draft.fileno())
            path, new = _name(Path(draft.name), stem, suffix, digest.hexdigest())
            saved = Saved(path, draft.tell(), digest.hexdigest(), new)
        _sync(folder)
    except OSError as error:
        raise Problem(
            f"The file could not be saved in {folder}: {error.strerror}. Mend that, and try again."
        ) from None
    return saved


def _name(draft: Path, stem: str, suffix: str, sha256: str) -> tuple[Path, bool]:
    numbers = itertools.count(2)
    path = draft.with_name(stem + suffix)
    while True:
        with suppress(FileExistsError):
            os.link(draft, path)  # Unlike a rename, it fails if the name is taken.
            return path, True
        if _holds(path, sha256):
            return path, False
        path = draft.with_name(f"{stem}-{next(numbers)}{suffix}")


def _holds(path: Path, sha256: str) -> bool:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def _sync(folder: Path) -> None:
    """A new name survives a power cut only once its folder is synced. Windows cannot open a folder."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
