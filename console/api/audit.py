"""Reading the audit log."""

import json
from typing import Any

from ninja import Field, Query, Schema

from console.accounts import audit_access
from console.api import base
from console.api.base import Call
from console.api.paging import Paged, Pager, page_of
from console.audit.events import Event
from console.erasure import references
from memory.errors import Invalid
from memory.identity import identifiers

router = base.router("Audit")


class EntryQuery(Paged):
    event: Event | None = Field(None, description="A dotted name, such as `memory.erased`.")
    actor: str | None = Field(None, description="`staff:<name>`, `key:<name>`, `operator` or `system`.")
    reference: str | None = Field(None, description="Of a request, an erasure or a hold.")

    def columns(self) -> dict[str, str]:
        """Returns the filters by the log's column names. Raises Invalid for one that is empty or too long."""
        wanted = {}
        for name, given in self.model_dump(
            include={"event", "actor", "reference"}, exclude_none=True
        ).items():
            text = identifiers.check_text(given, name, 160)
            if not (text := references.typed(text) if name == "reference" else text):
                raise Invalid(f"The {name} is empty.")
            wanted["actor_name" if name == "actor" else name] = text
        return wanted


class EntryRecord(Schema):
    index: int = Field(description="Its place in the Merkle tree, from 0.")
    at: str
    event: str
    actor: str
    via: str
    reference: str
    subjects: list[str] = Field(description="Keyed hashes of the IDs concerned.")
    details: dict[str, Any] = Field(description="Counts and codes.")
    changes: dict[str, Any] = Field(description="Old and new values of a setting.")
    workspace: str


@router.get("/audit", response=page_of(EntryRecord))
def list_entries(request: Call, query: Query[EntryQuery]) -> dict[str, Any]:
    """The log, newest first. Each record, in RFC 8785 form, is the bytes that were hashed. Needs `audit`."""
    # Reading adds an entry, so a walk from the oldest might never end.
    pager, columns = Pager(request, query, newest_first=True), query.columns()
    rows = audit_access.entries(actor=request.auth).filter(**columns)
    return pager.page(rows.only("leaf", "workspace"), lambda entry: json.loads(entry.leaf))
