"""The record, outside the database, of what a restore from backup must not undo.

A record is queued in the transaction that makes its change and written out after the commit, so the ledger
holds only what happened. The database keeps each record's name: one that it lacks is one that it forgot.
"""

import json
import logging
import secrets
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from console import storage
from console.audit import checkpoints
from console.erasure.models import LedgerRecord
from memory import vault
from memory.errors import Problem
from memory.models import Workspace

FORMAT = "expunge-ledger/1"


@transaction.atomic(savepoint=False)
def add(workspace: Workspace, kind: str, reference: str, facts: dict[str, Any]) -> None:
    workspace.lock()  # Two records with one predecessor would let the first be lost unnoticed.
    now = timezone.now()
    previous = workspace.ledgerrecord_set.order_by("name").values_list("name", flat=True).last()
    record = {"kind": kind, "reference": reference, "at": now.isoformat(), "previous": previous, **facts}
    LedgerRecord.objects.create(
        workspace=workspace, name=f"{_stamp(now)}-{secrets.token_hex(4)}.json", unwritten=record
    )


def flush(workspace: Workspace) -> None:
    """Write out what is queued, then sign a checkpoint, which is what gives away a restore to before it."""
    queued = list(workspace.ledgerrecord_set.filter(unwritten__isnull=False).order_by("name"))
    for row in queued:
        record = row.unwritten or {}
        plain = {"format": FORMAT, **{key: record[key] for key in ("kind", "reference", "at")}}
        storage.put(
            f"{_folder(workspace)}/{row.name}", json.dumps(plain | {"sealed": vault.seal(record)}) + "\n"
        )
    if queued:
        with transaction.atomic():
            workspace.lock()  # So that a slower worker cannot move the name backwards.
            if queued[-1].name > (storage.get(_newest(workspace)) or ""):
                storage.put(_newest(workspace), queued[-1].name)
        checkpoints.sign(workspace)
        LedgerRecord.objects.filter(pk__in=[row.pk for row in queued]).update(unwritten=None)


def flush_if_possible(workspace: Workspace) -> None:
    """After a change that stands either way. The schedule writes out what stays queued."""
    try:
        flush(workspace)
    except storage.StorageError as error:
        logging.getLogger(__name__).error("The ledger of %s is behind: %s", workspace.name, error)


def forgotten(workspace: Workspace) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """The records that the database does not know, oldest first; and the names of those that are lost."""
    stored = storage.names(_folder(workspace))
    known = set(workspace.ledgerrecord_set.values_list("name", flat=True))
    records = {name: _read(f"{_folder(workspace)}/{name}") for name in stored if name not in known}
    expected = {storage.get(_newest(workspace)), *(record["previous"] for record in records.values())}
    oldest = _stamp(timezone.now() - timedelta(days=settings.BACKUP_DAYS))
    return records, sorted(name for name in expected - {*known, *stored} if name and name >= oldest)


def remember(workspace: Workspace, names: list[str]) -> None:
    LedgerRecord.objects.bulk_create(LedgerRecord(workspace=workspace, name=name) for name in names)


def expire(workspace: Workspace) -> None:
    """Drop the records that every surviving backup already reflects. One that awaits a replay stays."""
    oldest = _stamp(timezone.now() - timedelta(days=settings.BACKUP_DAYS))
    for row in LedgerRecord.objects.filter(workspace=workspace, name__lt=oldest, unwritten=None):
        storage.records().delete(f"{_folder(workspace)}/{row.name}")
        row.delete()


def _read(name: str) -> dict[str, Any]:
    try:
        return vault.unseal(json.loads(storage.get(name) or "")["sealed"])
    except (ValueError, KeyError, TypeError, AttributeError, Problem):
        raise Problem(f"The ledger’s file {name} is damaged, or was written with another key.") from None


def _stamp(moment: datetime) -> str:
    return f"{moment:%Y%m%dT%H%M%S%f}"


def _newest(workspace: Workspace) -> str:
    """Kept with the checkpoints, so that a ledger that is missing does not pass for an empty one."""
    return f"checkpoints/{workspace.uuid}/latest.ledger"


def _folder(workspace: Workspace) -> str:
    return f"ledger/{workspace.uuid}"
