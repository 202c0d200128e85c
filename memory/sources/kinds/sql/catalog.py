"""A database's tables, columns, keys and indexes, read from its catalog in a few queries.

SQLAlchemy's reflection takes several queries for each table, which a look-up cannot afford, and leaves out what
matters here: partitions, materialized views, virtual tables and row history.
"""

import re
import sqlite3
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa

DIGEST = "(digest)"  # A hash of the whole row, which stands in for a key that a table lacks.


class Family(Enum):
    """As much of a column's type as decides how it is read and compared."""

    TEXT = auto()
    INTEGER = auto()
    NUMBER = auto()
    UUID = auto()
    BINARY = auto()
    JSON = auto()
    JSONB = auto()
    DERIVED = auto()  # An embedding or a search vector. It is never read.
    OTHER = auto()


_FAMILIES = {
    Family.INTEGER: r"(tiny|small|medium|big)?int(eger|[248])?\b",
    Family.NUMBER: r"float|double|real|bool",
    Family.UUID: r"uuid",
    Family.JSONB: r"jsonb",
    Family.JSON: r"json",
    Family.BINARY: r"bytea|\w*blob|(var)?binary",
    Family.DERIVED: r"(ts)?vector|halfvec|sparsevec",
    Family.TEXT: r"\w*text|n?varchar|n?char|string|clob|$",
}


class Column(NamedTuple):
    family: Family
    nullable: bool


class ForeignKey(NamedTuple):
    table: str
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]
    on_delete: str  # CASCADE, SET NULL, SET DEFAULT, RESTRICT or NO ACTION.

    @property
    def is_cleared(self) -> bool:
        """Whether the row outlives its parent, with only this reference changed."""
        return self.on_delete.startswith("SET")


@dataclass
class Table:
    name: str  # With its schema in front, unless that is on the search path.
    bare_name: str
    schema: str | None = None
    columns: dict[str, Column] = field(default_factory=dict)
    primary: tuple[str, ...] = ()
    unique: list[tuple[str, ...]] = field(default_factory=list)
    indexed: set[str] = field(default_factory=set)  # The columns that lead an index.
    has_gin: set[str] = field(default_factory=set)
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    has_rowid: bool = False
    full_text: bool = False
    is_index: bool = False  # A full-text index over another table, with no text of its own.
    read_only: bool = False
    keeps_history: bool = False
    outside: bool = False  # In a schema that the settings leave out. Only its foreign keys count.
    unreadable: str = ""  # Why.

    @cached_property
    def key(self) -> tuple[str, ...]:
        """The columns that name one row. Rows that are alike in every column share a digest."""
        firm = [each for each in self.unique if not any(self.columns[name].nullable for name in each)]
        narrowing = sorted(name for name in self.indexed if not self.columns[name].nullable)
        return self.primary or (firm[0] if firm else (*narrowing[:1], DIGEST))

    @cached_property
    def clause(self) -> sa.TableClause:
        return sa.table(self.bare_name, *map(sa.column, self.columns), schema=self.schema)

    def add_index(self, columns: list[str | None], *, unique: bool, primary: bool) -> None:
        """A column is None where the index is on an expression."""
        names = tuple(filter(None, columns))
        self.indexed.update(filter(None, columns[:1]))
        if unique and len(names) == len(columns):
            self.unique.append(names)
            self.primary = names if primary else self.primary


def read(connection: sa.Connection, *, one_schema: bool) -> dict[str, Table]:
    """Returns the tables by name. Plain views hold nothing of their own, and are left out."""
    match connection.dialect.name:
        case "sqlite":
            tables = _sqlite(connection.connection.driver_connection)
        case "postgresql":
            tables = _postgresql(connection, one_schema)
        case _:
            tables = _mysql(connection)
    return {table.name: table for table in sorted(tables, key=lambda table: table.name)}


