"""Workspaces, the people in them, and the built-in store's memory and conversations."""

from collections.abc import Iterable
from datetime import date
from typing import Any
from uuid import uuid4
from zoneinfo import ZoneInfo

from django.db import models
from django.utils import timezone

from memory import vault
from memory.identity import identifiers
from memory.identity.identifiers import DEFAULT_ENVIRONMENT, DEFAULT_PROJECT, MAX_ID, MAX_NAME, MAX_PATH


class Workspace(models.Model):  # type: ignore[django-manager-missing]  # django-auditlog is untyped.
    """One tenant. Every row belongs to one, and nothing crosses between two."""

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    name = models.SlugField(max_length=50)
    time_zone = models.CharField(max_length=64, default="UTC")
    holiday_calendar = models.CharField(max_length=40, blank=True)  # Such as GB-ENG.
    # These two sign the letters.
    organisation = models.CharField(max_length=200, blank=True)
    contact = models.CharField(max_length=200, blank=True)
    # What a request gets when nobody says otherwise.
    regime = models.CharField(max_length=10, default="gdpr")
    language = models.CharField(max_length=5, default="en")
    letter_texts = models.JSONField(default=dict, blank=True)  # By language, its own `opening` and `closing`.
    request_page = models.BooleanField(default=False)
    self_approval = models.BooleanField(default=False)
    require_mfa = models.BooleanField(default=False)
    setup_hidden = models.BooleanField(db_default=False, default=False)  # The inbox no longer offers set-up.
    # For the access package's cover sheet.
    purposes = models.TextField(blank=True)
    recipients = models.TextField(blank=True)
    automated_decisions = models.TextField(blank=True)
    safeguards = models.TextField(blank=True)
    key_fingerprint = models.CharField(max_length=16)
    created_at = models.DateTimeField(default=timezone.now)
    # A deleted workspace keeps its row, because its log and receipts stay.
    deleted_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name"], name="one_workspace_per_name")]
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def refresh_from_db(self, using: Any = None, fields: Any = None, from_queryset: Any = None) -> None:
        """The first use of a deferred field loads them all."""
        super().refresh_from_db(using, fields and {*fields, *self.get_deferred_fields()}, from_queryset)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def today(self) -> date:
        return timezone.localdate(timezone=self.zone)

    def lock(self) -> None:
        """Until the transaction ends, keep others from changing what this workspace allows, such as its holds."""
        list(Workspace.objects.select_for_update(no_key=True).filter(pk=self.pk).values_list("pk"))

    def hasher(self, purpose: str) -> vault.Hasher:
        """Keyed hashes that cannot be matched with another workspace's."""
        if self.key_fingerprint != vault.fingerprint():
            raise vault.wrong_key()
        return vault.Hasher(f"{purpose}:{self.uuid}")

    def pseudonyms(self, ids: Iterable[str]) -> list[str]:
        """What stands for these IDs wherever a record must outlive their erasure."""
        return sorted(set(map(self.hasher("id"), ids)))


class Member(models.Model):
    """An end user, or a Slack channel that several share."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    uuid = models.UUIDField(default=uuid4)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "uuid"], name="one_member_per_uuid")]

    @property
    def key(self) -> str:
        return identifiers.member_key(self.uuid)


class ExternalId(models.Model):
    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    member = models.ForeignKey(Member, models.CASCADE, related_name="external_ids")
    value = models.CharField(max_length=MAX_ID)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "value"], name="one_member_per_id")]


class Owner(models.Model):
    """Whom memory belongs to: `member:<uuid>`, or `conv:<id>` for one conversation."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    key = models.CharField(max_length=MAX_ID)
    member = models.OneToOneField(Member, models.PROTECT, null=True, blank=True, related_name="owner")
    # For `conv:` memory that has outlived its conversation: the member whose conversation that was.
    heir = models.ForeignKey(Member, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "key"], name="one_owner_per_key"),
            models.CheckConstraint(
                condition=models.Q(member__isnull=False, key__startswith=identifiers.MEMBER)
                | models.Q(member__isnull=True, key__startswith=identifiers.CONVERSATION),
                name="owner_is_member_or_conversation",
            ),
        ]


