"""The API's cursors for console.paging. One holds a row number and a signature, and works only for its own list."""

from collections.abc import Callable
from types import GenericAlias
from typing import Any

from django.core.signing import BadSignature, Signer
from django.db.models import QuerySet
from ninja import Field, Schema
from pydantic import create_model

from console import paging
from console.api.base import Call, Parameters
from memory.errors import Invalid


class Paged(Parameters):
    limit: int = Field(100, ge=1, le=1000, description="The most records to return.")
    cursor: str | None = Field(None, description="The last page’s `next`. Send the same filters with it.")
    next: str | None = Field(None, description="Another name for `cursor`.")


class Pager:
    """Raises Invalid for a bad cursor. Make it before reading the list, or that is logged as a read."""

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

    def page(self, rows: QuerySet, record: Callable[[Any], Any] = lambda row: row) -> dict[str, Any]:
        shown, last = paging.take(rows, self.limit, self.after, descending=self.newest_first)
        return {"records": list(map(record, shown)), "next": last and self.signer.sign(str(last))}


def page_of(record: type[Schema]) -> type[Schema]:
    """Returns the schema of a list's answer: `FilePage` for `FileRecord`."""
    fields: dict[str, Any] = {"records": (GenericAlias(list, record), ...), "next": (str | None, ...)}
    return create_model(record.__name__.replace("Record", "Page"), __base__=Schema, **fields)
