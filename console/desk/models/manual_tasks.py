"""Work that staff must do by hand for a request."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from console.desk.models.requests import ErasureRequest, RequestKind
from memory.models import Workspace
from memory.sources.kinds import builtin
from memory.vault import SealedField


class TaskKind(models.TextChoices):
    DELETE = "delete", "Delete by hand or through the vendor"
    SUPPLY = "supply", "Get a copy of their data"
    CORRECT = "correct", "Correct their data"
    RESTRICT = "restrict", "Stop using their data, and keep it"
    STOP = "stop", "Stop the use that they object to"
    TELL = "tell", "Tell a recipient"
    OTHER = "other", "Something else"


# The kind of task that does what a request asks.
WORK: dict[str, TaskKind] = {
    RequestKind.CORRECTION: TaskKind.CORRECT,
    RequestKind.RESTRICTION: TaskKind.RESTRICT,
    RequestKind.OBJECTION: TaskKind.STOP,
}


class ManualTask(models.Model):
    """Something that a person must do for a request, because Expunge cannot."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    request = models.ForeignKey(ErasureRequest, models.CASCADE, related_name="tasks")
    reference = models.CharField(max_length=16, unique=True)
    kind = models.CharField(max_length=10, choices=TaskKind)
    source = models.CharField(max_length=50, blank=True)
    automatic = models.BooleanField(default=False)
    description = SealedField(null=True)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    due = models.DateField()
    vendor_reference = models.CharField(max_length=100, blank=True)
    opened_by = models.CharField(max_length=160)
    created_at = models.DateTimeField(default=timezone.now)
    closed_by = models.CharField(max_length=160, blank=True)
    closed_at = models.DateTimeField(null=True, blank=True)
    cancelled = models.BooleanField(default=False)  # It was closed without being done.

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["request", "source", "kind"],
                condition=models.Q(automatic=True),
                name="one_task_per_source",
            )
        ]
        indexes = [
            models.Index(
                fields=["workspace", "due", "id"], condition=models.Q(closed_at=None), name="task_queue"
            )
        ]

    @property
    def title(self) -> str:
        if not self.source:
            return self.get_kind_display()
        source = builtin.shown(self.source)
        if self.kind == TaskKind.DELETE:
            return f"Delete in {source}, by hand or by its vendor"
        return f"{self.get_kind_display()}{' from' if self.kind == TaskKind.SUPPLY else ':'} {source}"

    @property
    def state(self) -> str:
        return "cancelled" if self.cancelled else "closed" if self.closed_at else "open"

    @property
    def overdue(self) -> bool:
        return not self.closed_at and self.due < self.workspace.today()


class Attachment(models.Model):
    """A file that someone got by hand, for the access package."""

    task = models.ForeignKey(ManualTask, models.CASCADE, related_name="attachments")
    name = SealedField()
    content = SealedField()  # In Base64.
    size = models.PositiveIntegerField()

    class Meta:
        ordering = ["pk"]
