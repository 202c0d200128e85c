"""Trying a map before it is connected: what it makes of each table, and what it finds for one person."""

from collections import Counter
from typing import NamedTuple

from memory.identity.subject import Subject
from memory.sources.findings import Code, sentences
from memory.sources.kinds.sql import names, passes
from memory.sources.kinds.sql.maps import Entry, Erase, Map
from memory.sources.kinds.sql.source import Sql

COUNTED = 10_000  # Rows of each table.
MAY_BE_KEPT = "If the law says that these must be kept, use `erase: keep` with a `ground` and a `reason`."


class TriedTable(NamedTuple):
    name: str
    entry: Entry
    rows: int | None  # Up to COUNTED. None if it cannot be read.
    theirs: int  # The person's rows.

    @property
    def size(self) -> str:
        if self.rows is None:
            return "unreadable"
        return f"{self.rows:,}{'+' * (self.rows == COUNTED)} row{'s' * (self.rows != 1)}"


class Trial(NamedTuple):
    tables: list[TriedTable]
    notes: list[str]  # What would be left, or would need a decision.


def run(source: Sql, subject: Subject) -> Trial:
    """Only reads. Raises SourceError."""
    listing = source.find(subject)
    theirs: Counter[str] = Counter()
    for item in listing.items:
        theirs[item.group] += item.messages or 1
    with source.reading() as resolver:
        reader = resolver.reader
        tables = [
            TriedTable(
                name,
                source.map[name],
                None if table.unreadable else passes.count(reader, table, COUNTED),
                theirs[name],
            )
            for name, table in reader.tables.items()
            if not (table.outside or table.is_index)
        ]
    doubts = (f"Staff would decide on “{doubt.name}”. {doubt.why}" for doubt in listing.doubts)
    findings = (each for each in listing.findings if each.code != Code.BY_TABLE)
    return Trial(tables, [*cautions(source.map), *doubts, *sentences(findings)])


def cautions(ties: Map) -> list[str]:
    deleted = (name for name, entry in ties.entries.items() if entry.is_tied and entry.erase == Erase.DELETE)
    money = ", ".join(filter(names.is_about_money, deleted))
    return [f"It deletes from {money}. {MAY_BE_KEPT}"] if money else []
