"""A look-up in the browser. Pages name it by a random token, so that no URL holds a person's ID."""

from uuid import uuid4

from django.db import models
from django.utils import timezone

from memory.models import Workspace
from memory.vault import SealedField


class Reason(models.TextChoices):
    """Why someone reads a person's content when no request covers it."""

    IDENTITY = "identity_check", "Checking who a requester is"
    SUPPORT = "support_case", "Answering this person’s support case"
    COMPLAINT = "complaint", "Looking into a complaint or incident"
    QUALITY = "data_quality", "Correcting what an agent has recorded"
    LEGAL = "legal_duty", "Meeting a legal duty"


class Basis(models.TextChoices):
    """What allows someone to read a restricted conversation."""

    CONSENT = "consent", "The person has consented"
    LEGAL_DUTY = "legal_duty", "A legal duty requires it"


class Lookup(models.Model):
    token = models.UUIDField(default=uuid4, unique=True)
    workspace = models.ForeignKey(Workspace, models.PROTECT)
    actor_name = models.CharField(max_length=160)
    ids = SealedField()
    subjects = models.TextField()  # Pseudonyms of all the person's IDs, separated by spaces.
    purpose = models.CharField(max_length=20, blank=True)  # A Reason, or `request`.
    reference = models.CharField(max_length=16, blank=True)
    basis = models.CharField(max_length=10, choices=Basis, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
