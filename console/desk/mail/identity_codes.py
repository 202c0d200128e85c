"""Confirming who is asking, by a code. It proves a mailbox, and so only the IDs that a link ties to it."""

from datetime import timedelta

from django.utils import timezone

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.mail import addresses, challenges, queueing, smtp
from console.desk.models import Challenge, ErasureRequest, Mail, Planning, RequestKind
from console.desk.requests import actions, intake, planning, workflow
from console.desk.requests.workflow import performs
from memory.errors import Refused
from memory.identity import identifiers
from memory.sources.linking import identify

DAILY = 5  # Codes for one request.
NO_ADDRESS = "This request has no e-mail address, and no link gives one for its IDs. Add their address first."
NOT_ON_RECORD = (
    "No link ties an address on this request to the IDs that are confirmed, so a code would show only that "
    "someone reads that mailbox. Confirm the address by hand."
)


def offered(request: ErasureRequest) -> list[str]:
    """Where a code may go. It asks the links, so no transaction may be open.

    Once an ID is confirmed, only an address on record for it will do: any other could be a stranger's.
    """
    named = request.confirmed_ids() or [row.value for row in request.ids.all() if row.value]
    people = [each for each in named if not identifiers.is_shared(each)]
    return addresses.among([*people, *(identify(request.workspace, people).ids if people else ())])


def outstanding(request: ErasureRequest) -> Challenge | None:
    waiting = request.challenges.filter(purpose=Challenge.Purpose.CONFIRM, tries__lt=challenges.TRIES)
    unsent = request.mail.filter(status=Mail.Status.FAILED, challenge__isnull=False).values("challenge")
    return challenges.live(waiting).exclude(pk__in=unsent).last()


@performs(actions.SEND_CODE, "identity_codes.send")
def send(*, actor: Actor, request: ErasureRequest, address: str = "") -> Mail:
    """A new code replaces the last."""
    smtp.require()
    address = addresses.chosen(
        offered(request), address, NOT_ON_RECORD if request.verification else NO_ADDRESS
    )
    with workflow.locked(actor, request, actions.SEND_CODE):
        earlier = request.challenges.filter(purpose=Challenge.Purpose.CONFIRM)
        recent = earlier.filter(created_at__gt=timezone.now() - timedelta(days=1))
        if recent.exclude(code_expires_at=None).count() >= DAILY:
            raise Refused(
                f"{DAILY} codes have been sent in the last day. Try again tomorrow.", code="too_many"
            )
        earlier.update(address=None, code="")
        request.mail.filter(challenge__in=earlier, status=Mail.Status.WAITING).delete()
        purpose, asked = Challenge.Purpose.CONFIRM, {"request": request, "kind": request.kind}
        return queueing.add_code(
            actor, challenges.create(actor.workspace, purpose, address, request.language, **asked)
        )


@performs(actions.ENTER_CODE, "identity_codes.enter")
def enter(*, actor: Actor, request: ErasureRequest, code: str) -> None:
    """For a person who has answered the ticket with their code."""
    if not (challenge := outstanding(request)):
        raise Refused("No code is waiting to be entered. Send a new one.", code="no_code")
    _accept(actor, request, challenge, code)


def typed_by_requester(challenge: Challenge, code: str) -> None:
    """Raises Gone, NotACode or WrongCode."""
    if not (request := challenge.request):
        raise challenges.Gone
    try:
        _accept(challenges.requester(challenge.workspace, May.CONFIRM_IDENTITY), request, challenge, code)
    except Refused:
        raise challenges.Gone from None


def still_wanted(challenge: Challenge) -> bool:
    """A code confirms what its mail described, so it lapses if the request comes to ask for something else."""
    request = challenge.request
    if not (request and challenge.address) or challenge.kind not in (request.kind, RequestKind.UNCLEAR):
        return False
    return not actions.ENTER_CODE.refusal(Actor.system(request.workspace), request)


def _accept(actor: Actor, request: ErasureRequest, challenge: Challenge, code: str) -> None:
    challenges.check(actor, challenge, code)
    seen, mailbox = (
        list(request.ids.values_list("pk", "confirmed")),
        f"{identifiers.EMAIL}{challenge.address}",
    )
    if not still_wanted(challenge) or challenge.address not in offered(request):
        raise Refused("The request has changed since that code was sent. Send a new one.", code="no_code")
    tied = identify(request.workspace, [mailbox]).ids
    with workflow.locked(actor, request, actions.ENTER_CODE):
        if seen != list(request.ids.values_list("pk", "confirmed")):
            raise Refused(planning.CHANGED, code="plan_changed")
        challenges.spend(challenge)
        intake.confirm_by_code(actor, request, mailbox, tied)
        carry_on(actor, request)


def carry_on(actor: Actor, request: ErasureRequest) -> None:
    """Have a worker plan and submit it, unless staff have something to settle first. The caller holds the lock."""
    if request.kind != RequestKind.UNCLEAR and not request.ids.filter(confirmed=False).exists():
        planning.leave_to_worker(actor, request, Planning.Then.SUBMIT_IF_IDENTIFIED)
