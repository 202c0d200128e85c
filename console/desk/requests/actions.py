"""All that can be done to a request: by whom, in which states, past which guard, and where it can lead.

Pages, commands, the API and notices all read this table. To add an action, give it a row here, and write its
function under `workflow.changes` or `workflow.performs`, which enforce the row.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date

from console.accounts.guard import require
from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import CLOSED, UNDECIDED, ErasureRequest, RequestKind, State
from console.desk.packages import contents, owed
from console.desk.requests.deadlines import written
from memory.errors import Forbidden, NotFound, Refused

Guard = Callable[[Actor, ErasureRequest], None]  # Raises Refused.

ANY = tuple(State)
UNDER_WAY = tuple(state for state in State if state not in CLOSED)
WAITING = (State.AWAITING_APPROVAL,)
UNAPPROVED = "Nothing leaves until an officer has approved the package."


@dataclass(frozen=True)
class Action:
    label: str  # On its page and its button, and in the log when it is refused.
    permission: May
    states: tuple[State, ...] = ANY
    guard: Guard = lambda actor, request: None
    leads_to: tuple[State, ...] = ()  # The states that it can move a request to.

    def check(self, actor: Actor, request: ErasureRequest) -> None:
        """Raises NotFound or Refused. The role is checked before this, by `accounts.guard`."""
        expect(actor, request, *self.states)
        self.guard(actor, request)

    def refusal(self, actor: Actor, request: ErasureRequest) -> str:
        """Returns why the state or the guard forbids it, or "" if neither does."""
        try:
            self.check(actor, request)
        except Refused as refusal:
            return str(refusal)
        return ""

    def allows(self, actor: Actor, request: ErasureRequest) -> bool:
        return actor.may(self.permission) and not self.refusal(actor, request)


def expect(actor: Actor, request: ErasureRequest, *states: State) -> None:
    """Raises NotFound for another workspace's request and, if `states` are given, Refused in any other state."""
    if request.workspace_id != actor.workspace.pk:
        raise NotFound("There is no such request in this workspace.")
    if states and request.state not in states:
        now = request.get_state_display().lower()
        verb = "" if request.state == State.NEEDS_ATTENTION else "is "
        raise Refused(f"{request.reference} {verb}{now}, so that cannot be done now.", code="wrong_state")


def may_approve(actor: Actor, request: ErasureRequest, ids: Iterable[str] = ()) -> None:
    """Raises Forbidden unless the actor is a second person. `ids` are those that a fresh look has reached."""
    subjects = [*request.submitted_ids, *(request.erasure.subjects.split() if request.erasure else ())]
    if actor.own_ids.intersection([*subjects, *actor.workspace.pseudonyms(ids)]):
        raise Forbidden(
            "This request is about you, so a different person must approve it.", code="data_subject"
        )
    if actor.name in request.all_authors and not actor.workspace.self_approval:
        raise Forbidden(
            "You worked on this request, so a different person must approve it.", code="second_person"
        )


def _may_approve_with_others(actor: Actor, request: ErasureRequest) -> None:
    if contents.awaits_approval(request):
        raise Refused("An access request must be approved on its own.", code="approve_singly")
    if request.sent_back_by:
        raise Refused("It was sent back before, so it must be approved on its own.", code="approve_singly")
    if request.by_hand:
        raise Refused("Work that was done by hand must be approved on its own.", code="approve_singly")
    may_approve(actor, request)


def _may_see_data(actor: Actor, request: ErasureRequest) -> None:
    require(actor, May.LOOK_UP)


def not_started(actor: Actor, request: ErasureRequest) -> None:
    if request.erasure_started:
        raise Refused(
            "Part of this erasure has run. Approve the rest, or close it as partial.", code="already_started"
        )


def _started(actor: Actor, request: ErasureRequest) -> None:
    if not request.erasure_started:
        raise Refused(
            "Nothing has been erased yet. Reject or cancel the request instead.", code="not_started"
        )


