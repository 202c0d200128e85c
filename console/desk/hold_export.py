"""A ZIP of all that a hold covers, with every version that was kept since it was placed."""

import base64
import json
from collections.abc import Iterator
from typing import Any

from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.packages.paths import Paths
from console.desk.packages.zipping import Zip
from console.erasure import holds
from console.erasure.models import Hold
from memory import transcripts
from memory.errors import NotFound
from memory.sources.base import CONTENT, Item, Kind, SourceError
from memory.sources.holdings import Holding

FORMAT = "expunge-hold/1"
_SUFFIXES = {Kind.FILES: "", Kind.CONVERSATIONS: ".jsonl", Kind.RECORDS: ".json"}


class HoldExport:
    """Once `chunks` has ended, `gaps` has each source that could not give all that it holds."""

    def __init__(self, hold: Hold, holdings: list[Holding]) -> None:
        self.hold, self._holdings, self._zip = hold, holdings, Zip()
        self.gaps = {each.source.name: each.notes for each in holdings if not each.complete}

    @property
    def files(self) -> list[dict[str, Any]]:
        return [each for each in self._zip.files if "source" in each]

    def chunks(self) -> Iterator[bytes]:
        paths = Paths("current")
        for holding in self._holdings:
            try:
                yield from self._current(holding, paths)
            except SourceError as error:
                self.gaps.setdefault(holding.source.name, []).append(str(error))
        yield from self._versions(Paths("versions"))
        manifest = {
            "format": FORMAT,
            "hold": self.hold.reference,
            "id": self.hold.identifier,
            "placed_at": transcripts.timestamp(self.hold.placed_at),
            "made_at": transcripts.timestamp(timezone.now()),
            "complete": not self.gaps,
            "unread_sources": self.gaps,
            "files": self.files,
        }
        yield from self._zip.add("manifest.json", [json.dumps(manifest, indent=2).encode()])
        yield from self._zip.end()

    def _current(self, holding: Holding, paths: Paths) -> Iterator[bytes]:
        source = holding.source
        items = [item for item in holding.listing.items if item.kind in CONTENT and not item.unconfirmed]
        for item, owner in zip(items, holding.name_owners(items), strict=True):
            if (content := _content(holding, item)) is not None:
                place = {
                    "source": source.name,
                    "project": item.project,
                    "environment": item.environment,
                    "owner": owner,
                }
                path = paths.place(
                    [
                        *filter(None, place.values()),
                        item.kind,
                        *f"{item.name}{_SUFFIXES[item.kind]}".split("/"),
                    ]
                )
                yield from self._zip.add(
                    path, [content], len(content), name=item.name, kind=item.kind, **place
                )

    def _versions(self, paths: Paths) -> Iterator[bytes]:
        for pk in list(self.hold.versions.values_list("pk", flat=True)):
            for version in self.hold.versions.filter(pk=pk):
                copy, at = version.copy, version.replaced_at
                place: dict[str, Any] = {"source": "builtin"} | {
                    key: copy[key] for key in ("project", "environment", "owner")
                }
                path = paths.place([f"{at:%Y%m%dT%H%M%S}-{pk}", *place.values(), *copy["path"].split("/")])
                times: dict[str, Any] = {
                    "updated_at": copy["updated_at"],
                    "replaced_at": transcripts.timestamp(at),
                }
                yield from self._zip.add(
                    path,
                    [base64.b64decode(copy["content"])],
                    name=copy["path"],
                    kind=Kind.FILES,
                    **place,
                    **times,
                )


@action(May.HOLD, "hold_export.export", "Download held data")
def export(*, actor: Actor, reference: str) -> HoldExport:
    """Restricted conversations are included, since a hold is a legal duty."""
    hold = holds.find(actor, reference)
    holdings = holds.holdings(hold)
    counts = {"items": sum(len(each.listing.items) for each in holdings), "versions": hold.versions.count()}
    holds.record(actor, hold, Event.HOLD_EXPORTED, basis="legal_duty", **counts)
    return HoldExport(hold, holdings)


def _content(holding: Holding, item: Item) -> bytes | None:
    try:
        if item.kind == Kind.CONVERSATIONS:
            return b"".join(holding.source.export([item])) or None
        return holding.source.read(item)
    except NotFound:
        return None
