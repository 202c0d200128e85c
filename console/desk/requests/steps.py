"""A request's one next step, and its steps so far."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Q, QuerySet

from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Entry
from console.desk.letters.writing import LetterKind
from console.desk.mail import addresses, challenges, queueing, smtp
from console.desk.models import (
    WORK,
    Cause,
    Challenge,
    ErasureRequest,
    Mail,
    ManualTask,
    Package,
    RequestId,
    RequestKind,
    State,
)
from console.desk.packages import contents
from console.desk.requests import actions, planning, requester
from console.erasure.models import Outcome
from memory.identity.links import EMAIL


@dataclass(frozen=True)
class Facts:
    """What a request's own row does not say. The queue reads them for a whole page at once."""

    ids: list[str | None]  # None once an ID is cleared.
    package: Package | None
    unidentified: bool = False  # It has only an address, and nobody has said whose that is.
    mailable: bool = False  # E-mail is on, and it has an address or a link may give one.
    code_sent: bool = False
    link_sent: bool = False  # To the present package.
    reply_going: bool = False
    tasks_open: bool = False
    work_done: bool = False  # A task that does what was asked is closed, and not cancelled.

    @classmethod
    def of(cls, case: ErasureRequest) -> "Facts":
        package = contents.current(case) if case.asks_for_copy else None
        unidentified = case.state == State.OPEN and _unidentified(case)
        return replace(cls.of_each([case])[case.pk], package=package, unidentified=unidentified)

    @classmethod
    def of_each(cls, cases: list[ErasureRequest]) -> dict[int, "Facts"]:
        """In a fixed number of queries. Whether a package is stale is left to the request's own page."""

        def having(rows: QuerySet[Any]) -> set[int]:
            return set(rows.filter(request__in=cases).values_list("request", flat=True))

        newest = {
            each.request_id: each
            for each in Package.objects.filter(request__in=cases).defer("subjects", "listed")
        }
        ids = list(
            RequestId.objects.filter(request__in=cases)
            .order_by("-confirmed", "pk")
            .values_list("request", "value")
        )
        values = defaultdict(list)
        for pk, value in ids:
            values[pk].append(value)
        named, tasks = set(values), having(ManualTask.objects.filter(closed_at=None))
        worked = having(
            ManualTask.objects.filter(kind__in=WORK.values(), cancelled=False).exclude(closed_at=None)
        )
        addressed = {pk for pk, value in ids if value and addresses.is_email_id(value)}
        linked = cases and cases[0].workspace.links.filter(Q(from_kind=EMAIL) | Q(to_kind=EMAIL)).exists()
        mailable = set() if smtp.missing_settings() else named if linked else addressed
        confirmed = ErasureRequest.objects.filter(pk__in=addressed, state=State.OPEN).exclude(verification="")
        unresolved = {
            pk
            for pk, known in confirmed.values_list("pk", "known")
            if all(map(addresses.is_email_id, filter(None, values[pk])))
            and (known or {}).get("links", {}).get("undecided")
        }
        gone = Mail.objects.filter(status__in=[*queueing.GOING, Mail.Status.SENT])
        live = gone.filter(challenge__in=challenges.live(Challenge.objects.all()))
        codes = having(
            live.filter(challenge__purpose=Challenge.Purpose.CONFIRM, challenge__tries__lt=challenges.TRIES)
        )
        links = having(live.filter(kind=LetterKind.PACKAGE, challenge__package__in=newest.values()))
        replies = having(gone.filter(status__in=queueing.GOING, error="", challenge=None))
        return {
            case.pk: cls(
                ids=values[case.pk],
                package=newest.get(case.pk),
                unidentified=case.pk in unresolved,
                mailable=case.pk in mailable,
                code_sent=case.pk in codes,
                link_sent=case.pk in links,
                reply_going=case.pk in replies or bool(case.mail_for),
                tasks_open=case.pk in tasks,
                work_done=case.pk in worked,
            )
            for case in cases
        }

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
    if not case.known and case.workspace.links.exists():  # They have not been asked yet.
        return False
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
    # Where Expunge can mail it, a package that is all that was asked for goes with the reply.
    with_reply = undelivered and facts.approved and facts.mailable
    if (
        case.asks_for_copy
        and (waiting or undelivered)
        and not (facts.downloaded or case.erasure_started or with_reply)
    ):
        return _to_deliver(actor, case, facts)
    if waiting and case.by_hand:
        if facts.tasks_open:
            return _take(
                actor, actions.ADD_TASK, "request", "Do the tasks", "An officer approves once each is closed."
            )
        if not facts.work_done:
            why = "What they asked for was not done. If it will not be, an officer rejects the request."
            return _take(actor, actions.ADD_TASK, "task-add", "Add a task for the work", why)
        return _approval(
            actor, case, "They check the work before the person is told.", "Check what was done."
        )
    if waiting:
        wait = "Nothing is erased until an officer approves the plan."
        return _approval(
            actor, case, wait, "Check who it is and what will go.", together=not case.sent_back_by
        )
    if case.state in actions.FINISH.states:
        return NextStep("Wait for the erasure")
    if case.state in actions.RETRY.states:
        return _take(actor, actions.RETRY, "request", "Check the cause and retry")
    if case.reply_owed and facts.reply_going:
        return NextStep("Wait for the reply to go")
    if case.state in actions.RECORD_REPLY.states and not (case.answered_on or case.cause):
        why = "The request is not finished until the person has been told."
        return _take(actor, actions.RECORD_REPLY, "request-reply", "Send the reply", why)
    return NextStep("View the receipt", route="receipt") if case.erasure_id else None


