"""The map: how each table's rows are tied to a person, and what an erasure does to them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from memory.sources.base import SourceError
from memory.sources.kinds.sql.catalog import Table
from memory.sources.support import patterns

ARROW, EVERY = "->", "*"


class Field(NamedTuple):
    """A column or, with a path, a value in the JSON that the column holds."""

    column: str
    path: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Field":
        column, *path = (each.strip() for each in text.split(ARROW))
        return cls(column, tuple(path))

    def __str__(self) -> str:
        return ARROW.join([self.column, *self.path])

    @property
    def name(self) -> str:
        """Its last step that has a name."""
        return next(each for each in reversed([self.column, *self.path]) if each != EVERY)


Fields = tuple[Field, ...]


def plain(columns: tuple[str, ...]) -> Fields:
    return tuple(map(Field, columns))


def can_be_named(name: str) -> bool:
    """Whether a column's or a JSON key's name can be written as a field."""
    return bool(name) and ARROW not in name and name == name.strip()


class Way(StrEnum):
    """How a tie leads to a person."""

    COLUMN = "column"
    CHILDREN = "children"
    SAME = "same"
    PARENT = "parent"


@dataclass(frozen=True)
class Tie:
    way: Way
    own: Fields
    table: str = ""  # With `theirs`, the rows that it joins.
    theirs: Fields = ()
    where: tuple[tuple[Field, str], ...] = ()  # It holds only for rows with these values.
    pattern: str = ""
    # Values that are no person, such as the assistant's name. A final * is any ending.
    ignore: tuple[str, ...] = ()
    skip_random: bool = False  # Nor is a UUID or a random token.
    fallback: bool = False  # It counts only where the others give nobody.
    evidence: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)

    @property
    def turn(self) -> int:
        """A row's ties are asked in turns. The first turn that gives someone decides whose the row is."""
        return 3 if self.fallback else {Way.COLUMN: 0, Way.CHILDREN: 1, Way.SAME: 1, Way.PARENT: 2}[self.way]

    @cached_property
    def patterns(self) -> list[patterns.Pattern]:
        return patterns.several(self.pattern)

    def __str__(self) -> str:
        own = ", ".join(map(str, self.own))
        said = {
            Way.COLUMN: f"{own} fits {self.pattern}" if self.pattern else f"{own} names the person",
            Way.SAME: f"rows with the same {own} go together",
            Way.PARENT: f"{own} leads to {self.table}",
            Way.CHILDREN: f"it is the parent of their rows in {self.table}",
        }[self.way]
        said += "".join(f", where {name} is {value}" for name, value in self.where)
        return f"failing that, {said}" if self.fallback else said


@dataclass(frozen=True)
class Conversation:
    """How a table's rows read as a transcript."""

    id: Field
    order: Field | None = None
    messages: Field | None = None  # Where a row holds several. `role` and `text` then start at each of them.
    role: Field | None = None
    text: Field | None = None
    user: Field | None = None  # With `assistant`, for a row that holds one exchange.
    assistant: Field | None = None
    expires_with: tuple[str, ...] = ()  # The tables whose rows a retention rule takes along with it.


class Erase(StrEnum):
    DELETE = "delete"
    BLANK = "blank"
    KEEP = "keep"
    SHARED = "shared"
    IMPERSONAL = "no personal data"
    UNEXPLAINED = "unexplained"


@dataclass(frozen=True)
class Entry:
    """What the map says of one table."""

    erase: Erase = Erase.UNEXPLAINED
    ties: tuple[Tie, ...] = ()
    columns: tuple[str, ...] = ()  # To blank.
    ground: str = ""
    reason: str = ""
    conversation: Conversation | None = None
    date: Field | None = None
    memory: bool = False  # Its rows expire under a retention rule for memory.
    hide: tuple[str, ...] = ()
    line: int = field(default=0, compare=False)

    @property
    def is_tied(self) -> bool:
        return bool(self.ties or self.conversation)

    @property
    def is_nobodys(self) -> bool:
        return self.erase in (Erase.SHARED, Erase.IMPERSONAL)

    @property
    def tie_fields(self) -> list[Field]:
        """All that decides whose a row is."""
        fields = [each for tie in self.ties for each in (*tie.own, *dict(tie.where))]
        return list(dict.fromkeys([*fields, *([self.conversation.id] if self.conversation else [])]))


_UNEXPLAINED = Entry()


@dataclass(frozen=True)
class Map:
    entries: Mapping[str, Entry]

    def __getitem__(self, table: str) -> Entry:
        return self.entries.get(table, _UNEXPLAINED)

    def joins_to(self, table: str) -> Iterator[tuple[str, Tie]]:
        """The ties that lead to this table, each after the name of the table that has it."""
        return (
            (name, tie) for name, entry in self.entries.items() for tie in entry.ties if tie.table == table
        )

    def reached_from(self, table: str) -> Iterator[Entry]:
        """Its own entry, and that of each table which its ties lead to in any number of steps."""
        waiting, seen = [table], {table, ""}
        while waiting:
            yield (entry := self[waiting.pop()])
            waiting += (more := {tie.table for tie in entry.ties} - seen)
            seen |= more

    def can_name_a_user(self, table: str) -> bool:
        """False where its ties give at most a conversation's ID, which a link must tie to someone."""
        return any(
            tie.way == Way.COLUMN and (not tie.pattern or "{id}" in tie.pattern)
            for entry in self.reached_from(table)
            for tie in entry.ties
        )

    def check(self, tables: Mapping[str, Table]) -> None:
        """Raises SourceError, with the line, where the map does not fit the database."""
        for name, entry in self.entries.items():
            if entry.is_tied:
                for fault, line in _faults(name, entry, tables):
                    raise SourceError(f"Line {line} of its map does not fit the database: {fault}.")


def _faults(name: str, entry: Entry, tables: Mapping[str, Table]) -> Iterator[tuple[str, int]]:
    table = tables.get(name)
    if table is None or table.outside:
        yield f"there is no table {name}", entry.line
        return
    if table.unreadable:
        yield f"the table {name} cannot be read ({table.unreadable})", entry.line
    named = [(name, each, tie.line) for tie in entry.ties for each in (*tie.own, *dict(tie.where))]
    named += [(tie.table, each, tie.line) for tie in entry.ties if tie.table in tables for each in tie.theirs]
    more = [entry.date, *plain(entry.columns), *plain(entry.hide)]
    if talk := entry.conversation:
        more += [talk.id, talk.order, talk.user, talk.assistant]
        more += [talk.messages] if talk.messages else [talk.role, talk.text]
    for where, each, line in [*named, *((name, each, entry.line) for each in more if each)]:
        if each.column not in tables[where].columns and not tables[where].unreadable:
            yield f"{where} has no column {each.column}", line
    naming = {tie.own[0].column for tie in entry.ties if tie.way == Way.COLUMN and entry.columns}
    keys = (key for other in tables.values() for key in other.foreign_keys if key.parent == name)
    fixed = {*table.key, *(each for key in keys for each in key.parent_columns)}
    for column in set(entry.columns) & fixed:
        yield f"{column} is a key of {name}, so it cannot be blanked", entry.line
    for column in naming - fixed - set(entry.columns):
        yield f"{column} would still name the person, so it must be among the columns to blank", entry.line
