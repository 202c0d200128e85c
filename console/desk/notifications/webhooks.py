"""Telling the helpdesk that a request changed state, signed as Standard Webhooks specifies."""

import base64
import json
import secrets
import time
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.celery import wake
from console.desk.models import ErasureRequest, Notice, Webhook
from console.desk.notifications import outbox
from console.desk.notifications.outbox import Status
from console.erasure import leases
from memory import http, signatures, transcripts
from memory.errors import Refused
from memory.models import Workspace

DELIVER = "console.desk.tasks.post_events"
TURN = 60  # Seconds after which a sender takes no further event.


def of(workspace: Workspace) -> Webhook | None:
    return Webhook.objects.filter(workspace=workspace).first()


def origin(hook: Webhook) -> str:
    """The address without its path and query, which may hold a token."""
    url = http.check_url(hook.url)
    return f"{url.scheme}://{url.netloc.decode()}"


@action(May.OPERATE, "webhooks.turn_on", "Set the webhook")
@transaction.atomic
def turn_on(*, actor: Actor, url: str) -> Webhook:
    """Set the address, with a new secret. Events that are still undelivered go there."""
    secret = signatures.PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    fields = {"url": str(http.check_url(url)), "secret": secret}
    hook = Webhook.objects.update_or_create(fields, workspace=actor.workspace)[0]
    outbox.revive(outbox.troubled(_undelivered(actor.workspace)))
    log.record(actor, Event.WEBHOOK_SET)
    return hook


@action(May.OPERATE, "webhooks.turn_off", "Turn the webhook off")
@transaction.atomic
def turn_off(*, actor: Actor) -> int:
    """Gives how many undelivered events were dropped."""
    _required(actor).delete()
    dropped = _undelivered(actor.workspace).update(status=Status.DROPPED)
    log.record(actor, Event.WEBHOOK_OFF, dropped=dropped)
    return dropped


@action(May.OPERATE, "webhooks.test", "Test the webhook")
def test(*, actor: Actor) -> int:
    """Post one test event now. Gives the answer's status."""
    hook = _required(actor)
    log.record(actor, Event.WEBHOOK_TESTED)
    try:
        status = _post(hook, uuid4(), "webhook.test", timezone.now(), {"workspace": actor.workspace.name})
    except http.HttpError as error:
        log.record(actor, Event.NOTICE_FAILED, by="webhook", test=True, reason=error.code)
        raise
    log.record(actor, Event.NOTICE_SENT, by="webhook", test=True)
    return status


def queue(request: ErasureRequest) -> None:
    """The caller holds the request's lock, so rows are numbered in the order of its changes."""
    if Webhook.objects.filter(workspace=request.workspace).exists():
        # One that was given up on would hold this one back.
        outbox.revive(Notice.objects.filter(request=request, recipient=None, status=Status.FAILED))
        Notice.objects.create(
            request=request, topic=Notice.Topic.MOVED, state=request.state, outcome=request.outcome
        )
        wake(DELIVER, request.workspace_id)


def ready() -> QuerySet[Notice]:
    """Events that are due, and whose request has no earlier one still to deliver."""
    earlier = Notice.objects.filter(
        request=OuterRef("request"),
        recipient=None,
        pk__lt=OuterRef("pk"),
        status__in=[Status.WAITING, Status.FAILED],
    )
    return outbox.due().filter(~Exists(earlier), recipient=None)


def deliver(workspace_pk: int) -> None:
    """One sender at a time keeps events in order, and a slow helpdesk from holding up every worker."""
    stop = time.monotonic() + TURN
    with leases.take(Webhook.objects.filter(workspace=workspace_pk)) as lease:
        while lease and time.monotonic() < stop and (hook := lease.rows.first()):
            rows = ready().filter(request__workspace=workspace_pk).select_related("request__workspace")
            row = rows.order_by("attempts", "pk").first()
            if row is None or not _attempt(hook, row):
                break


def _attempt(hook: Webhook, row: Notice) -> bool:
    """Whether to go on to the next event. A helpdesk that is down or busy is left alone until the sweep."""
    request = row.request
    data = {
        "workspace": request.workspace.name,
        "reference": request.reference,
        "ticket": request.ticket or None,
        "kind": request.kind,
        "cause": request.cause or None,
        "state": row.state,
        "outcome": row.outcome or None,
    }
    try:
        _post(hook, row.uuid, "request.state_changed", row.created_at, data)
    except http.HttpError as error:
        outbox.failed([row], error.code, str(error), error.retry_after)
        return 0 < error.status < 500 and error.status != 429
    outbox.sent([row])
    return True


def _post(hook: Webhook, uuid: UUID, kind: str, at: datetime, data: dict[str, Any]) -> int:
    event_id = f"msg_{uuid.hex}"
    event = {"id": event_id, "type": kind, "timestamp": transcripts.timestamp(at), "data": data}
    body = json.dumps(event, separators=(",", ":")).encode()
    headers = signatures.headers(hook.secret, event_id, body)
    with http.Client(hook.url, headers, total=20, retries=0) as client:
        return client.request("POST", content=body, want_body=False).status


def _undelivered(workspace: Workspace) -> QuerySet[Notice]:
    return outbox.of(workspace).filter(recipient=None, status__in=[Status.WAITING, Status.FAILED])


def _required(actor: Actor) -> Webhook:
    if hook := of(actor.workspace):
        return hook
    raise Refused("This workspace has no webhook. Set one with `expunge webhook set URL`.", code="no_webhook")
