"""Finds another Pi extension with our command's name. Pi would rename both, and send the bare name to the model."""

import glob
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

COMMAND = "memory-cleanup"
ORIGINAL = "pi-hermes-memory-cleanup"
_REGISTERS = re.compile(rf"""registerCommand\(\s*["'`]{COMMAND}["'`]""".encode())


def find(root: Path, *, ours: Path) -> str | None:
    """Returns the other extension's path, or its entry in Pi's settings."""
    for path in sorted((root / "extensions").glob("[!.]*")):
        if path != ours and _registers(path):
            return str(path)
    for source in _configured(root / "settings.json"):
        # Path's own methods raise for an unknown ~user and for an absolute pattern.
        pattern = os.path.expanduser(source)  # noqa: PTH111
        names = [pattern, *glob.glob(pattern, root_dir=root)]  # noqa: PTH207
        if ORIGINAL in source or any(_registers(root / name) for name in names):
            return source
    return None


def _configured(settings_file: Path) -> Iterator[str]:
    """The packages and paths that Pi's settings load extensions from."""
    try:
        settings = json.loads(settings_file.read_bytes())
        entries = [*(settings.get("packages") or ()), *(settings.get("extensions") or ())]
    except (OSError, ValueError, TypeError, AttributeError):  # Pi loads nothing from such a file either.
        return
    for entry in entries:
        if isinstance(entry, dict) and entry.get("extensions") != []:
            entry = entry.get("source")
        if isinstance(entry, str) and entry and not entry.startswith(("!", "-")):
            yield entry.removeprefix("+")


def _registers(path: Path) -> bool:
    files = [path]
    for folder, inner, names in os.walk(path):
        inner[:] = [name for name in inner if name != "node_modules" and not name.startswith(".")]
        files += (Path(folder, name) for name in names)
    for file in files:
        with suppress(OSError):
            if file.suffix in (".js", ".ts") and file.is_file() and _REGISTERS.search(file.read_bytes()):
                return True
    return False
