"""Examining a place's memory, and trimming, deduplicating and pruning it.

`find` or `cleanup_sites.at` gives a Site. `trim`, `dedupe`, `prune` and `restore` only plan, and refuse if they are
given the digest of a preview that no longer holds. `apply` carries a plan out.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import NamedTuple

from django.db import transaction

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import checkpoints, log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import holds
from console.upkeep import backups
from console.upkeep.cleanup_sites import Claim, Site
from memory.cleanup.base import Place
from memory.cleanup.disk_backups import BackupCopy
from memory.errors import NotFound, Problem, Refused
from memory.health import plans, restoring
from memory.health.entries import Pick
from memory.health.snapshot import File, Snapshot
from memory.models import Workspace
from memory.sources import registry
from memory.sources.abilities import HasPlaces
from memory.sources.base import Source, SourceError

LISTED = 50
HELD = "A legal hold covers this memory, so it cannot be changed."
OWED = "Its owner is owed a copy of this memory, so it cannot be changed until that is delivered."


class SourcePlaces(NamedTuple):
    source: Source
    places: list[Place]  # Largest first. See each one's `label`.
    error: str = ""


@action(May.RETAIN, "cleanup.listed", "List places that hold memory")
def listed(*, actor: Actor, limit: int = LISTED) -> list[SourcePlaces]:
    """The largest places of each source that has any."""
    found = []
    for source in registry.connected(actor.workspace):
        try:
            found.append(SourcePlaces(source, places_of(actor.workspace, source, limit=limit)))
        except SourceError as error:
            found.append(SourcePlaces(source, [], str(error)))
    log.record(actor, Event.MEMORY_EXAMINED, view="places", places=sum(len(each.places) for each in found))
    return [each for each in found if each.places or each.error]


@action(May.RETAIN, "cleanup.find", "Open a memory health report")
def find(*, actor: Actor, source: str, key: str) -> Site:
    named = registry.named(actor.workspace, source)
    for place in places_of(actor.workspace, named, key=key, limit=1) if key else ():
        return Site(place, (Claim(actor, named),))
    raise NotFound("That memory is no longer there.")


def places_of(workspace: Workspace, source: Source, *, limit: int, key: str = "") -> list[Place]:
    if not isinstance(source, HasPlaces):
        return []
    return source.places(limit=limit, key=key, hasher=workspace.hasher(f"place:{source.name}"))


def read(*, site: Site, view: str = "report") -> Snapshot:
    """Returns a snapshot of the place, and logs the read with `view` as its code."""
    with site.guard(view):
        snapshot = site.place.snapshot()
        paths = [file.path for file in snapshot.files]
        site.record(Event.MEMORY_EXAMINED, paths, view=view, files=len(paths))
        return snapshot


def trim(*, site: Site, refs: Iterable[str], digest: str = "") -> plans.CleanupPlan:
    with site.guard("trim"):
        snapshot = read(site=site, view="trim")
        return _finish_plan(site, plans.trim(snapshot, refs, today=site.today(), digest=digest))


def dedupe(*, site: Site, digest: str = "") -> plans.CleanupPlan:
    with site.guard("dedupe"):
        snapshot = read(site=site, view="dedupe")
        return _finish_plan(site, plans.dedupe(snapshot, today=site.today(), digest=digest))


def prune(*, site: Site, keep: int = plans.KEEP, digest: str = "") -> plans.CleanupPlan:
    with site.guard("prune"):
        return _finish_plan(site, plans.prune(read(site=site, view="prune"), keep=keep, digest=digest))


def restore(*, site: Site, stamp: str, digest: str = "") -> plans.CleanupPlan:
    """Put back what one clean-up took, and keep whatever has been written since."""
    with site.guard("restore"):
        snapshot = read(site=site, view="restore")
        files = {file.path: file for file in (*site.place.old_copies().values(), *snapshot.files)}
        copies = [(path, copy) for path, copy in backups.copies(site) if copy.stamp == stamp]
        if not copies:
            raise NotFound(f"There is no backup {stamp} here. It may have expired, or been erased.")
        changes, returning = [], []
        for path, copy in copies:
            if path not in files:
                raise Refused(f"{path} has been deleted since, so it is not restored.", code="deleted_since")
            after, entries = restoring.put_back(files[path], copy.content, copy.after, copy.removed)
            changes += [plans.FileChange(files[path], after)] if after != files[path].content else []
            returning += entries
        digest = plans.agreed(digest, stamp, *(entry.ref + entry.raw for entry in returning))
        plan = plans.of("restore", digest, snapshot, changes, site.today())
        return _finish_plan(site, replace(plan, restored=returning))


def apply(*, site: Site, plan: plans.CleanupPlan) -> str:
    """Carries the plan out, and returns its backup's stamp, if any. Raises Refused if it is held or stale."""
    with site.guard(plan.action):
        for claim in site.claims:
            checkpoints.refuse_if_restored(claim.actor.workspace)
        stamp = backups.new_stamp(site) if plan.picks else ""
        if plan.files:
            local = any(claim.source.local for claim in site.claims)
            with transaction.atomic() if local else nullcontext():
                _change(site, plan, stamp, local)
        backups.expire_at(site)
        return stamp


