"""Examining a place's memory, and trimming, deduplicating, pruning and restoring it.

`trim`, `dedupe`, `prune` and `restore` only plan, and refuse if they are given the digest of a preview that no longer
holds. `apply` carries a plan out.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from memory.cleanup.disk_backups import BackupCopy, moment_of, stamp_of
from memory.cleanup.site import BACKUPS_KEPT, Site
from memory.errors import NotFound, Problem, Refused
from memory.health import plans, restoring
from memory.health.entries import Pick
from memory.health.snapshot import File, Snapshot


class Backup(NamedTuple):
    stamp: str
    made_at: datetime
    expires_at: datetime
    files: list[str]
    size: int


def read(*, site: Site, view: str = "report") -> Snapshot:
    """Returns a snapshot of the place, and logs the read with `view` as its code."""
    with site.guard(view):
        snapshot = site.place.snapshot()
        paths = [file.path for file in snapshot.files]
        site.record("examined", paths, view=view, files=len(paths))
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


def backups(*, site: Site) -> list[Backup]:
    """Returns the place's backups, newest first."""
    with site.guard("backups"):
        found: dict[str, dict[str, int]] = defaultdict(dict)
        for path, copy in _copies(site):
            found[copy.stamp][path] = len(copy.content)
        site.record("examined", view="backups", backups=len(found))
        return [
            Backup(stamp, made, made + BACKUPS_KEPT, sorted(sizes), sum(sizes.values()))
            for stamp, sizes in sorted(found.items(), reverse=True)
            if (made := moment_of(stamp))
        ]


def restore(*, site: Site, stamp: str, digest: str = "") -> plans.CleanupPlan:
    """Put back what one clean-up took, and keep whatever has been written since."""
    with site.guard("restore"):
        snapshot = read(site=site, view="restore")
        files = {file.path: file for file in (*site.place.old_copies().values(), *snapshot.files)}
        copies = [(path, copy) for path, copy in _copies(site) if copy.stamp == stamp]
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
        stamp = _new_stamp(site) if plan.picks else ""
        with site.changing():
            if plan.files:
                _change(site, plan, stamp)
        site.expire_copies()
        return stamp


def _change(site: Site, plan: plans.CleanupPlan, stamp: str) -> None:
    paths = [each["path"] for each in plan.files]
    entries = len(plan.picks or plan.restored)
    with site.unheld(paths):
        site.record("intended", paths, kind=plan.action, files=len(paths), entries=entries)
    done = Counter(files=0, entries=len(plan.restored), bytes=0)
    try:
        for change in plan.changes:
            with site.unheld([change.file.path]):
                pass
            freed = _rewrite(site, change, stamp)
            done.update(files=1, entries=0 if plan.restored else len(change.picks), bytes=abs(freed))
        for snapshot in plan.snapshots:
            if site.place.remove(snapshot):
                done.update(files=1, bytes=snapshot.size)
    except Problem as problem:
        if done["files"] and not site.rolls_back:
            saved = f", and are in the backup {stamp}" if stamp else ""
            problem.args = (
                f"{problem} {done['files']:,} of {len(paths):,} files were already changed{saved}.",
            )
        raise
    finally:
        if not site.rolls_back or done["files"] == len(paths):  # Or else it is all rolled back.
            site.record("done", paths, kind=plan.action, **done)


def _rewrite(site: Site, change: plans.FileChange, stamp: str) -> int:
    """Back up the very bytes that are replaced, under the file's lock. Returns the bytes freed."""
    path, freed = change.file.path, []
    saved: list[BackupCopy] = []

    def edit(before: bytes) -> bytes:
        after = change.on(before)
        if change.picks:
            removed = [plans.fingerprint(pick.entry.raw) for pick in change.picks]
            copy = BackupCopy(stamp, site.place.address(path), before, plans.fingerprint(after), removed)
            site.save_copy(path, copy)
            saved.append(copy)
        freed.append(len(before) - len(after))
        return after

    try:
        site.place.rewrite(path, edit)
    except Problem as problem:
        # The other writer may have been an erasure.
        for copy in saved if problem.code in (plans.Stale.code, "written_meanwhile") else ():
            site.discard_copy(path, copy)
        raise
    if not freed:
        raise plans.Stale
    return freed[0]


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
        site.check_holds([each["path"] for each in plan.files])
    except Refused as refusal:
        warnings.append(str(refusal))
    return plan


def _copies(site: Site) -> list[tuple[str, BackupCopy]]:
    """Each copy of one of the place's files, with that file's path."""
    unique = {(copy.stamp, site.place.path_at(copy.address)): copy for copy in site.stored_copies()}
    return [(path, copy) for (_, path), copy in unique.items() if path]


def _new_stamp(site: Site) -> str:
    taken, moment = {copy.stamp for _, copy in _copies(site)}, site.now()
    while stamp_of(moment) in taken:
        moment += timedelta(milliseconds=1)
    return stamp_of(moment)
