"""Writing to the audit log. Call it last inside the transaction that makes the change."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any

from auditlog.registry import auditlog
from django.db import models, transaction

from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Entry, appending, saving

MAX_SUBJECTS = 1000  # Keeps a leaf under the 64 KiB that tiled logs allow.
# Wide enough for a staff name. It has no colon, so an external ID cannot pass.
_CODE = re.compile(r"[A-Za-z0-9@+_.-]{0,150}")


def record(
    actor: Actor, event: Event, *, reference: str = "", subjects: Sequence[str] = (), **details: Any
) -> Entry:
    """Append one entry. `subjects` are pseudonyms; a detail is a count, a flag or a short code."""
    for key, value in details.items():
        if isinstance(value, str) and not _CODE.fullmatch(value):
            raise ValueError(f"The log takes codes, not text: {key}")
    return Entry.objects.log_create(
        actor.workspace,
        force_log=True,
        by=(actor, event),
        action=Entry.Action.ACCESS,
        reference=reference,
        subjects=" ".join(subjects[:MAX_SUBJECTS]),
        additional_data=details,
    )


def record_many(actor: Actor, event: Event, subjects: Mapping[str, Sequence[str]], **details: Any) -> None:
    """As `record`, once for each reference in `subjects`, taking the head's lock for all of them together."""
    if not subjects:
        return
    first, *rest = subjects
    with transaction.atomic(savepoint=False):
        # Copying an entry that django-auditlog filled in keeps the others exactly like it.
        model = record(actor, event, reference=first, subjects=subjects[first], **details)
        entries = [copy(model) for _ in rest]
        for entry, reference in zip(entries, rest, strict=True):
            entry.pk, entry.reference = None, reference
            entry.subjects = " ".join(subjects[reference][:MAX_SUBJECTS])
        with appending(actor.workspace, entries):
            Entry.objects.bulk_create(entries, batch_size=1000)


def track(model: type[models.Model], fields: list[str]) -> None:
    """Have django-auditlog record every change to these fields. Never for a model that holds content."""
    auditlog.register(model, include_fields=fields)


@contextmanager
def changing(actor: Actor, event: Event) -> Iterator[None]:
    """Name the actor and event for the tracked models saved inside, in one transaction."""
    token = saving.set((actor, event))
    try:
        with transaction.atomic():
            yield
    finally:
        saving.reset(token)
