"""The text that a package would hold, read from the sources one item at a time, before any mask."""

from collections.abc import Iterator
from typing import NamedTuple

from console.desk.models import ErasureRequest
from console.desk.packages.contents import PackageItem, SourceContents
from console.desk.packages.redaction import Redactor
from memory.errors import NotFound
from memory.search import encodings
from memory.sources.base import CONTENT, Kind, Source, SourceError


class PackageText(NamedTuple):
    source: str
    entry: PackageItem
    text: str  # A file's name or content, or a conversation's line.

    @property
    def transcript(self) -> bool:
        return self.entry.item.kind == Kind.CONVERSATIONS


class PackageTexts:
    """Each pass reads afresh, so memory does not grow with the package."""

    def __init__(self, request: ErasureRequest, shares: list[SourceContents]) -> None:
        self._redactor, self._shares = Redactor(request), shares
        self.unread = {share.source.name for share in shares if share.notes}  # Sources, in whole or in part.
        self.binary: set[str] = set()  # The names of files in which text may be packed out of sight.

    def __iter__(self) -> Iterator[PackageText]:
        for share in self._shares:
            try:
                for entry in share.going(*CONTENT):
                    for text in self._of(share.source, entry):
                        yield PackageText(share.source.name, entry, text)
            except SourceError:
                self.unread.add(share.source.name)

    def _of(self, source: Source, entry: PackageItem) -> list[str]:
        if entry.item.kind == Kind.CONVERSATIONS:
            lines = (self._redactor.conversation(entry.ref, line) for line in source.export([entry.item]))
            return [encodings.decode(line)[0] for line in lines if line]
        try:
            data = self._redactor.file(entry.ref, source.read(entry.item))
        except NotFound:
            return []
        if data is None:
            return []
        text = encodings.decode(data)[0]
        if "\0" in text or text.startswith("%PDF"):
            self.binary.add(entry.item.name)
        return [entry.item.name, text]
