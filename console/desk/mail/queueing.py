"""Putting an e-mail to the person in the queue, which `outgoing.py` works through."""

from typing import Any

from django.db.models import QuerySet

from console.audit.actors import Actor
from console.audit.events import Event
from console.celery import wake
from console.desk.models import Challenge, ErasureRequest, Mail
from console.desk.requests import workflow

SEND = "console.desk.tasks.mail_the_person"
GOING = (Mail.Status.WAITING, Mail.Status.SENDING)


def add(
    actor: Actor, request: ErasureRequest | None, *, kind: str, address: str, language: str, **more: Any
) -> Mail:
    mail = Mail.objects.create(
        workspace=actor.workspace,
        request=request,
        kind=kind,
        address=address,
        language=language,
        actor_name=actor.name,
        **more,
    )
    if request:
        workflow.record(actor, request, Event.MAIL_QUEUED, mail=kind, language=language)
    wake(SEND)
    return mail


def add_code(actor: Actor, challenge: Challenge) -> Mail:
    where = {"address": challenge.address, "language": challenge.language}
    return add(actor, challenge.request, kind=Mail.CODE, challenge=challenge, **where)


def newest(rows: QuerySet[Mail]) -> list[Mail]:
    """Of each kind for each request, since a later one replaces what went wrong with an earlier one."""
    return sorted({(row.request_id, row.kind): row for row in rows}.values(), key=lambda row: row.pk)
