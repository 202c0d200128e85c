"""Deciding what each row is, and opening the requests."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import TextChoices

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import ErasureRequest, Regime, RequestId, RequestKind
from console.desk.requests import intake
from console.desk.tickets import column_names, dates, values
from console.desk.tickets.columns import Cells, TicketExport
from memory.batching import batches
from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Workspace

MAX_HELPDESK = 40
MAX_SHOWN = 500


class Status(TextChoices):
    NEW = "new", "New"
    NEEDS_ID = "needs_id", "Needs an ID"
    ALREADY_IMPORTED = "already_imported", "Already imported"
    ERROR = "error", "Error"


@dataclass
class Ticket:
    line: int
    ticket: str = ""
    identifier: str | None = None
    received: date | None = None
    status: str = Status.NEW
    cause: str = ""
    duplicate_of: str | None = None  # A request's reference, or an earlier row.
    reference: str | None = None

    @property
    def opens(self) -> bool:
        return self.status in (Status.NEW, Status.NEEDS_ID)

    @property
    def note(self) -> str:
        return f"Likely duplicate: same ID as {self.duplicate_of}." if self.duplicate_of else self.cause


@dataclass
class Imported:
    helpdesk: str
    rows: list[Ticket]

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(row.status for row in self.rows)
        return {status: found[status] for status in Status.values}

    @property
    def opening(self) -> list[Ticket]:
        return [row for row in self.rows if row.opens]

    @property
    def shown(self) -> list[Ticket]:
        """As many as a person can read: errors and rows with a note come first."""
        first = sorted(self.rows, key=lambda row: (row.status != Status.ERROR, not row.note, not row.opens))
        return first[:MAX_SHOWN]


@action(May.OPEN_REQUESTS, "importing.import_tickets", "Import tickets")
def import_tickets(
    *,
    actor: Actor,
    export: TicketExport,
    confirm: bool = False,
    time_zone: str = "",
    date_order: str = "",
    helpdesk: str = "",
    regime: str = Regime.GDPR,
    kind: str = RequestKind.ERASURE,
) -> Imported:
    """Say what each row is and, if `confirm`, open the requests: all of them or none."""
    workspace = actor.workspace
    helpdesk = identifiers.check_text(helpdesk.casefold(), "helpdesk’s name", MAX_HELPDESK) or export.helpdesk
    written_in, today = _zone(time_zone or workspace.time_zone), workspace.today()
    order = dates.settle((text for cells in export.rows for text in cells.received), date_order)
    result = Imported(
        helpdesk, [_row(each, order, written_in, workspace.zone, today) for each in export.rows]
    )
    _mark_repeats(result.rows)
    with transaction.atomic():
        workspace.lock()  # Of two imports at once, the second sees what the first has opened.
        _mark_imported(workspace, result)
        _mark_duplicates(workspace, result.opening)
        if confirm:
            _open(actor, result, regime, kind)
        log.record(actor, Event.TICKETS_IMPORTED if confirm else Event.TICKETS_PREVIEWED, **result.counts)  # type: ignore[arg-type]
    return result


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Invalid(
            f"“{name}” is not a time zone. Use a name such as Europe/Berlin or UTC.", field="time_zone"
        ) from None


def _row(cells: Cells, order: str, written_in: ZoneInfo, zone: ZoneInfo, today: date) -> Ticket:
    row = Ticket(cells.line, ticket="".join(cells.ticket[:1]))
    try:
        row.identifier = values.identifier(cells.identifier)
    except Invalid as problem:
        row.status, row.cause = Status.NEEDS_ID, str(problem)
    try:
        if cells.overflows:
            raise Invalid("The row has more cells than the header. A separator in its text may need quotes.")
        row.ticket = values.ticket(cells.ticket)
        row.received = dates.day(values.one(cells.received, "date"), order, written_in, zone)
        if row.received > today:
            raise Invalid("The date received is in the future.")
        if row.received < intake.EARLIEST:
            raise Invalid(f"The date received is before {intake.EARLIEST.year}.")
    except Invalid as problem:
        row.status, row.cause = Status.ERROR, str(problem)
    return row


def _key(ticket: str) -> str:
    return ticket.casefold().removeprefix("#")


def _mark_repeats(rows: list[Ticket]) -> None:
    firsts: dict[str, Ticket] = {}
    for row in rows:
        if not row.opens or (first := firsts.setdefault(_key(row.ticket), row)) is row:
            continue
        if (row.identifier, row.received) == (first.identifier, first.received):
            row.status, row.cause = Status.ALREADY_IMPORTED, f"It repeats row {first.line}."
        else:
            row.status, row.cause = Status.ERROR, f"Row {first.line} has this ticket with another ID or date."


def _mark_imported(workspace: Workspace, result: Imported) -> None:
    """A request opened by hand, or a file from no known helpdesk, may belong to any helpdesk."""
    requests = ErasureRequest.objects.filter(workspace=workspace).exclude(ticket="").order_by("-pk")
    if result.helpdesk != column_names.OTHER:
        requests = requests.filter(helpdesk__in=[result.helpdesk, column_names.OTHER, ""])
    known = {
        _key(ticket): (pk, reference)
        for ticket, pk, reference in requests.values_list("ticket", "pk", "reference")
    }
    matches = [(row, *known[_key(row.ticket)]) for row in result.opening if _key(row.ticket) in known]
    named = defaultdict(set)
    for some in batches([pk for _, pk, _ in matches]):
        for pk, pseudonym in RequestId.objects.filter(request__in=some).values_list("request", "pseudonym"):
            named[pk].add(pseudonym)
    hashed = workspace.hasher("id")
    for row, pk, reference in matches:
        row.status, row.reference, row.cause = Status.ALREADY_IMPORTED, reference, ""
        if row.identifier and hashed(row.identifier) not in named[pk]:
            row.cause = f"{reference} has this ticket but not this ID. Check that it is the same request."


def _mark_duplicates(workspace: Workspace, rows: list[Ticket]) -> None:
    still_open = RequestId.objects.filter(request__workspace=workspace, request__closed_at=None)
    seen = dict(still_open.order_by("-pk").values_list("pseudonym", "request__reference"))
    hashed = workspace.hasher("id")
    for row in rows:
        if row.identifier:
            row.duplicate_of = seen.get(pseudonym := hashed(row.identifier))
            seen.setdefault(pseudonym, f"row {row.line}")


def _open(actor: Actor, result: Imported, regime: str, kind: str) -> None:
    rows, hashed = result.opening, actor.workspace.hasher("id")
    alike = {"kind": kind, "regime": regime, "helpdesk": result.helpdesk}
    requests = [intake.new_request(actor, ticket=row.ticket, received=row.received, **alike) for row in rows]
    for row, request in zip(rows, requests, strict=True):
        row.reference = request.reference
    ErasureRequest.objects.bulk_create(requests, batch_size=1000)
    ids = {
        request.reference: RequestId(request=request, pseudonym=hashed(row.identifier), value=row.identifier)
        for row, request in zip(rows, requests, strict=True)
        if row.identifier
    }
    RequestId.objects.bulk_create(ids.values(), batch_size=1000)
    about = {
        each.reference: [ids[each.reference].pseudonym] if each.reference in ids else [] for each in requests
    }
    log.record_many(actor, Event.REQUEST_OPENED, about, regime=regime)
