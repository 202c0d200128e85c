"""Ways round the ORM's cost for each row or value, for the few queries where that cost is most of the work."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import psycopg
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL


def rows(values: QuerySet) -> list[tuple[Any, ...]]:
    """Runs a `values_list` of plain columns, on PostgreSQL in binary: text doubles bytes and parses times slowly."""
    if connection.vendor != "postgresql":
        return list(values)
    try:
        statement, parameters = values.query.sql_with_params()
    except EmptyResultSet:
        return []
    return _binary(statement, parameters, prepare=False)


def prepared(statement: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Returns a statement's rows, and has PostgreSQL keep its plan. For what every agent's call asks."""
    if connection.vendor == "postgresql":
        return _binary(statement, parameters, prepare=True)
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall()


def among(keys: Iterable[int | str]) -> RawSQL:
    """For `pk__in`: any number of primary keys, as numbers or digits, in one value."""
    listed = ",".join(map(str, keys))
    if connection.vendor == "postgresql":
        return RawSQL("SELECT unnest(%s::text::bigint[])", [f"{{{listed}}}"])
    return RawSQL("SELECT value FROM json_each(%s)", [f"[{listed}]"])


def texts(values: list[str]) -> RawSQL:
    """For `__in`: any number of strings, in one value."""
    unpack = (
        "json_array_elements_text(%s::text::json)" if connection.vendor == "postgresql" else "json_each(%s)"
    )
    return RawSQL(f"SELECT value FROM {unpack}", [json.dumps(values)])


def _binary(statement: str, parameters: Sequence[Any], *, prepare: bool) -> list[tuple[Any, ...]]:
    connection.close_if_health_check_failed()
    connection.ensure_connection()
    # Only for this statement: while it is set, psycopg keeps the last 100 queries, with Django's values in them.
    connection.connection.prepare_threshold = 0 if prepare else None
    try:
        with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
            return cursor.execute(statement, parameters, binary=True).fetchall()
    finally:
        connection.connection.prepare_threshold = None
