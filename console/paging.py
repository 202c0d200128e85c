"""Paging by primary key, for pages and the API. It costs the same on any page of any number of rows."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet


@dataclass(frozen=True)
class Page:
    """`newer` and `older` are the cursors of the pages on each side, or None where there is none."""

    rows: list[Any]
    newer: int | None
    older: int | None


def take(rows: QuerySet, size: int, past: int | None, *, descending: bool) -> tuple[list[Any], int | None]:
    """Returns up to `size` rows beyond the key `past`, and the last one's key if more follow."""
    if past is not None:
        rows = rows.filter(pk__lt=past) if descending else rows.filter(pk__gt=past)
    found = list(rows.order_by("-pk" if descending else "pk")[: size + 1])
    return found[:size], found[size - 1].pk if len(found) > size else None


def newest_first(rows: QuerySet, *, size: int, before: int | None = None, after: int | None = None) -> Page:
    if after:
        shown, newer = take(rows, size, after, descending=False)
        if newer:
            return Page(shown[::-1], newer, shown[0].pk)
        before = None  # No more than a page is left, so show the newest page in full.
    shown, older = take(rows, size, before, descending=True)
    return Page(shown, shown[0].pk if before and shown else None, older)
