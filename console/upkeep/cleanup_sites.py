"""A place, with the connected sources that it is part of: their roles, holds and logs apply to it."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from console.accounts.guard import action, guard, named
from console.accounts.roles import May
from console.audit import checkpoints, log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import holds
from console.upkeep import backups
from console.upkeep.claims import Claim, names_of
from memory.cleanup import on_disk
from memory.cleanup.base import Place
from memory.cleanup.disk_backups import BackupCopy, BackupFolder
from memory.cleanup.site import Site, Step
from memory.errors import NotFound, Refused
from memory.models import SourceConfig, Workspace
from memory.sources import registry
from memory.sources.abilities import HasPlaces
from memory.sources.base import Source, SourceError

LISTED = 50
HELD = "A legal hold covers this memory, so it cannot be changed."
OWED = "Its owner is owed a copy of this memory, so it cannot be changed until that is delivered."
_ACTIONS = {
    "report": named("cleanup.report", "Open a memory health report"),
    "limits": named("cleanup.limits", "See memory limits"),
    "entries": named("cleanup.entries", "List memory entries"),
    "backups": named("cleanup.backups", "List clean-up backups"),
    "trim": named("cleanup.trim", "Trim memory"),
    "dedupe": named("cleanup.dedupe", "Remove duplicate memory"),
    "prune": named("cleanup.prune", "Prune memory"),
    "restore": named("cleanup.restore", "Restore memory"),
}
_EVENTS = {"examined": Event.MEMORY_EXAMINED, "intended": Event.CLEANUP_INTENDED, "done": Event.CLEANED_UP}


class ConnectedSite(Site):
    def __init__(self, place: Place, claims: tuple[Claim, ...]) -> None:
        super().__init__(place)
        self.claims = claims
        self.purpose = ""  # Why someone reads it in the browser.
        self.rolls_back = any(claim.source.local for claim in claims)

    def now(self) -> datetime:
        return timezone.now()

    @contextmanager
    def guard(self, action: str) -> Iterator[None]:
        with ExitStack() as guards:
            for claim in self.claims:
                guards.enter_context(guard(claim.actor, May.RETAIN, _ACTIONS[action]))
            yield

    def record(self, step: Step, paths: Iterable[str] = (), **details: Any) -> None:
        self.log(_EVENTS[step], paths, **details)

    def log(self, event: Event, paths: Iterable[str] = (), **details: Any) -> None:
        details |= {"purpose": self.purpose} if self.purpose else {}
        addresses = [self.place.address(path) for path in paths]
        for claim in self.claims:
            owners = {self.place.label.owner} - {""} or {
                item.owner for item in map(claim.item, addresses[: log.MAX_SUBJECTS]) if item
            }
            subjects = claim.actor.workspace.pseudonyms(names_of(claim.source, owners))
            log.record(claim.actor, event, subjects=subjects, source=claim.source.name, **details)

    def check_holds(self, paths: list[str]) -> list[holds.ActiveHolds]:
        in_force = [holds.ActiveHolds(claim.actor.workspace, claim.source) for claim in self.claims]
        for claim, each in zip(self.claims, in_force, strict=True):
            addresses = map(self.place.address, paths if each else ())
            items = list(filter(None, map(claim.item, addresses)))
            if any(map(each.covers, items)):
                raise Refused(HELD, code="held")
            if any(map(each.owes, items)):
                raise Refused(OWED, code="copy_owed")
        return in_force

    @contextmanager
    def unheld(self, paths: list[str]) -> Iterator[None]:
        in_force = self.check_holds(paths)
        with transaction.atomic() if in_force else nullcontext():
            if not all(each.unchanged() for each in in_force):
                raise Refused("A legal hold has just been placed. Preview the clean-up again.", code="held")
            yield

    @contextmanager
    def changing(self) -> Iterator[None]:
        for claim in self.claims:
            checkpoints.refuse_if_restored(claim.actor.workspace)
        with transaction.atomic() if self.rolls_back else nullcontext():
            yield

    def stored_copies(self) -> list[BackupCopy]:
        return super().stored_copies() + backups.copies(self.claims)

    def save_copy(self, path: str, copy: BackupCopy) -> None:
        folder = self.place.backup_folder(path)
        owned = [(claim, item) for claim in self.claims if (item := claim.item(copy.address))]
        if folder and (folder.erasable or not owned):
            folder.save(copy)
        else:
            backups.save(owned, copy)

    def discard_copy(self, path: str, copy: BackupCopy) -> None:
        super().discard_copy(path, copy)
        backups.discard(self.claims, copy)

    def expire_copies(self) -> None:
        super().expire_copies()
        for workspace in {claim.actor.workspace for claim in self.claims}:
            if not checkpoints.restored(workspace):
                backups.expire(workspace)

    def may_expire(self, old: list[tuple[BackupFolder, BackupCopy]]) -> list[tuple[BackupFolder, BackupCopy]]:
        if any(checkpoints.restored(claim.actor.workspace) for claim in self.claims):
            return []  # It may have forgotten a hold.
        in_force = [
            (claim, holds.ActiveHolds(claim.actor.workspace, claim.source, copies=False))
            for claim in self.claims
        ]

        def held(copy: BackupCopy) -> bool:
            return any((item := claim.item(copy.address)) and each.covers(item) for claim, each in in_force)

        due = [(folder, copy) for folder, copy in old if not held(copy)]
        if due and in_force:
            with transaction.atomic():
                if not all(each.unchanged() for _, each in in_force):
                    return []
                self.log(Event.BACKUPS_DELETED, reason="expired", files=len(due))
        return due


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
def find(*, actor: Actor, source: str, key: str) -> ConnectedSite:
    named = registry.named(actor.workspace, source)
    for place in places_of(actor.workspace, named, key=key, limit=1) if key else ():
        return ConnectedSite(place, (Claim(actor, named),))
    raise NotFound("That memory is no longer there.")


def places_of(workspace: Workspace, source: Source, *, limit: int, key: str = "") -> list[Place]:
    if not isinstance(source, HasPlaces):
        return []
    return source.places(limit=limit, key=key, hasher=workspace.hasher(f"place:{source.name}"))


def at(path: Path | None, actor_in: Callable[[Workspace], Actor]) -> ConnectedSite:
    """Returns the site at a typed path, with a claim for each connected source that overlaps it."""
    rows = SourceConfig.objects.filter(workspace__deleted_at=None).select_related("workspace")
    built = ((row.workspace, registry.build(row)) for row in rows.order_by("pk"))
    sources = [(workspace, each, each.folders()) for workspace, each in built if isinstance(each, HasPlaces)]
    place = on_disk.at(path, [folder for *_, folders in sources for folder in folders])
    extent = place.extent()
    claims = (
        Claim(actor_in(workspace), source)
        for workspace, source, folders in sources
        if any(ours.is_relative_to(its) or its.is_relative_to(ours) for ours in extent for its in folders)
    )
    return ConnectedSite(place, tuple(claims))


def expire_backups(workspace: Workspace) -> None:
    if checkpoints.restored(workspace):  # It may have forgotten a hold.
        return
    backups.expire(workspace)
    for source in (each for each in registry.connected(workspace) if isinstance(each, HasPlaces)):
        try:
            for folder in filter(lambda each: each.is_dir(), source.folders()[:1]):
                # By its path, since another workspace may have connected the same folder, and hold it.
                at(folder, Actor.system).expire_copies()
        except SourceError as error:
            logging.getLogger(__name__).warning("The backups of %s were not expired: %s", source.name, error)
