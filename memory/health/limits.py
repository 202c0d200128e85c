"""Caps against use: Hermes' own for its store, and the prompt's for an index."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from memory import prompt
from memory.health import injection
from memory.health.entries import DELIMITER, units
from memory.health.snapshot import File, Snapshot

NEAR_PERCENT = 90
_CAPPED = ("memory", "user", "failure", "project")


def build(snapshot: Snapshot, *, today: date) -> dict[str, Any]:
    config = snapshot.hermes
    rows = [row for file in snapshot.files for row in _rows(file, config)]
    return {
        "mode": config["memoryMode"] if config else None,
        "policy_style": config["memoryPolicyStyle"] if config else None,
        "files": rows,
        "standing": _standing(snapshot, config) if config else None,
        "failures": _failures(snapshot, config, today) if config else None,
        "warnings": warnings(snapshot),
    }


def warnings(snapshot: Snapshot) -> list[str]:
    found = list(snapshot.warnings)
    for file in snapshot.files:
        for row in _rows(file, snapshot.hermes):
            if row["near_cap"]:
                how = "over its cap" if row["over_cap"] else "near its cap"
                found.append(f"{file.path} is {how}: {row['used']:,} of {row['cap']:,} {row['unit']}.")
        if file.has_nul:
            found.append(f"{file.path} holds a NUL byte. It may be damaged, or not be saved as UTF-8 text.")
        if snapshot.hermes and file.role in _CAPPED and "\n§\r\n".encode() in file.content:
            found.append(f"{file.path} has Windows line endings, so Hermes reads several entries as one.")
        if snapshot.hermes and file.role == "standing" and snapshot.hermes["standingInstructionsEnabled"]:
            every = injection.rules(file)
            if left := len(every) - len(injection.within_budget(every)):
                found.append(f"{file.path} is over its budget. Rules that are never sent: {left:,}.")
    return found


def line_count(content: bytes) -> int:
    return content.count(b"\n") + (content[-1:] not in (b"", b"\n"))


def _rows(file: File, config: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    if file.role == "index":
        return [
            _row(file, line_count(file.content), prompt.MAX_LINES, "lines"),
            _row(file, len(file.content), prompt.MAX_BYTES, "bytes"),
        ]
    if not config or file.role not in _CAPPED:
        return []
    loaded = injection.loaded(file)
    row = _row(file, units(DELIMITER.join(loaded)), injection.cap(config, file.role), "characters")
    return [row | {"entries": len(loaded)}]


def _row(file: File, used: int, cap: int, unit: str) -> dict[str, Any]:
    return {
        "path": file.path,
        "used": used,
        "cap": cap,
        "unit": unit,
        "percent": used * 100 // cap if cap else None,
        "near_cap": used > 0 and used * 100 >= cap * NEAR_PERCENT,
        "over_cap": used > cap,
    }


def _standing(snapshot: Snapshot, config: Mapping[str, Any]) -> dict[str, Any]:
    every = [rule for file in snapshot.files if file.role == "standing" for rule in injection.rules(file)]
    return {
        "enabled": config["standingInstructionsEnabled"],
        "rules": len(every),
        "max_rules": injection.MAX_RULES,
        "used": units("\n".join(every)),
        "cap": injection.MAX_RULE_CHARS,
    }


def _failures(snapshot: Snapshot, config: Mapping[str, Any], today: date) -> dict[str, Any]:
    sends = injection.Prompt(snapshot, config, today)
    return {
        "enabled": config["failureInjectionEnabled"],
        "max_age_days": injection.count(config["failureInjectionMaxAgeDays"]),
        "max_entries": injection.count(config["failureInjectionMaxEntries"]),
        "within_age": len(sends.recent_failures),
        "injected": len(sends.sent_failures) if config["memoryMode"] == injection.LEGACY else 0,
    }
