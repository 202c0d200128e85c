"""A place, with the connected sources that it is part of: their roles, holds and logs apply to it."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from django.utils import timezone

from console.accounts.guard import guard, named
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from memory.cleanup import on_disk
from memory.cleanup.base import Place
from memory.models import SourceConfig, Workspace
from memory.sources import registry
from memory.sources.abilities import HasPlaces
from memory.sources.base import Item, Source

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


class Claim(NamedTuple):
    """A connected source that a place is part of, and who is acting in its workspace."""

    actor: Actor
    source: Source

    def item(self, address: str) -> Item | None:
        """Returns the source's item for a file, or None if the file is not the source's."""
        assert isinstance(self.source, HasPlaces)
        found = self.source.item_at(address)
        return found if found or self.source.local else self.source.item_at(os.path.realpath(address))


@dataclass(frozen=True)
class Site:
    place: Place
    claims: tuple[Claim, ...] = ()  # Empty for a place that is not connected.
    purpose: str = ""  # Why someone reads it in the browser.

    def today(self) -> date:
        return timezone.now().date()  # Hermes' dates are UTC days.

    @contextmanager
    def guard(self, name: str) -> Iterator[None]:
        with ExitStack() as guards:
            for claim in self.claims:
                guards.enter_context(guard(claim.actor, May.RETAIN, _ACTIONS[name]))
            yield

    def record(self, event: Event, paths: Iterable[str] = (), **details: Any) -> None:
        details |= {"purpose": self.purpose} if self.purpose else {}
        addresses = [self.place.address(path) for path in paths]
        for claim in self.claims:
            owners = {self.place.label.owner} - {""} or {
                item.owner for item in map(claim.item, addresses[: log.MAX_SUBJECTS]) if item
            }
            subjects = claim.actor.workspace.pseudonyms(names_of(claim.source, owners))
            log.record(claim.actor, event, subjects=subjects, source=claim.source.name, **details)


def names_of(source: Source, owners: set[str]) -> set[str]:
    return owners.union(*source.names(owners).values()) if owners else set()


def at(path: Path | None, actor_in: Callable[[Workspace], Actor] | None) -> Site:
    """Returns the site at a typed path. Without `actor_in` there is no database, so nothing is connected."""
    if actor_in is None:
        return Site(on_disk.at(path))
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
    return Site(place, tuple(claims))
