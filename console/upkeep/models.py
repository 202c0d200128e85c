"""Retention rules, and the backups that clean-ups take."""

from django.db import models

from memory import vault
from memory.identity.identifiers import MAX_NAME
from memory.models import Workspace

MAX_DAYS = 36_500


class Data(models.TextChoices):
    MEMORY = "memory"
    CONVERSATIONS = "conversations"


class LastRun(models.TextChoices):
    """How a rule's last run went."""

    BEGUN = "begun", "Under way"
    COMPLETE = "complete", "Complete"
    PARTIAL = "partial", "Partial"
    NOTHING = "nothing_due", "Nothing was due"
    RETAINED = "retained", "All that was due had to stay"
    UNKNOWN = "unknown", "Could not check"
    PAUSED = "paused", "Paused after a restore"
    FAILED = "failed", "Failed"


class RetentionRule(models.Model):
    """Deletes one kind of data by its age. A blank project or environment means all of them."""

    # What the rule deletes, and so what a person agrees to by turning it on.
    TERMS = ("kind", "source", "project", "environment", "days")

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    reference = models.CharField(max_length=16, unique=True)
    kind = models.CharField(max_length=16, choices=Data)
    source = models.CharField(max_length=50)
    project = models.CharField(max_length=MAX_NAME, blank=True)
    environment = models.CharField(max_length=MAX_NAME, blank=True)
    days = models.PositiveIntegerField()  # Since the last update.
    enabled = models.BooleanField(default=False)
    enabled_by = models.CharField(max_length=160, blank=True)
    enabled_via = models.CharField(max_length=10, blank=True)
    enabled_at = models.DateTimeField(null=True, blank=True)
    last_run_at = models.DateTimeField(null=True, blank=True)
    last_result = models.CharField(max_length=12, choices=LastRun, blank=True)
    last_erasure = models.CharField(max_length=16, blank=True)  # Of the last run that had something to do.

    class Meta:
        ordering = ["source", "-kind", "project", "environment"]
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "kind", "source", "project", "environment"], name="one_rule_per_place"
            ),
            models.CheckConstraint(condition=models.Q(days__range=(1, MAX_DAYS)), name="rule_days_in_range"),
        ]

    @property
    def terms(self) -> dict[str, str | int]:
        return {name: getattr(self, name) for name in self.TERMS}

    @property
    def period(self) -> str:
        return f"{self.days:,} day{'' if self.days == 1 else 's'}"

    @property
    def place(self) -> str:
        project = f"project {self.project}" if self.project else "every project"
        environment = f"environment {self.environment}" if self.environment else "every environment"
        return f"{project}, {environment}"

    def overlaps(self, other: "RetentionRule") -> bool:
        places = (self.project, other.project), (self.environment, other.environment)
        alike = self.pk != other.pk and (self.kind, self.source) == (other.kind, other.source)
        return alike and all(ours == theirs or "" in (ours, theirs) for ours, theirs in places)

    def gives_way_to(self, other: "RetentionRule") -> bool:
        """A longer rule keeps its data from this one, on or off, unless it is for a wider place."""
        wider = other.project in ("", self.project) and other.environment in ("", self.environment)
        return self.overlaps(other) and other.days > self.days and not wider

    def get_additional_data(self) -> dict[str, str]:
        """django-auditlog adds this to the entry for each change."""
        return {"rule": self.reference}


class CleanupBackup(models.Model):
    """One file as it was before a trim or a dedupe."""

    workspace = models.ForeignKey(Workspace, models.PROTECT)
    source = models.CharField(max_length=50)
    stamp = models.CharField(max_length=24)  # The time of the clean-up. Stamps sort by it.
    twins = models.UUIDField(db_index=True)  # Shared by its copies in each source that has the same folder.
    copy = vault.SealedField()
    erased = models.BooleanField(default=False)  # Only a hold keeps it.
