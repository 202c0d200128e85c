"""A report and a plan, as the tables of a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memory.health import report
from memory.health.entries import Entry
from memory.health.plans import CleanupPlan
from memory.health.report import excerpt, injection_rows

MOST_ROWS = 200
PREVIEWED = 1000
_WHY = {
    "chosen": "Chosen",
    "exact": "Duplicate",
    "superseded": "A newer entry says more",
    "old copy": "Hermes would bring it back",
}
_KINDS = {
    "memory": "Memory files",
    "recovery": "Recovery snapshots",
    "retired": "Retired snapshots",
    "conflict": "Copies from write conflicts",
    "backup": "Clean-up backups",
    "database": "Databases, with their logs",
    "transcript": "Transcripts",
    "skill": "Skills",
}
_REACH = {
    report.ALWAYS: "With every request",
    report.IN_PROJECT: "With every request in its project",
    report.RECENT: "Its recent entries, with every request",
    report.SEARCHABLE: "Only if the agent looks for it",
}


@dataclass(frozen=True)
class Table:
    title: str
    columns: dict[str, str]  # Each label, and how its cells are drawn: see health/_table.html.
    rows: Sequence[Sequence[object]]
    about: str = ""
    most: int | None = MOST_ROWS

    @property
    def headings(self) -> list[tuple[str, bool]]:
        """Each column's label, and whether it is aligned to the right."""
        return [(label, style in ("number", "size", "end")) for label, style in self.columns.items()]

    @property
    def cells(self) -> list[list[tuple[object, str, str]]]:
        """Each value, with its column's style and label."""
        return [
            list(zip(row, self.columns.values(), self.columns, strict=True)) for row in self.rows[: self.most]
        ]

    @property
    def note(self) -> str:
        shown, total = len(self.rows[: self.most]), len(self.rows)
        return f"{self.about} These are the first {shown} of {total:,}." if total > shown else self.about


def of_report(data: dict[str, Any]) -> list[Table]:
    return [
        Table(
            "Notes that no index points to",
            {"Note": "mono", "Index": "mono"},
            [(path, index["path"]) for index in data["indexes"] for path in index["unlisted"]],
            "The agent may never find these.",
        ),
        Table(
            "What each request carries",
            {"Mode": "nowrap", "Project": "", "Characters": "number", "Tokens": "number", "Made of": "wide"},
            injection_rows(data["injection"]) if data["injection"] else [],
            "A token is what a model’s use is billed in: about four characters.",
        ),
        Table(
            "Memory files",
            {
                "File": "mono",
                "Entries": "number",
                "Size": "size",
                "Tokens": "number",
                "Sent to the agent": "",
            },
            [
                [*row, _REACH.get(str(reach), "Never: it is turned off")]
                for *row, reach in _pick(data["files"], "path", "entries", "bytes", "tokens", "reach")
            ],
        ),
        Table(
            "Oldest entries",
            {"Entry": "mono", "Text": "wide", "Last edited": "date"},
            _pick(data["stalest"], "ref", "excerpt", "last"),
        ),
        Table(
            "Largest entries",
            {"Entry": "mono", "Text": "wide", "Tokens": "number"},
            _pick(data["largest"], "ref", "excerpt", "tokens"),
        ),
        Table(
            "Storage",
            {"Kind": "", "Files": "number", "Size": "size"},
            [(_KINDS.get(row["kind"], "Other files"), row["files"], row["bytes"]) for row in data["storage"]],
        ),
    ]


def of_plan(plan: CleanupPlan) -> list[Table]:
    """No row is left out, since a confirm applies to what was shown."""

    def quoted(entry: Entry | None) -> list[tuple[str, str]]:
        return [(entry.ref, excerpt(entry.text, PREVIEWED))] if entry else []

    going = {"Goes": "entries", "Stays, and says the same": "entries", "Why": ""}
    picks: list[Sequence[object]] = [
        (quoted(pick.entry), quoted(pick.kept), _WHY[pick.why]) for pick in plan.picks
    ]
    if plan.action == "trim":
        going, picks = {"Entry": "entries", "Why": "end"}, [row[::2] for row in picks]
    sizes = _pick(plan.files, "path", "before", "after")
    return [
        Table("Entries that go", going, picks, most=None),
        Table(
            "Entries that return", {"Entry": "entries"}, [[quoted(each)] for each in plan.restored], most=None
        ),
        Table("Files", {"File": "mono", "Bytes before": "number", "Bytes after": "number"}, sizes, most=None),
    ]


def _pick(rows: list[dict[str, Any]], *keys: str) -> list[list[object]]:
    return [[row[key] for key in keys] for row in rows]
