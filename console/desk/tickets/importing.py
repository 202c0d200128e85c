"""Deciding what each row is, and opening the requests."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from zoneinfo import ZoneInfo

from django.db import transaction

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import ErasureRequest, LinkedId, Note, RequestId, RequestKind
from console.desk.requests import deadlines, intake, workflow
from console.desk.tickets import accounts, column_names, dates, earlier, rows
from console.desk.tickets.columns import TicketExport
from console.desk.tickets.earlier import Earlier
from console.desk.tickets.rows import DETAILS, Status, Ticket, ticket_key
from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Workspace

MAX_HELPDESK = 40
_WORDS = {"email": "address", "identifier": "ID", "regime": "law"}


@dataclass
class Choice:
    """What staff have decided about one row."""

    details: dict[str, str] = field(default_factory=dict)
    leave_out: bool | None = None


@dataclass
class Imported:
    helpdesk: str
    rows: list[Ticket]
    warnings: list[str]

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(row.status for row in self.rows)
        return {status: found[status] for status in Status.values}

    @property
    def opening(self) -> list[Ticket]:
        return [row for row in self.rows if row.opens]

    @property
    def filling(self) -> list[Ticket]:
        return [row for row in self.rows if row.fills]

    @property
    def unclear(self) -> int:
        return sum(row.unclear for row in self.rows)

    @property
    def by_urgency(self) -> list[Ticket]:
        """Errors come first, then the rows that staff are asked about."""
        return sorted(
            self.rows,
            key=lambda row: (
                row.status != Status.ERROR,
                not row.unclear,
                not (row.opens or row.fills),
                not row.note,
            ),
        )


@action(May.OPEN_REQUESTS, "importing.import_tickets", "Import tickets")
def import_tickets(
    *,
    actor: Actor,
    export: TicketExport,
    confirm: bool = False,
    time_zone: str = "",
    date_order: str = "",
    helpdesk: str = "",
    kind: str = "",
    regime: str = "",
    language: str = "",
    include_solved: bool = False,
    choices: Mapping[int, Choice] | None = None,
) -> Imported:
    """Say what each row is and, if `confirm`, open the requests and fill in earlier ones: all of them or none.

    `kind`, `regime` and `language` are for the rows that give none. `choices` are by the row's number.
    """
    workspace, chosen = actor.workspace, defaultdict(Choice, choices or {})
    helpdesk = identifiers.check_text(helpdesk.casefold(), "helpdesk’s name", MAX_HELPDESK) or export.helpdesk
    written_in, today = _zone(time_zone or workspace.time_zone), workspace.today()
    usual = {
        "kind": kind or RequestKind.UNCLEAR.value,
        "regime": regime or workspace.regime,
        "language": language or workspace.language,
    }
    for each in (usual, *(usual | choice.details for choice in chosen.values())):
        intake.check_details(workspace, received=today, **each)
    order = dates.settle((text for cells in export.rows for text in cells.received), date_order)
    day = partial(dates.day, order=order, written_in=written_in, zone=workspace.zone)
    due = cache(deadlines.due)
    result = Imported(helpdesk, [], list(export.warnings))
    solved = []
    for cells in export.rows:
        choice = chosen[cells.line]
        result.rows.append(row := rows.read(cells, day, today, usual, choice.details))
        if row.received and row.opens:
            row.due = due(row.regime, row.received, workspace.holiday_calendar)
        if choice.leave_out:
            row.status, row.cause = Status.LEFT_OUT, ""
        elif cells.says.solved and not include_solved and choice.leave_out is None:
            solved.append(row)
    result.warnings += accounts.resolve(workspace, [row for row in result.rows if row.opens])
    _mark_repeats(result.rows)
    with transaction.atomic():
        workspace.lock()  # Of two imports at once, the second sees what the first has opened.
        for row, before in _imported_before(workspace, result):
            _fill(actor, row, before, confirm)
        for row in solved:
            if not row.reference:
                row.status, row.cause = Status.LEFT_OUT, "The ticket is solved or closed."
        _mark_duplicates(workspace, result.opening)
        if confirm:
            _open(actor, result)
        log.record(actor, Event.TICKETS_IMPORTED if confirm else Event.TICKETS_PREVIEWED, **result.counts)  # type: ignore[arg-type]
    return result


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Invalid(
            f"“{name}” is not a time zone. Use a name such as Europe/Berlin or UTC.", field="time_zone"
        ) from None


def _mark_repeats(tickets: list[Ticket]) -> None:
    firsts: dict[str, Ticket] = {}
    for row in tickets:
        if not row.opens or (first := firsts.setdefault(ticket_key(row.ticket), row)) is row:
            continue
        if (row.ids, row.received) != (first.ids, first.received):
            row.status, row.cause = Status.ERROR, f"Row {first.line} has this ticket with another ID or date."
        elif "kind" not in row.assumed and row.kind != first.kind:
            row.status, row.cause = Status.ERROR, f"Row {first.line} has this ticket with another kind."
        else:
            row.status, row.cause = Status.ALREADY_IMPORTED, f"It repeats row {first.line}."


def _imported_before(workspace: Workspace, result: Imported) -> list[tuple[Ticket, Earlier]]:
    """A request opened by hand, or a file from no known helpdesk, may belong to any helpdesk."""
    requests = ErasureRequest.objects.filter(workspace=workspace).exclude(ticket="").order_by("pk")
    if result.helpdesk != column_names.OTHER:
        requests = requests.filter(helpdesk__in=[result.helpdesk, column_names.OTHER, ""])
    known = defaultdict(list)
    for ticket, pk in requests.values_list("ticket", "pk"):
        known[ticket_key(ticket)].append(pk)
    # One whose law is unknown is an error only until staff have chosen a law for it.
    readable = (row for row in result.rows if row.opens or (row.status == Status.ERROR and not row.regime))
    matches = [(row, keys) for row in readable if (keys := known.get(ticket_key(row.ticket)))]
    loaded = earlier.load(workspace, {pk for _, keys in matches for pk in keys})
    return [
        (row, max((loaded[pk] for pk in keys), key=lambda each: sum(map(each.knows, row.ids))))
        for row, keys in matches
    ]


def _fill(actor: Actor, row: Ticket, before: Earlier, confirm: bool) -> None:
    """Give the row's request what it lacks. The row then shows the request as it stands."""
    request, readable = before.request, row.opens
    row.status, row.reference, row.cause = Status.ALREADY_IMPORTED, request.reference, ""
    stated = {name: getattr(row, name) for name in DETAILS if name not in row.assumed}
    nameless = not before.named and not request.helpdesk
    alike = any(map(before.knows, row.ids)) or row.received == request.received or nameless
    same = readable and alike and not before.contradicts([*row.ids, *row.linked])
    ids = before.missing_ids(actor, row.ids) if same else []
    # The fallback is for tickets that say nothing, and not for one that was in doubt when it said more.
    fallback = {"kind": row.kind} if "kind" in before.assumed else {}
    details = before.missing_details(actor, fallback | stated) if same else {}
    row.fills = [
        *("email" if value.startswith(identifiers.EMAIL) else "identifier" for value in ids),
        *details,
    ]
    if confirm:
        before.fill(actor, ids, details)
        if ids:
            workflow.note(actor, request, " ".join(row.cautions))
    for name in DETAILS:
        setattr(row, name, details.get(name, getattr(request, name)))
    row.due = request.due
    if "regime" in details and not confirm:
        row.due = deadlines.due(row.regime, request.received, request.calendar)
    said = []
    if row.fills:
        said.append(
            f"{request.reference} gains its {', '.join(_WORDS.get(name, name) for name in row.fills)}."
        )
    if any(value not in ids and not before.knows(value) for value in row.ids):
        said.append(
            f"{request.reference} has this ticket but not this ID. Check that it is the same request."
        )
    for name in stated.keys() - before.corrected if not request.closed else ():
        if stated[name] not in (getattr(row, name), RequestKind.UNCLEAR):
            said.append(f"The row’s {_WORDS.get(name, name)} is {stated[name]}, unlike the request’s.")
    row.cause, row.cautions = " ".join(said), row.cautions if ids else []


