"""Paging by primary key, which costs the same on any page of any number of rows."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet


@dataclass(frozen=True)
class Page:
    """Rows, newest first. `newer` and `older` are the cursors of the pages on each side, if there are any."""

    rows: list[Any]
    newer: int | None
    older: int | None


def newest_first(rows: QuerySet, *, size: int, before: int | None = None, after: int | None = None) -> Page:
    if after:
        found = list(rows.filter(pk__gt=after).order_by("pk")[: size + 1])
        if len(found) > size:
            shown = found[:size][::-1]
            return Page(shown, newer=shown[0].pk, older=shown[-1].pk)
        before = None  # No more than a page is left, so show the newest page in full.
    found = list((rows.filter(pk__lt=before) if before else rows).order_by("-pk")[: size + 1])
    shown = found[:size]
    newer = shown[0].pk if before and shown else None
    return Page(shown, newer=newer, older=shown[-1].pk if len(found) > size else None)
