"""An erasure: one plan, its approval, its run and its result for each source."""

from collections.abc import Sequence
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from console.erasure.leases import Leased
from memory import transcripts
from memory.errors import Refused
from memory.identity.identifiers import MAX_NAME
from memory.models import Workspace
from memory.sources.base import CONTENT
from memory.sources.findings import Code, Finding, sentences
from memory.vault import SealedField


class Result(models.TextChoices):
    """How a source ended, from best to worst."""

    VERIFIED = "verified"  # A fresh listing and search find nothing, and all of its data is accounted for.
    ATTESTED = "attested"  # Gone on someone's word.
    RETAINED = "retained"  # Kept for a hold or a legal exception.
    UNSUPPORTED = "unsupported"  # Expunge has no way to delete it.
    FAILED = "failed"


class Outcome(models.TextChoices):
    COMPLETE = "complete"
    PARTIAL = "partial"


class Origin(models.TextChoices):
    REQUEST = "request", "A person’s request"
    API = "api", "A delete through the API"
    RETENTION = "retention", "A retention rule"
    WORKSPACE = "workspace", "Deleting the workspace"


class Ground(models.TextChoices):
    """The exceptions in Article 17(3) of the GDPR."""

    EXPRESSION = "expression", "Freedom of expression and information"
    LEGAL_DUTY = "legal_duty", "A legal duty or public task"
    PUBLIC_HEALTH = "public_health", "Public health"
    ARCHIVING = "archiving", "Archiving, research or statistics"
    LEGAL_CLAIMS = "legal_claims", "Making or defending legal claims"


class WithFindings(models.Model):
    stored_findings = models.JSONField(default=list)

    class Meta:
        abstract = True

    @property
    def findings(self) -> list[Finding]:
        return [Finding.load(each) for each in self.stored_findings]

    @findings.setter
    def findings(self, findings: list[Finding]) -> None:
        self.stored_findings = [each.dump() for each in findings]

    @property
    def notes(self) -> list[str]:
        return sentences(self.findings)

    def has(self, *codes: Code) -> bool:
        return any(each["code"] in codes for each in self.stored_findings)


class Erasure(WithFindings, Leased):
    """Its own findings are those about no one source, such as a link that failed."""

    class State(models.TextChoices):
        PLANNED = "planned"
        RUNNING = "running"
        STALLED = "stalled"  # A source failed, and a person must retry or give up.
        ERASED = "erased"  # The sources are done; the console's own traces remain.
        CLEARED = "cleared"  # Those are deleted too; their bytes await the scrub.
        DONE = "done"

    workspace = models.ForeignKey(Workspace, models.PROTECT)
    reference = models.CharField(max_length=16, unique=True)  # Its request's, where it has one.
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.REQUEST)
    # What its caller needs back from the ledger after a restore, such as a ticket. No personal data.
    context = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    state = models.CharField(max_length=10, choices=State, default=State.PLANNED, db_index=True)
    target = SealedField(null=True)
    plan = SealedField(null=True)
    subjects = models.TextField(blank=True)  # Pseudonyms, separated by spaces.
    asked_by = models.CharField(max_length=160)
    asked_via = models.CharField(max_length=10)
    # Everyone who shaped the plan. None of them is the second person.
    authors = models.JSONField(default=list)
    # Each with `by`, `via`, `at`, `plan` and `self_approved`. A new ID or scope needs a further one.
    approvals = models.JSONField(default=list)
    needs_approval = models.BooleanField(default=False)
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True)
    on_word = models.BooleanField(default=False)  # Partial only because it rests on someone's word.
    replayed = models.BooleanField(default=False)
    scrub = models.JSONField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)
    recheck_at = models.DateTimeField(null=True, blank=True, db_index=True)  # While set, `target` is kept.
    hold_released = models.BooleanField(default=False)  # Since the last check.

    @property
    def scope(self) -> str:
        """A code for how much it covers."""
        purge = self.context.get("cause") == "leftovers"
        return self.context.get("scope", "leftovers" if purge else "person")

    @property
    def started(self) -> bool:
        return bool(self.approvals)

    def move(self, state: State) -> None:
        """Change state, as `TRANSITIONS` allows. The caller saves it. Raises Refused."""
        if state not in TRANSITIONS[self.state]:
            raise Refused(
                f"{self.reference} is {self.state}, so it cannot become {state}.", code="wrong_state"
            )
        self.state = state


# A replay alone goes past this table: it puts a restored erasure back to `running`, from any state.
TRANSITIONS: dict[str, set[str]] = {
    # Planned again; approved; or given up, when it was planned again after part of it had run.
    Erasure.State.PLANNED: {Erasure.State.PLANNED, Erasure.State.RUNNING, Erasure.State.ERASED},
    Erasure.State.RUNNING: {Erasure.State.STALLED, Erasure.State.ERASED},
    Erasure.State.STALLED: {Erasure.State.PLANNED, Erasure.State.RUNNING, Erasure.State.ERASED},
    Erasure.State.ERASED: {Erasure.State.CLEARED},
    Erasure.State.CLEARED: {Erasure.State.DONE},
    Erasure.State.DONE: set(),
}
PAST_DELETING = (Erasure.State.ERASED, Erasure.State.CLEARED, Erasure.State.DONE)