def _family(declared: str) -> Family:
    return next((each for each, form in _FAMILIES.items() if re.match(form, declared.lower())), Family.OTHER)


def _sqlite(database: Any) -> list[Table]:
    stored = dict(database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
    full_text = {name for name, sql in stored.items() if re.search(r"(?i)\busing\s+fts[345]\b", sql or "")}
    parts = ("data", "idx", "docsize", "config", "content", "segments", "segdir", "stat")
    shadows = {f"{name}_{part}" for name in full_text for part in parts}
    tables = {
        name.lower(): _sqlite_table(database, name, sql, name in full_text)
        for name, sql in stored.items()
        if name not in shadows and not name.startswith("sqlite_")
    }
    for table in (each for each in tables.values() if not each.unreadable):
        keys = defaultdict(list)
        listing = "SELECT * FROM pragma_foreign_key_list(?) ORDER BY id, seq"
        for number, _, parent, own, theirs, _, rule, _ in database.execute(listing, [table.name]):
            keys[number, parent.lower(), rule].append((own, theirs))
        for (_, name, rule), pairs in keys.items():
            if parent := tables.get(name):
                spelt = {column.lower(): column for column in parent.columns}
                theirs = tuple(spelt.get(each.lower(), "") for _, each in pairs if each) or parent.primary
                if all(theirs) and len(theirs) == len(pairs):
                    own = tuple(each for each, _ in pairs)
                    table.foreign_keys.append(ForeignKey(table.name, own, parent.name, theirs, rule))
    return list(tables.values())


def _sqlite_table(database: Any, name: str, sql: str, full_text: bool) -> Table:
    table = Table(name, name, full_text=full_text, has_rowid=not re.search(r"(?i)without\s+rowid[^)]*$", sql))
    try:
        columns = database.execute("SELECT * FROM pragma_table_xinfo(?) WHERE hidden != 1", [name]).fetchall()
    except sqlite3.OperationalError as error:
        table.unreadable = str(error)  # Such as “no such module: vec0”.
        return table
    for _, column, declared, required, _, in_key, _ in columns:
        table.columns[column] = Column(_family(declared), not (required or in_key))
    if primary := [each[1] for each in sorted(columns, key=lambda each: each[5]) if each[5]]:
        table.add_index(primary, unique=True, primary=True)
    for _, index, unique, _, partial in database.execute(
        "SELECT * FROM pragma_index_list(?)", [name]
    ).fetchall():
        names = [each for (each,) in database.execute("SELECT name FROM pragma_index_info(?)", [index])]
        table.add_index(names, unique=unique and not partial, primary=False)
    if full_text:
        table.columns["rowid"] = Column(Family.INTEGER, False)
        table.add_index(["rowid"], unique=True, primary=True)
        if content := re.search(r"""(?i)[(,]\s*content\s*=\s*['"]?(\w*)""", sql):
            table.is_index = bool(content[1])
            table.unreadable = "" if content[1] else "a full-text index that keeps words but no text"
    return table


_POSTGRESQL = """
SELECT c.oid::int8, nspname::text, relname::text, relkind::text, pg_table_is_visible(c.oid),
  has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
  CASE WHEN relispartition THEN pg_partition_root(c.oid)::oid::int8 END,
  (SELECT json_agg(json_build_array(attnum, attname, format_type(atttypid, NULL), attnotnull) ORDER BY attnum)
   FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
  (SELECT json_agg(json_build_array(
     (indkey::int2[])[:indnkeyatts - 1], indisunique AND indpred IS NULL, indisprimary,
     pg_index_column_has_property(indexrelid, 1, 'orderable')))
   FROM pg_index WHERE indrelid = c.oid AND indisvalid),
  (SELECT json_agg(json_build_array(conkey, confrelid::int8, confkey, confdeltype))
   FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f' AND conparentid = 0)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'm', 'f') AND relpersistence <> 't'
"""
_RULES = {"c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT", "r": "RESTRICT", "a": "NO ACTION"}


def _postgresql(connection: sa.Connection, one_schema: bool) -> list[Table]:
    rows = connection.exec_driver_sql(_POSTGRESQL).all()
    names = {row[0]: {number: name for number, name, *_ in row[7] or ()} for row in rows}
    roots = {row[0]: row[6] or row[0] for row in rows}
    tables = {}
    for oid, schema, name, kind, visible, readable, root, columns, indexes, _ in rows:
        if root:  # A partition is read through its root.
            continue
        table = tables[oid] = Table(name if visible else f"{schema}.{name}", name, schema)
        table.read_only, table.outside = kind == "m", one_schema and not visible
        table.unreadable = "" if readable else "the role lacks SELECT on it"
        for _, column, declared, required in columns or ():
            family = Family.OTHER if declared.endswith("[]") else _family(declared.rpartition(".")[2])
            # Of the kinds of text, `character(n)` is padded, and is read as the others are.
            table.columns[column] = Column(
                Family.TEXT if declared == "character varying" else family, not required
            )
        for numbers, unique, primary, ordered in indexes or ():
            table.add_index([names[oid].get(each) for each in numbers], unique=unique, primary=primary)
            table.has_gin.update(names[oid][each] for each in numbers if each and not ordered)
    for oid, *_, keys in rows:
        for own, parent, theirs, rule in keys or ():
            table = tables[roots[oid]]
            columns = tuple(map(names[oid].__getitem__, own)), tuple(map(names[parent].__getitem__, theirs))
            table.foreign_keys.append(
                ForeignKey(table.name, columns[0], tables[roots[parent]].name, columns[1], _RULES[rule])
            )
    return list(tables.values())


def _mysql(connection: sa.Connection) -> list[Table]:
    def ask(columns: str, view: str, rest: str = "") -> list[Any]:
        mine = "constraint_schema" if view.startswith("referential") else "table_schema"
        statement = f"SELECT {columns} FROM information_schema.{view} WHERE {mine} = database() {rest}"
        return list(connection.exec_driver_sql(statement))

    tables = {
        name: Table(name, name, keeps_history=kind == "SYSTEM VERSIONED")
        for name, kind in ask(
            "table_name, table_type", "tables", "AND table_type NOT IN ('VIEW', 'SEQUENCE')"
        )
    }
    listed = ask("table_name, column_name, data_type, is_nullable", "columns", "ORDER BY ordinal_position")
    for name, column, declared, nullable in listed:
        if name in tables:
            tables[name].columns[column] = Column(_family(declared), nullable == "YES")
    indexes, keys = defaultdict(list), defaultdict(list)
    wanted = "table_name, index_name, non_unique, index_type, column_name"
    for name, index, repeats, kind, column in ask(wanted, "statistics", "ORDER BY seq_in_index"):
        if kind == "FULLTEXT":
            tables[name].full_text = True
        elif column is None or column in tables[name].columns:  # History adds a hidden one.
            indexes[name, index, int(repeats)].append(column)
    for (name, index, repeats), columns in indexes.items():
        tables[name].add_index(columns, unique=not repeats, primary=index == "PRIMARY")
    rules = {
        each[:2]: each[2]
        for each in ask("table_name, constraint_name, delete_rule", "referential_constraints")
    }
    wanted = "table_name, constraint_name, referenced_table_name, column_name, referenced_column_name"
    rest = "AND referenced_table_schema = database() ORDER BY ordinal_position"
    for name, key, parent, *pair in ask(wanted, "key_column_usage", rest):
        keys[name, key, parent].append(pair)
    for (name, key, parent), pairs in keys.items():
        own, theirs = zip(*pairs, strict=True)
        if parent in tables:  # A role that may only read is not shown the rule, so the worst is assumed.
            tables[name].foreign_keys.append(
                ForeignKey(name, own, parent, theirs, rules.get((name, key), "CASCADE"))
            )
    return list(tables.values())
