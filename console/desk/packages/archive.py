"""What a package's ZIP holds, and its manifest."""

import hashlib
import io
import json
import tempfile
from collections.abc import Generator, Iterator
from itertools import groupby
from typing import Any

from django.utils import timezone

from console.desk.models import ErasureRequest
from console.desk.packages import contents, cover, masks, readable, redaction
from console.desk.packages.contents import Out, PackageItem, SourceContents
from console.desk.packages.masking import Masker
from console.desk.packages.paths import Paths
from console.desk.packages.zipping import Zip
from memory import transcripts
from memory.identity.subject import Subject
from memory.sources.base import CONTENT, Kind, Source, SourceError
from memory.sources.findings import Code, Finding

FORMAT = "expunge-package/1"


class Archive:
    """Once `chunks` has ended, `manifest` says what went in."""

    def __init__(self, request: ErasureRequest, person: Subject, shares: list[SourceContents]) -> None:
        self.request, self.shares, self._zip = request, shares, Zip()
        self._masker = Masker(masks.stored(request))
        self.left_out = contents.left_out(shares)
        self.sources: list[dict[str, Any]] = [
            {
                "name": share.source.name,
                "label": share.source.label,
                **{kind.value: 0 for kind in CONTENT},
                "findings": [finding.dump() for finding in share.findings],
                "notes": share.notes,
            }
            for share in shares
        ]
        self.manifest: dict[str, Any] = {
            "format": FORMAT,
            "request": request.reference,
            "built_at": transcripts.timestamp(timezone.now()),
            "ids": list(map(self._masker.owner, person.ids)),
            "sources": self.sources,
            "files": self._zip.files,
        }
        self._redactor = redaction.Redactor(request)
        self.not_set: list[str] = []

    @property
    def _redactions(self) -> int:
        return self._redactor.blanked + self._masker.hidden

    @property
    def partial(self) -> bool:
        unread = self.left_out[Out.UNREAD] or any(source["notes"] for source in self.sources)
        return bool(unread or self.left_out[Out.RESTRICTED])

    def chunks(self) -> Generator[bytes, None, None]:
        # A ZIP takes one entry at a time, so the readable copy waits in files that have no name.
        with tempfile.TemporaryFile() as listing, tempfile.TemporaryFile() as body:
            copy = readable.ReadableCopy(self.request, listing, body)
            yield from self._memory(copy)
            size = sum(each.item.size for share in self.shares for each in share.going(Kind.CONVERSATIONS))
            yield from self._zip.add("conversations.jsonl", self._conversations(copy), size)
            self.left_out[Out.REDACTED.value] = self._redactions
            yield from self._zip.add("your-data.html", *copy.finish())
            self.manifest |= {
                "complete": not self.partial,
                "unread_sources": [source["name"] for source in self.sources if source["notes"]],
                "left_out": [
                    {"reason": why.value, "meaning": why.label, "count": self.left_out[why]}
                    for why in Out
                    if self.left_out[why]
                ],
            }
            self.not_set = cover.not_set(self.request.workspace, self.sources)
            sheet = cover.sheet(self.request, self.manifest, self.not_set)
            yield from self._zip.add("cover-sheet.html", [sheet])
            yield from self._zip.add("manifest.json", [json.dumps(self.manifest, indent=2).encode()])
        yield from self._zip.end()

    def _memory(self, copy: readable.ReadableCopy) -> Iterator[bytes]:
        paths = Paths("memory")
        copy.begin("memory")
        for share, tally in zip(self.shares, self.sources, strict=True):
            going = sorted(share.going(Kind.FILES, Kind.RECORDS), key=lambda entry: entry.item.identity)
            try:
                stored = share.source.read_each([entry.item for entry in going])
                for entry, content in zip(going, stored, strict=True):
                    before = self._redactions
                    item, data = entry.item, None if content is None else self._cleared(entry, content)
                    if data is None:
                        continue
                    place = {
                        "source": share.source.name,
                        "project": item.project,
                        "environment": item.environment,
                        "owner": self._masker.owner(entry.owner),
                    }
                    original = self._masker.name(item.name)
                    name = f"{original}.json" if item.kind == Kind.RECORDS else original
                    path = paths.place([*filter(None, place.values()), *name.split("/")])
                    facts = place | {"original_path": original, "untouched_template": item.is_template}
                    redacted = self._redactions > before
                    yield from self._zip.add(path, [data], len(data), redacted=redacted, **facts)
                    copy.file(item, original, path, data)
                    tally[item.kind] += 1
            except SourceError as error:
                _note_fault(tally, error)
            self.left_out[Out.UNREAD.value] += len(going) - tally["files"] - tally["records"]

    def _conversations(self, copy: readable.ReadableCopy) -> Iterator[bytes]:
        copy.begin("conversations")
        for share, tally in zip(self.shares, self.sources, strict=True):
            going = share.going(Kind.CONVERSATIONS)
            try:
                for line, shared in self._export(share.source, going):
                    copy.conversation(line, shared=shared)
                    tally["conversations"] += 1
                    yield line
            except SourceError as error:
                _note_fault(tally, error)
            self.left_out[Out.UNREAD.value] += len(going) - tally["conversations"]

    def _cleared(self, entry: PackageItem, content: bytes) -> bytes | None:
        data = self._redactor.file(entry.ref, content)
        return data and self._masker.file(data, entry.item.name)

    def _export(self, source: Source, entries: list[PackageItem]) -> Iterator[tuple[bytes, bool]]:
        """Each line, and whether it is from a shared channel."""
        # An export skips what was just deleted, so only a batch of one says whose line it is.
        runs = groupby(entries, lambda entry: (entry.ref if entry.redacted else "", bool(entry.shared)))
        for (ref, shared), run in runs:
            for line in source.export([entry.item for entry in run]):
                if kept := self._redactor.conversation(ref, line):
                    yield self._masker.conversation(kept), shared


def _note_fault(tally: dict[str, Any], error: SourceError) -> None:
    tally["findings"].append(Finding(Code.FAULT, detail=str(error)).dump())
    tally["notes"].append(str(error))


class Stream(io.RawIOBase):
    """Chunks as a file that can be read once, which any Django storage can save."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")
        self.sha256, self.length = hashlib.sha256(), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        piece, self._rest = self._rest[: len(buffer)], self._rest[len(buffer) :]
        buffer[: len(piece)] = piece
        self.sha256.update(piece)
        self.length += len(piece)
        return len(piece)
