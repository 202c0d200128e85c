"""Reading rows by their values. The database narrows, perhaps without regard to case, and each row is checked here."""

import hashlib
import json
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from itertools import product
from typing import Any

import sqlalchemy as sa
from anyascii import anyascii

from memory.batching import batches
from memory.identity import identifiers
from memory.sources.base import SourceError
from memory.sources.kinds.sql.catalog import DIGEST, Family, ForeignKey, Table
from memory.sources.kinds.sql.maps import EVERY, Field, Fields, Map, Way, plain
from memory.sources.support import sql

BATCH = 500
MAX_ROWS = 500_000  # That one question may reach. More means a tie to something that is not one person's.
_FEW = 30  # Past this many values, one pass over a column of JSON text costs less than testing for each.
_BYTES = "\\x"
_NATIVE = (Family.TEXT, Family.INTEGER, Family.NUMBER, Family.BINARY)
_UNTYPED = sa.types.NullType()

Values = tuple[str, ...]
Expression = sa.ColumnElement[Any]


class TooMany(SourceError):
    pass


@dataclass(slots=True, eq=False)
class Row:
    """What says whose a row is and what refers to it, without its content."""

    table: str
    key: Values
    values: dict[Field, Values]  # A path with `*` can give several.

    def one(self, field: Field) -> str:
        return next(iter(self.values.get(field, ())), "")

    def joined_by(self, fields: Fields) -> list[Values]:
        """Empty if one of them is null."""
        return list(product(*(self.values.get(each, ()) for each in fields)))


def as_text(value: Any) -> str:
    """One spelling for a key, whichever type each side of a join gives it."""
    if type(value) is str:
        return value
    if isinstance(value, bytes):
        return _BYTES + value.hex()
    whole = isinstance(value, float | Decimal) and math.isfinite(value) and value == int(value)
    return str(int(value) if whole else value)


def parsed(value: Any) -> Any:
    """Returns the JSON in a text or in bytes, even where it was encoded twice, and anything else as it is."""
    for _ in range(2):
        if isinstance(value, str | bytes) and value.lstrip()[:1] in ("{", "[", '"', b"{", b"["):
            try:
                value = json.loads(value, parse_constant=str)
            except (ValueError, RecursionError):
                break
    return value


def at(value: Any, path: Sequence[str]) -> list[Any]:
    """Returns what lies at a path in some JSON."""
    found = [value]
    for step in path:
        holders, found = map(parsed, found), []
        for each in holders:
            if step == EVERY and isinstance(each, list | dict):
                found += each.values() if isinstance(each, dict) else each
            elif isinstance(each, dict) and step in each:
                found.append(each[step])
    return found


