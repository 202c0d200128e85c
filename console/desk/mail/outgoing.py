"""Handing queued e-mail to the mail server, at most once each.

A mail is marked as going before it is handed over. It is tried again only when it surely did not go: if the
server falls silent or the worker dies after that mark, a person decides.
"""

import time
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import timedelta
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Head
from console.desk.letters import recording, sending, writing
from console.desk.letters.writing import Letter, LetterKind
from console.desk.mail import addresses, challenges, identity_codes, messages, package_links, smtp
from console.desk.mail.smtp import Failure
from console.desk.models import Challenge, ErasureRequest, Mail
from console.desk.notifications.outbox import ATTEMPTS, FIRST_WAIT, LONGEST_WAIT
from console.desk.requests import workflow
from console.erasure import leases
from memory.errors import Invalid, Problem, Refused

Status = Mail.Status

SILENT = "The mail server did not say whether it took the message."


class NotYet(Exception):
    """It must follow a mail that is still on its way."""


def due() -> QuerySet[Mail]:
    abandoned = Q(status=Status.SENDING) & leases.free()
    return Mail.objects.filter(Q(status=Status.WAITING, next_at__lte=timezone.now()) | abandoned)


def send_all() -> None:
    """One worker at a time, so that a server that hangs cannot take up those that erase."""
    for request in sending.answerable().select_related("workspace"):
        sending.answer_as_approved(request)
    if not Mail.objects.filter(status__in=[Status.WAITING, Status.SENDING]).exclude(leases.free()).exists():
        _send(due())


def send_now(request: ErasureRequest) -> None:
    """Try this request's mail here, or wait for the worker that has it."""
    sending.answer_as_approved(request)
    _send(due().filter(request=request))
    while request.mail.exclude(leases.free()).exists():
        time.sleep(0.05)
    request.refresh_from_db()


def _send(rows: QuerySet[Mail]) -> None:
    """Codes go first, since someone is waiting for each."""
    idle = rows.filter(leases.free())
    while not smtp.missing_settings() and (mail := idle.filter(kind=Mail.CODE).first() or idle.first()):
        with leases.take(
            Mail.objects.filter(pk=mail.pk), status=mail.status, attempts=mail.attempts
        ) as lease:
            if lease and mail.status == Status.SENDING:
                _failed(mail, Failure.UNSURE, "abandoned", SILENT)
            elif lease:
                _attempt(mail, idle)


def _attempt(mail: Mail, others: QuerySet[Mail]) -> None:
    connection = get_connection()
    try:
        try:
            connection.open()
        except (OSError, ValueError) as error:
            for each in [mail, *others.filter(status=Status.WAITING)]:  # Each would wait as long, in vain.
                _failed(each, Failure.PASSING, *smtp.cause(error))
            return
        if not (message := _begin(mail)):
            return
        try:
            connection.send_messages([message])
        except (OSError, ValueError) as error:
            how = smtp.failure(error)
            _failed(mail, how, *(("silent", SILENT) if how == Failure.UNSURE else smtp.cause(error)))
        else:
            _sent(mail)
    finally:
        with suppress(OSError):
            connection.close()


def _begin(mail: Mail) -> EmailMessage | None:
    """Returns None if it is no longer right to send it, or not yet."""
    row = Mail.objects.filter(pk=mail.pk, status=Status.WAITING)
    try:
        with _locked(mail):
            if not row.update(status=Status.SENDING):
                return None
            message = _message(mail, *_text(mail))
    except NotYet:
        row.update(next_at=timezone.now() + timedelta(seconds=FIRST_WAIT))
    except Problem as problem:
        _failed(mail, Failure.LASTING, problem.code, str(problem))
    else:
        mail.status = Status.SENDING
        return message
    return None


