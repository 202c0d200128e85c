"""Where a request stands: its one next action, and the steps so far."""

from dataclasses import dataclass

from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Entry
from console.desk.models import Cause, ErasureRequest, Package, RequestKind, State
from console.desk.packages import access, contents
from console.desk.requests import planning, requester
from console.erasure import approvals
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
        if case.kind == RequestKind.ERASURE:
            return cls(case.ids.exists(), None, unidentified)
        package = contents.current(case)
        return cls(case.ids.exists(), package, unidentified)

    @property
    def downloaded(self) -> bool:
        return bool(self.package and self.package.collected_at)

    @property
    def approved(self) -> bool:
        """Whether the package is."""
        return self.downloaded or bool(self.package and self.package.approved_by and self.package.available)


def _unidentified(case: ErasureRequest) -> bool:
    if draft := planning.latest(case):
        return draft.plan.unidentified
    return bool(case.confirmed_ids()) and requester.target(case).subject(case.workspace).only_an_address


@dataclass(frozen=True)
class NextAction:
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


def next_action(actor: Actor, case: ErasureRequest, facts: Facts) -> NextAction | None:
    def work(label: str, explanation: str, route: str) -> NextAction:
        return NextAction(label, explanation, route if actor.may(May.WORK_REQUESTS) else "")

    copy_only = case.kind == RequestKind.ACCESS
    if case.state == State.OPEN and not case.verification:
        if not facts.has_id:
            return work(
                "Add an ID or address", "This request does not say whom it is about.", "request-add-id"
            )
        why = "Nothing is exported or erased until an ID is shown to be the requester’s."
        return work("Confirm identity", why, "request-confirm")
    if facts.unidentified:
        why = "The address does not lead to exactly one account. See whose data holds it, and confirm theirs."
        return work("Find their account", why, "request-account")
    if _package_is_next(case, facts):
        package = facts.package
        if package and package.state == Package.State.BUILDING:
            return NextAction("Wait for the package", "Once it is built, an officer reads and approves it.")
        if not (package and package.available):
            why = (package and package.error) or "The last one is out of date, or is no longer kept."
            return work("Build the package again", why, "request" if case.closed else "request-package")
        if not package.approved_by:
            return _package_approval(actor, case)
        return work(
            "Download the package", "Keep it for the person. Erasure can then be approved.", "request"
        )
    if case.state == State.OPEN and case.kind == RequestKind.BOTH and not facts.approved:
        why = "Check their copy for other people’s data. The plan for the erasure comes after it."
        return work("Review the package", why, "request-package")
    if case.state == State.OPEN:
        if case.cause == Cause.RETURNED:
            why = "See the new data, and decide whether it goes."
            return work("Review what came back", why, "request-plan")
        what, would = ("package", "it would hold") if copy_only else ("plan", "would be erased")
        return work(f"Review the {what}", f"See what {would}, and submit it to an officer.", "request-plan")
    if case.state == State.AWAITING_APPROVAL:
        return _approval(actor, case)
    if case.state == State.RUNNING:
        return NextAction("Wait for the erasure")
    if case.state == State.NEEDS_ATTENTION:
        return work("Check the cause and retry", "", "request")
    if case.state != State.CANCELLED and not (case.answered_on or case.cause):
        return work("Send the reply", "", "request-reply")
    return NextAction("View the receipt", route="receipt") if case.erasure_id else None


def _package_is_next(case: ErasureRequest, facts: Facts) -> bool:
    waiting = case.state == State.AWAITING_APPROVAL
    if case.kind == RequestKind.ACCESS:
        return waiting or (case.state == State.COMPLETED and not (facts.downloaded or case.answered_on))
    return case.kind == RequestKind.BOTH and waiting and not (facts.downloaded or case.erasure_started)


def _package_approval(actor: Actor, case: ErasureRequest) -> NextAction:
    if not actor.may(May.APPROVE):
        return NextAction("Wait for an officer", "They approve what the person is sent.")
    if refusal := access.refusal(actor, case):
        return NextAction("Wait for another officer", refusal)
    return NextAction("Review and approve", "Check who it is and what is in the package.", "request-approve")


def _approval(actor: Actor, case: ErasureRequest) -> NextAction:
    if not (actor.may(May.APPROVE) and case.erasure):
        return NextAction("Wait for an officer", "Nothing is erased until an officer approves the plan.")
    if refusal := approvals.refusal(actor, case.erasure):
        return NextAction("Wait for another officer", refusal)
    return NextAction("Review and approve", "Check who it is and what will go.", "request-approve", True)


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
    if case.kind != RequestKind.ERASURE:
        path += [
            ("Package approved", Event.ACCESS_APPROVED, approved or facts.approved),
            ("Package downloaded", Event.PACKAGE_COLLECTED, case.erasure_started or facts.downloaded),
        ]
    if case.kind != RequestKind.ACCESS:
        last = (
            "Closed as partial" if completed and case.outcome == Outcome.PARTIAL else "Erased and read back"
        )
        last = "Done, in part on someone’s word" if case.erasure and case.erasure.on_word else last
        path += [("Approved", Event.APPROVED, approved), (last, Event.COMPLETED, completed)]
    if case.state in (State.REJECTED, State.CANCELLED):
        ending = Event.REJECTED if case.state == State.REJECTED else Event.CANCELLED
        path = [*(step for step in path if step[2]), (case.get_state_display(), ending, True)]
    current = next((label for label, _, done in path if not done), None)
    return [
        Step(label, done, latest.get(event) if done else None, label == current)
        for label, event, done in path
    ]
