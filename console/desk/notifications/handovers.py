"""Notices that are queued in the transaction that hands work to someone. Nobody hears of their own act."""

from collections.abc import Iterable

from django.db.models import Q

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.mail import smtp
from console.desk.models import ErasureRequest, ManualTask, Notice, State
from console.desk.notifications.audience import Audience

Topic = Notice.Topic


def assigned(actor: Actor, request: ErasureRequest) -> None:
    _drop(request, topic=Topic.ASSIGNED)
    if request.assignee_id:
        _drop(request, ~Q(recipient=request.assignee_id), topic=Topic.SENT_BACK)
    if not smtp.missing_settings():
        audience = Audience(request.workspace)
        _queue(request, Topic.ASSIGNED, audience.among(request.assignee_id) - {audience.key(actor.name)})


def sent_back(actor: Actor, request: ErasureRequest) -> None:
    _drop(request, topic=Topic.SENT_BACK)
    if smtp.missing_settings():
        return
    audience = Audience(request.workspace)
    submissions = request.workspace.entries.filter(reference=request.reference, event=Event.SUBMITTED)
    submitter = audience.key(submissions.values_list("actor_name", flat=True).first())
    sender = audience.key(actor.name)
    # An officer who has taken a request to review it sends it back to whoever submitted it.
    told = audience.first_of(None if request.assignee_id == sender else request.assignee_id, submitter)
    _queue(request, Topic.SENT_BACK, told - {sender})


def task_given(actor: Actor, task: ManualTask) -> None:
    _drop(task.request, topic=Topic.TASK_GIVEN, task=task)
    if not smtp.missing_settings():
        audience = Audience(task.workspace)
        _queue(
            task.request, Topic.TASK_GIVEN, audience.among(task.owner_id) - {audience.key(actor.name)}, task
        )


def stalled(request: ErasureRequest) -> None:
    if not smtp.missing_settings():
        audience = Audience(request.workspace)
        _queue(request, Topic.FAILURE, audience.among(request.assignee_id) | audience.officers)


def still_true(row: Notice, audience: Audience) -> bool:
    """Returns False for a topic that is not queued here."""
    request, recipient = row.request, row.recipient_id
    if recipient not in audience.workers:
        return False
    match row.topic:
        case Topic.ASSIGNED:
            return recipient == request.assignee_id and not request.finished
        case Topic.SENT_BACK:
            return request.state == State.OPEN
        case Topic.TASK_GIVEN:
            return bool(row.task and recipient == row.task.owner_id and not row.task.closed_at)
        case Topic.FAILURE:
            theirs = recipient == request.assignee_id or recipient in audience.officers
            return theirs and request.state == State.NEEDS_ATTENTION
    return False


def _queue(request: ErasureRequest, topic: str, told: Iterable[int], task: ManualTask | None = None) -> None:
    Notice.objects.bulk_create(
        Notice(request=request, recipient_id=pk, topic=topic, task=task) for pk in told
    )


def _drop(request: ErasureRequest, *conditions: Q, **which: object) -> None:
    """What has not gone yet gives way to what happened since."""
    unsent = Notice.objects.filter(request=request, status__in=[Notice.Status.WAITING, Notice.Status.FAILED])
    unsent.filter(*conditions, **which).update(status=Notice.Status.DROPPED)
