"""Keeping a table's ticket, person, date and details, and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from console.desk.tickets import column_names, details
from console.desk.tickets.tables import TicketTable
from memory.errors import Invalid

NEEDED = {"ticket": "the ticket’s reference", "received": "the date received"}
_OWN = ("ticket", "identifier", "received", "email")
_DETAILS = ("kind", "regime", "language")


class Cells(NamedTuple):
    """One row. A field has several values where columns of the same name disagree."""

    line: int
    ticket: list[str]
    identifier: list[str]
    received: list[str]
    email: list[str]
    subject: str  # Its start, for staff who are asked what the ticket is. It is never stored.
    overflows: bool
    says: details.Details


@dataclass
class TicketExport:
    helpdesk: str
    columns: dict[str, str]
    rows: list[Cells]
    warnings: list[str]

    @classmethod
    def load(cls, fields: dict[str, Any]) -> "TicketExport":
        """From its `vars`, after they have been through JSON."""
        rows = [Cells._make([*row[:-1], details.Details(*row[-1])]) for row in fields["rows"]]
        return cls(fields["helpdesk"], fields["columns"], rows, fields["warnings"])


def pick(table: TicketTable, mapping: Mapping[str, str]) -> TicketExport:
    """Raises Invalid if a needed column is missing. `mapping` overrides the recognised ones, with "" for none."""
    columns = _columns(table.header, mapping)
    keys = {field: column_names.key(name) for field, name in columns.items()}

    def places(header: list[str]) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {name: [] for name in (*column_names.FIELDS, *column_names.HINTS)}
        for at, name in enumerate(header):
            hint = column_names.hint(name)
            fields = [field for field, key in keys.items() if key == column_names.key(name)]
            if hint in (
                "tags",
                "subject",
                "country",
                "state",
            ):  # Even if mapped, a cell need not say anything.
                fields = [field for field in fields if field not in _DETAILS]
            for each in filter(None, (*fields, hint)):
                found[each].append(at)
        return found

    header, where, rows = table.header, places(table.header), []
    warnings = [*table.warnings, *_warnings(columns, bool(set(where["identifier"]) & set(table.unformatted)))]
    needed = {keys[field] for field in NEEDED}
    for line, cells in table.lines:
        # Exports that were pasted together repeat their header, and not always with the same columns.
        if needed <= {column_names.key(cell) for cell in cells if len(cell) < 60}:
            header, where = cells, places(cells)
            continue
        row = {
            name: list(dict.fromkeys(cells[at] for at in each if at < len(cells) and cells[at]))
            for name, each in where.items()
        }
        ticket, identifier, received, email = (row[field] for field in _OWN)
        if not (ticket or identifier or received or email or any(cells[:-1])) and len(cells) > 1:
            continue  # A remark that was filled down through an empty row.
        subject = " · ".join([*row["subject"], *row["kind"], *row["tags"]])[:160]
        rows.append(
            Cells(
                line,
                ticket,
                identifier,
                received,
                email,
                subject,
                len(cells) > len(header),
                details.read(row),
            )
        )
    return TicketExport(column_names.helpdesk(table.header), columns, rows, warnings)


def _columns(header: list[str], mapping: Mapping[str, str]) -> dict[str, str]:
    present = {column_names.key(name): name for name in header if name}
    listed = f"The columns are: {', '.join(list(present.values())[:60])}."
    taken = set(map(column_names.key, mapping.values()))
    columns = column_names.recognise(name for name in header if column_names.key(name) not in taken)
    for field, name in mapping.items():
        if field not in column_names.FIELDS:
            raise Invalid(f"“{field}” is not a field. The fields are: {', '.join(column_names.FIELDS)}.")
        if name and column_names.key(name) not in present:
            raise Invalid(f"The file has no column “{name}”. {listed}", field=field)
        columns[field] = present.get(column_names.key(name), "")
    columns = {field: name for field, name in columns.items() if name}
    for field, what in NEEDED.items():
        if field not in columns:
            raise Invalid(f"No column was recognised as {what}. {listed}", code="needs_column", field=field)
    own = [columns[field] for field in ("ticket", "identifier", "received") if field in columns]
    if len(set(own)) < len(own):
        raise Invalid("The ticket, the person’s ID and the date each need a column of their own.")
    return columns


def _warnings(columns: dict[str, str], numeric_ids: bool) -> list[str]:
    warnings = [
        f"“{name}” is usually the helpdesk’s own user number or due date, not yours. Check that you mean it."
        for name in columns.values()
        if column_names.key(name) in column_names.THEIRS
    ]
    if "identifier" not in columns and "email" not in columns:
        warnings.append(
            "No column holds the person’s address or external ID, so every new request will need one."
        )
    if numeric_ids:
        warnings.append("Some IDs are stored as numbers. Check that they have not lost leading zeros.")
    return warnings
