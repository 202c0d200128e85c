"""Which rows refer to which: the declared foreign keys, and others that the values confirm."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from memory.sources.kinds.sql import names
from memory.sources.kinds.sql.discovery.samples import Sample
from memory.sources.kinds.sql.maps import EVERY, Field, Fields, Tie, Way, can_be_named, plain
from memory.sources.kinds.sql.rows import Reader, Values

PROBED = 40  # Values that are looked up in a table which was not read whole.
_MOST_PROBES = 12  # Tables in which one column's values are looked up.
_PERSONAL = {"user", "customer", "owner", "member", "author", "sender"}


class Reference(NamedTuple):
    table: str
    own: Fields
    parent: str
    theirs: Fields
    evidence: str
    declared: bool = False
    cascades: bool = False
    is_cleared: bool = False  # The row outlives its parent.
    where: tuple[tuple[Field, str], ...] = ()

    @property
    def tie(self) -> Tie:
        return Tie(Way.PARENT, self.own, self.parent, self.theirs, self.where, evidence=self.evidence)

    @property
    def is_to_another(self) -> bool:
        return any(names.is_for_another(each.name) for each in self.own)


def find(reader: Reader, samples: Mapping[str, Sample]) -> list[Reference]:
    """Returns them all, the declared ones first."""
    found = [
        Reference(
            key.table,
            plain(key.columns),
            key.parent,
            plain(key.parent_columns),
            "A declared key.",
            True,
            key.on_delete == "CASCADE",
            key.is_cleared,
        )
        for sample in samples.values()
        for key in sample.table.foreign_keys
        if key.parent in samples and all(map(can_be_named, (*key.columns, *key.parent_columns)))
    ]
    for sample in samples.values():
        declared = {each for key in sample.table.foreign_keys for each in plain(key.columns)}
        parents = [each for each in samples.values() if each is not sample and each.rows]
        found += _by_whole_key(reader, sample, parents, declared)
        for field in (each for each in sample.tokens if each not in declared):
            label = next(
                (each for each in sample.tokens if names.says_what_kind(each.name, field.name)), None
            )
            if label and not field.path and not sample.is_random(field):
                found += _by_label(reader, sample, field, label, samples)
            elif sample.is_random(field):
                found += _by_values(reader, sample, field, parents)
            elif not field.path or (
                EVERY not in field.path and names.stem(field.name) != names.singular(field.name)
            ):
                found += _by_name(reader, sample, field, parents)
    return found


def _by_values(reader: Reader, sample: Sample, field: Field, parents: list[Sample]) -> Iterator[Reference]:
    """Random values and addresses need no name to agree."""
    lengths, probes = {len(each) for each in sample.distinct(field)}, 0
    for parent in sorted(parents, key=lambda each: -names.refers_to(field.name, each.table.name)):
        for key in (each for each in parent.tokens if parent.is_unique(each) and parent.is_random(each)):
            if lengths.isdisjoint(map(len, parent.distinct(key))) or sample.has_addresses(
                field
            ) != parent.has_addresses(key):
                continue
            probes += not parent.whole
            if parent.whole or probes <= _MOST_PROBES:
                yield from confirmed(reader, sample, (field,), parent, (key,), least=0.3)


def _by_label(
    reader: Reader, sample: Sample, field: Field, label: Field, samples: Mapping[str, Sample]
) -> Iterator[Reference]:
    """For a column that refers to another table under each label. A label may itself be a row that names one."""
    parents = [each for each in samples.values() if each is not sample and each.rows]
    for value in sorted(sample.distinct(label))[:_MOST_PROBES]:
        said = [re.split(r"[\\:.]", value)[-1]]
        for key in (each for each in sample.table.foreign_keys if each.columns == (label.column,)):
            kinds = samples[key.parent].rows if key.parent in samples else ()
            row = next((each for each in kinds if each.one(Field(key.parent_columns[0])) == value), None)
            said = [" ".join(each for values in row.values.values() for each in values)] if row else []
        some = Sample(sample.table, [row for row in sample.rows if row.one(label) == value])
        for name in said:
            for each in _by_name(reader, some, field, parents, f"{name} id"):
                yield each._replace(where=((label, value),))


def _by_name(
    reader: Reader, sample: Sample, field: Field, parents: list[Sample], name: str = ""
) -> Iterator[Reference]:
    """Numbers and short codes are in many tables, so its name, or the one given, must point at just one."""
    named = Field(name) if name else field
    scored = [
        (score, parent, key)
        for parent in parents
        for key in parent.tokens
        if parent.is_unique(key) and (score := _likeness(sample, named, parent, key))
    ]
    people = [
        each
        for each in parents
        if names.is_of_people(each.table.name) or any(map(each.has_addresses, each.tokens))
    ]
    personal = not _PERSONAL.isdisjoint(names.stem(named.name)[-1:])
    if not scored and len(people) == 1 and personal:
        scored = [(1, people[0], each) for each in people[0].tokens if people[0].is_unique(each)]
    best = [each for each in scored if each[0] == max(score for score, *_ in scored)]
    found = [
        each
        for _, parent, key in best
        for each in confirmed(reader, sample, (field,), parent, (key,), least=0.8)
    ]
    if len({each.parent for each in found}) == 1:
        yield found[0]


def _likeness(sample: Sample, field: Field, parent: Sample, key: Field) -> int:
    # A full-text table numbers its rows as the table that it is named after does.
    if field.column == "rowid":
        return int(sample.table.name.startswith(parent.table.name) and parent.table.primary == (key.column,))
    same = (
        field.name.lower() == key.name.lower()
        and names.stem(key.name)
        and names.stem(key.name) != names.singular(key.name)
    )
    same = same or (
        field.name == key.name and parent.table.primary == (key.column,) and bool(names.stem(key.name))
    )
    return names.refers_to(field.name, parent.table.name) + bool(same)


def _by_whole_key(
    reader: Reader, sample: Sample, parents: list[Sample], declared: set[Field]
) -> Iterator[Reference]:
    """A key of several columns is followed whole, or not at all."""
    columns = [each for each in sample.tokens if not each.path]
    for parent in (each for each in parents if len(each.table.primary) > 1):
        own = [
            next((each for each in columns if _stands_for(each.column, key, parent.table.name)), None)
            for key in parent.table.primary
        ]
        if all(own) and not declared.issuperset(own):
            yield from confirmed(
                reader, sample, tuple(filter(None, own)), parent, plain(parent.table.primary), least=0.8
            )


def _stands_for(column: str, key: str, table: str) -> bool:
    return column == key if names.stem(key) else bool(names.refers_to(column, table))


def confirmed(
    reader: Reader, sample: Sample, own: Fields, parent: Sample, theirs: Fields, *, least: float
) -> list[Reference]:
    values = sorted({each for row in sample.rows for each in row.joined_by(own)})
    there: set[Values] = {each for row in parent.rows for each in row.joined_by(theirs)}
    if not parent.whole:
        values = values[:: max(len(values) // PROBED, 1)]
        there = {each for each, rows in reader.matching(parent.table.name, theirs, values).items() if rows}
    found = sum(each in there for each in values)
    if not found or found < len(values) * least:
        return []
    evidence = f"Not declared. {found} of the {len(values)} values tried are in {parent.table.name}."
    return [Reference(sample.table.name, own, parent.table.name, theirs, evidence)]
