"""One row of an export as the request that it would open."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.db.models import TextChoices

from console.desk.models import RequestKind
from console.desk.requests import intake
from console.desk.tickets import values
from console.desk.tickets.columns import Cells
from memory.errors import Invalid
from memory.identity import identifiers

DETAILS = ("kind", "regime", "language")


class Status(TextChoices):
    NEW = "new", "New"
    NEEDS_ID = "needs_id", "Needs an ID"
    ALREADY_IMPORTED = "already_imported", "Already imported"
    LEFT_OUT = "left_out", "Left out"
    ERROR = "error", "Error"


@dataclass
class Ticket:
    line: int
    ticket: str = ""
    identifier: str | None = None
    email: str | None = None
    received: date | None = None
    kind: str = ""
    regime: str = ""
    language: str = ""
    due: date | None = None
    assumed: list[str] = field(default_factory=list)  # Details that neither the row nor staff gave.
    link: str | None = None  # What the links say of the address: one, several, none or unknown.
    accounts: list[str] = field(default_factory=list)
    status: str = Status.NEW
    cause: str = ""
    cautions: list[str] = field(default_factory=list)  # They are kept as a note on the request.
    fills: list[str] = field(default_factory=list)  # What it adds to the request that has this ticket.
    duplicate_of: str | None = None  # A request's reference, or an earlier row.
    reference: str | None = None

    @property
    def opens(self) -> bool:
        return self.status in (Status.NEW, Status.NEEDS_ID)

    @property
    def ids(self) -> list[str]:
        return list(
            dict.fromkeys(filter(None, [self.identifier, self.email and identifiers.EMAIL + self.email]))
        )

    @property
    def linked(self) -> list[str]:
        """The IDs that are surely those of the address's owner."""
        return self.accounts if self.link == "one" else []

    @property
    def unclear(self) -> bool:
        return self.opens and self.kind == RequestKind.UNCLEAR

    @property
    def note(self) -> str:
        duplicate = self.duplicate_of and f"Likely duplicate: same ID as {self.duplicate_of}."
        return " ".join(filter(None, [duplicate, self.cause, *self.cautions]))

    def summary(self) -> dict[str, Any]:
        return vars(self) | {"identifier": self.identifier or next(iter(self.linked), None)}


def read(
    cells: Cells, day: Callable[[str], date], today: date, usual: Mapping[str, str], chosen: Mapping[str, str]
) -> Ticket:
    """What staff have `chosen` for the row comes first, then what it says, then what is `usual`."""
    row, says = Ticket(cells.line, ticket="".join(cells.ticket[:1])), cells.says
    for name in DETAILS:
        given = chosen.get(name) or getattr(says, name)
        setattr(row, name, given or usual[name])
        row.assumed += [] if given else [name]
    _read_person(row, cells)
    if says.unknown_language and "language" in row.assumed:
        row.cautions.append(no_letters_in(says.unknown_language))
    if says.unknown_place and "regime" in row.assumed:
        row.cautions.append(f"No one law is known for “{says.unknown_place}”. Check the request’s law.")
    unknown_law = says.unknown_regime and "regime" in row.assumed
    if unknown_law:
        row.regime = ""
    try:
        if cells.overflows:
            raise Invalid("The row has more cells than the header. A separator in its text may need quotes.")
        row.ticket = values.ticket(cells.ticket)
        row.received = day(values.one(cells.received, "date"))
        if row.received > today:
            raise Invalid("The date received is in the future.")
        if row.received < intake.EARLIEST:
            raise Invalid(f"The date received is before {intake.EARLIEST.year}.")
        if unknown_law:
            raise Invalid(f"“{says.unknown_regime}” is not one law that Expunge knows. Choose the row’s law.")
    except Invalid as problem:
        row.status, row.cause = Status.ERROR, str(problem)
    return row


def no_letters_in(language: str) -> str:
    return (
        f"The ticket’s language is “{language}”, which letters do not come in. Check the request’s language."
    )


def _read_person(row: Ticket, cells: Cells) -> None:
    if not all(map(values.is_blank, cells.email)):
        try:
            row.email = values.address(cells.email)
        except Invalid as problem:
            row.cautions.append(str(problem))
    try:
        row.identifier = values.identifier(cells.identifier)
    except Invalid as problem:
        row.status = Status.NEEDS_ID
        row.cause = "" if row.email and all(map(values.is_blank, cells.identifier)) else str(problem)
    else:
        row.email = row.email or next(iter(identifiers.suffixes([row.identifier], identifiers.EMAIL)), None)


def ticket_key(ticket: str) -> str:
    return ticket.casefold().removeprefix("#")
