"""Figures for the requests received in a period, and the rows that they are counted from."""

import hashlib
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from dateutil.rrule import MONTHLY, rrule
from django.db.models import QuerySet

from console import spreadsheets
from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import CLOSED, ErasureRequest, RequestKind, State
from console.desk.models.requests import days_late
from console.erasure.models import Outcome
from memory.errors import Invalid

DRAWN = 25
FIGURES = {
    "received": ("Received", "Requests received in the period. The next five figures add up to this."),
    "completed": ("Completed", "Closed with everything done."),
    "partial": ("Partial", "Closed with something kept, out of reach or not checked."),
    "refused": ("Rejected", "Turned down by an officer, with a reason."),
    "cancelled": ("Cancelled", "Taken back, or opened by mistake."),
    "open": ("Still open", "Not closed as of today."),
    "late": ("Late", "Answered after the due date, or still unanswered past it."),
    "median_days": (
        "Median days",
        "Calendar days from receipt to closing, if completed, partial or rejected.",
    ),
    "on_word": (
        "On someone’s word",
        "Partial only because a colleague or vendor said that data was deleted, and Expunge could not check. "
        "Nothing is known to remain.",
    ),
}


class ReportedRequest(NamedTuple):
    reference: str
    ticket: str
    kind: str
    law: str
    received: date
    due: date
    closed: date | None
    answered: date | None
    state: str
    outcome: str
    refusal: str
    late: bool
    self_approved: bool
    on_word: bool
    days_late: int

    @property
    def figure(self) -> str:
        if self.state == State.COMPLETED:
            return "partial" if self.outcome == Outcome.PARTIAL else "completed"
        return {"rejected": "refused", "cancelled": "cancelled"}.get(self.state, "open")

    @property
    def kind_label(self) -> str:
        return RequestKind(self.kind).label

    @property
    def days_to_close(self) -> int | None:
        return (self.closed - self.received).days if self.closed and self.figure != "cancelled" else None

    def counts_in(self, figure: str) -> bool:
        """Whether it is one of the requests that a figure of `FIGURES` is worked out from."""
        across = {
            "received": True,
            "late": self.late,
            "on_word": self.on_word,
            "median_days": self.days_to_close is not None,
        }
        return across.get(figure, self.figure == figure)

    @property
    def concerns(self) -> list[str]:
        """What puts it in every sample."""
        ended = [self.figure] if self.figure in ("refused", "partial") else []
        return ["late"] * self.late + ended + ["self-approved"] * self.self_approved

    @property
    def cells(self) -> list[object]:
        return [("yes" if value else "no") if isinstance(value, bool) else value for value in self]


@dataclass(frozen=True)
class Report:
    rows: list[ReportedRequest]
    total: dict[str, Any]
    months: dict[date, dict[str, Any]]  # From the first request's month to the last's, with no gaps.
    kinds: dict[RequestKind, dict[str, Any]]
    replies_owed: int  # Closed, so not “still open”, though the inbox lists them.

    def lines(self) -> list[tuple[str, str, dict[str, Any]]]:
        return [
            *(("month", f"{month:%Y-%m}", figures) for month, figures in self.months.items()),
            *(("kind", kind.value, figures) for kind, figures in self.kinds.items()),
            ("total", "all", self.total),
        ]

    def figures_csv(self) -> Iterator[bytes]:
        cells = ([by, group, *figures.values()] for by, group, figures in self.lines())
        return spreadsheets.csv_lines(["by", "group", *FIGURES], cells)

    def behind(self, figure: str = "", kind: str = "") -> list[ReportedRequest]:
        """The requests behind one figure, of one kind or of all."""
        return [row for row in self.rows if row.counts_in(figure or "received") and kind in ("", row.kind)]

    def requests_csv(self, figure: str = "", kind: str = "") -> Iterator[bytes]:
        cells = (row.cells for row in self.behind(figure, kind))
        return spreadsheets.csv_lines(ReportedRequest._fields, cells)

    def sample(self, seed: int) -> list[tuple[ReportedRequest, list[str]]]:
        """Those drawn and those of concern, each with why. The draw can be repeated from `requests_csv`."""
        ranked = sorted(
            self.rows, key=lambda row: hashlib.sha256(f"{seed}:{row.reference}".encode()).digest()
        )
        drawn = set(ranked[:DRAWN])
        reasons = ((row, ["drawn"] * (row in drawn) + row.concerns) for row in self.rows)
        return [(row, why) for row, why in reasons if why]

    def sample_csv(self, seed: int) -> Iterator[bytes]:
        cells = ([*row.cells, " ".join(why)] for row, why in self.sample(seed))
        return spreadsheets.csv_lines([*ReportedRequest._fields, "chosen"], cells)


