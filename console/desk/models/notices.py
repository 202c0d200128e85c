"""What staff and the helpdesk are told, and the workers' signs of life."""

from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils import timezone

from console.desk.models.manual_tasks import ManualTask
from console.desk.models.requests import ErasureRequest, State
from console.erasure.leases import Leased
from console.erasure.models import Outcome
from memory.models import Workspace
from memory.vault import SealedField


class Webhook(Leased):
    """Where a workspace's changes of state are posted. Its lease keeps them in order."""

    workspace = models.OneToOneField(Workspace, models.PROTECT, related_name="+")
    url = SealedField()  # Many helpdesks put a token in it.
    secret = SealedField()


class Notice(Leased):
    """A row of the outbox: an event for the webhook or, with a recipient, a line of an e-mail."""

    class Topic(models.TextChoices):
        MOVED = "moved", "Changed state"
        FAILURE = "failure", "Needs attention"
        RETURNED = "returned", "Data came back"
        OVERDUE = "overdue", "Overdue"
        DAY = "day", "Due within a day"
        WEEK = "week", "Due within 7 days"
        APPROVAL = "approval", "Waiting for your approval"
        NO_APPROVER = "stuck", "Nobody can approve it"
        NO_PACKAGE = "no_package", "Package must be built again"
        ASSIGNED = "assigned", "Assigned to you"
        SENT_BACK = "sent_back", "Sent back for changes"
        TASK_GIVEN = "task_given", "A task was given to you"
        TASK_DUE = "task_due", "A task is due"
        TASK_LATE = "task_late", "A task is overdue"
        UNACKNOWLEDGED = "no_ack", "Acknowledgement overdue"
        PACKAGE = "package", "Package ready to go to the person"
        REPLY = "reply", "Reply to send"
        MAIL_FAILED = "no_mail", "E-mail to the person did not go"

    class Status(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        FAILED = "failed"
        DROPPED = "dropped"

    uuid = models.UUIDField(default=uuid4)
    request = models.ForeignKey(ErasureRequest, models.CASCADE, related_name="+")
    recipient = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    topic = models.CharField(max_length=10, choices=Topic)
    task = models.ForeignKey(ManualTask, models.CASCADE, null=True, blank=True, related_name="+")
    # What a reminder is about, such as a due date, so that it goes once. Null once that no longer holds.
    occasion = models.CharField(max_length=40, null=True, blank=True)  # noqa: DJ001
    state = models.CharField(max_length=20, choices=State, blank=True)
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    next_at = models.DateTimeField(default=timezone.now)
    error = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["request", "recipient", "topic", "occasion"], name="one_reminder_each"
            )
        ]
        indexes = [models.Index(fields=["status", "next_at"], name="notice_by_status")]


class Pulse(models.Model):
    """When a worker, or the scheduler, last showed that it is alive."""

    part = models.CharField(max_length=20, primary_key=True)
    at = models.DateTimeField()
