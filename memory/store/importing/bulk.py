"""Inserting rows that hold much content."""

from collections.abc import Iterable
from typing import TypeVar

from django.db import connection, models

M = TypeVar("M", bound=models.Model)


def insert(model: type[M], rows: Iterable[M]) -> None:
    """As `bulk_create`, but the rows may not learn their primary keys."""
    if connection.vendor != "postgresql":
        model._default_manager.bulk_create(rows)
        return
    # There bulk_create sends each column as one array, and escaping JSON for that takes several times
    # as long as the rest of an import.
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(f"COPY {quote(model._meta.db_table)} ({columns}) FROM STDIN") as copy,
    ):
        for row in rows:
            copy.write_row([getattr(row, field.attname) for field in fields])
