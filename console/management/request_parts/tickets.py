"""The `request import` sub-command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from console.audit.actors import Actor
from console.desk.models import Regime, RequestKind
from console.desk.tickets import columns, importing, tables
from console.desk.tickets.importing import Status
from console.management import shell
from memory.errors import Invalid


class Order(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


class TicketImport(shell.Base):
    @shell.subcommand("import")
    def import_tickets(
        self,
        actor: Actor,
        file: Annotated[Path, typer.Argument(metavar="FILE", help="A helpdesk’s export: CSV, TSV or xlsx.")],
        confirm: shell.Confirm = False,
        timezone: Annotated[
            str, typer.Option(metavar="TZ", help="Of times with no offset. Default: the workspace’s.")
        ] = "",
        date_order: Annotated[Order | None, typer.Option(help="For dates such as 03/04/2026.")] = None,
        mapped: Annotated[
            list[str] | None,
            typer.Option(
                "--map", metavar="FIELD=COLUMN", help="The column for ticket, identifier or received."
            ),
        ] = None,
        helpdesk: Annotated[
            str, typer.Option(metavar="NAME", help="Whose tickets they are. Default: told from the columns.")
        ] = "",
        regime: Regime = Regime.GDPR,
        kind: RequestKind = RequestKind.ERASURE,
    ) -> shell.Answer:
        """Preview a helpdesk’s tickets and, with --confirm, open a request for each."""
        mapping = _mapping(mapped or [])
        try:
            export = columns.pick(tables.read(_read(file), mapping.values()), mapping)
            result = importing.import_tickets(
                actor=actor,
                export=export,
                confirm=confirm,
                time_zone=timezone,
                date_order=date_order.value if date_order else "",
                helpdesk=helpdesk,
                regime=regime.value,
                kind=kind.value,
            )
        except Invalid as problem:
            hints = {
                "needs_column": f"Name it with --map {problem.field}=COLUMN.",
                "needs_date_order": "Pass --date-order dmy or --date-order mdy.",
            }
            raise Invalid(f"{problem} {hints.get(problem.code, '')}".strip(), code=problem.code) from None
        return _answer(export, result, confirm)


def _mapping(pairs: list[str]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise typer.BadParameter(f"--map takes FIELD=COLUMN, not “{wrong[0]}”.")
    return {field.strip().lower(): name.strip() for field, name in (pair.split("=", 1) for pair in pairs)}


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(tables.MAX_BYTES + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None


def _answer(export: columns.TicketExport, result: importing.Imported, confirmed: bool) -> shell.Answer:
    counts, opening = result.counts, len(result.opening)
    data = {
        "confirmed": confirmed,
        "helpdesk": result.helpdesk,
        "columns": export.columns,
        "warnings": export.warnings,
        "counts": counts,
        "rows": [vars(row) for row in result.rows],
    }
    cells = [
        (row.line, row.ticket, row.identifier, row.received, row.status, row.reference, row.note)
        for row in result.shown
    ]
    hidden = len(result.rows) - len(cells)
    return shell.Answer(
        data,
        "Columns: " + ", ".join(f"{field}={name}" for field, name in export.columns.items()),
        shell.table(["Row", "Ticket", "ID", "Received", "Status", "Request", "Note"], cells),
        f"{hidden:,} more rows are not shown. --json lists them all." if hidden else "",
        *export.warnings,
        ", ".join(f"{status.label}: {counts[status]:,}" for status in Status) + ".",
        f"Requests opened: {opening:,}."
        if confirmed
        else "Nothing has changed." + f" Pass --confirm to open {opening:,}." * bool(opening),
        incomplete=bool(counts[Status.ERROR]),
    )
