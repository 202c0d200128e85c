"""Puts the extension in Pi's folder, with its settings and a record of how to run this installation."""

import json
import os
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from console.config.data_folder import data_dir
from console.pi import clashes
from memory.disk import whole_file
from memory.errors import Invalid, Problem, Refused

EXTENSION = Path(__file__).with_name("expunge.js")
MARK = b"// Expunge's extension for Pi."  # Every release's file starts with this.
SETTINGS = "expunge.json"
INSTALLATION = "expunge-installation.json"
OTHER_COMMAND = "expunge-cleanup"
# They lead to the legal holds and the log, which a clean-up must reach however Pi was started.
_FOLDERS = ("EXPUNGE_DATA_DIR", "EXPUNGE_KEYS_DIR", "EXPUNGE_RECORDS_DIR")
_ADDRESSES = ("DATABASE_URL", "EXPUNGE_STORAGE_URL", "EXPUNGE_S3_ENDPOINT")


@dataclass(frozen=True)
class Installed:
    extension: Path
    settings: Path
    command: str
    clash: str | None  # What has the usual command's name.
    updated: bool
    loads_memory: bool


def install(root: Path, changes: dict[str, Any]) -> Installed:
    """Installs or updates the extension, and sets these settings. Nothing is written if it refuses."""
    extension, settings_file = root / "extensions" / EXTENSION.name, root / SETTINGS
    updated = os.path.lexists(extension)
    if updated and not (extension.is_file() and extension.read_bytes().startswith(MARK)):
        raise Refused(f"{extension} is not Expunge’s extension. Move or rename it, and install again.")
    settings = _read(settings_file) | changes
    before = _read(root / INSTALLATION)
    if before and not {"program", "command"} <= before.keys():
        raise Refused(f"{root / INSTALLATION} is not Expunge’s. Move or rename it, and install again.")
    if changes.keys() & {"url", "key"} and "user" not in settings:
        raise Invalid("Give --user too, to say whose memory the server should send.")
    clash = clashes.find(root, ours=extension)
    command = OTHER_COMMAND if clash else clashes.COMMAND
    environment = {"EXPUNGE_DATA_DIR": str(data_dir())} | before.get("environment", {}) | _environment()
    installation = {"program": _program(), "command": command, "environment": environment}

    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    extension.parent.mkdir(exist_ok=True)
    if changes or not settings_file.exists():
        _write_json(settings_file, settings)
    _write_json(root / INSTALLATION, installation)
    _write(extension, EXTENSION.read_bytes())
    loads_memory = bool(settings.get("files") or settings.get("user"))
    return Installed(extension, settings_file, command, clash, updated, loads_memory)


def _program() -> list[str]:
    """The absolute paths that run this very installation."""
    checkout = Path(__file__).resolve().parents[2]
    if (checkout / "manage.py").is_file() and (checkout / "pyproject.toml").is_file():
        return [sys.executable, str(checkout / "manage.py")]
    for file in metadata.files("expunge-console") or ():
        if file.name in ("expunge", "expunge.exe"):
            return [os.path.normpath(file.locate())]
    raise Problem("This installation has no `expunge` program for Pi to run. Install it again with pip.")


def _environment() -> dict[str, str]:
    folders = {name: os.environ[name] for name in _FOLDERS if os.environ.get(name)}
    addresses = {name: os.environ[name] for name in _ADDRESSES if name in os.environ}
    return {name: str(Path(path).expanduser().resolve()) for name, path in folders.items()} | addresses


def _read(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{path} is not valid JSON: {error}. Mend or remove it, and install again.") from None
    if not isinstance(value, dict):
        raise Invalid(f"{path} is not a JSON object. Mend or remove it, and install again.")
    return value


def _write_json(path: Path, value: dict[str, Any]) -> None:
    _write(path, json.dumps(value, indent=2).encode() + b"\n")


def _write(path: Path, content: bytes) -> None:
    """Only the owner can read the file. A link, as into a folder of dotfiles, stays a link."""
    with whole_file(path.resolve()) as stream:
        stream.write(content)
