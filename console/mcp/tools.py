"""The tools. Each is the model of its arguments, and its docstring is what the agent reads.

Some agents never show the model the instructions, so the docstrings repeat what it must know.
"""

import re
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from console.mcp import answers
from console.mcp.client import Client
from console.mcp.folder import save
from memory.errors import Problem, Refused
from memory.identity import identifiers

INSTRUCTIONS = """\
Expunge handles people's requests for a copy of their data, or for its erasure, in every store that it is connected to.

- To export someone's conversations or memory, call open_request with kind "access". To delete or forget them, use
  "erasure". For "export, then delete", open ONE request with kind "both": Expunge then erases nothing until the copy
  is saved. "Export user cust-123's conversations, then delete their memory" is
  open_request(ids=["user:cust-123"], kind="both").
- A request covers all that is held about one person: memory, conversations and records. Tell the user so.
- Opening a request exports and erases nothing. Staff confirm who is asking, and an officer approves the copy and,
  separately, the erasure. You can do none of these. Give the user the reference, `next.step` and `next.page`, and
  stop: it can take days, so do not poll.
- When the user comes back, call follow_request. If `package.may_save` is true and it is not collected, call
  save_package. If `has_receipt` is true, call save_receipt. Give the user each path, and never open a saved file.
- Say that data is erased only if the request's kind is "erasure" or "both", `state` is "completed" and `outcome` is
  "complete". "partial" means that some may be left, and "could_not_check" never means that nothing is held. If
  `erased` counts nothing, say that nothing was found under those IDs, and ask the user to check their spelling.
"""


def _full_id(text: str) -> str:
    """A bare UUID is a user's too: an agent knows its own app's IDs, and is never told Expunge's."""
    bare = text.strip()
    if re.search(r"[,;]\s|[,;]user:" if ":" in bare or "@" in bare else r"[\s,;]", bare):
        raise ValueError("that is not one ID. Give each by itself, as in user:cust-123, and never a name")
    try:
        return identifiers.parse_id(
            text if not bare or ":" in bare or "@" in bare else identifiers.USER + bare
        )
    except Problem as problem:
        raise ValueError(str(problem)) from None


Ids = Annotated[
    list[Annotated[str, AfterValidator(_full_id)]],
    Field(
        min_length=1,
        description="The IDs or e-mail address of ONE person. A bare cust-123 means user:cust-123.",
    ),
]
# It goes into an address and a file's name, so it can hold nothing else.
Reference = Annotated[
    str,
    StringConstraints(pattern=r"^[Rr]-[0-9A-Za-z]{4,20}$", to_upper=True),
    Field(description="The request’s reference, such as R-7K2M9QXD."),
]


class Tool(BaseModel):
    # A dropped or coerced argument would do something that was not asked for.
    model_config = ConfigDict(extra="forbid", strict=True)

    name: ClassVar[str]
    title: ClassVar[str]
    answer: ClassVar[type[BaseModel]]
    read_only: ClassVar[bool] = True
    idempotent: ClassVar[bool] = True

    @abstractmethod
    def run(self, api: Client, folder: Path | None) -> BaseModel: ...


class LookUp(Tool):
    """Count what each source holds about one person. It gives no content. Unless `complete` is true, more may be
    held."""

    name, title, answer = "look_up_person", "Look a person up", answers.Counts
    ids: Ids

    def run(self, api: Client, folder: Path | None) -> BaseModel:
        return api.call(self.answer, "POST", "/assistant/counts", json={"ids": self.ids})


class OpenRequest(Tool):
    """Ask for ALL of one person's data (memory, conversations and records) to be exported, deleted, or both. For
    "export, then delete", open one request of the kind `both`. This starts a legal deadline, but exports and deletes
    nothing until staff confirm and approve it, which can take days: give the user the reference and `next.page`, and
    stop. Asking again while it is open gives the same request."""

    name, title, answer = "open_request", "Open a request", answers.Opened
    read_only = False
    ids: Ids
    kind: answers.Asks = Field(
        description="`access` exports a copy. `erasure` deletes. `both` exports and then deletes, in one request."
    )
    received: str | None = Field(  # As a date, a run of digits would be taken for a Unix time.
        None, pattern=r"^\d{4}-\d\d-\d\d$", description="The day on which the person asked, if before today."
    )

    def run(self, api: Client, folder: Path | None) -> BaseModel:
        return api.call(self.answer, "POST", "/assistant/requests", json=self.model_dump(mode="json"))


class FollowRequest(Tool):
    """Where a request stands, the page that a person must open next, and whether there is a package or a receipt to
    save. Data is erased only if `kind` is `erasure` or `both`, `state` is `completed` and `outcome` is `complete`.
    `partial` means that some may be left."""

    name, title, answer = "follow_request", "Follow a request", answers.Progress
    reference: Reference

    def run(self, api: Client, folder: Path | None) -> BaseModel:
        return api.call(self.answer, "GET", f"/assistant/requests/{self.reference}")


class ListDue(Tool):
    """List the unfinished requests, soonest due first, each with its next step. It does not say whom they are about."""

    name, title, answer = "list_due_requests", "List what is due", answers.Due
    within_days: int | None = Field(
        None, ge=0, le=3650, description="Only those that are overdue, or due within this many days."
    )
    limit: int = Field(20, ge=1, le=200)

    def run(self, api: Client, folder: Path | None) -> BaseModel:
        return api.call(self.answer, "GET", "/assistant/requests", params=self.model_dump(exclude_none=True))


class SavePackage(Tool):
    """Save the export that an officer has approved, as a ZIP, for a request that you opened. It then counts as
    collected, which lets an officer approve the erasure. It holds personal data, so do not open it."""

    name, title, answer = "save_package", "Save an approved package", answers.SavedPackage
    read_only = False
    reference: Reference

    def run(self, api: Client, folder: Path | None) -> BaseModel:
        folder, address = _named(folder), f"/assistant/requests/{self.reference}"
        with api.download(f"{address}/package", "application/zip") as chunks:
            saved = save(folder, self.reference, ".zip", chunks)
        try:
            progress = api.call(
                answers.Progress, "POST", f"{address}/collected", json={"sha256": saved.sha256}
            )
        except Refused:  # It is damaged or was withdrawn meanwhile, so nobody should be sent it.
            if saved.new:
                saved.path.unlink()
            raise
        except Problem as problem:
            raise Problem(
                f"{problem} The package is saved as {saved.path}, but may not count as collected. Save it again."
            ) from None
        return answers.SavedPackage(file=str(saved.path), size=saved.size, request=progress)


class SaveReceipt(Tool):
    """Save the signed receipt of a request's finished erasure, as a JSON file. follow_request says how it ended."""

    name, title, answer = "save_receipt", "Save a receipt", answers.SavedReceipt
    read_only = idempotent = False  # Each is proved against the log as it is then, so each is another file.
    reference: Reference

    def run(self, api: Client, folder: Path | None) -> BaseModel:
        folder = _named(folder)
        with api.download(f"/receipts/{self.reference}", "application/json") as chunks:
            saved = save(folder, f"{self.reference}-receipt", ".json", chunks)
        return answers.SavedReceipt(file=str(saved.path), size=saved.size)


def _named(folder: Path | None) -> Path:
    if folder is None:
        raise Problem(
            "No folder is set to save in. Whoever set up this server can add `--folder PATH` to `expunge mcp`. "
            "Staff can also download the file in the console."
        )
    return folder


ALL: list[type[Tool]] = [LookUp, OpenRequest, FollowRequest, ListDue, SavePackage, SaveReceipt]
TOOLS = {tool.name: tool for tool in ALL}
