"""The bounded part of each table that discovery reads: some rows from each end, and the example's own."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from memory.identity import identifiers, uuids
from memory.sources.kinds.sql import content, names
from memory.sources.kinds.sql.catalog import DIGEST, Family, Table
from memory.sources.kinds.sql.maps import EVERY, Field, can_be_named, plain
from memory.sources.kinds.sql.rows import Reader, Row, as_text, parsed
from memory.sources.kinds.sql.secrets import words

ROWS = 400  # Of each table.
EXAMPLE_ROWS = 100
MAX_JSON = 200_000  # Characters. A longer value is not looked into.
_LEAVES, _DEPTH, _TOKEN = 150, 7, 200
PROSE = " "  # Stands for any text that is too long, or has too many words, to be an ID.
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?")
SEPARATORS = ":/|#_-."


@dataclass
class Sample:
    table: Table
    rows: list[Row] = field(default_factory=list)
    whole: bool = True  # The table has no other rows.
    problem: str = ""

    @cached_property
    def values(self) -> dict[Field, Counter[str]]:
        found: dict[Field, Counter[str]] = defaultdict(Counter)
        for row in self.rows:
            for each, values in row.values.items():
                found[each].update(values)
        return {
            each: counts
            for each, counts in found.items()
            if counts and each.column != DIGEST and can_be_named(each.column)
        }

    @cached_property
    def tokens(self) -> list[Field]:
        """The fields that could hold a key or an ID."""
        return [
            each
            for each, counts in self.values.items()
            if counts[PROSE] <= counts.total() / 5 and not self.is_time(each)
        ]

    @cached_property
    def labelled(self) -> list[Field]:
        """The other fields in which an ID could stand under a label, as in a table of keys and values."""
        has_labels = any(names.is_a_label(each.name) and not each.path for each in self.tokens)
        mixed = (each for each in self.values if each not in self.tokens and not each.path)
        return [each for each in mixed if has_labels and names.holds_anything(each.name)]

    def is_by_the_business(self, row: Row) -> bool:
        """Whether a column such as `role` or `author_type` says that the assistant or the staff wrote it."""
        said = (row.one(each) for each in self.tokens if words(each.name)[-1:] in (["role"], ["type"]))
        return any(content.role_of(each) not in ("", "user") or names.is_for_staff(each) for each in said)

    def distinct(self, each: Field) -> set[str]:
        return self.values.get(each, Counter()).keys() - {PROSE, ""}

    def is_time(self, each: Field) -> bool:
        return all(map(_TIME.fullmatch, self.values[each]))

    def is_unique(self, each: Field) -> bool:
        return not each.path and (each.column,) in self.table.unique

    def is_random(self, each: Field) -> bool:
        """Whether two of its values are equal only because they are the same thing."""
        values = list(self.distinct(each))[:50]
        return bool(values) and sum(map(is_telling, values)) >= len(values) * 0.8

    def has_addresses(self, each: Field) -> bool:
        values = list(self.distinct(each))[:50]
        return bool(values) and sum(map(identifiers.is_address, values)) >= len(values) * 0.8


def is_telling(value: str) -> bool:
    return uuids.is_random(value) or identifiers.is_address(value)


def take(reader: Reader, table: Table, examples: Collection[str]) -> Sample:
    """Reads a table's two ends by its key and, if there is more, passes over it once for the examples."""
    sample, seen = Sample(table), set[object]()
    statement = reader.whole(table.name).execution_options(yield_per=50)
    key = [] if DIGEST in table.key else [table.clause.c[name] for name in table.key]

    def read(query: sa.Select[Any]) -> int:
        count = 0
        with reader.errors(table.name):
            for page in reader.connection.execute(query).partitions():
                for row, columns in reader.split(table.name, page):
                    count += 1
                    if row.key not in seen:
                        seen.add(row.key)
                        row.values |= _flattened(columns)
                        sample.rows.append(row)
        return count

    half = ROWS // 2 if key else ROWS
    if read(statement.order_by(*key).limit(half)) == half:
        if key:
            read(statement.order_by(*(each.desc() for each in key)).limit(half))
        sample.whole = bool(key) and len(sample.rows) < ROWS
    if not sample.whole and (tests := list(_may_hold(reader, Sample(table, list(sample.rows)), examples))):
        read(statement.where(sa.or_(*tests)).limit(EXAMPLE_ROWS))
    return sample


