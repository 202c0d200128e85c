"""The copies that a clean-up takes first, where they are encrypted in the database.

A copy stays on disk instead where no source is connected, or where the source's erasure covers it there.
"""

import base64
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone

from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import holds
from console.erasure.models import Erasure
from console.erasure.targets import Target
from console.upkeep.claims import Claim, names_of
from console.upkeep.models import CleanupBackup
from memory.cleanup.disk_backups import BackupCopy, stamp_of
from memory.cleanup.site import BACKUPS_KEPT
from memory.models import Workspace
from memory.search import encodings
from memory.search.terms import Terms
from memory.sources.base import Item, Kind
from memory.sources.kinds.builtin import Builtin


def copies(claims: Iterable[Claim]) -> list[BackupCopy]:
    return [
        BackupCopy(row.stamp, row.copy["address"], _content(row), row.copy["after"], row.copy["removed"])
        for row in _rows(claims)
        if not row.erased
    ]


def save(owned: list[tuple[Claim, Item]], copy: BackupCopy) -> None:
    """Keep the copy once for each source whose item it is."""
    twins, rows = uuid4(), []
    for claim, item in owned:
        held = {
            "address": copy.address,
            "content": base64.b64encode(copy.content).decode(),
            "after": copy.after,
            "removed": copy.removed,
            # All of them, since what ties them together may be gone by the time one is erased.
            "owners": sorted(names_of(claim.source, {item.owner})),
            "file": [item.project, item.environment, item.name],
            "updated_at": (item.updated_at or timezone.now()).isoformat(),
        }
        where = {"workspace": claim.actor.workspace, "source": claim.source.name}
        rows.append(CleanupBackup(**where, stamp=copy.stamp, twins=twins, copy=held))
    CleanupBackup.objects.bulk_create(rows)


def discard(claims: Iterable[Claim], copy: BackupCopy) -> None:
    for row in _rows(claims):
        if (row.stamp, row.copy["address"]) == (copy.stamp, copy.address):
            row.delete()


def expire(workspace: Workspace) -> None:
    rows = CleanupBackup.objects.filter(workspace=workspace)
    due = rows.filter(stamp__lt=stamp_of(timezone.now() - BACKUPS_KEPT)) | rows.filter(erased=True)
    if twins := list(due.values_list("twins", flat=True)):
        _delete(workspace, twins, "expired")


def forget(*, erasure: Erasure, target: Target, **_: object) -> None:
    """Delete the copies of what an erasure was aimed at. One that is held can no longer be restored."""
    terms = Terms.of(target.subject(erasure.workspace), target.mentions) if target.whole_person else Terms()

    def concerns(row: CleanupBackup) -> bool:
        held = row.copy
        project, environment, name = held["file"]
        if terms and terms.mentions.finds(f"{name}\n{encodings.decode(_content(row))[0]}"):
            return True
        before = target.updated_before
        return (
            (target.everyone or not target.names.isdisjoint(held["owners"]))
            and target.project in ("", project)
            and target.environment in ("", environment)
            and target.path in ("", name)
            and (not before or datetime.fromisoformat(held["updated_at"]) < datetime.fromisoformat(before))
        )

    if not target.kinds or Kind.FILES in target.kinds:
        rows = CleanupBackup.objects.filter(workspace=erasure.workspace)
        rows = rows.filter(source__in=target.only) if target.only else rows
        if twins := [row.twins for row in rows.iterator(50) if concerns(row)]:
            CleanupBackup.objects.filter(twins__in=twins).update(erased=True)
            _delete(erasure.workspace, twins, "erased", erasure.reference)


def _content(row: CleanupBackup) -> bytes:
    return base64.b64decode(row.copy["content"])


def _rows(claims: Iterable[Claim]) -> Iterator[CleanupBackup]:
    for claim in claims:
        rows = CleanupBackup.objects.filter(workspace=claim.actor.workspace, source=claim.source.name)
        yield from rows.iterator(50)


@transaction.atomic
def _delete(workspace: Workspace, twins: list[UUID], reason: str, reference: str = "") -> None:
    """Delete those that no hold covers."""
    workspace.lock()
    checks: dict[tuple[int, str], Callable[[Item], bool]] = {}
    deleted = 0
    for row in CleanupBackup.objects.filter(twins__in=twins).select_related("workspace"):
        if (row.workspace_id, row.source) not in checks:
            # The copy lists its owner's names, so the source, which may be gone, need not be asked for them.
            stand_in = Builtin(row.workspace)
            stand_in.name = row.source
            checks[row.workspace_id, row.source] = holds.ActiveHolds(
                row.workspace, stand_in, follow_links=False, copies=False
            ).covers
        project, environment, name = row.copy["file"]
        items = (Item(Kind.FILES, owner, project, environment, name, "") for owner in row.copy["owners"])
        if not any(map(checks[row.workspace_id, row.source], items)):
            deleted += row.delete()[0]
    if deleted:
        log.record(
            Actor.system(workspace), Event.BACKUPS_DELETED, reference=reference, reason=reason, files=deleted
        )
