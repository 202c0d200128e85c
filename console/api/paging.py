"""Keyset cursors. One holds a row number and a signature, and works only for the list that gave it."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.core.signing import BadSignature, Signer
from django.db.models import Model, QuerySet
from ninja import Field, Schema

from console.api.base import Call
from memory.errors import Invalid

DEFAULT_LIMIT = 100
MAX_LIMIT = 1000

M = TypeVar("M", bound=Model)


class Paged(Schema):
    limit: int = Field(DEFAULT_LIMIT, ge=1, le=MAX_LIMIT, description="The most records to return.")
    cursor: str | None = Field(None, description="The last page’s `next`. Send the same filters with it.")
    next: str | None = Field(None, description="Another name for `cursor`.")


class Pager:
    """Made before the list is read, so that a bad cursor is not logged as a read."""

    def __init__(self, request: Call, query: Paged, *, newest_first: bool = False) -> None:
        # With the filters in the signature, a script that drops them on page 2 is not sent everyone's rows.
        filters = query.model_dump_json(exclude=set(Paged.model_fields))
        self.signer = Signer(salt=f"cursor {request.auth.workspace.uuid} {request.path} {filters}", sep=".")
        self.limit, self.newest_first, self.after = query.limit, newest_first, None
        given = {query.cursor, query.next} - {None}
        if len(given) > 1:
            raise Invalid("Give cursor or next, not both.", code="bad_cursor")
        try:
            if given:
                self.after = int(self.signer.unsign(str(given.pop())))
        except BadSignature:
            raise Invalid(
                "That cursor is damaged, or is from another list or other filters.", code="bad_cursor"
            ) from None

    def page(self, rows: QuerySet[M], record: Callable[[M], Any]) -> dict[str, Any]:
        if self.after is not None:
            rows = rows.filter(pk__lt=self.after) if self.newest_first else rows.filter(pk__gt=self.after)
        found = list(rows.order_by("-pk" if self.newest_first else "pk")[: self.limit + 1])
        shown = found[: self.limit]
        return {
            "records": [record(row) for row in shown],
            "next": self.signer.sign(str(shown[-1].pk)) if len(found) > self.limit else None,
        }
