"""All that an assistant is told. The API answers in these forms, and the MCP server passes on nothing else.

An agent's transcript is one more copy that no erasure reaches, so no field may hold an ID, a file's name, content,
or anything that staff or a source wrote.
"""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

Held = Literal["found", "nothing", "could_not_check"]
Asks = Literal["access", "erasure", "both"]
PackageState = Literal["not_built", "building", "awaiting_approval", "ready", "collected", "unavailable"]


class FindingCount(BaseModel):
    code: str
    kind: str = Field("", description="Of the data that it counts.")
    count: int = 0


class SourceCounts(BaseModel):
    name: str
    held: Held
    complete: bool = Field(description="If false, this source may hold more than is counted.")
    files: int
    conversations: int
    records: int
    findings: list[FindingCount]


class Counts(BaseModel):
    held: Held = Field(description="`nothing` only if every source was checked in full.")
    complete: bool = Field(description="If false, more may be held than is counted.")
    possible_accounts: int = Field(description="How many accounts an address may belong to. Staff decide.")
    sources: list[SourceCounts]


class Next(BaseModel):
    step: str
    why: str
    who: Literal["officer", "staff"] | None = Field(description="Null if there is only waiting to do.")
    page: str = Field(description="The console’s page for this step, which a person opens and signs in to.")


class Standing(BaseModel):
    reference: str
    kind: str
    state: str
    outcome: str | None = Field(description="`complete`, or `partial` if something may be left.")
    received: date
    due: date
    overdue: bool
    next: Next | None = Field(description="Null once nothing is left to do.")


class SourceResult(BaseModel):
    name: str
    result: str | None = Field(description="Only `verified` means that it was erased and checked again.")
    deleted: dict[str, int]
    remaining: dict[str, int]
    findings: list[FindingCount]


class PackageCounts(BaseModel):
    state: PackageState = Field(description="`ready` means that an officer has approved it.")
    may_save: bool = Field(description="It is approved and still kept, and this key opened the request.")
    partial: bool = Field(description="It may lack some of the person’s data.")
    holds: dict[str, int]


class Progress(Standing):
    identity_confirmed: bool
    planning: bool = Field(description="The sources are still being searched. Ask again later.")
    package: PackageCounts | None = Field(description="Null if no copy is asked for.")
    erased: list[SourceResult] = Field(description="The erasure’s result in each source, so far.")
    findings: list[FindingCount] = Field(description="Those that are about no one source.")
    has_receipt: bool


class Opened(Progress):
    already_open: bool = Field(description="This key had asked for the same, so nothing new was opened.")


class Due(BaseModel):
    total: int = Field(description="How many there are, which may be more than are listed.")
    overdue: int
    requests: list[Standing] = Field(description="Soonest due first.")


class SavedReceipt(BaseModel):
    file: str = Field(description="Tell the user this path. Do not open the file.")
    size: int = Field(description="In bytes.")


class SavedPackage(SavedReceipt):
    request: Progress
