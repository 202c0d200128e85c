"""The copies that a clean-up takes first: keeping, listing, expiring and erasing them.

A copy stays on disk where no source is connected, or where the source's erasure covers it there. Any other
is encrypted in the database.
"""

import base64
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone

from console.audit import checkpoints, log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import holds
from console.erasure.models import Erasure
from console.erasure.targets import Target
from console.upkeep.cleanup_sites import Claim, Site, at, names_of
from console.upkeep.models import CleanupBackup
from memory.cleanup.disk_backups import BackupCopy, moment_of, stamp_of
from memory.models import Workspace
from memory.search import encodings
from memory.search.terms import Terms
from memory.sources import registry
from memory.sources.abilities import HasPlaces
from memory.sources.base import Item, Kind, SourceError
from memory.sources.kinds.builtin import Builtin
from memory.sources.support.files import on_disk

KEPT = timedelta(days=30)


class Backup(NamedTuple):
    stamp: str
    made_at: datetime
    expires_at: datetime
    files: list[str]
    size: int


def listed(*, site: Site) -> list[Backup]:
    """Returns the place's backups, newest first."""
    with site.guard("backups"):
        found: dict[str, dict[str, int]] = defaultdict(dict)
        for path, copy in copies(site):
            found[copy.stamp][path] = len(copy.content)
        site.record(Event.MEMORY_EXAMINED, view="backups", backups=len(found))
        return [
            Backup(stamp, made, made + KEPT, sorted(sizes), sum(sizes.values()))
            for stamp, sizes in sorted(found.items(), reverse=True)
            if (made := moment_of(stamp))
        ]


def copies(site: Site) -> list[tuple[str, BackupCopy]]:
    """Each copy of one of the place's files, with that file's path."""
    with on_disk():
        found = [copy for backup_folder in site.place.backup_folders() for copy in backup_folder.copies()]
    for row in _rows(site):
        if not row.erased:
            held = row.copy
            found.append(
                BackupCopy(row.stamp, held["address"], _content(row), held["after"], held["removed"])
            )
    unique = {(copy.stamp, site.place.path_at(copy.address)): copy for copy in found}
    return [(path, copy) for (_, path), copy in unique.items() if path]


def new_stamp(site: Site) -> str:
    taken, moment = {copy.stamp for _, copy in copies(site)}, timezone.now()
    while stamp_of(moment) in taken:
        moment += timedelta(milliseconds=1)
    return stamp_of(moment)


def save(site: Site, path: str, copy: BackupCopy) -> None:
    backup_folder = site.place.backup_folder(path)
    owned = [(claim, item) for claim in site.claims if (item := claim.item(copy.address))]
    if backup_folder and (backup_folder.erasable or not owned):
        backup_folder.save(copy)
        return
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


def discard(site: Site, path: str, copy: BackupCopy) -> None:
    """Drop the copy of a file that was not changed after all."""
    if backup_folder := site.place.backup_folder(path):
        backup_folder.discard(copy)
    for row in _rows(site):
        if (row.stamp, row.copy["address"]) == (copy.stamp, copy.address):
            row.delete()


def expire_at(site: Site) -> None:
    _expire_on_disk(site)
    for workspace in {claim.actor.workspace for claim in site.claims}:
        _expire_rows(workspace)


def expire(workspace: Workspace) -> None:
    if checkpoints.restored(workspace):  # It may have forgotten a hold.
        return
    _expire_rows(workspace)
    for source in (each for each in registry.connected(workspace) if isinstance(each, HasPlaces)):
        try:
            for folder in filter(lambda each: each.is_dir(), source.folders()[:1]):
                # By its path, since another workspace may have connected the same folder, and hold it.
                _expire_on_disk(at(folder, Actor.system))
        except SourceError as error:
            logging.getLogger(__name__).warning("The backups of %s were not expired: %s", source.name, error)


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


def _rows(site: Site) -> Iterator[CleanupBackup]:
    for claim in site.claims:
        rows = CleanupBackup.objects.filter(workspace=claim.actor.workspace, source=claim.source.name)
        yield from rows.iterator(50)


def _expire_on_disk(site: Site) -> None:
    limit = stamp_of(timezone.now() - KEPT)
    with on_disk():
        folders = site.place.backup_folders()
        old = [(folder, copy) for folder in folders for copy in folder.copies() if copy.stamp < limit]
        if not old or any(checkpoints.restored(claim.actor.workspace) for claim in site.claims):
            return
        in_force = [
            (claim, holds.ActiveHolds(claim.actor.workspace, claim.source, copies=False))
            for claim in site.claims
        ]
        due = [(folder, copy) for folder, copy in old if not any(_covers(*pair, copy) for pair in in_force)]
        if due and in_force:
            with transaction.atomic():
                if not all(each.unchanged() for _, each in in_force):
                    return
                site.record(Event.BACKUPS_DELETED, reason="expired", files=len(due))
        for backup_folder, copy in due:
            backup_folder.discard(copy)


def _covers(claim: Claim, in_force: holds.ActiveHolds, copy: BackupCopy) -> bool:
    item = claim.item(copy.address)
    return item is not None and in_force.covers(item)


def _expire_rows(workspace: Workspace) -> None:
    rows = CleanupBackup.objects.filter(workspace=workspace)
    due = rows.filter(stamp__lt=stamp_of(timezone.now() - KEPT)) | rows.filter(erased=True)
    if twins := list(due.values_list("twins", flat=True)):
        _delete(workspace, twins, "expired")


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
