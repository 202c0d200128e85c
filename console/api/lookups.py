"""Looking a person up in every source."""

from typing import Any

from ninja import Field, Schema

from console.accounts.roles import May
from console.api import base
from console.api.base import Call, Strict
from console.desk.requests.intake import MAX_IDS
from console.people import content, lookups

router = base.router("Look-ups")


class NewLookup(Strict):
    ids: list[str] = Field(
        min_length=1,
        max_length=MAX_IDS,
        description="One person’s e-mail address or IDs.",
        examples=[["ana@example.org"]],
    )


class CandidateRecord(Schema):
    id: str
    why: str


class HoldingRecord(Schema):
    name: str
    label: str
    status: str = Field(description="`found`, `empty` or `unknown`.")
    files: int
    conversations: int
    records: int
    findings: list[dict[str, Any]] = Field(
        description="Codes and counts, such as of data that is tied to nobody."
    )
    notes: list[str]


class LookupRecord(Schema):
    ids: list[str] = Field(description="With those that links give.")
    candidates: list[CandidateRecord] = Field(
        description="For an address with no account: whose data holds it."
    )
    sources: list[HoldingRecord]


@router.post("/lookups", response=LookupRecord)
def look_up(request: Call, body: NewLookup) -> dict[str, Any]:
    """Counts of what each source holds. It is a POST to keep the address out of logs. Needs `requests` and `store`."""
    base.permit(request, May.WORK_REQUESTS)  # `store` alone reaches only the built-in store.
    person = lookups.look_up(actor=request.auth, ids=body.ids)
    return content.summary(person, *content.identified(actor=request.auth, person=person))
