"""Names inside an archive that unpack safely, and apart from each other, on any system."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

MAX_STEM = 60  # In bytes.
MAX_PATH = 180  # Windows allows 260, with the folder that it is unpacked in.

# `~` would let a name collide with Windows' short form of another.
_FORBIDDEN = set('<>:"/\\|?*~')
_SUFFIX = re.compile(r"(?=\.[A-Za-z0-9]{1,10}$)|$")
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)


class Paths:
    def __init__(self, root: str) -> None:
        self._root = root
        self._folders: dict[tuple[str, str], str] = {}
        self._taken: set[str] = set()
        self._tries: Counter[str] = Counter()

    def place(self, parts: Sequence[str]) -> str:
        """Returns an unused path for the file that has these folders and this name."""
        *folders, name = parts
        parent = self._root
        for folder in folders:
            parent = self._folder(parent, folder)
        safe = _safe(name)
        if len(f"{parent}/{safe}") > MAX_PATH:
            parent = self._folder(self._root, "long paths")
        return self._claim(parent, safe)

    def _folder(self, parent: str, name: str) -> str:
        if (parent, name) not in self._folders:
            self._folders[parent, name] = self._claim(parent, _safe(name))
        return self._folders[parent, name]

    def _claim(self, parent: str, safe: str) -> str:
        path = f"{parent}/{safe}"
        wanted = folded = _folded(path)
        while folded in self._taken:
            self._tries[wanted] += 1
            name = PurePosixPath(safe)
            path = f"{parent}/{name.stem} ({self._tries[wanted] + 1}){name.suffix}"
            folded = _folded(path)
        self._taken.add(folded)
        return path


def _safe(name: str) -> str:
    if not (name.isprintable() and _FORBIDDEN.isdisjoint(name)):
        name = "".join(c if c.isprintable() and c not in _FORBIDDEN else "_" for c in name)
    stem, suffix = _SUFFIX.split(name, maxsplit=1)
    name = (stem.encode()[:MAX_STEM].decode(errors="ignore") + suffix).lstrip().rstrip(". ")
    return f"_{name}" if not name or _DEVICE.match(name) else name


def _folded(path: str) -> str:
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", path).upper().casefold())