def _change(site: Site, plan: plans.CleanupPlan, stamp: str, local: bool) -> None:
    paths = [each["path"] for each in plan.files]
    entries = len(plan.picks or plan.restored)
    with _unheld(site, paths):
        site.record(Event.CLEANUP_INTENDED, paths, kind=plan.action, files=len(paths), entries=entries)
    done = Counter(files=0, entries=len(plan.restored), bytes=0)
    try:
        for change in plan.changes:
            with _unheld(site, [change.file.path]):
                pass
            freed = _rewrite(site, change, stamp)
            done.update(files=1, entries=0 if plan.restored else len(change.picks), bytes=abs(freed))
        for snapshot in plan.snapshots:
            if site.place.remove(snapshot):
                done.update(files=1, bytes=snapshot.size)
    except Problem as problem:
        if done["files"] and not local:
            saved = f", and are in the backup {stamp}" if stamp else ""
            problem.args = (
                f"{problem} {done['files']:,} of {len(paths):,} files were already changed{saved}.",
            )
        raise
    finally:
        if not local or done["files"] == len(paths):  # Or else it is all rolled back.
            site.record(Event.CLEANED_UP, paths, kind=plan.action, **done)


def _rewrite(site: Site, change: plans.FileChange, stamp: str) -> int:
    """Back up the very bytes that are replaced, under the file's lock. Returns the bytes freed."""
    path, freed = change.file.path, []
    saved: list[BackupCopy] = []

    def edit(before: bytes) -> bytes:
        after = change.on(before)
        if change.picks:
            removed = [plans.fingerprint(pick.entry.raw) for pick in change.picks]
            copy = BackupCopy(stamp, site.place.address(path), before, plans.fingerprint(after), removed)
            backups.save(site, path, copy)
            saved.append(copy)
        freed.append(len(before) - len(after))
        return after

    try:
        site.place.rewrite(path, edit)
    except Problem as problem:
        # The other writer may have been an erasure.
        for copy in saved if problem.code in (plans.Stale.code, "written_meanwhile") else ():
            backups.discard(site, path, copy)
        raise
    if not freed:
        raise plans.Stale
    return freed[0]


@contextmanager
def _unheld(site: Site, paths: list[str]) -> Iterator[None]:
    """A transaction in which no hold covers these files, and none can be placed."""
    in_force = _check_holds(site, paths)
    with transaction.atomic() if in_force else nullcontext():
        if not all(each.unchanged() for each in in_force):
            raise Refused("A legal hold has just been placed. Preview the clean-up again.", code="held")
        yield


def _check_holds(site: Site, paths: list[str]) -> list[holds.ActiveHolds]:
    in_force = [holds.ActiveHolds(claim.actor.workspace, claim.source) for claim in site.claims]
    for claim, each in zip(site.claims, in_force, strict=True):
        items = list(filter(None, (claim.item(site.place.address(path)) for path in paths))) if each else []
        if any(map(each.covers, items)):
            raise Refused(HELD, code="held")
        if any(map(each.owes, items)):
            raise Refused(OWED, code="copy_owed")
    return in_force


def _finish_plan(site: Site, plan: plans.CleanupPlan) -> plans.CleanupPlan:
    """Returns the plan with cuts to the old-layout copies that would undo it, and a warning if it is held."""
    old, changes, warnings = site.place.old_copies(), list(plan.changes), list(plan.warnings)
    for change in plan.changes:
        if (copy := old.get(change.file.path)) and change.picks:
            stay = {entry.raw for entry in File("", change.after, "project").entries()}
            gone = {pick.entry.raw for pick in change.picks} - stay
            picks = [Pick(entry, why="old copy") for entry in copy.entries() if entry.raw in gone]
            reachable = site.place.path_at(site.place.address(copy.path))
            if picks and reachable and len(picks) < len(copy.entries()):
                changes.append(plans.cut(copy, picks))
            elif picks:
                warnings.append(
                    f"Hermes will bring {len(picks):,} of these entries back from the old copy {copy.path} "
                    "when it next starts. Remove them there too, or delete that file."
                )
    plan = replace(plan, changes=changes, warnings=warnings)
    try:
        _check_holds(site, [each["path"] for each in plan.files])
    except Refused as refusal:
        warnings.append(str(refusal))
    return plan
