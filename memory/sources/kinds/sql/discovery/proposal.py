"""From a database's address and an example to a proposed map, with the links that it could offer."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import sqlalchemy as sa

from memory.errors import Invalid
from memory.identity import identifiers
from memory.sources.base import SourceError
from memory.sources.kinds.sql import catalog, map_file, names, secrets
from memory.sources.kinds.sql.discovery import conversations, samples
from memory.sources.kinds.sql.discovery.samples import PROSE, Sample
from memory.sources.kinds.sql.discovery.ties import Grower
from memory.sources.kinds.sql.maps import EVERY, Entry, Erase, Field, Map, Way
from memory.sources.kinds.sql.rows import Reader
from memory.sources.kinds.sql.trial import MAY_BE_KEPT, cautions
from memory.sources.support import sql

SECONDS = 60  # For one statement.
MAX_TABLES = 1000
MAX_EXAMPLES = 10
_HEADER = (
    "How this database’s rows are tied to people. Read it before you connect it: an erasure deletes what it ties.",
    "While a table that is `unexplained` has rows, no erasure is complete. Give it ties, or mark it `shared` or",
    "`no personal data`. Both are still searched.",
)


class OfferedLink(NamedTuple):
    name: str
    from_kind: str
    to_kind: str
    query: str


@dataclass(frozen=True)
class Proposal:
    map: Map
    text: str
    found: bool  # Whether any table holds an example.
    to_explain: list[str]  # The tables that have rows, and that it does not explain.
    links: list[OfferedLink]

    @property
    def cautions(self) -> list[str]:
        return cautions(self.map)


def discover(url: str, examples: Iterable[str], schema: str = "") -> Proposal:
    """Only reads. Raises Invalid for a wrong address or example, and SourceError if the database cannot be read."""
    try:
        database = sql.Database(sql.clean_url(url.strip(), mysql=True), schema, seconds=SECONDS)
    except ValueError as error:
        raise Invalid(str(error), field="url") from None
    wanted = sorted({_as_stored(each) for each in examples if each.strip()})
    if len(wanted) > MAX_EXAMPLES:
        raise Invalid(f"Give at most {MAX_EXAMPLES} examples. One is usually enough.", field="example")
    with database.open() as connection:
        tables = catalog.read(connection, one_schema=bool(schema))
    ours = {name: table for name, table in tables.items() if not (table.outside or table.is_index)}
    if len(ours) > MAX_TABLES:
        raise Invalid(
            f"It has {len(ours):,} tables, and discovery reads at most {MAX_TABLES:,}. Name one schema."
        )
    read = {name: _sample(database, tables, table, wanted) for name, table in ours.items()}
    with database.open_briefly() as connection:
        reader = Reader(connection, tables, Map({}))
        grower = _grown(reader, read, wanted)
        found = any(entry.ties for entry in grower.entries.values())
        entries = _with_conversations(grower)
        links = list(_links(reader, entries, read))
    order = sorted(
        read,
        key=lambda name: (name not in entries, not entries.get(name, Entry()).is_tied, not read[name].rows),
    )
    proposed = Map({name: entries.get(name, Entry()) for name in order})
    notes = {name: _notes(proposed[name], read[name], grower.notes[name]) for name in order}
    to_explain = [name for name in order if name not in entries and (read[name].rows or read[name].problem)]
    return Proposal(proposed, map_file.write(proposed, _HEADER, notes), found, to_explain, links)


def _grown(reader: Reader, read: Mapping[str, Sample], examples: Sequence[str]) -> Grower:
    """Starts again without any table that turns out to be a group's, so that nothing is tied through it."""
    left_out: dict[str, str] = {}
    while True:
        usable = {name: each for name, each in read.items() if not each.problem and name not in left_out}
        grower = Grower(reader, usable, examples)
        grower.grow()
        if not (more := grower.shared_by_groups()):
            grower.notes.update({name: [why] for name, why in left_out.items()})
            return grower
        left_out |= more


def _as_stored(example: str) -> str:
    text = identifiers.check_text(example, "example", identifiers.MAX_ID).removeprefix(identifiers.USER)
    address = text.removeprefix(identifiers.EMAIL)
    return address.lower() if identifiers.is_address(address) else text


def _sample(
    database: sql.Database, tables: Mapping[str, catalog.Table], table: catalog.Table, examples: Sequence[str]
) -> Sample:
    """Each in its own transaction, so that one which cannot be read, or takes too long, spoils no other."""
    try:
        with database.open() as connection:
            reader = Reader(connection, tables, Map({}))
            reader.errors(table.name)
            return samples.take(reader, table, examples)
    except SourceError as error:
        return Sample(table, problem=str(error))


