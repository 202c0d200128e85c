"""Who is told what by e-mail. A message holds references, states and dates, and nothing that staff typed."""

from collections.abc import Iterable
from datetime import date, timedelta

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import Q
from django.template.loader import render_to_string
from django.utils import timezone

from console.accounts import access
from console.accounts.models import Membership
from console.audit.actors import Via
from console.desk.mail import smtp
from console.desk.models import Cause, ErasureRequest, Notice, State
from console.desk.notifications import outbox, webhooks
from console.desk.requests import actions
from console.erasure import leases
from memory.models import Workspace

Topic = Notice.Topic

LISTED = 50  # Requests under one heading of a digest. The rest are counted.
_OF_STATE: dict[str, Topic] = {State.AWAITING_APPROVAL: Topic.APPROVAL, State.NEEDS_ATTENTION: Topic.FAILURE}


class Audience:
    """The staff who can be written to now."""

    def __init__(self, workspace: Workspace) -> None:
        staff = Membership.objects.filter(
            workspace=workspace, workspace__deleted_at=None, active=True, staff__is_active=True
        )
        reachable = staff.exclude(staff__email="").select_related("staff", "workspace")
        self._actors = {each.staff_id: access.as_staff(each, Via.WORKER) for each in reachable}

    def of(self, request: ErasureRequest, topic: str) -> set[int]:
        """Returns the keys of those to tell. Nobody is asked for an approval that they cannot give."""
        if topic == Topic.APPROVAL:
            return {pk for pk, actor in self._actors.items() if actions.APPROVE.allows(actor, request)}
        officers = self._able_to(actions.APPROVE)
        assignee = {request.assignee_id or 0} & self._able_to(actions.SUBMIT)
        return assignee | officers if topic in (Topic.FAILURE, Topic.RETURNED) else assignee or officers

    def _able_to(self, action: actions.Action) -> set[int]:
        return {pk for pk, actor in self._actors.items() if actor.may(action.permission)}


def moved(request: ErasureRequest) -> None:
    """Queue what its new state calls for, in the transaction that changed it."""
    webhooks.queue(request)
    if (topic := _OF_STATE.get(request.state)) and not smtp.missing_settings():
        told = Audience(request.workspace).of(request, topic)
        Notice.objects.bulk_create(Notice(request=request, recipient_id=pk, topic=topic) for pk in told)


def remind(workspace: Workspace) -> None:
    """Queue each reminder that has fallen due and that its recipient has not had."""
    if smtp.missing_settings():
        return
    audience, today = Audience(workspace), workspace.today()
    reminders = outbox.of(workspace).filter(request__closed_at=None, day__isnull=False)
    had = set(reminders.values_list("request", "recipient", "topic", "day"))
    near = ErasureRequest.objects.filter(
        Q(due__lte=today + timedelta(days=7)) | Q(cause=Cause.RETURNED), workspace=workspace, closed_at=None
    )
    rows = [
        Notice(request=request, recipient_id=pk, topic=topic, day=day)
        for request in near.only("state", "cause", "received", "due", "assignee")
        for topic, day in _reminders(request, today)
        for pk in audience.of(request, topic)
        if (request.pk, pk, topic, day) not in had
    ]
    Notice.objects.bulk_create(rows, batch_size=500, ignore_conflicts=True)


def _reminders(request: ErasureRequest, today: date) -> list[tuple[str, date]]:
    """Of the three about its deadline, only the most urgent that applies."""
    if request.closed:
        return []
    found: list[tuple[str, date]] = []
    if request.cause == Cause.RETURNED:
        found.append((Topic.RETURNED, request.received))
    if (left := (request.due - today).days) <= 7:
        found.append((Topic.OVERDUE if left < 0 else Topic.DAY if left <= 1 else Topic.WEEK, request.due))
    return found


def send_digests() -> None:
    """One message for each recipient in each workspace."""
    if smtp.missing_settings():
        return
    waiting = outbox.due().filter(recipient__isnull=False)
    for workspace_pk, staff_pk in list(waiting.values_list("request__workspace", "recipient").distinct()):
        # A sub-query, not a join, so that PostgreSQL tests the lease again on a row that another worker took.
        requests = ErasureRequest.objects.filter(workspace=workspace_pk)
        theirs = Notice.objects.filter(recipient=staff_pk, request__in=requests)
        with leases.take(theirs, status=outbox.Status.WAITING, next_at__lte=timezone.now()) as lease:
            if lease:
                rows = lease.rows.select_related("recipient", "request__erasure").order_by("request__due")
                rows = rows.defer("request__erasure__plan", "request__erasure__target")
                _send(list(rows.prefetch_related("request__workspace")))


def _send(rows: list[Notice]) -> None:
    if not rows or not (recipient := rows[0].recipient):
        return
    workspace = rows[0].request.workspace
    audience, today = Audience(workspace), workspace.today()
    current, stale = list[Notice](), list[Notice]()
    for row in rows:
        request = row.request
        true = _OF_STATE.get(request.state) == row.topic or (row.topic, row.day) in _reminders(request, today)
        (current if true and recipient.pk in audience.of(request, row.topic) else stale).append(row)
    outbox.change(stale, status=outbox.Status.DROPPED, day=None)
    if not current:
        return
    try:
        _digest(workspace, recipient.email, current).send()
    except (OSError, ValueError) as error:  # smtplib's errors are OSErrors.
        outbox.failed(current, *smtp.cause(error))
    else:
        outbox.sent(current)


def _digest(workspace: Workspace, address: str, rows: Iterable[Notice]) -> EmailMessage:
    found: dict[str, dict[int, ErasureRequest]] = {topic: {} for topic in Topic}
    for row in rows:
        found[row.topic][row.request_id] = row.request
    sections = [
        {"title": Topic(topic).label, "requests": list(some.values())[:LISTED], "more": len(some) - LISTED}
        for topic, some in found.items()
        if some
    ]
    references = {request.reference for some in found.values() for request in some.values()}
    about = f"{len(references):,} requests" if len(references) > 1 else references.pop()
    titles = ", ".join(str(section["title"]).lower() for section in sections)
    context = {"workspace": workspace, "sections": sections, "site": settings.SITE_URL}
    return EmailMessage(
        f"[Expunge] {about}: {titles}",
        render_to_string("notices/digest.txt", context),
        to=[address],
        headers={"Auto-Submitted": "auto-generated"},
    )
