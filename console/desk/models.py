"""A person's request: who asked, when, under which law, and how far it has come."""

from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils import timezone

from console.desk.laws import LAWS, Law, Regime
from console.erasure.leases import Leased
from console.erasure.models import PAST_DELETING, Erasure, Ground, Outcome
from console.people.models import Basis
from memory.models import Workspace
from memory.vault import SealedField


class State(models.TextChoices):
    OPEN = "open", "Open"
    AWAITING_APPROVAL = "awaiting_approval", "Awaiting approval"
    RUNNING = "running", "Running"
    NEEDS_ATTENTION = "needs_attention", "Needs attention"
    COMPLETED = "completed", "Completed"
    REJECTED = "rejected", "Rejected"
    CANCELLED = "cancelled", "Cancelled"


UNDECIDED = (State.OPEN, State.AWAITING_APPROVAL)
CLOSED = (State.COMPLETED, State.REJECTED, State.CANCELLED)


class Verification(models.TextChoices):
    LOGIN = "login", "They asked while signed in"
    EMAIL = "email", "They replied from the address on the account"
    OTHER = "other", "Another check"


class Refusal(models.TextChoices):
    IDENTITY = "identity_not_confirmed", "Identity could not be confirmed"
    UNFOUNDED = "unfounded", "Manifestly unfounded"
    EXCESSIVE = "excessive", "Manifestly excessive"
    EXCEPTION = "legal_exception", "A legal exception covers all of the data"
    OUT_OF_SCOPE = "out_of_scope", "The law does not apply to this request"
    OTHER = "other", "Another reason"


class Extension(models.TextChoices):
    COMPLEX = "complex", "The request is complex"
    NUMEROUS = "numerous", "The person has made numerous requests"


class RequestKind(models.TextChoices):
    ERASURE = "erasure", "Erasure"
    ACCESS = "access", "Access"
    BOTH = "both", "Access, then erasure"


class Cause(models.TextChoices):
    """Why the console itself opened a request."""

    RETURNED = "returned", "Data came back"
    HOLD_RELEASED = "hold_released", "Hold released"
    AGENT_REMOVED = "agent_removed", "Slack agent removed"
    LEFTOVERS = "leftovers", "Purge of leftovers"


class ErasureRequest(models.Model):
    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    reference = models.CharField(max_length=16, unique=True)
    # From the form that opened it, so that a double click opens one request.
    once = models.UUIDField(default=uuid4)
    state = models.CharField(max_length=20, choices=State, default=State.OPEN)
    cause = models.CharField(max_length=20, choices=Cause, blank=True)
    follows = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="follow_ups")
    linked = SealedField(null=True)  # The other IDs and conversations that the earlier erasure knew.
    mentions = SealedField(null=True)  # Their confirmed names and addresses.
    known = SealedField(null=True)  # More fields of its `Target`, from links and an earlier erasure.
    # Keyed hashes of the mentions and possible matches that are someone else's, and of those that are theirs.
    struck = models.JSONField(default=list)
    claimed = models.JSONField(default=list)
    kind = models.CharField(max_length=10, choices=RequestKind, default=RequestKind.ERASURE)
    # What staff chose for the access package. Items are named by keyed hashes, and passages as item:mark.
    left_out = models.JSONField(default=list)
    reviewed = models.JSONField(default=list)  # Shared items that may go in, as they stood when reviewed.
    masks = SealedField(null=True)  # Other people's names and passages to hide, each with its details.
    basis = models.CharField(max_length=10, choices=Basis, blank=True)  # For restricted conversations.
    submitted_ids = models.JSONField(default=list)  # Of an access request: the pseudonyms to be approved.
    assignee = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    ticket = models.CharField(max_length=100, blank=True)
    helpdesk = models.CharField(max_length=40, blank=True)  # That the ticket was imported from.
    regime = models.CharField(max_length=10, choices=Regime, default=Regime.GDPR)
    received = models.DateField()  # In the workspace's time zone.
    due = models.DateField()  # The date that counts: only an extension told in time moves it.
    calendar = models.CharField(max_length=40, blank=True)  # The holidays that `due` was counted with.
    identified_on = models.DateField(null=True, blank=True)  # The UK's later start.
    extension = models.CharField(max_length=10, choices=Extension, blank=True)
    extension_told_on = models.DateField(null=True, blank=True)
    acknowledged_on = models.DateField(null=True, blank=True)
    answered_on = models.DateField(null=True, blank=True)  # When the final reply was sent.
    opened_by = models.CharField(max_length=160)
    opened_via = models.CharField(max_length=10)
    # Everyone who named or confirmed an ID. None of them can approve.
    authors = models.JSONField(default=list)
    verification = models.CharField(max_length=10, choices=Verification, blank=True)
    verified_by = models.CharField(max_length=160, blank=True)
    verified_at = models.DateTimeField(null=True, blank=True)
    erasure = models.OneToOneField(Erasure, models.PROTECT, null=True, blank=True, related_name="+")
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True)
    refusal = models.CharField(max_length=30, choices=Refusal, blank=True)
    exception = models.CharField(max_length=20, choices=Ground, blank=True)  # That a refusal relies on.
    # The person was erased while this request was open, so it is cleared when it closes.
    clear_on_close = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "once"], name="one_request_per_form"),
            models.UniqueConstraint(
                fields=["workspace", "helpdesk", "ticket"],
                condition=~models.Q(helpdesk=""),
                name="one_request_per_imported_ticket",
            ),
        ]
        indexes = [
            models.Index(
                fields=["workspace", "due", "id"], condition=models.Q(closed_at=None), name="request_queue"
            ),
            models.Index(fields=["workspace", "state", "due", "id"], name="request_by_state"),
            models.Index(
                fields=["workspace", "assignee", "due", "id"],
                condition=models.Q(closed_at=None),
                name="request_by_assignee",
            ),
            models.Index(fields=["workspace", "ticket"], name="request_same_ticket"),
            models.Index(fields=["workspace", "id"], name="request_newest"),
            models.Index(fields=["workspace", "state", "id"], name="request_newest_by_state"),
            models.Index(fields=["id"], condition=models.Q(state=State.RUNNING), name="request_running"),
        ]

    @property
    def closed(self) -> bool:
        return self.state in CLOSED

    @property
    def overdue(self) -> bool:
        return not self.closed and self.due < self.workspace.today()

    @property
    def law(self) -> Law:
        return LAWS[self.regime]

    @property
    def asks_for_copy(self) -> bool:
        return self.kind in (RequestKind.ACCESS, RequestKind.BOTH)

    @property
    def asks_for_erasure(self) -> bool:
        return self.kind in (RequestKind.ERASURE, RequestKind.BOTH)

    @property
    def cleared(self) -> bool:
        """Whether the person's erasure is past, so that nothing would delete text that is stored now."""
        if self.erasure and self.erasure.state in PAST_DELETING:
            return True
        return self.closed and (self.clear_on_close or self.ids.filter(value__isnull=True).exists())

    @property
    def all_authors(self) -> set[str]:
        """Everyone who named an ID, widened the plan or submitted it."""
        return {*self.authors, *(self.erasure.authors if self.erasure else ())}

    @property
    def erasure_started(self) -> bool:
        return bool(self.erasure and self.erasure.started)

    def confirmed_ids(self) -> tuple[str, ...]:
        """Empty once the person is erased."""
        return tuple(row.value for row in self.ids.filter(confirmed=True) if row.value)

    def summary(self) -> dict[str, Any]:
        """What programs are told about it. It holds no ID."""
        return {
            "reference": self.reference,
            "state": self.state,
            "outcome": self.outcome or None,
            "kind": self.kind,
            "cause": self.cause or None,
            "ticket": self.ticket or None,
            "regime": self.regime,
            "received": self.received.isoformat(),
            "due": self.due.isoformat(),
            "overdue": self.overdue,
        }