def _may_hold(reader: Reader, sample: Sample, examples: Collection[str]) -> Iterator[sa.ColumnElement[bool]]:
    """Yields tests for the rows in which an example is a whole value, or stands between separators."""
    name, declared = sample.table.name, {each for key in sample.table.foreign_keys for each in key.columns}
    in_json = {each.column for each in sample.tokens if each.path}
    empty = [each for each in plain(reader.readable(name)) if each not in sample.values]
    for each in (
        *sample.tokens,
        *sample.labelled,
        *filter(lambda each: names.is_for_a_person(each.column), empty),
    ):
        values = sample.distinct(each)
        if each.path or each.column in declared or (values and all(map(names.is_no_person, values))):
            continue
        family = sample.table.columns[each.column].family
        if examples and (
            family != Family.INTEGER or names.is_for_a_person(each.column) or sample.is_unique(each)
        ):
            yield reader.among(name, (each,), [(one,) for one in examples])
        bare = [identifiers.UUID_FORM.sub("u", value) for value in values]
        for mark in (
            mark for mark in SEPARATORS if family == Family.TEXT and any(mark in value for value in bare)
        ):
            forms = [[[one + mark, ""], ["", mark + one], ["", mark + one + mark, ""]] for one in examples]
            yield reader.like(name, each, [form for some in forms for form in some])
    for column in in_json if examples else ():
        quoted = [["", f'"{one}{end}', ""] for one in examples for end in ('"', "\\", ":")]
        numbers = [
            ["", f":{gap}{one}{end}", ""]
            for one in examples
            if one.isdecimal()
            for gap in ("", " ")
            for end in ",}"
        ]
        yield reader.like(name, Field(column), [*quoted, *numbers])


def _flattened(columns: dict[str, Any]) -> dict[Field, tuple[str, ...]]:
    found: dict[Field, list[str]] = defaultdict(list)
    for name, value in columns.items():
        inner = parsed(value) if not isinstance(value, str | bytes) or len(value) <= MAX_JSON else value
        leaves = _leaves(inner, ()) if isinstance(inner, dict | list) else [((), value)]
        for count, (path, leaf) in enumerate(leaves):
            if count > _LEAVES * 10 or len(found) > _LEAVES + len(columns):
                break
            if (
                leaf is not None
                and not (path and isinstance(leaf, bool))
                and len(found.get(Field(name, path), ())) < 20
            ):
                found[Field(name, path)].append(_token(leaf, Field(name, path)))
    return {each: tuple(values) for each, values in found.items()}


def _leaves(value: Any, path: Sequence[str]) -> Iterator[tuple[tuple[str, ...], Any]]:
    inner = parsed(value)
    if not isinstance(inner, dict | list):
        yield tuple(path), value
    elif len(path) < _DEPTH:
        for key, each in inner.items() if isinstance(inner, dict) else ((EVERY, each) for each in inner):
            # A key that is itself an ID says nothing of the shape, and must not get into the map.
            varies = re.search(r"\d{2}|@|^\d", key) or uuids.is_random(key)
            if can_be_named(key):
                yield from _leaves(each, (*path, EVERY if varies else key))


def _token(value: Any, field: Field) -> str:
    if isinstance(value, bytes) and len(value) > 32:
        return PROSE
    text = as_text(value)
    spaced = re.search(r"\s", text.strip()) and not _TIME.fullmatch(text)
    prose = len(text) > _TOKEN or (spaced and not names.is_a_persons_id(field.name))  # Such as `Ana Lima`.
    return PROSE if prose else sys.intern(text)