class SourceResult(WithFindings):
    """Progress and result in one source: counts and codes, with no personal data."""

    erasure = models.ForeignKey(Erasure, models.CASCADE, related_name="results", db_index=False)
    name = models.CharField(max_length=50)
    label = models.CharField(max_length=100, blank=True)  # Its name in letters.
    result = models.CharField(max_length=12, choices=Result, blank=True)  # Blank while it is under way.
    planned = models.PositiveIntegerField(default=0)
    counts = models.JSONField(default=dict)  # How many of each kind were deleted.
    kinds = models.JSONField(default=dict)  # The result for each kind.
    remaining = models.JSONField(default=dict)  # How many of each kind the read-back found.
    read_back_at = models.DateTimeField(null=True, blank=True)
    # While it waits for the source.
    look_again_at = models.DateTimeField(null=True, blank=True)
    give_up_at = models.DateTimeField(null=True, blank=True)
    passes = models.PositiveSmallIntegerField(default=0)  # Those that ended in accepted deletes.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["erasure", "name"], name="one_result_per_source")]
        ordering = ["pk"]

    @property
    def deleted(self) -> int:
        """Files, conversations and records."""
        return sum(self.counts.get(kind, 0) for kind in CONTENT)

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "label": self.label or self.name,
            "result": self.result or None,
            "deleted": self.deleted,
            "counts": self.counts,
            "kinds": self.kinds,
            "remaining": self.remaining,
            "findings": self.stored_findings,
            "notes": self.notes,
            "read_back_at": transcripts.timestamp(self.read_back_at) if self.read_back_at else None,
        } | self._waiting_times()

    def _waiting_times(self) -> dict[str, str]:
        times = {"look_again_at": self.look_again_at, "give_up_at": self.give_up_at}
        return {name: transcripts.timestamp(at) for name, at in times.items() if at}


class Batch(models.Model):
    """One delete call. For an outside source it is committed first, so that a crash cannot lose the count."""

    result = models.ForeignKey(SourceResult, models.CASCADE, related_name="batches")
    kind = models.CharField(max_length=16)
    refs = models.TextField()  # Keyed hashes of the items, separated by spaces.
    subjects = models.TextField(blank=True)  # Pseudonyms of their owners, in the same form.
    done = models.BooleanField(default=False)
    # If the source deletes later: the `handles` that it accepted, by ref, with its `reason` and `seconds`.
    pending = SealedField(null=True)
    created_at = models.DateTimeField(default=timezone.now)


class Receipt(models.Model):
    erasure = models.ForeignKey(Erasure, models.PROTECT, related_name="receipts")
    statement = models.TextField()  # Canonical JSON.
    index = models.PositiveBigIntegerField()  # Of the log entry that holds its digest.


class Hold(models.Model):
    """Data that nothing may delete. A blank source, project or environment means all of them."""

    workspace = models.ForeignKey(Workspace, models.PROTECT)
    reference = models.CharField(max_length=16, unique=True)
    target = SealedField(null=True)
    subjects = models.TextField()  # Pseudonyms, separated by spaces.
    source = models.CharField(max_length=50, blank=True)
    project = models.CharField(max_length=MAX_NAME, blank=True)
    environment = models.CharField(max_length=MAX_NAME, blank=True)
    ground = models.CharField(max_length=20, choices=Ground)
    reason = SealedField(null=True)
    owner = models.CharField(max_length=160)  # Who answers for it.
    review_on = models.DateField()
    placed_by = models.CharField(max_length=160)
    placed_at = models.DateTimeField(default=timezone.now)
    released_by = models.CharField(max_length=160, blank=True)
    released_at = models.DateTimeField(null=True, blank=True)

    overtaken_by: Sequence[str] = ()  # Just after placing it: the deletes that it was too late to stop.

    @property
    def identifier(self) -> str | None:
        return self.target["ids"][0] if self.target else None

    @property
    def whole(self) -> bool:
        return not (self.source or self.project or self.environment)


class KeptVersion(models.Model):
    """A held file of the built-in store, as it was before an agent or an import replaced it."""

    hold = models.ForeignKey(Hold, models.CASCADE, related_name="versions")
    copy = SealedField()  # Its owner, project, environment, path, time of writing, and content in Base64.
    replaced_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]


class LedgerRecord(models.Model):
    """The name of a file in the ledger and, until that is written, its content."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    name = models.CharField(max_length=40)
    unwritten = SealedField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "name"], name="one_ledger_record_per_name")
        ]
        indexes = [
            models.Index(
                fields=["workspace"], condition=models.Q(unwritten__isnull=False), name="ledger_outbox"
            )
        ]
