"""A receipt as a page and as a file. But for the ticket and loose ends, the page shows only what is signed."""

from collections import Counter
from itertools import compress
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import path

from console.accounts.roles import May
from console.audit.actors import Actor, Via
from console.desk.requests import loose_ends
from console.erasure import receipts
from console.erasure.models import Result
from console.web import downloads
from console.web.frame import page
from console.web.templatetags.ui import words
from memory.sources.findings import in_words

MEANINGS: dict[str, str] = {
    Result.VERIFIED: "It was checked again, and nothing was left.",
    Result.ATTESTED: "Gone on someone’s word. Expunge could not check it.",
    Result.RETAINED: "Kept for a hold or a legal exception.",
    Result.UNSUPPORTED: "Expunge cannot delete it, or cannot show that none is left.",
    Result.FAILED: "It did not finish, so data may remain.",
}


# For an erasure that is narrower than everything about a person.
COVERS = {
    "retention": "Only data that was older than the rule allowed, in the rule’s kind, project and environment.",
    "user": "Only what the call named of one user’s data, in Expunge’s own store.",
    "session": "Only what the call named of one session’s data, in Expunge’s own store.",
    "leftovers": "Only what a library’s own deletes had left behind in one source.",
    "file": "One memory file in Expunge’s own store.",
}
STARTED_BY = {
    "leftovers": "A purge of leftovers",
    "request": "A person’s request",
    "api": "A call to the API",
    "retention": "Retention rule",
}


@page(May.READ_REQUESTS, "page.receipts.show", "Read a receipt")
def show(request: HttpRequest, actor: Actor, reference: str) -> HttpResponse:
    statement = receipts.document(actor=actor, reference=reference)["statement"]
    case = actor.workspace.erasurerequest_set.filter(reference=statement["reference"]).first()
    unsigned = {"ticket": case and case.ticket, "loose_ends": loose_ends.by_request(actor.workspace)}
    return render(request, "receipts/receipt.html", _worded(statement) | unsigned)


@page(May.READ_REQUESTS, "page.receipts.download", "Download a receipt")
def download(request: HttpRequest, actor: Actor, reference: str) -> HttpResponseBase:
    receipt = receipts.document(actor=actor, reference=reference)
    return downloads.attachment(_name(receipt["statement"]), "application/json", [receipts.encode(receipt)])


def _worded(statement: dict[str, Any]) -> dict[str, Any]:
    origin = statement["origin"]
    sources = [
        source
        | {
            "meaning": MEANINGS.get(source["result"], "Not finished."),
            "erased": in_words(source["counts"]),
            "remains": _remains(source, narrow=statement["scope"] in COVERS),
        }
        for source in statement["sources"]
    ]
    return {
        "statement": statement,
        "sources": sources,
        "covered": COVERS.get(statement["scope"], ""),
        "erased": in_words(sum((Counter(source["counts"]) for source in sources), Counter())),
        "started_by": STARTED_BY.get(
            "leftovers" if statement["scope"] == "leftovers" else origin, words(origin)
        ),
        "by_rule": origin == "retention",
        "in_shell": _done_in_shell(statement),
        "file_name": _name(statement),
    }


def _remains(source: dict[str, Any], *, narrow: bool) -> str:
    """What is left in a source. Returns an empty string if it could not be checked."""
    if left := in_words(source["remaining"]):
        return left
    if source["result"] == "verified":
        return "Nothing that this erasure covers" if narrow else "Nothing"
    return "Nothing that Expunge can list" if source.get("read_back_at") else ""


def _done_in_shell(statement: dict[str, Any]) -> str:
    """Such as `asked for and approved`. Returns an empty string if no step was taken in the shell."""
    asked = statement["asked"]["via"] == Via.SHELL
    approved = any(approval["via"] == Via.SHELL for approval in statement["approvals"])
    if statement["origin"] == "retention":
        return " and ".join(compress(["turned on", "run"], [approved, asked]))
    return " and ".join(compress(["asked for", "approved"], [asked, approved]))


def _name(statement: dict[str, Any]) -> str:
    return f"receipt-{statement['reference']}.json"


urlpatterns = [
    path("receipts/<str:reference>/", show, name="receipt"),
    path("receipts/<str:reference>/receipt.json", download, name="receipt-json"),
]