class RequestId(models.Model):
    """An ID that the request is about. Erasure clears all but its pseudonym."""

    request = models.ForeignKey(ErasureRequest, models.CASCADE, related_name="ids", db_index=False)
    pseudonym = models.CharField(max_length=32, db_index=True)
    value = SealedField(null=True)
    evidence = SealedField(null=True)
    confirmed = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["request", "pseudonym"], name="one_row_per_id")]
        ordering = ["pk"]


class Planning(Leased):
    """The job of making a request's fresh plan and, for a while, its result."""

    class Then(models.TextChoices):
        SUBMIT = "submit"
        SUBMIT_IF_IDENTIFIED = "if_identified"
        STRIKE = "strike"  # Take what is struck out into the submitted plan.

    request = models.OneToOneField(ErasureRequest, models.CASCADE, related_name="+")
    terms = models.CharField(max_length=32)  # A keyed hash of whom the request was about when it was ordered.
    setup = models.CharField(max_length=32)  # The same, of the sources, links and holds.
    then = models.CharField(max_length=16, choices=Then, blank=True)  # What is still to be done with it.
    actor_name = models.CharField(max_length=160, blank=True)  # On whose behalf.
    actor_via = models.CharField(max_length=10, blank=True)
    draft = SealedField(null=True)  # Null once it has finished means that it failed.
    subjects = models.TextField(blank=True)  # Pseudonyms of everyone whose text the draft quotes.
    searched = models.PositiveBigIntegerField(default=0)  # Pieces of text so far.
    ordered_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)


class Note(models.Model):
    """What staff typed about a request. Erasure deletes it."""

    request = models.ForeignKey(ErasureRequest, models.CASCADE, related_name="notes")
    author = models.CharField(max_length=160)
    text = SealedField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]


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
    day = models.DateField(null=True, blank=True)  # What a reminder is about, so that it goes once.
    state = models.CharField(max_length=20, choices=State, blank=True)
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    next_at = models.DateTimeField(default=timezone.now)
    error = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["request", "recipient", "topic", "day"], name="one_reminder_each")
        ]
        indexes = [models.Index(fields=["status", "next_at"], name="notice_by_status")]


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


class SentLetter(models.Model):
    """A letter as it read when it was recorded as sent. Letters hold no ID and no content."""

    request = models.ForeignKey(ErasureRequest, models.CASCADE, related_name="sent_letters", db_index=False)
    kind = models.CharField(max_length=20)
    parts = models.JSONField()  # Its subject, paragraphs, signature and systems.
    sent_on = models.DateField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["request", "kind"], name="one_sent_letter_per_kind")]
        ordering = ["pk"]


class LinkedId(models.Model):
    """The pseudonym of an ID that a link gave or an erasure covered, by which the person's requests are found."""

    request = models.ForeignKey(ErasureRequest, models.CASCADE, related_name="+", db_index=False)
    pseudonym = models.CharField(max_length=32, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["request", "pseudonym"], name="one_row_per_linked_id")]


class TaskKind(models.TextChoices):
    DELETE = "delete", "Delete by hand or through the vendor"
    SUPPLY = "supply", "Get a copy of their data"
    TELL = "tell", "Tell a recipient"
    OTHER = "other", "Something else"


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
        if self.source and self.kind == TaskKind.SUPPLY:
            return f"Get a copy of their data from {self.source}"
        return (
            f"Delete in {self.source}, by hand or by its vendor" if self.source else self.get_kind_display()
        )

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


class Pulse(models.Model):
    """When a worker, or the scheduler, last showed that it is alive."""

    part = models.CharField(max_length=20, primary_key=True)
    at = models.DateTimeField()
