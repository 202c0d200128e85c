"""The inbox's views and filters: which requests and tasks each shows, and how many."""

from typing import Any, NamedTuple

import django_filters
from django.db.models import Q, QuerySet

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import CLOSED, UNFINISHED, ErasureRequest, ManualTask, RequestKind, State
from console.desk.requests import actions, assignment, manual_tasks
from console.desk.requests.assignment import ME, Due
from console.desk.requests.steps import Facts, next_step

MOST_COUNTED = 200  # Beyond this a count reads “200+”, so that the page costs the same in any backlog.
MOST_CONSIDERED = 2000  # Of those due soonest, for “Waiting for me”, which no query can answer.

# By the value of `?view=`: the label, and what to say when it is empty.
VIEWS = {
    "": ("All open", "No open requests"),
    "waiting": ("Waiting for me", "Nothing is waiting for you"),
    "mine": ("Mine", "Nothing is assigned to you"),
    "sent-back": ("Sent back", "Nothing has been sent back"),
    "reply": ("Reply owed", "Nobody is waiting for a reply"),
    "overdue": ("Overdue", "Nothing is overdue"),
    "soon": ("Due soon", "Nothing is due within 7 days"),
    "tasks": ("Tasks", "No open tasks"),
    "finished": ("Finished", "No request has been finished yet"),
}
_PERSONAL = ("waiting", "mine")


class Tab(NamedTuple):
    view: str
    label: str
    count: str  # type: ignore[assignment]  # Hides tuple.count.


class InboxFilter(django_filters.FilterSet):
    state = django_filters.ChoiceFilter(
        label="State",
        empty_label="Any",
        choices=[*State.choices, ("closed", "All closed"), ("unanswered", "Reply not recorded")],
        method="by_state",
    )
    kind = django_filters.ChoiceFilter(label="Asks for", empty_label="Anything", choices=RequestKind.choices)
    assignee = django_filters.ChoiceFilter(label="Assignee", empty_label="Anyone", method="by_team")
    late = django_filters.ChoiceFilter(
        label="Due", empty_label="Any time", choices=Due.choices, method="by_team"
    )

    def __init__(self, actor: Actor, view: str, *args: Any) -> None:
        super().__init__(*args)
        self.actor, self.view = actor, view
        staff = assignment.choices(assignment.colleagues(actor.workspace))
        self.filters["assignee"].extra["choices"] = [(ME, "Me"), (assignment.NOBODY, "Nobody"), *staff]

    def by_team(self, rows: QuerySet[ErasureRequest], name: str, value: str) -> QuerySet[ErasureRequest]:
        if name == "late":
            return assignment.narrow(self.actor, rows, due=value)
        return assignment.narrow(self.actor, rows, who=value)

    def by_state(self, rows: QuerySet[ErasureRequest], name: str, state: str) -> QuerySet[ErasureRequest]:
        if state == "unanswered":  # With those that release 1.0 closed, which owe none.
            return rows.filter(state__in=actions.RECORD_REPLY.states, answered_on=None, cause="")
        rows = rows.exclude(closed_at=None) if state == "closed" else rows.filter(state=state)
        return rows.order_by("-pk") if state in ("closed", *CLOSED) else rows

    def filter_queryset(self, queryset: QuerySet[ErasureRequest]) -> QuerySet[ErasureRequest]:
        any_state = self.form.cleaned_data.get("state") and not self.view
        return super().filter_queryset(
            queryset if any_state else requests_in(self.actor, self.view, queryset)
        )


def offered(actor: Actor) -> list[str]:
    return [view for view in VIEWS if view not in _PERSONAL or actor.may(May.WORK_REQUESTS)]


def tabs(actor: Actor, rows: QuerySet[ErasureRequest]) -> list[Tab]:
    def counted(view: str) -> str:
        if view == "waiting":
            found, more = _waiting_for(actor, rows, MOST_COUNTED)
            return f"{len(found)}{'+' * more}"
        listed = tasks_in(actor, view) if view == "tasks" else requests_in(actor, view, rows)
        count = listed.order_by().values("pk")[: MOST_COUNTED + 1].count()
        return f"{MOST_COUNTED}+" if count > MOST_COUNTED else str(count)

    return [Tab(view, VIEWS[view][0], "" if view == "finished" else counted(view)) for view in offered(actor)]


def requests_in(actor: Actor, view: str, rows: QuerySet[ErasureRequest]) -> QuerySet[ErasureRequest]:
    match view:
        case "waiting":
            return rows.filter(pk__in=_waiting_for(actor, rows, MOST_CONSIDERED)[0])
        case "mine":
            return rows.filter(UNFINISHED, assignee=actor.staff_id)
        case "sent-back":
            return rows.filter(state=State.OPEN).exclude(sent_back_by="")
        case "reply":
            return rows.filter(UNFINISHED, reply_owed=True)
        case "overdue" | "soon":
            return assignment.narrow(actor, rows, due=view)
        case "tasks":
            return rows.none()
        case "finished":
            return rows.exclude(UNFINISHED).order_by("-pk")
    return rows.filter(UNFINISHED)


def tasks_in(actor: Actor, view: str, who: str = "", due: str = "") -> QuerySet[ManualTask]:
    """Open tasks outlive their requests, so a request's state does not hide them."""
    tasks = manual_tasks.every(actor).filter(closed_at=None).defer("description")
    if view in ("sent-back", "reply", "finished"):
        return tasks.none()
    who, due = ME if view in _PERSONAL else who, view if view in Due.values else due
    return assignment.narrow(actor, tasks, who=who, due=due, field="owner")


def _waiting_for(actor: Actor, rows: QuerySet[ErasureRequest], most: int) -> tuple[list[int], bool]:
    """Those whose next step is this person's, and whether more than `most` requests would have to be looked at.

    An officer gets the approvals that they can give, and support gets what nobody has taken. Both get their own.
    """
    officer, own = actor.may(May.APPROVE), Q(assignee=actor.staff_id)
    cases = list(
        rows.filter(UNFINISHED, own | (Q(state=State.AWAITING_APPROVAL) if officer else Q(assignee=None)))[
            : most + 1
        ]
    )
    facts = Facts.of_each(cases[:most])
    routes = ((case, step.route) for case in cases[:most] if (step := next_step(actor, case, facts[case.pk])))
    found = [
        case.pk
        for case, route in routes
        if route == "request-approve" or (route and (case.assignee_id == actor.staff_id or not officer))
    ]
    return found, len(cases) > most