@action(May.READ_LOG, "reports.period", "Read a report")
def period(*, actor: Actor, since: date | None = None, until: date | None = None) -> Report:
    """Both days are included. Requests that the console raised itself are nobody's, and are left out."""
    if since and until and until < since:
        raise Invalid("The last day cannot be before the first.", field="until")
    rows = list(_rows(actor, since or date.min, until or date.max))
    by_month = defaultdict(list)
    for row in rows:
        by_month[row.received.replace(day=1)].append(row)
    months = [each.date() for each in rrule(MONTHLY, min(by_month), until=max(by_month))] if rows else []
    asked = {RequestKind.ERASURE, RequestKind.ACCESS, RequestKind.BOTH, *(row.kind for row in rows)}
    kinds = [kind for kind in RequestKind if kind in asked]
    log.record(actor, Event.REPORT_MADE, since=str(since or ""), until=str(until or ""), requests=len(rows))
    return Report(
        rows,
        _figures(rows),
        {month: _figures(by_month[month]) for month in months},
        {kind: _figures([row for row in rows if row.kind == kind]) for kind in kinds},
        _asked(actor, since or date.min, until or date.max).filter(state__in=CLOSED, reply_owed=True).count(),
    )


def _asked(actor: Actor, since: date, until: date) -> QuerySet[ErasureRequest]:
    return ErasureRequest.objects.filter(workspace=actor.workspace, cause="", received__range=(since, until))


def _rows(actor: Actor, since: date, until: date) -> Iterator[ReportedRequest]:
    zone, today = actor.workspace.zone, actor.workspace.today()
    found = _asked(actor, since, until)
    same = ("reference", "ticket", "kind", "received", "due", "state", "outcome", "refusal")
    # Only the log knows this of an access request, and only the erasure does after a restore.
    approved = actor.workspace.entries.filter(
        event__in=[Event.APPROVED, Event.ACCESS_APPROVED, Event.WORK_APPROVED],
        additional_data__self_approved=True,
    )
    alone = set(approved.values_list("reference", flat=True))
    for each in found.order_by("received", "pk").values(
        *same, "regime", "closed_at", "answered_on", "reply_owed", "erasure__approvals", "erasure__on_word"
    ):
        at = each["closed_at"] if each["state"] in CLOSED else None
        closed = at.astimezone(zone).date() if at else None
        late = days_late(each["due"], closed, each["answered_on"], each["reply_owed"], today)
        yield ReportedRequest(
            **{name: each[name] for name in same},
            law=each["regime"],
            closed=closed,
            answered=each["answered_on"],
            late=late > 0,
            days_late=late,
            self_approved=each["reference"] in alone
            or any(approval["self_approved"] for approval in each["erasure__approvals"] or ()),
            on_word=bool(each["erasure__on_word"]),
        )


def _figures(rows: Sequence[ReportedRequest]) -> dict[str, Any]:
    days = [row.days_to_close for row in rows if row.days_to_close is not None]
    median = statistics.median(days) if days else None
    return {name: sum(row.counts_in(name) for row in rows) for name in FIGURES} | {
        "median_days": median if median is None or median % 1 else int(median)
    }