def _to_submit(actor: Actor, case: ErasureRequest, facts: Facts) -> NextStep:
    if case.kind == RequestKind.UNCLEAR:
        why = "The ticket did not make it clear. Nothing is exported or erased until someone says."
        return _take(actor, actions.EDIT, "request-edit", "Say what they ask for", why)
    if not (case.verification or facts.ids):
        why = "This request does not say whom it is about."
        return _take(actor, actions.ADD_ID, "request-add-id", "Add an ID or address", why)
    if not case.verification:
        why = "Nothing is exported or erased until an ID is shown to be the requester’s."
        if facts.code_sent:
            return NextStep("Wait for their code", "The request goes to an officer once they type it.")
        if facts.mailable and addresses.among(filter(None, facts.ids)):
            return _take(actor, actions.SEND_CODE, "request-send-code", "Send a code", why)
        return _take(actor, actions.CONFIRM, "request-confirm", "Confirm identity", why)
    if facts.unidentified:
        why = "The address does not lead to exactly one account. See whose data holds it, and confirm theirs."
        return _take(actor, actions.CONFIRM, "request-account", "Find their account", why)
    if case.sent_back_by and not case.cause:
        why = "See to what the officer asks. Then check it, and submit it again."
        route = "request-package" if case.asks_for_copy else "request-plan"
        return _take(actor, actions.SUBMIT, route, "Review and submit again", why)
    if case.by_hand:
        why = "Expunge finds where their data is, and staff do the work there."
        return _take(actor, actions.SUBMIT, "request-plan", "Raise the tasks", why)
    if case.asks_for_copy and case.asks_for_erasure and not facts.approved:
        why = "Check their copy for other people’s data. The plan for the erasure comes after it."
        return _take(actor, actions.EDIT_PACKAGE, "request-package", "Review the package", why)
    if case.cause == Cause.RETURNED:
        why = "Erase it, or keep it if it may stay, as when the person has signed up again."
        return _take(actor, actions.SUBMIT, "request", "Decide on what came back", why)
    what, would = ("plan", "would be erased") if case.asks_for_erasure else ("package", "it would hold")
    why = f"See what {would}, and submit it to an officer."
    return _take(actor, actions.SUBMIT, "request-plan", f"Review the {what}", why)


def _to_deliver(actor: Actor, case: ErasureRequest, facts: Facts) -> NextStep:
    package = facts.package
    if package and package.state == Package.State.BUILDING:
        return NextStep("Wait for the package", "Once it is built, an officer reads and approves it.")
    if not (package and package.available):
        why = (package and package.error) or "The last one is out of date, or is no longer kept."
        route = "request" if case.closed else "request-package"
        return _take(actor, actions.BUILD_PACKAGE, route, "Build the package again", why)
    if not package.approved_by:
        wait = "They approve what the person is sent."
        return _approval(actor, case, wait, "Check who it is and what is in the package.")
    if facts.link_sent or case.mail_for:
        return NextStep(
            "Wait for them to download it", "They get a link by e-mail. Erasure can then be approved."
        )
    if facts.mailable:
        why = "E-mail a link to it, or download it. Once it is collected, erasure can be approved."
        return _take(actor, actions.SEND_LETTER, "request-package-send", "Send their copy", why)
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
    if case.by_hand:
        path[-1] = ("Tasks done", Event.TASK_CLOSED, completed or (facts.work_done and not facts.tasks_open))
        path += [("Work approved", Event.WORK_APPROVED, completed)]
    if case.asks_for_erasure:
        last = (
            "Closed with data left" if completed and case.outcome == Outcome.PARTIAL else "Erased and checked"
        )
        last = "Done, in part on someone’s word" if case.erasure and case.erasure.on_word else last
        path += [("Approved", Event.APPROVED, approved), (last, Event.COMPLETED, completed)]
    if case.state in (State.REJECTED, State.CANCELLED):
        ending = Event.REJECTED if case.state == State.REJECTED else Event.CANCELLED
        path = [*(step for step in path if step[2]), (case.get_state_display(), ending, True)]
    if not (case.cause or case.state == State.CANCELLED):
        path += [("Reply sent", Event.ANSWERED, bool(case.answered_on))]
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
