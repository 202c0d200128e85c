"""A request's one next step, and its steps so far."""

from dataclasses import dataclass

from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Entry
from console.desk.models import Cause, ErasureRequest, Package, State
from console.desk.packages import contents
from console.desk.requests import actions, planning, requester
from console.erasure.models import Outcome


@dataclass(frozen=True)
class Facts:
    """What a request's own row does not say. The queue reads them for a whole page at once."""

    has_id: bool
    package: Package | None
    unidentified: bool = False  # It has only an address, and nobody has said whose that is.

    @classmethod
    def of(cls, case: ErasureRequest) -> "Facts":
        unidentified = case.state == State.OPEN and _unidentified(case)
        return cls(case.ids.exists(), contents.current(case) if case.asks_for_copy else None, unidentified)

    @property
    def downloaded(self) -> bool:
        return bool(self.package and self.package.collected_at)

    @property
    def approved(self) -> bool:
        """Whether the package is."""
        return bool(self.package and self.package.settled)


def _unidentified(case: ErasureRequest) -> bool:
    if draft := planning.latest(case):
        return draft.plan.unidentified
    return bool(case.confirmed_ids()) and requester.target(case).subject(case.workspace).only_an_address


@dataclass(frozen=True)
class NextStep:
    label: str
    explanation: str = ""
    route: str = ""  # Empty when it is not this actor's to take.
    together: bool = False  # Whether it is an approval that can be given to several requests at once.


@dataclass(frozen=True)
class Step:
    label: str
    done: bool
    entry: Entry | None  # What completed it, if the log has that.
    current: bool
    remark: str  # In place of an entry.


def next_step(actor: Actor, case: ErasureRequest, facts: Facts) -> NextStep | None:
    """Returns None once nothing is left to do or see. It makes no query, since the queue asks for each row."""
    if case.state == State.OPEN:
        return _to_submit(actor, case, facts)
    waiting = case.state in actions.APPROVE.states
    undelivered = case.state == State.COMPLETED and not case.answered_on
    if case.asks_for_copy and (waiting or undelivered) and not (facts.downloaded or case.erasure_started):
        return _to_deliver(actor, case, facts.package)
    if waiting:
        wait = "Nothing is erased until an officer approves the plan."
        return _approval(actor, case, wait, "Check who it is and what will go.", together=True)
    if case.state in actions.FINISH.states:
        return NextStep("Wait for the erasure")
    if case.state in actions.RETRY.states:
        return _take(actor, actions.RETRY, "request", "Check the cause and retry")
    if case.state in actions.RECORD_REPLY.states and not (case.answered_on or case.cause):
        return _take(actor, actions.RECORD_REPLY, "request-reply", "Send the reply")
    return NextStep("View the receipt", route="receipt") if case.erasure_id else None


def _to_submit(actor: Actor, case: ErasureRequest, facts: Facts) -> NextStep:
    if not (case.verification or facts.has_id):
        why = "This request does not say whom it is about."
        return _take(actor, actions.ADD_ID, "request-add-id", "Add an ID or address", why)
    if not case.verification:
        why = "Nothing is exported or erased until an ID is shown to be the requester’s."
        return _take(actor, actions.CONFIRM, "request-confirm", "Confirm identity", why)
    if facts.unidentified:
        why = "The address does not lead to exactly one account. See whose data holds it, and confirm theirs."
        return _take(actor, actions.CONFIRM, "request-account", "Find their account", why)
    if case.asks_for_copy and case.asks_for_erasure and not facts.approved:
        why = "Check their copy for other people’s data. The plan for the erasure comes after it."
        return _take(actor, actions.EDIT_PACKAGE, "request-package", "Review the package", why)
    if case.cause == Cause.RETURNED:
        why = "See the new data, and decide whether it goes."
        return _take(actor, actions.SUBMIT, "request-plan", "Review what came back", why)
    what, would = ("plan", "would be erased") if case.asks_for_erasure else ("package", "it would hold")
    why = f"See what {would}, and submit it to an officer."
    return _take(actor, actions.SUBMIT, "request-plan", f"Review the {what}", why)


def _to_deliver(actor: Actor, case: ErasureRequest, package: Package | None) -> NextStep:
    if package and package.state == Package.State.BUILDING:
        return NextStep("Wait for the package", "Once it is built, an officer reads and approves it.")
    if not (package and package.available):
        why = (package and package.error) or "The last one is out of date, or is no longer kept."
        route = "request" if case.closed else "request-package"
        return _take(actor, actions.BUILD_PACKAGE, route, "Build the package again", why)
    if not package.approved_by:
        wait = "They approve what the person is sent."
        return _approval(actor, case, wait, "Check who it is and what is in the package.")
    why = "Keep it for the person. Erasure can then be approved."
    return _take(actor, actions.DOWNLOAD_PACKAGE, "request", "Download the package", why)


def _approval(actor: Actor, case: ErasureRequest, wait: str, check: str, together: bool = False) -> NextStep:
    if not actor.may(actions.APPROVE.permission):
        return NextStep("Wait for an officer", wait)
    if refusal := actions.APPROVE.refusal(actor, case):
        return NextStep("Wait for another officer", refusal)
    return NextStep("Review and approve", check, "request-approve", together)


def _take(actor: Actor, action: actions.Action, route: str, label: str, explanation: str = "") -> NextStep:
    return NextStep(label, explanation, route if actor.may(action.permission) else "")


def steps(case: ErasureRequest, facts: Facts, entries: list[Entry]) -> list[Step]:
    """A step that was undone, as a submission is by sending it back, does not count as done."""
    latest = {entry.event: entry for entry in entries}
    approved = case.state in (State.RUNNING, State.NEEDS_ATTENTION, State.COMPLETED)
    completed = case.state == State.COMPLETED
    path = [
        ("Opened", Event.REQUEST_OPENED, True),
        ("Identity confirmed", Event.IDENTITY_CONFIRMED, approved or bool(case.verification)),
        ("Submitted", Event.SUBMITTED, approved or case.state == State.AWAITING_APPROVAL),
    ]
    if case.asks_for_copy:
        path += [
            ("Package approved", Event.ACCESS_APPROVED, approved or facts.approved),
            ("Package downloaded", Event.PACKAGE_COLLECTED, case.erasure_started or facts.downloaded),
        ]
    if case.asks_for_erasure:
        last = (
            "Closed as partial" if completed and case.outcome == Outcome.PARTIAL else "Erased and read back"
        )
        last = "Done, in part on someone’s word" if case.erasure and case.erasure.on_word else last
        path += [("Approved", Event.APPROVED, approved), (last, Event.COMPLETED, completed)]
    if case.state in (State.REJECTED, State.CANCELLED):
        ending = Event.REJECTED if case.state == State.REJECTED else Event.CANCELLED
        path = [*(step for step in path if step[2]), (case.get_state_display(), ending, True)]
    current = next((label for label, _, done in path if not done), None)
    unlogged = "On the earlier request" if case.follows_id else "Not needed" if case.cause else "Done"
    unlogged = "Before the restore" if case.erasure and case.erasure.replayed else unlogged
    now = {State.RUNNING.value: "Under way", State.NEEDS_ATTENTION.value: "Stopped"}.get(case.state, "Next")
    return [
        Step(label, True, latest.get(event), False, unlogged)
        if done
        else Step(label, False, None, label == current, now if label == current else "Not yet")
        for label, event, done in path
    ]