def _closable(actor: Actor, request: ErasureRequest) -> None:
    """A completed one is, while its copy is undelivered: that would otherwise protect its data for ever."""
    if request.state == State.COMPLETED and not owed.is_owed(request):
        expect(actor, request, *UNDECIDED)
    not_started(actor, request)


def _stalled(actor: Actor, request: ErasureRequest) -> None:
    if not contents.awaits_approval(request):
        expect(actor, request, State.NEEDS_ATTENTION)


def _not_cleared(actor: Actor, request: ErasureRequest) -> None:
    if request.cleared:
        raise Refused("The person has been erased, so this request takes no more notes.", code="erased")


def _has_plan(actor: Actor, request: ErasureRequest) -> None:
    if not request.asks_for_erasure:
        raise Refused("This request erases nothing, so it has no erasure plan.", code="access_only")


def _has_kind(actor: Actor, request: ErasureRequest) -> None:
    if request.kind == RequestKind.UNCLEAR:
        raise Refused("Say what the person asks for first.", code="unclear_kind")


def _has_requester(actor: Actor, request: ErasureRequest) -> None:
    not_started(actor, request)
    if request.cause:
        raise Refused("Expunge opened this request itself, so there is nobody to ask.", code="raised")


def _editable(actor: Actor, request: ErasureRequest) -> None:
    not_started(actor, request)
    if request.cause:
        raise Refused("Expunge opened this request itself, so there is nothing to correct.", code="raised")
    if request.answered_on:
        raise Refused("The person has had the final reply.", code="already_recorded")


def _has_package(actor: Actor, request: ErasureRequest) -> None:
    if not request.asks_for_copy:
        raise Refused(f"{request.reference} asks for no copy, so it has no package.", code="no_package")


def _buildable(actor: Actor, request: ErasureRequest) -> None:
    _has_package(actor, request)
    if request.erasure_started:
        raise Refused("The erasure has begun, so no package can be built.", code="no_package")
    if request.state == State.OPEN:
        raise Refused("The package is built when the request is submitted.", code="no_package")
    package = contents.current(request)
    if request.state not in WAITING and not (owed.is_owed(request) and not (package and package.available)):
        raise Refused("This request is closed. A new copy needs a new request.", code="no_package")


def _package_approved(actor: Actor, request: ErasureRequest) -> None:
    _has_package(actor, request)
    if request.state == State.OPEN or contents.awaits_approval(request):
        raise Refused(UNAPPROVED, code="not_approved")


def _extendable(actor: Actor, request: ErasureRequest) -> None:
    if not request.law.extended_period:
        raise Refused(f"The {request.get_regime_display()} has no extension.", code="no_extension")
    _once(request.extension_told_on, "A request is extended only once. The person was told")
    if request.extension:
        raise Refused("A request is extended only once. Send the notice.", code="already_recorded")


def _may_start_later(actor: Actor, request: ErasureRequest) -> None:
    if not request.law.waits_for_identity:
        raise Refused(
            "This law’s clock does not wait for identity information. It runs from receipt.",
            code="no_later_start",
        )
    _once(request.identified_on, "The identity information is recorded already. It arrived")


def _notice_unsent(actor: Actor, request: ErasureRequest) -> None:
    if not request.extension:
        raise Refused(f"{request.reference} has not been extended.", code="no_extension")
    for letter in request.sent_letters.filter(kind="extension"):
        _once(letter.sent_on, "The notice is recorded already. It was sent")


def _unacknowledged(actor: Actor, request: ErasureRequest) -> None:
    _once(request.acknowledged_on, "The acknowledgement is recorded already. It was sent")


def _unanswered(actor: Actor, request: ErasureRequest) -> None:
    _once(request.answered_on, "The reply is recorded already. It was sent")


def _once(recorded: date | None, sentence: str) -> None:
    if recorded:
        raise Refused(f"{sentence} on {written(recorded)}.", code="already_recorded")


_WORK, _OFFICER, _LOOK = May.WORK_REQUESTS, May.APPROVE, May.LOOK_UP
_BACK, _ON = (State.OPEN,), (State.RUNNING,)
_CLOSABLE = (*UNDECIDED, State.COMPLETED)
_STALLED = (State.NEEDS_ATTENTION, State.AWAITING_APPROVAL)

