"""Recognising a person's names in the forms that Hermes and SQLite give them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memory import disk
from memory.health import entries
from memory.search import encodings
from memory.search.folding import Span, merged
from memory.search.matcher import Matcher
from memory.sources.base import SourceError
from memory.sources.kinds.hermes import database

_PROJECT = re.compile(r"project64=([\w-]+)", re.ASCII)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# SQLite puts nothing between a row's columns, so a name can be joined to a role, a category or a date.
_JOINS = re.compile(
    r"(user|assistant|system|memory|failure|correction|insight|preference|convention|tool-quirk"
    r"|[a-z](?=[A-Z])|.(?=\d{4}-\d\d-\d\d))"
)


class HermesMatcher(Matcher):
    """Also reads `project64`, and does not take part of a UUID for a name."""

    def __init__(self, matcher: Matcher) -> None:
        self._plain = matcher

    def finds(self, text: str) -> bool:
        return self._plain.finds(_without_uuids(text)) or bool(self._projects(text))

    def spans(self, text: str) -> list[Span]:
        return merged([*self._plain.spans(_without_uuids(text)), *self._projects(text)])

    def _projects(self, text: str) -> list[Span]:
        return [
            found.span(1)
            for found in _PROJECT.finditer(text)
            if self._plain.finds(entries.read(f"<!-- created=-, last=-, {found[0]} -->").project)
        ]

    def may_find(self, content: bytes) -> bool:
        if b"project64=" in content or self._plain.may_find(content):
            return True
        apart, uuids = re.subn(_UUID.pattern.encode(), b"\0", content)  # One may be joined to a name.
        return bool(uuids) and self._plain.may_find(apart)

    def among(self, values: Iterable[object]) -> list[str]:
        return [str(value) for value in values if value is not None and self.finds(str(value))]

    def in_file(self, path: Path) -> bool:
        """Whether a file of any format, a SQLite database included, holds one of the names."""
        content = disk.read(path)
        if b"\0" in content or self.may_find(content):  # The quick test minds where a word starts.
            text = encodings.decode(content)[0]
            if self.finds(text) or ("\0" in text and self.finds(_JOINS.sub(r"\1 ", text))):
                return True
        if content.startswith(b"SQLite format 3\0"):  # A long row is split between pages, perhaps mid-name.
            with suppress(SourceError), database.reading(path, frozen=True) as copy:
                tables = (each for each in copy.tables if not each.startswith(database.INDEXES))
                return any(self.among(row.values()) for table in tables for row in copy.select(table))
        return False


def _without_uuids(text: str) -> str:
    return _UUID.sub(lambda found: "\0" * len(found[0]), text)
