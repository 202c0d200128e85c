"""The `request import` sub-command."""

from collections import defaultdict
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from console.audit.actors import Actor
from console.desk.languages import Language
from console.desk.models import Regime, RequestKind
from console.desk.tickets import columns, importing, tables, values
from console.desk.tickets.importing import Choice
from console.desk.tickets.rows import DETAILS, Status, ticket_key
from console.management import shell, terminal
from memory.errors import Invalid

MAX_SHOWN = 500


class Order(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


class TicketImport(shell.Base):
    @shell.subcommand("import")
    def import_tickets(
        self,
        actor: Actor,
        file: Annotated[Path, typer.Argument(metavar="FILE", help="A helpdesk’s export: CSV, TSV or xlsx.")],
        confirm: terminal.Confirm = False,
        timezone: Annotated[
            str, typer.Option(metavar="TZ", help="Of times with no offset. Default: the workspace’s.")
        ] = "",
        date_order: Annotated[Order | None, typer.Option(help="For dates such as 03/04/2026.")] = None,
        mapped: Annotated[
            list[str] | None,
            typer.Option(
                "--map",
                metavar="FIELD=COLUMN",
                help="The column for ticket, identifier, received, email, kind, regime, language or status.",
            ),
        ] = None,
        helpdesk: Annotated[
            str, typer.Option(metavar="NAME", help="Whose tickets they are. Default: told from the columns.")
        ] = "",
        kind: Annotated[
            RequestKind | None, typer.Option(help="For rows that give none. Default: unclear.")
        ] = None,
        regime: Annotated[
            Regime | None, typer.Option(help="For rows that give none. Default: the workspace’s.")
        ] = None,
        language: Annotated[
            Language | None, typer.Option(help="For rows that give none. Default: the workspace’s.")
        ] = None,
        include_solved: Annotated[
            bool, typer.Option("--include-solved", help="Also open solved and closed tickets.")
        ] = False,
        include: Annotated[
            list[str] | None, typer.Option(metavar="TICKET", help="Open this one, though it is solved.")
        ] = None,
        leave_out: Annotated[
            list[str] | None, typer.Option(metavar="TICKET", help="Do not open this one.")
        ] = None,
        corrections: Annotated[
            list[str] | None,
            typer.Option(
                "--set", metavar="TICKET:FIELD=VALUE", help="One ticket’s kind, regime or language."
            ),
        ] = None,
    ) -> terminal.Answer:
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
                kind=kind.value if kind else "",
                regime=regime.value if regime else "",
                language=language.value if language else "",
                include_solved=include_solved,
                choices=_choices(export, include or [], leave_out or [], corrections or []),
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


def _choices(
    export: columns.TicketExport, include: list[str], leave_out: list[str], corrections: list[str]
) -> dict[int, Choice]:
    chosen = defaultdict[str, Choice](Choice)
    for tickets, out in ((include, False), (leave_out, True)):
        for ticket in tickets:
            chosen[ticket_key(ticket)].leave_out = out
    for correction in corrections:
        target, _, value = correction.rpartition("=")
        ticket, _, name = target.rpartition(":")
        if name not in DETAILS or not value:
            raise typer.BadParameter(
                f"--set takes TICKET:FIELD=VALUE, as in 4811:kind=access, not “{correction}”."
            )
        chosen[ticket_key(ticket)].details[name] = value
    keys = {}
    for cells in export.rows:
        with suppress(Invalid):  # Such a row is an error, whatever is chosen for it.
            keys[cells.line] = ticket_key(values.ticket(cells.ticket))
    if absent := sorted(chosen.keys() - keys.values()):
        raise Invalid(f"The file has no ticket “{absent[0]}”.")
    return {line: chosen[key] for line, key in keys.items() if key in chosen}


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(tables.MAX_BYTES + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None


def _answer(export: columns.TicketExport, result: importing.Imported, confirmed: bool) -> terminal.Answer:
    counts, opening, filling = result.counts, len(result.opening), len(result.filling)
    data = {
        "confirmed": confirmed,
        "helpdesk": result.helpdesk,
        "columns": export.columns,
        "warnings": result.warnings,
        "counts": counts,
        "rows": [row.summary() for row in result.rows],
    }
    cells = [
        (
            *(row.line, row.ticket, " ".join(row.ids), " ".join(row.accounts) or row.link),
            *(row.kind, row.regime, row.language, row.received, row.due, row.status, row.reference, row.note),
        )
        for row in result.by_urgency[:MAX_SHOWN]
    ]
    hidden = len(result.rows) - len(cells)
    return terminal.Answer(
        data,
        "Columns: " + ", ".join(f"{field}={name}" for field, name in export.columns.items()),
        terminal.table(
            [
                "Row",
                "Ticket",
                "IDs",
                "Account",
                "Kind",
                "Law",
                "Language",
                "Received",
                "Due",
                "Status",
                "Request",
                "Note",
            ],
            cells,
        ),
        f"{hidden:,} more rows are not shown. --json lists them all." if hidden else "",
        *result.warnings,
        f"Of unclear kind: {result.unclear:,}. They open, and wait for `request edit --kind`."
        " To say now, pass --set TICKET:kind=KIND." * bool(result.unclear),
        ", ".join(f"{status.label}: {counts[status]:,}" for status in Status) + ".",
        f"Requests opened: {opening:,}." + f" Filled in: {filling:,}." * bool(filling)
        if confirmed
        else "Nothing has changed."
        + f" Pass --confirm to open {opening:,}." * bool(opening)
        + f" With --confirm, it fills in {filling:,}." * bool(filling),
        incomplete=bool(counts[Status.ERROR]),
    )