def _mark_duplicates(workspace: Workspace, tickets: list[Ticket]) -> None:
    seen: dict[str, str] = {}
    for model in (LinkedId, RequestId):
        still_open = model.objects.filter(request__workspace=workspace, request__closed_at=None)
        seen |= still_open.order_by("-pk").values_list("pseudonym", "request__reference")
    hashed = workspace.hasher("id")
    for row in tickets:
        pseudonyms = [hashed(value) for value in (*row.ids, *row.linked)]
        row.duplicate_of = next((seen[each] for each in pseudonyms if each in seen), None)
        for each in pseudonyms:
            seen.setdefault(each, f"row {row.line}")


def _open(actor: Actor, result: Imported) -> None:
    hashed, opened = actor.workspace.hasher("id"), []
    about = defaultdict[tuple[str, str, str], dict[str, list[str]]](dict)
    for row in result.opening:
        details = {name: getattr(row, name) for name in ("ticket", "received", *DETAILS)}
        request = intake.new_request(actor, helpdesk=result.helpdesk, **details)
        row.reference = request.reference
        opened.append((row, request))
        pseudonyms = sorted(set(map(hashed, [*row.ids, *row.linked])))
        about[row.regime, row.kind, ".".join(row.assumed)][request.reference] = pseudonyms
    ErasureRequest.objects.bulk_create((request for _, request in opened), batch_size=1000)
    RequestId.objects.bulk_create(
        (RequestId(request=to, pseudonym=hashed(each), value=each) for row, to in opened for each in row.ids),
        batch_size=1000,
    )
    LinkedId.objects.bulk_create(
        (
            LinkedId(request=to, pseudonym=hashed(each))
            for row, to in opened
            for each in row.linked
            if each not in row.ids
        ),
        batch_size=1000,
    )
    Note.objects.bulk_create(
        (
            Note(request=to, author=actor.name, text=" ".join(row.cautions))
            for row, to in opened
            if row.cautions
        ),
        batch_size=1000,
    )
    for (regime, kind, assumed), subjects in about.items():
        log.record_many(actor, Event.REQUEST_OPENED, subjects, regime=regime, kind=kind, assumed=assumed)
