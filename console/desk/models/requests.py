"""A person's request: who asked, when, under which law, and how far it has come."""

from datetime import date
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils import timezone

from console.desk.languages import Language
from console.desk.laws import LAWS, Law, Regime, regime_choices
from console.erasure.leases import Leased
from console.erasure.models import PAST_DELETING, Erasure, Ground, Outcome
from console.erasure.plans import AT_ODDS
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
UNFINISHED = models.Q(closed_at=None) | models.Q(reply_owed=True)  # What the queue lists.


class Verification(models.TextChoices):
    """The checks that staff or a program can vouch for."""

    LOGIN = "login", "They asked while signed in"
    EMAIL = "email", "They replied from the address on the account"
    OTHER = "other", "Another check"


BY_CODE = "code"  # Nobody can vouch for this one: Expunge saw it.
VERIFICATIONS = dict(Verification.choices) | {BY_CODE: "They typed a code that was sent to their address"}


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
    CORRECTION = "correction", "Correction"
    RESTRICTION = "restriction", "Restriction"
    OBJECTION = "objection", "Objection"
    UNCLEAR = "unclear", "Not clear yet"  # Its clock runs, and nothing else happens until someone says.


BY_HAND = (RequestKind.CORRECTION, RequestKind.RESTRICTION, RequestKind.OBJECTION)  # Answered through tasks.


class Cause(models.TextChoices):
    """Why the console itself opened a request."""

    RETURNED = "returned", "Data came back"
    HOLD_RELEASED = "hold_released", "Hold released"
    AGENT_REMOVED = "agent_removed", "Slack agent removed"
    LEFTOVERS = "leftovers", "Purge of leftovers"


def days_late(due: date, closed: date | None, answered: date | None, reply_owed: bool, today: date) -> int:
    """The one rule for lateness. A request that owes no reply is measured by its closing."""
    return max(0, ((today if reply_owed else answered or closed or today) - due).days)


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
    kind = models.CharField(max_length=12, choices=RequestKind, default=RequestKind.ERASURE)
    # What staff chose for the access package. Items are named by keyed hashes, and passages as item:mark.
    left_out = models.JSONField(default=list)
    reviewed = models.JSONField(default=list)  # Shared items that may go in, as they stood when reviewed.
    masks = SealedField(null=True)  # Other people's names and passages to hide, each with its details.
    basis = models.CharField(max_length=10, choices=Basis, blank=True)  # For restricted conversations.
    submitted_ids = models.JSONField(default=list)  # Of an access request: the pseudonyms to be approved.
    assignee = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    # From when an officer sent it back until it is decided.
    sent_back_by = models.CharField(max_length=160, blank=True)
    sent_back_note = models.ForeignKey("Note", models.SET_NULL, null=True, blank=True, related_name="+")
    ticket = models.CharField(max_length=100, blank=True)
    helpdesk = models.CharField(max_length=40, blank=True)  # That the ticket was imported from.
    regime = models.CharField(max_length=10, choices=regime_choices, default=Regime.GDPR)
    language = models.CharField(max_length=5, choices=Language, default=Language.ENGLISH)
    received = models.DateField()  # In the workspace's time zone.
    due = models.DateField()  # The date that counts: only an extension told in time moves it.
    calendar = models.CharField(max_length=40, blank=True)  # The holidays that `due` was counted with.
    identified_on = models.DateField(null=True, blank=True)  # The UK's later start.
    extension = models.CharField(max_length=10, choices=Extension, blank=True)
    extension_told_on = models.DateField(null=True, blank=True)
    acknowledged_on = models.DateField(null=True, blank=True)
    answered_on = models.DateField(null=True, blank=True)  # When the final reply was sent.
    reply_owed = models.BooleanField(default=False)  # It has a result, which the person has not been told.
    # Who approved it and asked that the answer be mailed once it is ready. Emptied when that is seen to.
    mail_for = models.CharField(max_length=160, blank=True)
    addresses = SealedField(null=True)  # The confirmed ones, kept for the reply when the IDs are cleared.
    forget_on = models.DateField(null=True, blank=True)  # When its addresses and letters are to be deleted.
    opened_by = models.CharField(max_length=160)
    opened_via = models.CharField(max_length=10)
    # Everyone who named or confirmed an ID. None of them can approve.
    authors = models.JSONField(default=list)
    verification = models.CharField(max_length=10, choices=VERIFICATIONS, blank=True)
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
            models.Index(fields=["workspace", "due", "id"], condition=UNFINISHED, name="request_queue"),
            models.Index(fields=["workspace", "state", "due", "id"], name="request_by_state"),
            models.Index(
                fields=["workspace", "assignee", "due", "id"],
                condition=UNFINISHED,
                name="request_by_assignee",
            ),
            models.Index(
                fields=["workspace", "due", "id"],
                condition=~models.Q(sent_back_by=""),
                name="request_sent_back",
            ),
            models.Index(
                fields=["workspace", "due", "id"],
                condition=models.Q(reply_owed=True),
                name="request_reply_owed",
            ),
            models.Index(fields=["id"], condition=~models.Q(mail_for=""), name="request_to_mail"),
            models.Index(
                fields=["forget_on"], condition=models.Q(forget_on__isnull=False), name="request_to_forget"
            ),
            models.Index(fields=["workspace", "ticket"], name="request_same_ticket"),
            models.Index(fields=["workspace", "id"], name="request_newest"),
            models.Index(fields=["workspace", "state", "id"], name="request_newest_by_state"),
            models.Index(fields=["id"], condition=models.Q(state=State.RUNNING), name="request_running"),
            # Each batch of deletes asks whether a copy is owed.
            models.Index(
                fields=["workspace"],
                condition=models.Q(kind__in=[RequestKind.ACCESS, RequestKind.BOTH]),
                name="request_for_a_copy",
            ),
        ]

    @property
    def closed(self) -> bool:
        return self.state in CLOSED

    @property
    def finished(self) -> bool:
        return self.closed and not self.reply_owed

    @property
    def overdue(self) -> bool:
        return not self.finished and self.due < self.workspace.today()

    @property
    def days_late(self) -> int:
        """By which it was answered late or, so far, is overdue."""
        closed = (
            timezone.localdate(self.closed_at, self.workspace.zone)
            if self.closed and self.closed_at
            else None
        )
        return days_late(self.due, closed, self.answered_on, self.reply_owed, self.workspace.today())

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
    def by_hand(self) -> bool:
        return self.kind in BY_HAND

    @property
    def at_odds(self) -> str:
        """What the links last said against its IDs being one person's, or ""."""
        return AT_ODDS.get((self.known or {}).get("links", {}).get("at_odds"), "")

    @property
    def names_on_record(self) -> list[str]:
        """As the links last gave them, among its search terms."""
        return [
            each
            for each in (self.known or {}).get("links", {}).get("terms", ())
            if any(map(str.isalpha, each))
        ]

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
            "language": self.language,
            "received": self.received.isoformat(),
            "due": self.due.isoformat(),
            "overdue": self.overdue,
            "reply_owed": self.reply_owed,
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


class LinkedId(models.Model):
    """The pseudonym of an ID that a link gave or an erasure covered, by which the person's requests are found."""

    request = models.ForeignKey(ErasureRequest, models.CASCADE, related_name="+", db_index=False)
    pseudonym = models.CharField(max_length=32, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["request", "pseudonym"], name="one_row_per_linked_id")]
