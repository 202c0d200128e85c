"""A scope of the built-in store."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from django.db.models import Sum

from memory.cleanup.base import TEXT, Place, PlaceLabel, note
from memory.health import plans
from memory.health.snapshot import File, MeasuredFile, Snapshot
from memory.models import MemoryFile, MemoryScope, Workspace
from memory.sources.base import Item, Kind
from memory.store import content

if TYPE_CHECKING:
    from memory.sources.kinds.builtin import Builtin


class StoreScope(Place):
    def __init__(self, source: "Builtin", label: PlaceLabel) -> None:
        self._source, self.label = source, label

    def snapshot(self) -> Snapshot:
        rows = MemoryFile.objects.filter(scope=int(self.label.key)).order_by("path")
        found = [
            note(path, data) if path.lower().endswith(TEXT) else MeasuredFile(path, len(data), "other")
            for path, data in content.read_files(rows, "path")
        ]
        return Snapshot(
            [each for each in found if isinstance(each, File)],
            [each for each in found if isinstance(each, MeasuredFile)],
        )

    def rewrite(self, path: str, edit: Callable[[bytes], bytes]) -> None:
        item = self._source.item_at(self.address(path))
        if item is None:
            raise plans.Stale
        self._source.rewrite(item, edit)

    def address(self, path: str) -> str:
        return f"{self.label.key}/{path}"

    def path_at(self, address: str) -> str | None:
        key, _, path = address.partition("/")
        return path if key == self.label.key else None


def largest(source: "Builtin", workspace: Workspace, key: str, limit: int) -> list[Place]:
    scopes = MemoryScope.objects.filter(owner__workspace=workspace)
    if key:
        scopes = scopes.filter(pk=int(key) if key.isdecimal() and len(key) < 19 else 0)
    totals = MemoryFile.objects.filter(scope__in=scopes).values_list("scope").annotate(total=Sum("size"))
    sizes = dict(totals.order_by("-total", "scope")[:limit])
    rows = scopes.filter(pk__in=sizes).values_list("pk", "owner__key", "project", "environment")
    labels = {
        pk: PlaceLabel(str(pk), owner, project, environment, sizes[pk])
        for pk, owner, project, environment in rows
    }
    return [StoreScope(source, labels[pk]) for pk in sizes if pk in labels]


def item_at(workspace: Workspace, address: str) -> Item | None:
    key, _, path = address.partition("/")
    rows = MemoryFile.objects.filter(scope=int(key), scope__owner__workspace=workspace, path=path)
    columns = ("scope__owner__key", "scope__project", "scope__environment", "pk", "updated_at")
    for owner, project, environment, pk, updated in rows.values_list(*columns):
        return Item(Kind.FILES, owner, project, environment, path, str(pk), updated_at=updated)
    return None
