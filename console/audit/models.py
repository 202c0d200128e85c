"""django-auditlog's entry model, with the columns that the auditor filters by."""

from contextvars import ContextVar
from typing import Any

from auditlog.models import AbstractLogEntry, LogEntryManager
from django.conf import settings
from django.db import models

from console.audit.actors import OPERATOR, Actor, Via
from console.audit.events import Event
from memory.models import Workspace

# Who is saving a registered model, and as which event. django-auditlog's own set_actor() fills its
# fields in after save(), and copies in an e-mail and network address.
saving: ContextVar[tuple[Actor, Event] | None] = ContextVar("saving", default=None)


class EntryManager(LogEntryManager):
    def log_create(self, instance: models.Model, force_log: bool = False, **fields: Any) -> "Entry":
        """Every entry is made here, by `log.record` or by django-auditlog when a registered model changes."""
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
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+", db_index=False)
    event = models.CharField(max_length=40)
    actor_name = models.CharField(max_length=160)
    via = models.CharField(max_length=10)
    reference = models.CharField(max_length=16, blank=True)  # Of a request, where there is one.
    subjects = models.TextField(blank=True)  # Keyed hashes of the IDs concerned, separated by spaces.
    # The stock CASCADE and SET_NULL would rewrite the log.
    content_type = models.ForeignKey("contenttypes.ContentType", models.PROTECT, related_name="+")
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")

    objects = EntryManager()

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["workspace", *columns, "id"], name=f"entry_by_{name}")
            for name, columns in [
                ("workspace", []),
                ("event", ["event"]),
                ("actor", ["actor_name"]),
                ("reference", ["reference"]),
            ]
        ]

    @property
    def label(self) -> str:
        return Event(self.event).label if self.event in Event.values else self.event

    @property
    def details(self) -> dict[str, Any]:
        return self.additional_data or {}
