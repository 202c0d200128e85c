"""django-auditlog's entry model, made into the leaves of one Merkle tree for each workspace."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import rfc8785
from auditlog.models import AbstractLogEntry, LogEntryManager
from django.conf import settings
from django.db import models, transaction

from console.audit.actors import OPERATOR, Actor, Via
from console.audit.events import Event
from console.proof import merkle
from memory import transcripts
from memory.models import Workspace

HASH = 32

# Who is saving a registered model, and as which event. django-auditlog's own set_actor() fills its
# fields in after save(), and copies in an e-mail and network address.
saving: ContextVar[tuple[Actor, Event] | None] = ContextVar("saving", default=None)


class Head(models.Model):
    """The growing end of a workspace's tree. Its row lock gives each entry the next index, with no gaps."""

    workspace = models.OneToOneField(Workspace, models.PROTECT, primary_key=True, related_name="+")
    size = models.PositiveBigIntegerField(default=0)
    frontier = models.BinaryField(default=b"")
    generation = models.PositiveIntegerField(default=0)  # How often a restore has forked the log.
    restored_at = models.DateTimeField(null=True, blank=True)  # Until the ledger is replayed.


class EntryManager(LogEntryManager):
    def log_create(self, instance: models.Model, force_log: bool = False, **fields: Any) -> "Entry":
        """Single entries are made here, by `log.record` or by django-auditlog when a registered model changes."""
        workspace = instance if isinstance(instance, Workspace) else instance.workspace  # type: ignore[attr-defined]
        unannounced = Actor(workspace, OPERATOR, Via.SHELL), Event.CHANGED_DIRECTLY
        actor, event = fields.pop("by", None) or saving.get() or unannounced
        return super().log_create(
            instance,
            force_log,
            workspace=workspace,
            event=event,
            actor_id=actor.staff_id,
            actor_name=actor.name,
            via=actor.via,
            object_repr=f"{instance._meta.model_name}:{instance.pk}",
            cid=None,
            **fields,
        )


class Entry(AbstractLogEntry):
    """One thing that happened. It holds opaque references, counts and codes, never a member's data."""

    id = models.BigAutoField(primary_key=True)
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="entries", db_index=False)
    index = models.PositiveBigIntegerField()
    leaf = models.TextField()  # The canonical JSON that was hashed.
    hashes = models.BinaryField()  # Of each complete subtree that ends at this leaf, the leaf's own first.
    event = models.CharField(max_length=40)
    actor_name = models.CharField(max_length=160)
    via = models.CharField(max_length=10)
    reference = models.CharField(max_length=16, blank=True)  # Of a request, where there is one.
    subjects = models.TextField(blank=True)  # Keyed hashes of the IDs concerned, separated by spaces.
    # The stock CASCADE and SET_NULL would rewrite the log.
    content_type = models.ForeignKey(
        "contenttypes.ContentType", models.PROTECT, related_name="+", db_index=False
    )
    actor = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # Stock columns that nothing searches. Their indexes would only slow each append.
    object_pk = models.CharField(max_length=255)
    object_id = models.BigIntegerField(null=True, blank=True)
    action = models.PositiveSmallIntegerField()
    cid = models.CharField(max_length=255, null=True, blank=True)  # noqa: DJ001

    objects = EntryManager()

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["workspace", "index"], name="one_entry_per_index")]
        indexes = [
            models.Index(fields=["workspace", *columns, "id"], name=f"entry_by_{name}")
            for name, columns in [
                ("workspace", []),
                ("event", ["event"]),
                ("actor", ["actor_name"]),
                ("reference", ["reference"]),
            ]
        ]

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("The audit log is append-only")
        with appending(self.workspace, [self]):
            super().save(*args, **kwargs)

    def canonical(self) -> str:
        """Everything that a page or a filter shows of the entry, in RFC 8785 form."""
        shown = {
            "index": self.index,
            "at": transcripts.timestamp(self.timestamp),
            "event": self.event,
            "actor": self.actor_name,
            "via": self.via,
            "reference": self.reference,
            "subjects": self.subjects.split(),
            "details": self.details,
            "changes": self.changes or {},
            "workspace": str(self.workspace.uuid),
        }
        return rfc8785.dumps(json.loads(json.dumps(shown))).decode()

    @property
    def intact(self) -> bool:
        try:
            return self.canonical() == self.leaf
        except rfc8785.CanonicalizationError:
            return False

    @property
    def label(self) -> str:
        return Event(self.event).label if self.event in Event.values else self.event

    @property
    def details(self) -> dict[str, Any]:
        return self.additional_data or {}


@contextmanager
def appending(workspace: Workspace, entries: Iterable[Entry]) -> Iterator[None]:
    """Give new entries their places in the tree. The caller inserts them inside, under the head's lock."""
    with transaction.atomic(savepoint=False):
        head = Head.objects.select_for_update().get_or_create(workspace=workspace)[0]
        stored = bytes(head.frontier)
        frontier = merkle.Frontier(head.size, [stored[at : at + HASH] for at in range(0, len(stored), HASH)])
        for entry in entries:
            entry.index = frontier.size
            entry.leaf = entry.canonical()
            entry.hashes = b"".join(frontier.append(merkle.leaf_hash(entry.leaf.encode())))
        yield
        Head.objects.filter(pk=head.pk).update(size=frontier.size, frontier=b"".join(frontier.hashes))