def _with_conversations(grower: Grower) -> dict[str, Entry]:
    """Where several tables hold the same conversations, the plainest is the transcript and the rest are records."""
    entries, taken = dict(grower.entries), set[str]()
    found = [
        (name, sample, talk)
        for name, sample in grower.samples.items()
        if not entries.get(name, Entry()).is_nobodys
        and not sample.table.full_text
        and (
            talk := conversations.recognise(
                sample, [each for each in grower.references if each.table == name]
            )
        )
        and (name in entries or talk.role)
    ]
    found.sort(
        key=lambda each: (
            each[0] not in entries,
            not each[2].role,
            bool(each[2].messages),
            -len(each[1].rows),
        )
    )
    for name, sample, talk in found:
        if all(taken.isdisjoint(sample.distinct(each)) for each in sample.tokens):
            taken.update(filter(samples.is_telling, sample.distinct(talk.id)))
            talk = replace(talk, expires_with=_parts(grower, name, talk.id))
            entries[name] = replace(entries.get(name, Entry(Erase.DELETE)), conversation=talk)
    return {
        name: replace(entry, date=conversations.date(grower.samples[name])) if entry.is_tied else entry
        for name, entry in entries.items()
    }


def _parts(grower: Grower, table: str, name: Field) -> tuple[str, ...]:
    """Returns the table that has a row for each conversation, and those that the database deletes along with either."""
    tied = [
        each
        for each in grower.references
        if {each.table, each.parent} <= {n for n, e in grower.entries.items() if e.is_tied}
    ]
    parts = {
        each.parent
        for each in tied
        if each.table == table and name in each.own and names.is_for_a_conversation(each.parent)
    }
    while (
        more := {each.table for each in tied if each.cascades and each.parent in (table, *parts)}
        - parts
        - {table}
    ):
        parts |= more
    return tuple(sorted(parts))


def _notes(entry: Entry, sample: Sample, seen: Iterable[str]) -> list[str]:
    if entry.is_tied:
        unlinked = "Nothing here says whose these conversations are. A link to `conv` can."
        return [MAY_BE_KEPT] * names.is_about_money(sample.table.name) + [unlinked] * (not entry.ties)
    said = list(dict.fromkeys(filter(None, [sample.problem, *seen])))
    if entry.erase == Erase.SHARED or sample.problem:
        return said
    if not sample.rows:
        suspects = [each for each in sample.table.columns if names.is_for_a_person(each)]
        return ["It is empty." + f" Once it has rows, look at {', '.join(suspects)}." * bool(suspects)]
    if any(map(sample.has_addresses, sample.tokens)):
        said.append("It holds e-mail addresses.")
    elif any(counts[PROSE] for counts in sample.values.values()):
        said.append("It holds free text.")
    suspects = [
        each for each in sample.table.columns if names.is_a_key(each) and Field(each) in sample.values
    ]
    unknown = f"Nothing shows what {', '.join(suspects)} refers to."
    return said or [unknown if suspects else "No ID, address or free text was seen in it."]


def _links(reader: Reader, entries: Mapping[str, Entry], read: Mapping[str, Sample]) -> Iterator[OfferedLink]:
    for name, entry in entries.items():
        sample = read[name]
        for tie in (
            each for each in entry.ties[:1] if each.way == Way.COLUMN and not (each.pattern or each.where)
        ):
            [user] = tie.own
            single = [each for each in sample.values if EVERY not in each.path and each != user]
            if EVERY in user.path or sample.has_addresses(user):
                continue
            owners = [row.one(user) for row in sample.rows if row.one(user)]
            if len(set(owners)) == len(owners):
                own = [each for each in single if not names.is_for_another(each.name)]
                for each in [one for one in own if one in sample.tokens and sample.has_addresses(one)][:1]:
                    yield OfferedLink(
                        f"{_slug(name)}-addresses", "email", "user", _query(reader, name, each, user)
                    )
                    called = (
                        one
                        for one in own
                        if secrets.words(one.name) in (["name"], ["full", "name"], ["display", "name"])
                    )
                    for one in list(called)[:1]:
                        yield OfferedLink(
                            f"{_slug(name)}-names", "user", "name", _query(reader, name, user, one)
                        )
            elif names.is_for_a_conversation(name) and not entry.conversation:
                keys = [
                    each
                    for each in map(Field, sample.table.key)
                    if each != user and each in sample.tokens and sample.is_random(each)
                ]
                for each in keys[:1]:
                    yield OfferedLink(
                        f"{_slug(name)}-conversations", "user", "conv", _query(reader, name, user, each)
                    )


def _slug(table: str) -> str:
    return "-".join(secrets.words(table))[:30] or "table"


def _query(reader: Reader, name: str, *fields: Field) -> str:
    table, dialect = reader.tables[name], reader.connection.dialect
    quote = dialect.identifier_preparer.quote

    def spelt(field: Field) -> str:
        if not field.path:
            return quote(field.column)
        steps = [each.replace("'", "''") for each in field.path]
        if reader.dialect == "postgresql":
            keys = "', '".join(steps)
            return f"json_extract_path_text(CAST({quote(field.column)} AS json), '{keys}')"
        path = "$" + "".join(f'."{each}"' for each in steps)
        return f"{'json_extract' if reader.dialect == 'sqlite' else 'json_value'}({quote(field.column)}, '{path}')"

    where = dialect.identifier_preparer.format_table(table.clause if "." in name else sa.table(name))
    return f"SELECT {', '.join(map(spelt, fields))} FROM {where}"