class Reader:
    """Serves one transaction, and asks each question once."""

    def __init__(
        self, connection: sa.Connection, tables: Mapping[str, Table], ties: Map, *, most: int = MAX_ROWS
    ) -> None:
        self.connection, self.tables, self.map, self._most = connection, tables, ties, most
        self.dialect = connection.dialect.name
        self._fields: dict[str, list[Field]] = {}
        self._exact: dict[tuple[str, Fields], dict[Values, list[Row]]] = defaultdict(dict)
        self._near: dict[tuple[str, Fields], dict[Values, list[Row]]] = defaultdict(dict)
        self._asked: dict[tuple[str, Fields], set[Values]] = defaultdict(set)
        self.incoming: dict[str, list[ForeignKey]] = defaultdict(list)
        for key in (key for table in tables.values() for key in table.foreign_keys):
            self.incoming[key.parent].append(key)
        if self.dialect == "sqlite":
            driver: Any = connection.connection.driver_connection
            driver.create_function(
                "md5", 1, lambda text: hashlib.md5(text, usedforsecurity=False).hexdigest()
            )

    def matching(self, table: str, fields: Fields, wanted: Iterable[Values]) -> dict[Values, list[Row]]:
        """Returns the rows that have exactly each of these values."""
        known, wanted = self._exact[table, fields], set(wanted)
        self._fetch(table, fields, wanted - known.keys())
        return {values: known[values] for values in wanted}

    def referring(self, key: ForeignKey, wanted: Iterable[Values]) -> dict[Values, list[Row]]:
        """As `matching`, but by the database's own idea of equal, which is what a cascade follows."""
        where, wanted = (key.table, plain(key.columns)), set(wanted)
        self._fetch(*where, wanted - self._asked[where])
        return {each: self._exact[where][each] + self._near[where].get(each, []) for each in wanted}

    def where(self, table: str, test: Expression) -> list[Row]:
        """Returns the rows that pass a test, with no check of their values."""
        fields = self.fields(table)
        with self.errors(table):
            statement = self.select(table, fields).where(test).limit(self._most + 1)
            rows = self.rows(table, fields, self.connection.execute(statement).all())
        if len(rows) > self._most:
            raise TooMany(f"Its ties reach more than {self._most:,} rows of {table} at once. Check its map.")
        # A row that has been read answers any later question by one of its unique keys.
        for unique in map(plain, self.tables[table].unique if any(self.map.joins_to(table)) else ()):
            self._exact[table, unique].update({each: [row] for row in rows for each in row.joined_by(unique)})
        return rows

    def contents(self, table: str, keys: Iterable[Values]) -> Iterator[tuple[Row, dict[str, Any]]]:
        """Yields each of these rows that is still there, with all of its columns."""
        key = plain(self.tables[table].key)
        for some in batches(keys, BATCH):
            wanted = set(some)
            with self.errors(table):
                found = self.connection.execute(self.whole(table).where(self.among(table, key, some))).all()
            yield from (pair for pair in self.split(table, found) if pair[0].key in wanted)

    def forget(self) -> None:
        """For a pass over a whole table, whose memory must not grow."""
        for each in (self._exact, self._near, self._asked):
            each.clear()

    def fields(self, table: str) -> list[Field]:
        """Those that a `Row` of this table has."""
        if table not in self._fields:
            entry, known = self.map[table], self.tables[table]
            columns = [
                *known.key,
                *(each for key in known.foreign_keys for each in key.columns),
                *entry.columns,
            ]
            columns += (each for key in self.incoming[table] for each in key.parent_columns)
            columns += [DIGEST] * any(tie.way in (Way.CHILDREN, Way.SAME) for tie in entry.ties)
            joined = (each for _, tie in self.map.joins_to(table) for each in tie.theirs)
            fields = [*map(Field, columns), *entry.tie_fields, *joined, *filter(None, [entry.date])]
            self._fields[table] = list(dict.fromkeys(fields))
        return self._fields[table]

    def select(self, table: str, fields: Iterable[Field]) -> sa.Select[Any]:
        columns = (self.expression(table, each).label(f"c{number}") for number, each in enumerate(fields))
        return sa.select(*columns).select_from(self.tables[table].clause)

    def whole(self, table: str) -> sa.Select[Any]:
        """Selects a row's fields and then its columns. `split` takes them apart."""
        return self.select(table, [*self.fields(table), *plain(self.readable(table))])

    def readable(self, table: str) -> tuple[str, ...]:
        return tuple(
            name for name, column in self.tables[table].columns.items() if column.family != Family.DERIVED
        )

    def split(self, table: str, found: Sequence[Sequence[Any]]) -> Iterator[tuple[Row, dict[str, Any]]]:
        fields, columns = self.fields(table), self.readable(table)
        for row, raw in zip(self.rows(table, fields, found), found, strict=True):
            yield row, dict(zip(columns, raw[len(fields) :], strict=True))

    def rows(self, table: str, fields: Sequence[Field], found: Iterable[Sequence[Any]]) -> list[Row]:
        key = [each for each in plain(self.tables[table].key) if each in fields]
        paths = [(number, each) for number, each in enumerate(fields) if each.path]
        rows = []
        for raw in found:
            values: dict[Field, Values] = {
                each: () if value is None else (value if type(value) is str else as_text(value),)
                for each, value in zip(fields, raw, strict=False)
            }
            for number, each in paths:
                values[each] = self._at_path(table, each, raw[number])
            rows.append(Row(table, tuple([values[each][0] if values[each] else "" for each in key]), values))
        return rows

    def expression(self, table: str, field: Field) -> Expression:
        """What is selected for a field. For a path that the database cannot follow, that is its whole column."""
        known = self.tables[table]
        if field.column == DIGEST:
            return self._digest(table)
        column = known.clause.c[field.column]
        if self._is_native(table, field):
            *steps, last = (sa.literal(step, sa.Text, literal_execute=True) for step in field.path)
            return reduce(lambda inner, step: inner.op("->")(step), steps, column.self_group()).op("->>")(
                last
            )
        if self.dialect == "postgresql" and known.columns[field.column].family not in _NATIVE:
            return sa.cast(column, sa.Text)
        return column

    def exactly(self, table: str, field: Field) -> Expression:
        """The field in a form that groups only the very same values, whatever its collation."""
        found = self.expression(table, field)
        family = self.tables[table].columns[field.column].family if field.column != DIGEST else None
        if self.dialect == "sqlite":
            return found.collate("BINARY")
        if family in (Family.INTEGER, Family.UUID, Family.BINARY, Family.NUMBER):
            return self.tables[table].clause.c[field.column]
        return (
            sa.cast(found, sa.Text).collate("C")
            if self.dialect == "postgresql"
            else sa.cast(found, sa.BINARY)
        )

    def among(self, table: str, fields: Fields, wanted: Collection[Values]) -> Expression:
        """A test that every row with these values passes, and perhaps others."""
        return sa.and_(
            *(self._is_in(table, each, {one[n] for one in wanted}) for n, each in enumerate(fields))
        )

    def like(self, table: str, field: Field, forms: Iterable[Sequence[str]]) -> Expression:
        """A test for text that is any one form's pieces in order, with anything between them."""
        if field.path and not self._is_native(table, field):
            return self._holds(table, field, forms)
        found = self.expression(table, field)
        if self.dialect == "postgresql" and self.tables[table].columns[field.column].family != Family.TEXT:
            found = sa.cast(found, sa.Text)
        escaped = ("%".join(re.sub(r"[!%_]", r"!\g<0>", piece) for piece in each) for each in forms)
        return sa.or_(sa.false(), *(found.like(each, escape="!") for each in escaped))

    def errors(self, table: str, verb: str = "read") -> AbstractContextManager[None]:
        if unreadable := self.tables[table].unreadable:
            raise SourceError(f"The table {table} cannot be read ({unreadable}).")
        return sql.errors(f"The table {table} cannot be {verb}")

    def _fetch(self, table: str, fields: Fields, wanted: set[Values]) -> None:
        exact, near = self._exact[table, fields], self._near[table, fields]
        in_one_pass = all(each.path and not self._is_native(table, each) for each in fields)
        for some in batches(sorted(wanted), max(len(wanted), 1) if in_one_pass else BATCH // len(fields)):
            found: dict[Values, list[Row]] = {each: [] for each in some}
            alike = defaultdict(list)
            if in_one_pass and len(some) > _FEW:
                rows: Iterable[Row] = self._every(table)
            else:
                rows = self.where(table, self.among(table, fields, some))
            for row in rows:
                for values in row.joined_by(fields):
                    if values in found:
                        found[values].append(row)
                    if not in_one_pass and self._may_fold(table, fields):
                        alike[_folded(values)].append((values, row))
            exact.update(found)
            for values in some if alike else ():
                near[values] = [row for other, row in alike.get(_folded(values), ()) if other != values]
        self._asked[table, fields] |= wanted

    def _every(self, table: str) -> Iterator[Row]:
        with self.errors(table):
            statement = self.select(table, self.fields(table)).execution_options(yield_per=BATCH)
            for some in self.connection.execute(statement).partitions():
                yield from self.rows(table, self.fields(table), some)

    def _may_fold(self, table: str, fields: Fields) -> bool:
        columns = self.tables[table].columns
        return any(
            each.column in columns and columns[each.column].family in (Family.TEXT, Family.OTHER)
            for each in fields
        )

    def _is_in(self, table: str, field: Field, values: set[str]) -> Expression:
        known = self.tables[table]
        if field.path and not self._is_native(table, field):
            return self._holds(table, field, [[each] for each in values])
        if field.path and field.column in known.has_gin:
            leaves = [*values, *(int(each) for each in values if _is_integer(each))]
            nested = (reduce(lambda inner, step: {step: inner}, field.path[::-1], each) for each in leaves)
            column = known.clause.c[field.column]
            return sa.or_(*(column.op("@>")(sa.literal(json.dumps(each), _UNTYPED)) for each in nested))
        family = Family.TEXT if field.path or field.column == DIGEST else known.columns[field.column].family
        numbers = [int(each) for each in values if _is_integer(each)]
        binary = [bytes.fromhex(each[2:]) for each in values if re.fullmatch(r"\\x([0-9a-f]{2})*", each)]
        left, bound = self.expression(table, field), list[Any](values)
        if self.dialect == "sqlite":  # Any column can hold any type.
            bound += [*numbers, *binary]
        elif family == Family.UUID:
            left, bound = known.clause.c[field.column], list(filter(identifiers.UUID_FORM.fullmatch, values))
        elif family in (Family.INTEGER, Family.BINARY):
            bound = list(numbers if family == Family.INTEGER else binary)
        elif family == Family.NUMBER and self.dialect == "postgresql":
            left, bound = sa.cast(left, sa.Text), [each.lower() for each in values]
        if self.dialect == "postgresql":
            bound = [each for each in bound if not (isinstance(each, str) and "\0" in each)]
        return left.in_(sa.bindparam(None, bound, expanding=True, type_=_UNTYPED)) if bound else sa.false()

    def _holds(self, table: str, field: Field, forms: Iterable[Sequence[str]]) -> Expression:
        """For JSON text, however it is escaped: only plain letters and digits are sure to stand as they are."""
        runs = [re.findall(r"[A-Za-z0-9_]+", " ".join(each)) for each in forms]
        column = Field(field.column)
        if (
            len(runs) > _FEW
            or not all(runs)
            or self.tables[table].columns[field.column].family == Family.BINARY
        ):
            return self.expression(table, column).is_not(None)
        found = self.expression(table, column)
        found = sa.cast(found, sa.Text) if self.dialect == "sqlite" else found  # It may be stored as bytes.
        return sa.or_(sa.false(), *(found.like(f"%{'%'.join(each)}%") for each in runs))

    def is_selected(self, table: str, field: Field) -> bool:
        """Whether `expression` gives the field's own value, and not the JSON text that holds it."""
        return not field.path or self._is_native(table, field)

    def _is_native(self, table: str, field: Field) -> bool:
        """Whether the database follows the path itself, and can use an index on it."""
        jsonb = bool(field.path) and self.tables[table].columns[field.column].family == Family.JSONB
        return jsonb and self.dialect == "postgresql" and EVERY not in field.path

    def _at_path(self, table: str, field: Field, selected: Any) -> Values:
        if self._is_native(table, field):
            return () if selected is None or selected[:1] in ("{", "[") else (selected,)
        return tuple(as_text(each) for each in at(selected, field.path) if type(each) in (str, int, float))

    def _digest(self, table: str) -> Expression:
        columns = [self.tables[table].clause.c[name] for name in self.readable(table)]
        if self.dialect == "postgresql":
            return sa.func.md5(sa.cast(sa.func.row(*columns), sa.Text))
        if self.dialect == "sqlite":
            joined = reduce(
                lambda a, b: a.op("||")(b), (sa.func.quote(each).op("||")(",") for each in columns)
            )
            return sa.func.md5(sa.cast(joined, sa.BLOB))
        return sa.func.md5(
            sa.func.concat_ws(",", *(sa.func.quote(sa.cast(each, sa.BINARY)) for each in columns))
        )


def _is_integer(text: str) -> bool:
    return bool(re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text)) and abs(int(text)) < 2**63


def _folded(values: Values) -> Values:
    return tuple(anyascii(each).lower().rstrip() for each in values)