READ = Action("Read a request", May.READ_REQUESTS)
READ_LETTER = Action("Read a letter", May.READ_REQUESTS)
VIEW_DATA = Action("Look up a request’s person", _LOOK)
ASSIGN = Action("Assign the request", _WORK)
ADD_NOTE = Action("Add a note", _WORK, ANY, _not_cleared)
ADD_TASK = Action("Add a task", _WORK)
EDIT = Action("Correct the details", _WORK, UNDECIDED, _editable, _BACK)

# Whom it is about. A change takes back what was submitted.
ADD_ID = Action("Add an ID", _WORK, UNDECIDED, not_started, _BACK)
REMOVE_ID = Action("Remove an ID", _WORK, UNDECIDED, not_started, _BACK)
CONFIRM = Action("Confirm identity", May.CONFIRM_IDENTITY, UNDECIDED, not_started, _BACK)
SEND_CODE = Action("Send a code", May.CONFIRM_IDENTITY, UNDECIDED, _has_requester)
ENTER_CODE = Action("Enter their code", May.CONFIRM_IDENTITY, UNDECIDED, _has_requester, _BACK)
SET_NAMES = Action("Change the names to search for", _WORK, UNDECIDED, not_started, _BACK)
DECIDE_MATCHES = Action("Decide on mentions and possible matches", _WORK, UNDECIDED, _may_see_data, _BACK)

# Deciding it.
REVIEW_PLAN = Action("Review a plan", _WORK, UNDECIDED, _has_plan)
SUBMIT = Action("Submit for approval", _WORK, UNDECIDED, _has_kind, WAITING)
APPROVE = Action("Approve a request", _OFFICER, WAITING, may_approve, _ON)
APPROVE_WITH_OTHERS = Action("Approve several requests", _OFFICER, WAITING, _may_approve_with_others, _ON)
SEND_BACK = Action("Send back", _OFFICER, WAITING, not_started, _BACK)
REJECT = Action("Reject the request", _OFFICER, _CLOSABLE, _closable, (State.REJECTED,))
CANCEL = Action("Cancel the request", _WORK, _CLOSABLE, _closable, (State.CANCELLED,))
KEEP_RETURNED = Action("Keep the data", _WORK, UNDECIDED, not_started)  # Cancelling, for data that came back.

# After the approval.
RETRY = Action("Retry", _WORK, _STALLED, _stalled, (*_ON, *WAITING))
CLOSE_AS_PARTIAL = Action("Close as partial", _OFFICER, _STALLED, _started, _ON)
FINISH = Action("Finish", May.OPERATE, _ON, leads_to=(State.COMPLETED, State.NEEDS_ATTENTION))  # A worker's.
RECHECK = Action("Check an erasure again", _WORK, (State.COMPLETED,))

# Its package.
EDIT_PACKAGE = Action("Choose what is in a package", _LOOK, UNDECIDED, _has_package)
READ_PACKAGE = Action("Read a package before approval", _OFFICER, WAITING, _has_package)
BUILD_PACKAGE = Action("Build a package", _LOOK, ANY, _buildable)
REOPEN = Action("Reopen", _LOOK, (State.COMPLETED,), leads_to=WAITING)  # Building again does this.
DOWNLOAD_PACKAGE = Action("Download a package", _LOOK, ANY, _package_approved)

# Its clock, and the letters that were sent.
EXTEND = Action("Extend the deadline", _OFFICER, UNDER_WAY, _extendable)
START_LATER = Action("Record the later start", _OFFICER, UNDER_WAY, _may_start_later)
RECORD_NOTICE = Action("Record the extension notice", _WORK, UNDER_WAY, _notice_unsent)
SEND_LETTER = Action("Send a letter", _LOOK)
ACKNOWLEDGE = Action("Record the acknowledgement", _WORK, ANY, _unacknowledged)
RECORD_REPLY = Action("Record the final reply", _WORK, (State.COMPLETED, State.REJECTED), _unanswered)

ALL = {name.lower(): row for name, row in list(globals().items()) if isinstance(row, Action)}
