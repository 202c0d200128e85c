"""The package that answers a request for a copy."""

from uuid import uuid4

from django.db import models
from django.utils import timezone

from console.desk.models.requests import ErasureRequest
from console.erasure.leases import Leased


class Package(Leased):
    """One build of a request's access package. The row outlives its file, as the record of delivery."""

    class State(models.TextChoices):
        BUILDING = "building"
        READY = "ready"
        FAILED = "failed"
        REMOVED = "removed"

    request = models.ForeignKey(ErasureRequest, models.CASCADE, related_name="packages")
    state = models.CharField(max_length=10, choices=State, default=State.BUILDING, db_index=True)
    digest = models.CharField(max_length=32)  # Of the IDs and choices that it was built for.
    # Pseudonyms of the person's IDs and conversations, separated by spaces. Emptied once no file is left.
    subjects = models.TextField(blank=True)
    folder = models.UUIDField(default=uuid4)
    file = models.CharField(max_length=100, blank=True)
    size = models.BigIntegerField(default=0)
    checksum = models.CharField(max_length=32, blank=True)  # A keyed hash of the file's SHA-256.
    sources = models.JSONField(default=list)  # Each one's name, counts and notes.
    left_out = models.JSONField(default=dict)  # A count for each reason.
    partial = models.BooleanField(default=False)
    not_set = models.JSONField(default=list)  # The parts of its cover sheet that say so.
    # A keyed hash of each item that was there when it was built, in that version, separated by spaces.
    listed = models.TextField(blank=True)
    later = models.PositiveIntegerField(default=0)  # Items written since, when the erasure was approved.
    # An approval is of this one file. Until then it does not leave.
    approved_by = models.CharField(max_length=160, blank=True)
    error = models.CharField(max_length=300, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    collected_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["pk"]

    @property
    def available(self) -> bool:
        return self.state == self.State.READY and bool(self.expires_at and self.expires_at > timezone.now())

    @property
    def settled(self) -> bool:
        """Whether it is delivered, or approved and ready to be."""
        return bool(self.collected_at or (self.approved_by and self.available))
