"""What goes to the person: letters, the e-mail that carries them, and the codes that prove a mailbox."""

from uuid import uuid4

from django.db import models
from django.utils import timezone

from console.desk.models.packages import Package
from console.desk.models.requests import ErasureRequest
from console.erasure.leases import Leased
from memory.models import Workspace
from memory.vault import SealedField


class SentLetter(models.Model):
    """A letter as it read when it was sent. The row outlives its text, as the record that it went."""

    request = models.ForeignKey(ErasureRequest, models.CASCADE, related_name="sent_letters", db_index=False)
    kind = models.CharField(max_length=20)
    parts = SealedField(null=True)  # Its subject, paragraphs, signature and systems.
    language = models.CharField(max_length=5, default="en")
    by_mail = models.BooleanField(default=False)  # Expunge sent it. Otherwise staff said that they had.
    sent_on = models.DateField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["request", "kind"], name="one_sent_letter_per_kind")]
        ordering = ["pk"]


class Challenge(models.Model):
    """A public page that only whoever reads one mailbox can get past, by typing a code that was sent there."""

    class Purpose(models.TextChoices):
        ASK = "ask"  # A submission on the request page, which is no request yet.
        CONFIRM = "confirm"  # Staff want to know who is asking.
        COLLECT = "collect"  # The link to an approved package.

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    purpose = models.CharField(max_length=10, choices=Purpose)
    # The page's address is a keyed hash of the seed, so the database alone does not give it.
    seed = models.UUIDField(default=uuid4)
    token_digest = models.CharField(max_length=64, unique=True)
    address = SealedField(null=True)  # Null once the page is of no more use.
    language = models.CharField(max_length=5)
    request = models.ForeignKey(ErasureRequest, models.CASCADE, null=True, related_name="challenges")
    package = models.ForeignKey(Package, models.CASCADE, null=True, related_name="+")
    # What a submission asks for, and keyed hashes by which submissions are counted.
    kind = models.CharField(max_length=12, blank=True)
    regime = models.CharField(max_length=10, blank=True)
    details = SealedField(null=True)  # What the visitor typed, which becomes a note.
    mailbox = models.CharField(max_length=32, blank=True)
    caller = models.CharField(max_length=32, blank=True)
    # A keyed hash of the one code that works now.
    code = models.CharField(max_length=32, blank=True)
    code_expires_at = models.DateTimeField(null=True, blank=True)
    tries = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(db_index=True)
    passed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["workspace", "purpose", "created_at"], name="challenge_by_age")]
        ordering = ["pk"]


class Mail(Leased):
    """One e-mail to the person. A code or a link is put in only as it leaves, and is never stored here."""

    class Status(models.TextChoices):
        WAITING = "waiting", "Waiting to go"
        SENDING = "sending", "Going now"
        SENT = "sent", "Sent"
        FAILED = "failed", "Not sent"
        UNSURE = "unsure", "May not have been sent"  # The server went silent once it had the message.

    CODE = "code"

    uuid = models.UUIDField(default=uuid4)
    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    request = models.ForeignKey(ErasureRequest, models.CASCADE, null=True, related_name="mail")
    challenge = models.ForeignKey(Challenge, models.SET_NULL, null=True, related_name="mail")
    kind = models.CharField(max_length=20)  # Of letter, or `CODE`.
    language = models.CharField(max_length=5)
    address = SealedField(null=True)
    parts = SealedField(null=True)  # Of a letter, as staff saw and completed it.
    digest = models.CharField(max_length=32, blank=True)  # Of the letter before they completed it.
    actor_name = models.CharField(max_length=160)  # On whose behalf.
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    next_at = models.DateTimeField(default=timezone.now)
    error = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["status", "next_at"], name="mail_by_status")]
        ordering = ["pk"]

    @property
    def on_its_way(self) -> bool:
        return self.status in (self.Status.WAITING, self.Status.SENDING)
