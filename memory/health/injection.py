"""What Hermes adds to each request, in UTF-16 code units, worked out from the files as Hermes reads them."""

import math
import re
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Any

from memory.health import entries
from memory.health.entries import DELIMITER, SPACE, units
from memory.health.snapshot import File, Snapshot

POLICY_ONLY, LEGACY = MODES = ("policy-only", "legacy-inject")
MAX_RULES, MAX_RULE_CHARS = 20, 2000

# The lengths of Hermes' own wording.
_POLICY = {"full": 3780, "compact": 1792, "none": 0}
_WRAPPER = {"memory": 400, "user": 402, "project": 388, "failure": 308, "standing": 271}
_OVER_BUDGET_NOTICE = 165
_CAP = {"memory": "memoryCharLimit", "user": "userCharLimit", "project": "projectCharLimit"}
_BULLET = re.compile(f"^[{SPACE}]*[-*][{SPACE}]+")
_GAP = re.compile(f"[{SPACE}]+")


def tokens(chars: int) -> int:
    """An estimate: four characters to a token."""
    return -(-chars // 4)


def loaded(file: File) -> list[str]:
    """Hermes splits on LF only, so a CRLF file is one entry to it, and it loads identical entries once."""
    pieces = (piece.strip(SPACE) for piece in file.content.decode(errors="replace").split(DELIMITER))
    return list(dict.fromkeys(filter(None, pieces)))


def rules(file: File) -> list[str]:
    found: dict[str, str] = {}
    for line in file.content.decode(errors="replace").split("\n"):
        rule = _GAP.sub(" ", _BULLET.sub("", line)).strip(" ")
        if rule and not rule.startswith("#"):
            found.setdefault(rule.lower(), rule)
    return list(found.values())


def within_budget(every: list[str]) -> list[str]:
    used = 0
    for position, rule in enumerate(every):
        used += units(rule) + 1
        if position == MAX_RULES or used > MAX_RULE_CHARS:
            return every[:position]
    return every


def cap(config: Mapping[str, Any], role: str) -> int:
    return 2 * cap(config, "memory") if role == "failure" else count(config[_CAP[role]])


class Prompt:
    """The blocks that one store can send on one day."""

    def __init__(self, snapshot: Snapshot, config: Mapping[str, Any], today: date) -> None:
        self.config, self.today = config, today
        self.files = {file.role: file for file in snapshot.files if file.role != "project"}
        self.projects = {file.project: file for file in snapshot.files if file.role == "project"}

    def under(self, mode: str, project: str = "") -> dict[str, Any]:
        if mode == POLICY_ONLY:
            sizes = {"policy": self._policy}
        else:
            own = self._notes(self.projects.get(project))
            sizes = self._global | {"project": own and own + units(project)}
        blocks = {name: size for name, size in (sizes | {"standing": self._standing}).items() if size}
        chars = sum(blocks.values()) + 2 * max(len(blocks) - 1, 0)
        return {"chars": chars, "tokens": tokens(chars), "blocks": blocks}

    @cached_property
    def recent_failures(self) -> list[str]:
        """Those young enough to be sent. Hermes compares dates as text, and takes a missing one for today."""
        first = self.today.toordinal() - count(self.config["failureInjectionMaxAgeDays"])
        cut_off = date.fromordinal(max(first, 1)).isoformat()
        every = map(entries.read, loaded(self.files["failure"]) if "failure" in self.files else ())
        return [entry.text for entry in every if not entry.created or entry.created >= cut_off]

    @property
    def sent_failures(self) -> list[str]:
        """Under legacy-inject."""
        most = count(self.config["failureInjectionMaxEntries"])
        return self.recent_failures[::-1][:most] if self.config["failureInjectionEnabled"] else []

    @cached_property
    def _global(self) -> dict[str, int]:
        failures = sum(units(text) + 3 for text in self.sent_failures)
        return {
            "memory": self._notes(self.files.get("memory")),
            "user": self._notes(self.files.get("user")),
            "failures": failures and _WRAPPER["failure"] + failures,
        }

    @property
    def _policy(self) -> int:
        if self.config["memoryPolicyStyle"] == "custom":
            return units(self.config["memoryPolicyCustomText"].strip(SPACE)) or _POLICY["compact"]
        return _POLICY[self.config["memoryPolicyStyle"]]

    @cached_property
    def _standing(self) -> int:
        on = self.config["standingInstructionsEnabled"] and "standing" in self.files
        every = rules(self.files["standing"]) if on else []
        sent = within_budget(every)
        if not sent:
            return 0
        left = len(every) - len(sent)
        notice = left and _OVER_BUDGET_NOTICE + len(str(left)) + (left > 1)
        lines = sum(units(rule) + 3 + len(str(number)) for number, rule in enumerate(sent, 1))
        return _WRAPPER["standing"] + lines + notice

    def _notes(self, file: File | None) -> int:
        if file is None or not (texts := loaded(file)):
            return 0
        if file.role != "project":  # Only a project's block keeps its trailers.
            texts = [entries.read(raw).text for raw in texts]
        length, limit = units(DELIMITER.join(texts)), cap(self.config, file.role)
        percent = min(100, math.floor(length / limit * 100)) if limit else 0
        return _WRAPPER[file.role] + len(f"{percent}{length}{limit}") + length


def count(number: float) -> int:
    """A setting as a count. The configuration may hold a fraction, a negative number or 1e999."""
    return int(min(number, 2**53)) if number > 0 else 0
