"""A memory health report and its limits, as the shell prints them."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.table import Table

from console.management.terminal import table
from memory.health import indexes
from memory.health.report import QUOTED, alike, injection_rows

Lines = Iterator[str | Table]
_PAIRS = {
    "near": "Near duplicates",
    "superseded": "Superseded entries, each above the one that replaces it",
    "conflicts": "Conflicts, for a person to settle",
}


def report_lines(data: dict[str, Any]) -> list[str | Table]:
    files = _columns(data["files"], "path", "entries", "bytes", "tokens", "reach")
    stalest = _columns(data["stalest"], "ref", "last", "excerpt")
    largest = _columns(data["largest"], "ref", "tokens", "excerpt")
    secrets = _columns(data["secrets"], "path", "line", "kind")
    return [
        f"Entries: {data['entries']:,}. On disk: {data['bytes']:,} bytes.",
        *_warnings(data),
        *_section("Storage", ["Kind", "Files", "Bytes"], _columns(data["storage"], "kind", "files", "bytes")),
        *(_injection(data["injection"]) if data["injection"] else ()),
        *_section("Memory files", ["File", "Entries", "Bytes", "Tokens", "In the prompt"], files),
        *_section("Stalest entries", ["Entry", "Last edited", "Text"], stalest),
        *_section("Largest entries", ["Entry", "Tokens", "Text"], largest),
        *_findings(data),
        *_section("Indexes", ["Index", "Problem"], list(indexes.problems(data["indexes"]))),
        *_section("Likely secrets", ["File", "Line", "Kind"], secrets),
    ]


def limits_lines(data: dict[str, Any]) -> list[str | Table]:
    rows = [
        (row["path"], row["used"], row["cap"], row["unit"], "" if not row["cap"] else f"{row['percent']}%")
        for row in data["files"]
    ]
    caps = table(["File", "Used", "Cap", "Unit", "Full"], rows) if rows else "No file here has a cap."
    if not data["mode"]:
        return [caps, *_warnings(data)]
    standing, failures = data["standing"], data["failures"]
    return [
        f"Mode: {data['mode']}. Policy style: {data['policy_style']}.",
        caps,
        f"\nStanding rules{'' if standing['enabled'] else ' (turned off)'}: {standing['rules']} of "
        f"{standing['max_rules']}, and {standing['used']:,} of {standing['cap']:,} characters.",
        f"Failures{'' if failures['enabled'] else ' (turned off)'}: legacy-inject sends the last "
        f"{failures['max_entries']} that are at most {failures['max_age_days']} days old. "
        f"Young enough: {failures['within_age']}. Sent now: {failures['injected']}.",
        *_warnings(data),
    ]


def _warnings(data: dict[str, Any]) -> list[str]:
    return [f"Warning: {warning}" for warning in data["warnings"]]


def _columns(rows: list[dict[str, Any]], *keys: str) -> list[list[object]]:
    return [[row[key] for key in keys] for row in rows]


def _section(title: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> Lines:
    if rows:
        yield f"\n{title}"
        yield table(columns, rows)


def _injection(sent: dict[str, Any]) -> Lines:
    where = f" in {sent['project']}" if sent["project"] else ""
    title = f"Each request{where} carries {sent['chars']:,} characters, about {sent['tokens']:,} tokens"
    return _section(title, ["Mode", "Project", "Characters", "Tokens", "Made of"], injection_rows(sent))


def _findings(data: dict[str, Any]) -> Lines:
    for kind, title in {"exact": "Groups of exact duplicates", **_PAIRS}.items():
        groups, rows = data[kind], []
        more = f" (the first {QUOTED} follow; --json lists all)" if len(groups) > QUOTED else ""
        yield f"\n{title}: {len(groups):,}{more}"
        for position, group in enumerate(groups[:QUOTED]):
            reason = data["reasons"][kind][position] if kind in _PAIRS else None
            note = alike(kind, reason) if reason else f"{len(group)} copies"
            for at, ref in enumerate(group[:QUOTED]):
                rows.append(("" if at else position + 1, ref, data["excerpts"][ref], "" if at else note))
        if rows:
            yield table(["", "Entry", "Text", "Match"], rows)