def _text(mail: Mail) -> tuple[str, str]:
    """The subject and the body. Raises Refused, with a sentence that is safe to store."""
    request = mail.request
    if Head.objects.filter(workspace=mail.workspace, restored_at__isnull=False).exists():
        raise Refused(
            "The database was restored from a backup, so it may have gone already.", code="restored"
        )
    if mail.kind in (Mail.CODE, LetterKind.PACKAGE):
        challenge = challenges.live(Challenge.objects.filter(pk=mail.challenge_id or 0)).first()
        wanted = {
            Challenge.Purpose.CONFIRM.value: identity_codes.still_wanted,
            Challenge.Purpose.COLLECT.value: package_links.works,
        }
        if not (challenge and wanted.get(challenge.purpose, bool)(challenge)):
            raise Refused("It was out of date before it could go.", code="outdated")
        if mail.kind == Mail.CODE or not request:
            return messages.with_code(challenge, challenges.issue(challenge))
        link = challenges.public_url(challenges.path(challenge))
        letter = messages.with_link(request, mail.language, link, challenge.expires_at)
        return letter.subject, letter.body
    if not request or mail.address not in addresses.confirmed(request):
        raise Refused("Its address is no longer confirmed as theirs.", code="no_address")
    kind = LetterKind(mail.kind)
    if why := sending.unsendable(request, kind):
        raise Refused(why, code="no_letter")
    if writing.digest(request, writing.compose(request, kind, mail.language)) != mail.digest:
        raise Refused(
            "The letter changed while it was waiting. Read it, and send it again.", code="letter_changed"
        )
    if sending.promises_package(request, kind):
        if package_links.undelivered(request):
            raise Refused("The link to the package that it promises did not go.", code="no_package")
        if (first := package_links.last_link(request)) and first.on_its_way:
            raise NotYet
    letter = Letter(kind, **mail.parts, cautions=[], language=mail.language)
    return letter.subject, letter.body


def _message(mail: Mail, subject: str, body: str) -> EmailMessage:
    sender = parseaddr(settings.DEFAULT_FROM_EMAIL)[1]
    headers = {
        "Message-ID": f"<{mail.uuid}@{sender.rpartition('@')[2]}>",
        "Content-Language": mail.language,
        "Auto-Submitted": "auto-generated",
    }
    with suppress(Invalid):  # The contact may as well be a postal address.
        headers["Reply-To"] = addresses.on_the_wire(mail.workspace.contact)
    return EmailMessage(subject, body, to=[addresses.on_the_wire(mail.address)], headers=headers)


def _sent(mail: Mail) -> None:
    actor = replace(Actor.system(mail.workspace), name=mail.actor_name)
    with _locked(mail):
        done = {"status": Status.SENT, "sent_at": timezone.now(), "attempts": mail.attempts + 1}
        Mail.objects.filter(pk=mail.pk).update(**done, error="", parts=None)
        if request := mail.request:
            workflow.record(
                Actor.system(mail.workspace), request, Event.MAIL_SENT, mail=mail.kind, language=mail.language
            )
            if mail.parts:
                recording.mailed(actor, request, mail)


def _failed(mail: Mail, how: Failure, code: str, sentence: str) -> None:
    again = how == Failure.PASSING and mail.attempts + 1 < ATTEMPTS
    status = Status.WAITING if again else Status.UNSURE if how == Failure.UNSURE else Status.FAILED
    wait = timedelta(seconds=min(FIRST_WAIT * 2**mail.attempts, LONGEST_WAIT))
    with _locked(mail):
        changed = Mail.objects.filter(pk=mail.pk, status=mail.status).update(
            status=status, attempts=mail.attempts + 1, next_at=timezone.now() + wait, error=sentence[:200]
        )
        if changed and mail.request:
            system = Actor.system(mail.workspace)
            workflow.record(system, mail.request, Event.MAIL_FAILED, mail=mail.kind, reason=code, again=again)


def _locked(mail: Mail) -> AbstractContextManager[None]:
    return (
        workflow.locked(Actor.system(mail.workspace), mail.request) if mail.request else transaction.atomic()
    )
