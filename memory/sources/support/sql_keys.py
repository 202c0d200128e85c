"""Picking rows of another program's table by their keys, so that no question reads all of it into memory.

A condition only narrows what is fetched. Whose a row is, is always decided in Python.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa

from memory.batching import SQL_VALUES
from memory.sources.support import activity
from memory.sources.support.patterns import Start

Test = sa.ColumnElement[bool]
Where = Callable[[sa.TableClause], Test]  # For any table that has the key's columns.

PAGE = 2000
_MOST_TESTS = 200  # SQLite refuses an expression with a thousand.


def ranges(connection: sa.Connection, table: sa.TableClause, key: str, rows: int = 0) -> Iterator[Where]:
    """Divides all possible values of these columns into runs that have about `rows` of the table's rows each.

    The first and the last are open, so another table's rows each fall in one too.
    """
    names, after = key.split(), None
    columns = [table.c[name] for name in names]
    while True:
        ahead = sa.select(*columns).where(_between(names, after, None, table), columns[0].is_not(None))
        ahead = ahead.order_by(*columns)
        last = connection.execute(ahead.offset(rows or PAGE).limit(1)).first()
        if last == after:  # A key that is not UTF-8 comes back changed, and can sort before itself.
            last = None
        activity.note()
        yield partial(_between, names, after, last)
        if (after := last) is None:
            return


def among(key: str, values: Collection[str]) -> Where:
    return lambda table: table.c[key].in_(values)


def has_more(connection: sa.Connection, table: str, rows: int) -> bool:
    return bool(connection.scalar(sa.select(1).select_from(sa.table(table)).offset(rows).limit(1)))


def any_of(tests: Sequence[Test]) -> Test:
    """With too many for one statement, every row passes."""
    return sa.or_(sa.false(), *tests) if len(tests) <= _MOST_TESTS else sa.true()


def begins(connection: sa.Connection, column: sa.ColumnElement[Any], starts: Collection[Start]) -> Test:
    """Passes at least the names with one of these starts, in a way that an index can answer."""

    def test(start: Start) -> Test:
        if connection.dialect.name == "postgresql":  # Its collations do not keep a prefix's names together.
            first: Test = column.like(f"{_escaped(start.text)}%")
        else:
            first = column.bool_op("GLOB")(re.sub(r"[*?[]", r"[\g<0>]", start.text) + "*")
        inner = column.like(f"%{_escaped(start.inner)}%", escape="\\")
        return first if start.inner in start.text else sa.and_(first, inner)

    exact = {name for start in starts for name in start.exactly}
    tests = [test(start) for start in starts if not start.whole]
    return any_of([column.in_(exact), *tests] if exact else tests) if len(exact) <= SQL_VALUES else sa.true()


def holds(
    connection: sa.Connection,
    column: sa.ColumnElement[Any],
    texts: Collection[str],
    spread: Collection[str] = (),
) -> Test:
    """Passes at least what holds one of the texts in any case, or the letters of one of `spread` in order."""
    forms = [*map(_escaped, texts), *("%".join(map(_escaped, letters)) for letters in spread)]
    text: sa.ColumnElement[Any] = column
    if connection.dialect.name == "postgresql":
        text = sa.func.lower(sa.collate(column, "C"))
        is_wider = sa.collate(column, "C").regexp_match("[^ -~]")  # In LATIN1, `é` is one byte too.
    else:
        is_wider = sa.func.length(column) != sa.func.length(sa.cast(column, sa.LargeBinary))
    # A database and Python agree on case only within ASCII, so anything else passes.
    tests = [text.like(f"%{form}%", escape="\\") for form in sorted(map(str.lower, forms)) if form.isascii()]
    return any_of([*tests, is_wider]) if forms else sa.false()


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_")


def _between(
    names: list[str], after: Sequence[Any] | None, last: Sequence[Any] | None, table: sa.TableClause
) -> Test:
    key = sa.tuple_(*(table.c[name] for name in names))
    if after is not None:
        return key > tuple(after) if last is None else sa.and_(key > tuple(after), key <= tuple(last))
    # SQLite allows a primary key to be null.
    return sa.true() if last is None else sa.or_(key <= tuple(last), table.c[names[0]].is_(None))
