"""The health of one place: what it stores, what it sends, and what could go."""

import heapq
import re
from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import Any

from memory.errors import NotFound
from memory.health import credentials, indexes, injection, limits, similarity
from memory.health.entries import Entry, units
from memory.health.snapshot import File, Snapshot
from memory.search import encodings

TOP = 5
QUOTED = 50  # Of each kind of finding. All are listed, and the first ones come with their text.
EXCERPT = 200
PAIRS = ("near", "superseded", "conflicts")
ALWAYS, IN_PROJECT, RECENT = "injected", "injected in its project", "recent entries injected"
SEARCHABLE = "searchable only"
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_UNPRINTABLE = re.compile("[\0\ud800-\udfff]")


def build(snapshot: Snapshot, *, today: date, project: str = "") -> dict[str, Any]:
    sends = injection.Prompt(snapshot, snapshot.hermes, today) if snapshot.hermes else None
    if project and not (sends and project in sends.projects):
        raise NotFound(f"There is no memory for a project named “{project}” here.", field="project")
    entries = snapshot.entries()
    found = similarity.analyse(entries)
    pairs = {kind: getattr(found, kind) for kind in PAIRS}
    quoted = [entry for group in found.exact[:QUOTED] for entry in group[:QUOTED]]
    quoted += [one for each in pairs.values() for pair in each[:QUOTED] for one in (pair.first, pair.second)]
    dated = (entry for entry in entries if _DAY.match(entry.last))
    storage = _storage(snapshot)
    return {
        "entries": len(entries),
        "bytes": sum(row["bytes"] for row in storage),
        "storage": storage,
        "injection": _injection(sends, project) if sends else None,
        "files": _files(snapshot, entries, sends, project),
        "stalest": [described(each) for each in heapq.nsmallest(TOP, dated, key=lambda one: one.last)],
        "largest": [described(each) for each in heapq.nlargest(TOP, entries, key=_tokens)],
        "exact": [[entry.ref for entry in group] for group in found.exact],
        **{kind: [[pair.first.ref, pair.second.ref] for pair in each] for kind, each in pairs.items()},
        "reasons": {
            kind: [{"score": round(pair.score, 3), "why": pair.why} for pair in each]
            for kind, each in pairs.items()
        },
        "excerpts": {entry.ref: excerpt(entry.text) for entry in quoted},
        "indexes": indexes.check(snapshot),
        "secrets": [
            {"path": file.path, "line": line, "kind": kind}
            for file in snapshot.files
            for line, kind in credentials.found_in(encodings.decode(file.content)[0])
        ],
        "warnings": limits.warnings(snapshot),
    }


def described(entry: Entry) -> dict[str, Any]:
    return {"ref": entry.ref, "last": entry.last, "tokens": _tokens(entry), "excerpt": excerpt(entry.text)}


def excerpt(text: str, most: int = EXCERPT) -> str:
    """One line that is safe to print. Secrets go before the cut, which could leave half of one."""
    line = " ".join(credentials.masked(text[: most + 2000]).split())
    return _UNPRINTABLE.sub("\ufffd", line if len(line) <= most else line[: most - 1] + "…")


def alike(kind: str, reason: dict[str, Any]) -> str:
    """One of a report's `reasons`, in words."""
    return f"Differ in: {reason['why']}" if kind == "conflicts" else f"{reason['score']:.0%} alike"


def injection_rows(sent: dict[str, Any]) -> list[tuple[str, str, int, int, str]]:
    """A report's `injection` as mode, project, characters, tokens and blocks."""
    rows = []
    for mode, plain in sent["modes"].items():
        label = f"{mode} (configured)" if mode == sent["mode"] else mode
        own = {name: size for name, size in plain["projects"].items() if size["chars"] != plain["chars"]}
        for project, size in [("(none)" if own else "(any)", plain), *own.items()]:
            blocks = ", ".join(f"{name} {chars:,}" for name, chars in size["blocks"].items())
            rows.append((label, project, size["chars"], size["tokens"], blocks))
    return rows


def _tokens(entry: Entry) -> int:
    return injection.tokens(units(entry.raw))


def _storage(snapshot: Snapshot) -> list[dict[str, Any]]:
    sizes = {"memory": [len(file.content) for file in snapshot.files]}
    for other in snapshot.others:
        sizes.setdefault(other.kind, []).append(other.size)
    return [{"kind": kind, "files": len(each), "bytes": sum(each)} for kind, each in sizes.items()]


def _injection(sends: injection.Prompt, project: str) -> dict[str, Any]:
    mode = sends.config["memoryMode"]
    modes = {
        each: sends.under(each) | {"projects": {name: sends.under(each, name) for name in sends.projects}}
        for each in injection.MODES
    }
    return {"mode": mode, "project": project, **sends.under(mode, project), "modes": modes}


def _files(
    snapshot: Snapshot, entries: Sequence[Entry], sends: injection.Prompt | None, project: str
) -> list[dict[str, Any]]:
    counts: Counter[str] = Counter()
    tokens: Counter[str] = Counter()
    for entry in entries:
        counts[entry.path] += 1
        tokens[entry.path] += _tokens(entry)
    rows = []
    for file in snapshot.files:
        reach = _reach(file, sends)
        if file.role == "standing":
            rules = injection.rules(file)
            counts[file.path] = len(rules)
            tokens[file.path] = sum(injection.tokens(units(rule)) for rule in rules)
        rows.append(
            {
                "path": file.path,
                "role": file.role,
                "entries": counts[file.path],
                "bytes": len(file.content),
                "tokens": tokens[file.path],
                "injected": file.project == project if reach == IN_PROJECT else reach in (ALWAYS, RECENT),
                "reach": reach,
            }
        )
    return rows


def _reach(file: File, sends: injection.Prompt | None) -> str:
    if sends is None:
        return ALWAYS if file.role == "index" else SEARCHABLE
    if file.role == "standing":
        return ALWAYS if sends.config["standingInstructionsEnabled"] else "turned off"
    if sends.config["memoryMode"] == injection.POLICY_ONLY:
        return SEARCHABLE
    if file.role == "failure":
        return RECENT if sends.sent_failures else SEARCHABLE
    return {"memory": ALWAYS, "user": ALWAYS, "project": IN_PROJECT}.get(file.role, SEARCHABLE)
