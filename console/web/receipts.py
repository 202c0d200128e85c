"""A receipt as a page and as a file. The page shows nothing that the signed statement does not say."""

from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import path

from console.accounts.roles import May
from console.audit.actors import Actor, Via
from console.erasure import receipts
from console.web import downloads
from console.web.frame import page
from console.web.requests.wording import MEANINGS
from memory.sources.findings import in_words

# For an erasure that is narrower than everything about a person.
COVERS = {
    "retention": "Only data that was older than the rule allowed, in the rule’s kind, project and environment.",
    "user": "Only what the call named of one user’s data, in the built-in store.",
    "session": "Only what the call named of one session’s data, in the built-in store.",
    "leftovers": "Only what a library’s own deletes had left behind in one source.",
    "file": "One memory file in the built-in store.",
}


@page(May.READ_REQUESTS, "page.receipts.show", "Read a receipt")
def show(request: HttpRequest, actor: Actor, reference: str) -> HttpResponse:
    statement = receipts.document(actor=actor, reference=reference)["statement"]
    return render(request, "receipts/receipt.html", _worded(statement))


@page(May.READ_REQUESTS, "page.receipts.download", "Download a receipt")
def download(request: HttpRequest, actor: Actor, reference: str) -> HttpResponseBase:
    receipt = receipts.document(actor=actor, reference=reference)
    return downloads.attachment(_name(receipt["statement"]), "application/json", [receipts.encode(receipt)])


def _worded(statement: dict[str, Any]) -> dict[str, Any]:
    sources = [
        source
        | {
            "meaning": MEANINGS.get(source["result"], "Not finished."),
            "erased": in_words(source["counts"]),
            "remains": in_words(source["remaining"]),
        }
        for source in statement["sources"]
    ]
    return {
        "statement": statement,
        "sources": sources,
        "covered": COVERS.get(statement["scope"], ""),
        "erased": in_words(sum((Counter(source["counts"]) for source in sources), Counter())),
        "asked_in_shell": statement["asked"]["via"] == Via.SHELL,
        "approved_in_shell": any(approval["via"] == Via.SHELL for approval in statement["approvals"]),
        "file_name": _name(statement),
    }


def _name(statement: dict[str, Any]) -> str:
    return f"receipt-{statement['reference']}.json"


urlpatterns = [
    path("receipts/<str:reference>/", show, name="receipt"),
    path("receipts/<str:reference>/receipt.json", download, name="receipt-json"),
]