class MemoryScope(models.Model):
    """One owner's memory in one project and environment: a folder with MEMORY.md as its index."""

    owner = models.ForeignKey(Owner, models.PROTECT, related_name="scopes", db_index=False)
    project = models.CharField(max_length=MAX_NAME, default=DEFAULT_PROJECT)
    environment = models.CharField(max_length=MAX_NAME, default=DEFAULT_ENVIRONMENT)
    agent = models.CharField(max_length=MAX_NAME, blank=True)  # The one that first used it.
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["owner", "project", "environment"], name="one_scope_per_place")
        ]


class MemoryFile(models.Model):
    scope = models.ForeignKey(MemoryScope, models.PROTECT, related_name="files", db_index=False)
    path = models.CharField(max_length=MAX_PATH)
    content = models.BinaryField()
    size = models.PositiveIntegerField()
    sha256 = models.CharField(max_length=64)
    is_template = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)  # An import takes this from its input.
    written_at = models.DateTimeField(default=timezone.now)  # Always by this server's clock.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "path"], name="one_file_per_path")]


class Conversation(models.Model):
    """An agent's transcript. Its owner is a member or, where it names none, its own `conv:` key."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    key = models.CharField(max_length=MAX_ID)
    owner = models.ForeignKey(Owner, models.PROTECT, related_name="conversations")
    # The ID by which it named its owner, since a member can have several.
    owner_key = models.CharField(max_length=MAX_ID)
    project = models.CharField(max_length=MAX_NAME, default=DEFAULT_PROJECT)
    environment = models.CharField(max_length=MAX_NAME, default=DEFAULT_ENVIRONMENT)
    agent = models.CharField(max_length=MAX_NAME, blank=True)
    # Staff read it only with the person's consent or under a legal duty.
    restricted = models.BooleanField(default=False)
    # A JSON array on one line. It is text because PostgreSQL's jsonb reorders keys and refuses \u0000,
    # and because an export can then copy it without parsing it.
    messages = models.TextField(default="[]")
    # The other top-level keys that it was imported with: a JSON object on one line, or nothing.
    extras = models.TextField(blank=True, default="")
    message_count = models.PositiveIntegerField(default=0)
    size = models.PositiveIntegerField(default=2)  # Of `messages` and `extras`, in UTF-8 bytes.
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)  # An import takes this from its input.
    written_at = models.DateTimeField(default=timezone.now)  # Always by this server's clock.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "key"], name="one_conversation_per_id")]
        indexes = [models.Index(fields=["workspace", "agent"], name="conversation_by_agent")]


class Agent(models.Model):
    """An agent's settings. A conversation may name an agent that has none."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    name = models.CharField(max_length=MAX_NAME)
    template = models.TextField(blank=True)  # The MEMORY.md that a new scope starts with.
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_agent_per_name")]


class Fence(models.Model):
    """An owner that an erasure is working on, or just was."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    reference = models.CharField(max_length=16, db_index=True)
    pseudonym = models.CharField(max_length=32, db_index=True)
    lifted_at = models.DateTimeField(null=True, blank=True)


class SourceConfig(models.Model):
    """A connected source. The built-in store needs none."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="sources", db_index=False)
    name = models.CharField(max_length=50)
    kind = models.CharField(max_length=30)
    values = vault.SealedField()  # Its settings, secrets included.
    problem = models.TextField(blank=True)  # At the last check.
    coverage = models.JSONField(null=True, blank=True)  # The same: how many items are in each class.
    checked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_source_per_name")]
        ordering = ["name"]

    def get_additional_data(self) -> dict[str, str]:
        return {"source": self.name}


class LinkConfig(models.Model):
    """A read-only query with two columns, which says who someone is."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="links", db_index=False)
    uuid = models.UUIDField(default=uuid4, editable=False)
    name = models.CharField(max_length=50)
    from_kind = models.CharField(max_length=100)
    to_kind = models.CharField(max_length=100)
    source = models.CharField(max_length=50, blank=True)  # The only one that its conversations are in.
    values = vault.SealedField()  # Its `url` and `query`.
    problem = models.TextField(blank=True)  # At the last check.
    checked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_link_per_name")]
        ordering = ["name"]


class SharedData(models.Model):
    """An officer's word that some of a source's data belongs to no one person."""

    source = models.ForeignKey(SourceConfig, models.CASCADE, related_name="declarations")
    pattern = vault.SealedField(null=True)
    items = models.JSONField(default=list)  # With no pattern: keyed hashes of what was unattributed then.
    reason = vault.SealedField()
    declared_by = models.CharField(max_length=160)
    declared_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
