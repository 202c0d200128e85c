"""Where a request stands: its one next action, and the steps so far."""

from dataclasses import dataclass

from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Entry
from console.desk.models import Cause, ErasureRequest, State
from console.erasure import approvals
from console.erasure.models import Outcome
from console.web.requests import package_standing


@dataclass(frozen=True)
class NextAction:
    label: str
    explanation: str = ""
    route: str = ""  # Empty when it is not this actor's to take.


@dataclass(frozen=True)
class Step:
    label: str
    done: bool
    entry: Entry | None  # What completed it, if the log has that.
    current: bool


def next_action(actor: Actor, case: ErasureRequest) -> NextAction | None:
    def work(label: str, explanation: str, route: str) -> NextAction:
        return NextAction(label, explanation, route if actor.may(May.WORK_REQUESTS) else "")

    if about_package := package_standing.next_action(actor, case):
        return NextAction(*about_package)
    if case.state == State.OPEN and not case.verification:
        why = "Nothing can be planned or erased until an ID is shown to be the requester’s."
        return work("Confirm identity", why, "request-confirm")
    if case.state == State.OPEN and case.cause == Cause.RETURNED:
        return work("Review what came back", "See the new data, and decide whether it goes.", "request-plan")
    if case.state == State.OPEN:
        return work(
            "Review the plan", "See what would be erased, and submit it to an officer.", "request-plan"
        )
    if case.state == State.AWAITING_APPROVAL and case.erasure:
        if not actor.may(May.APPROVE):
            return NextAction("Wait for an officer", "Nothing is erased until an officer approves the plan.")
        if refusal := approvals.refusal(actor, case.erasure):
            return NextAction("Wait for another officer", refusal)
        return NextAction("Review and approve", "Check who it is and what will go.", "request-approve")
    if case.state == State.RUNNING:
        return NextAction("Wait for the erasure")
    if case.state == State.NEEDS_ATTENTION:
        return work("Check the cause and retry", "", "request")
    if case.state in (State.COMPLETED, State.REJECTED) and not (case.answered_on or case.cause):
        return work("Send the reply", "", "request-reply")
    if case.state == State.COMPLETED:
        return NextAction("View the receipt", route="receipt")
    return None


def steps(case: ErasureRequest, entries: list[Entry]) -> list[Step]:
    """A step that was undone, as a submission is by sending it back, does not count as done."""
    latest = {entry.event: entry for entry in entries}
    approved = case.state in (State.RUNNING, State.NEEDS_ATTENTION, State.COMPLETED)
    path = [
        ("Opened", Event.REQUEST_OPENED, True),
        ("Identity confirmed", Event.IDENTITY_CONFIRMED, approved or bool(case.verification)),
        ("Submitted", Event.SUBMITTED, case.erasure is not None),
        ("Approved", Event.APPROVED, approved),
        (
            "Closed as partial"
            if case.closed and case.outcome == Outcome.PARTIAL
            else "Erased and read back",
            Event.COMPLETED,
            case.state == State.COMPLETED,
        ),
    ]
    path = package_standing.steps(case, path)
    if case.state in (State.REJECTED, State.CANCELLED):
        ending = Event.REJECTED if case.state == State.REJECTED else Event.CANCELLED
        path = [*(step for step in path if step[2]), (case.get_state_display(), ending, True)]
    current = next((label for label, _, done in path if not done), None)
    return [
        Step(label, done, latest.get(event) if done else None, label == current)
        for label, event, done in path
    ]
