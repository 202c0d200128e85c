"""Where things are in a Hermes store, and what its configuration says."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

CONFIG = "hermes-memory-config.json"
GLOBAL = "pi-hermes-memory"
DATABASE = "sessions.db"
STANDING = "STANDING.md"
TARGETS = {"MEMORY.md": "memory", "USER.md": "user", "failures.md": "failure"}
DEFAULTS: dict[str, Any] = {
    "memoryMode": "policy-only",
    "memoryPolicyStyle": "full",
    "memoryPolicyCustomText": "",
    "memoryCharLimit": 5000,
    "userCharLimit": 5000,
    "projectCharLimit": 5000,
    "failureInjectionEnabled": True,
    "failureInjectionMaxAgeDays": 7,
    "failureInjectionMaxEntries": 5,
    "standingInstructionsEnabled": True,
    "memoryDir": "",
    "projectsMemoryDir": "projects-memory",
}
_CHOICES = {
    "memoryMode": ("policy-only", "legacy-inject"),
    "memoryPolicyStyle": ("full", "compact", "custom", "none"),
}


class LiveFile(NamedTuple):
    """A file that Hermes loads, and the rows of its database that mirror it."""

    path: Path
    target: str
    project: str = ""


def default_root() -> Path:
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()


@dataclass(frozen=True)
class HermesStore:
    root: Path  # Resolved. Pi keeps its own files here too.

    @classmethod
    def at(cls, root: Path) -> "HermesStore | None":
        store = cls(root.resolve())
        return store if (root / CONFIG).is_file() or (root / GLOBAL).is_dir() else None

    @cached_property
    def _given(self) -> dict[str, Any] | None:
        try:
            given = json.loads((self.root / CONFIG).read_bytes().decode(errors="replace"))
        except FileNotFoundError:
            return {}
        except (ValueError, RecursionError):
            return None
        return given if isinstance(given, dict) else None

    @property
    def config_is_broken(self) -> bool:
        """Hermes then uses every default, and says nothing."""
        return self._given is None

    @cached_property
    def config(self) -> dict[str, Any]:
        """As Hermes reads it: a value of the wrong type gives the default."""

        def sound(key: str, value: Any) -> bool:
            wanted = (int, float) if type(DEFAULTS[key]) is int else (type(DEFAULTS[key]),)
            return type(value) in wanted and value in _CHOICES.get(key, [value])

        return DEFAULTS | {
            key: value for key, value in (self._given or {}).items() if key in DEFAULTS and sound(key, value)
        }

    @property
    def memory_as_named(self) -> Path:
        """The global folder, which the configuration may put outside the root."""
        chosen = self.root / Path(self.config["memoryDir"].strip() or GLOBAL).expanduser()
        return self.root / GLOBAL if chosen == self.root / "memory" else chosen

    @property
    def memory(self) -> Path:
        return self.memory_as_named.resolve()

    @property
    def projects(self) -> Path:
        chosen = (self.root / Path(self.config["projectsMemoryDir"].strip()).expanduser()).resolve()
        return chosen if chosen.parent == self.root else self.root / DEFAULTS["projectsMemoryDir"]

    @property
    def database(self) -> Path:
        return self.memory / DATABASE

    def live(self) -> list[LiveFile]:
        found = [LiveFile(self.memory / name, target) for name, target in TARGETS.items()]
        found += [LiveFile(folder / "MEMORY.md", "memory", folder.name) for folder in _folders(self.projects)]
        return [each for each in found if each.path.is_file()]

    def old_layout(self) -> list[LiveFile]:
        """Project files from before the projects folder. Hermes merges them back in at every start."""
        others = {"memory", GLOBAL, "skills", self.projects.name}
        folders = (each for each in _folders(self.root) if each.name not in others and each != self.memory)
        found = (
            LiveFile(each / "MEMORY.md", "memory", each.name)
            for each in folders
            if not each.name.startswith(".")
        )
        return [each for each in found if each.path.is_file()]


def _folders(parent: Path) -> Iterator[Path]:
    children = sorted(parent.iterdir()) if parent.is_dir() else ()
    return (each for each in children if each.is_dir() and not each.is_symlink())
