"""Reading the audit log."""

import json
from typing import Any

from ninja import Field, Query, Schema

from console.accounts import audit_access
from console.api import base
from console.api.base import Call
from console.api.paging import Paged, Pager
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
        given = {"event": self.event, "actor": self.actor, "reference": self.reference}
        wanted = {
            name: identifiers.check_text(text, name, 160) for name, text in given.items() if text is not None
        }
        if "reference" in wanted:
            wanted["reference"] = references.typed(wanted["reference"])
        for name, text in wanted.items():
            if not text:
                raise Invalid(f"The {name} is empty.")
        return {"actor_name" if name == "actor" else name: text for name, text in wanted.items()}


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


class EntryPage(Schema):
    records: list[EntryRecord]
    next: str | None


@router.get("/audit", response=EntryPage)
def list_entries(request: Call, query: Query[EntryQuery]) -> dict[str, Any]:
    """The log, newest first. Each record, in RFC 8785 form, is the bytes that were hashed. Needs `audit`."""
    # Reading adds an entry, so a walk from the oldest might never end.
    pager, columns = Pager(request, query, newest_first=True), query.columns()
    rows = audit_access.entries(actor=request.auth).filter(**columns)
    return pager.page(rows.only("leaf", "workspace"), lambda entry: json.loads(entry.leaf))
