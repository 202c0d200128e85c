"""E-mail to staff. A message holds references, states and dates, and nothing that staff typed."""

from collections.abc import Iterable
from email.utils import formatdate, make_msgid, parseaddr

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.encoding import punycode

from console.desk.mail import smtp
from console.desk.models import ErasureRequest, Notice, State
from console.desk.notifications import handovers, outbox, reminders, webhooks
from console.desk.notifications.audience import Audience
from console.erasure import leases
from memory.models import Workspace

Topic = Notice.Topic

LISTED = 50  # Requests or tasks under one heading of a digest. The rest are counted.


def moved(request: ErasureRequest) -> None:
    """Queue what its new state calls for, in the transaction that changed it."""
    webhooks.queue(request)
    reminders.restart(request)
    if request.state == State.NEEDS_ATTENTION:
        handovers.stalled(request)


def remind(workspace: Workspace) -> None:
    reminders.queue(workspace)


def send_digests() -> None:
    """One message for each recipient in each workspace."""
    if smtp.missing_settings():
        return
    for workspace in Workspace.objects.filter(deleted_at=None):
        reminders.queue(
            workspace, [Topic.APPROVAL]
        )  # A colleague is waiting, so not only when reminders are.
    waiting = outbox.due().filter(recipient__isnull=False)
    for workspace_pk, staff_pk in list(waiting.values_list("request__workspace", "recipient").distinct()):
        # A sub-query, not a join, so that PostgreSQL tests the lease again on a row that another worker took.
        requests = ErasureRequest.objects.filter(workspace=workspace_pk)
        theirs = Notice.objects.filter(recipient=staff_pk, request__in=requests)
        with leases.take(theirs, status=outbox.Status.WAITING, next_at__lte=timezone.now()) as lease:
            if lease:
                _send(lease.rows)


def _send(leased: QuerySet[Notice]) -> None:
    wanted = leased.select_related("recipient", "request", "task").prefetch_related("request__workspace")
    rows = list(wanted.order_by("task__due", "request__due", "pk"))
    if not rows or not (recipient := rows[0].recipient):
        return
    workspace = rows[0].request.workspace
    audience = Audience(workspace)
    true = reminders.still_true(leased, audience)
    current, stale = list[Notice](), list[Notice]()
    for row in rows:
        (current if row.pk in true or handovers.still_true(row, audience) else stale).append(row)
    outbox.change(stale, status=outbox.Status.DROPPED, occasion=None)
    if not current:
        return
    try:
        _digest(workspace, recipient.email, current).send()
    except (OSError, ValueError) as error:  # smtplib's errors are OSErrors.
        outbox.failed(current, *smtp.cause(error))
    else:
        outbox.sent(current)


def _digest(workspace: Workspace, address: str, rows: Iterable[Notice]) -> EmailMessage:
    found: dict[str, dict[tuple[int, int | None], Notice]] = {topic: {} for topic in Topic}
    for row in rows:
        found[row.topic][row.request_id, row.task_id] = row
    sections = [
        {
            "topic": topic,
            "title": Topic(topic).label,
            "rows": list(some.values())[:LISTED],
            "more": len(some) - LISTED,
        }
        for topic, some in found.items()
        if some
    ]
    references = {row.request.reference for some in found.values() for row in some.values()}
    about = f"{len(references):,} requests" if len(references) > 1 else references.pop()
    titles = ", ".join(Topic(topic).label.lower() for topic, some in found.items() if some)
    context = {"workspace": workspace, "sections": sections, "site": settings.SITE_URL}
    # Left to itself, Django would look up this host's name and put that in the ID.
    domain = punycode(parseaddr(settings.DEFAULT_FROM_EMAIL)[1].partition("@")[2]) or "expunge.invalid"
    return EmailMessage(
        f"[Expunge] {about}: {titles}",
        render_to_string("notices/digest.txt", context),
        to=[address],
        headers={
            "Auto-Submitted": "auto-generated",
            "Date": formatdate(usegmt=True),
            "Message-ID": make_msgid(domain=domain),
        },
    )
