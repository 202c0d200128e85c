"""What is asked on the public request page. Nothing is looked up, and nothing is queued, until its code is typed."""

from datetime import timedelta
from ipaddress import IPv6Address, ip_address, ip_network

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.letters import sending
from console.desk.letters.writing import LetterKind
from console.desk.mail import addresses, challenges, identity_codes, queueing, smtp
from console.desk.models import Challenge, ErasureRequest
from console.desk.requests import intake, workflow
from memory.errors import Refused
from memory.identity import identifiers
from memory.models import Workspace

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
# The most in each period. Rows are counted, so none may be longer than a submission is kept.
FOR_RECIPIENT = {HOUR: 3, DAY: 5}
FOR_CALLER = {HOUR: 10, DAY: 30}
IN_TOTAL = {HOUR: 200, DAY: 1000}


class TooMany(Refused):
    code = "too_many"


def is_open(workspace: Workspace) -> bool:
    return workspace.request_page and not smtp.missing_settings()


@transaction.atomic
def submit(
    workspace: Workspace, *, address: str, kind: str, regime: str, language: str, details: str, caller: str
) -> Challenge:
    """Raises Invalid, or TooMany for the caller or in total.

    Past the recipient's limit the answer is the usual one and no mail goes, or it would tell who has asked lately.
    """
    addresses.on_the_wire(address)
    intake.check_details(workspace, kind=kind, regime=regime, language=language, received=workspace.today())
    workspace.lock()
    hashed = workspace.hasher("submissions")
    mailbox, network = hashed(_mailbox(address)), hashed(_network(caller))
    earlier = workspace.challenge_set.filter(purpose=Challenge.Purpose.ASK)
    if _spent(earlier, IN_TOTAL) or _spent(earlier.filter(caller=network), FOR_CALLER):
        raise TooMany("The request page has had too many submissions.")
    flooded = _spent(earlier.filter(mailbox=mailbox), FOR_RECIPIENT)
    asked = {"kind": kind, "regime": regime, "details": details or None, "caller": network}
    challenge = challenges.create(
        workspace, Challenge.Purpose.ASK, address, language, mailbox="" if flooded else mailbox, **asked
    )
    actor = challenges.requester(workspace)
    if not flooded:
        queueing.add_code(actor, challenge)
    log.record(actor, Event.SUBMISSION_RECEIVED, kind=kind)
    return challenge


def confirm(challenge: Challenge, code: str) -> ErasureRequest:
    """Open the request, dated from its submission, and acknowledge it. Raises NotACode or WrongCode."""
    workspace, mailbox = challenge.workspace, f"{identifiers.EMAIL}{challenge.address}"
    actor = challenges.requester(workspace)
    challenges.check(actor, challenge, code)
    with transaction.atomic():
        challenges.spend(challenge)
        asked = {"kind": challenge.kind, "regime": challenge.regime, "language": challenge.language}
        received = timezone.localdate(challenge.created_at, workspace.zone)
        request = intake.new_request(actor, received=received, **asked)
        request.save()
        intake.attach(request, mailbox)
        Challenge.objects.filter(pk=challenge.pk).update(request=request)
        challenge.mail.update(request=request)
        workflow.record(actor, request, Event.REQUEST_OPENED, regime=request.regime, kind=request.kind)
        workflow.note(actor, request, challenge.details or "")
        intake.confirm_by_code(actor, request, mailbox, ())
        sending.order(Actor.system(workspace), request, LetterKind.ACKNOWLEDGEMENT)
        identity_codes.carry_on(actor, request)
    return request


def _spent(rows: QuerySet[Challenge], limits: dict[timedelta, int]) -> bool:
    now = timezone.now()
    return any(rows.filter(created_at__gt=now - period).count() >= most for period, most in limits.items())


def _mailbox(address: str) -> str:
    """For counting only: many providers deliver a.na+1@ to ana@."""
    local, _, domain = addresses.on_the_wire(address).rpartition("@")
    return f"{local.partition('+')[0].replace('.', '')}@{domain.rstrip('.')}"


def _network(caller: str) -> str:
    """One IPv6 customer has a whole /64."""
    address = ip_address(caller)
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or ip_network((address, 64), strict=False))
    return str(address)
