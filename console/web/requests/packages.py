"""The access package's pages: its contents, building and downloading it, and approving an access request."""

from collections.abc import Iterator
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django_htmx.http import HttpResponseClientRefresh

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import UNDECIDED, ErasureRequest, Package, RequestKind, State
from console.desk.packages import access, contents, cover, handling, masks, redaction
from console.desk.packages.supplied import Supplied
from console.people.models import Basis
from console.upkeep.models import Data
from console.web import downloads
from console.web.frame import local_path, wants_fragment
from console.web.requests import actions, wording
from console.web.requests.cases import case_page
from console.web.requests.masks import MaskForm
from memory.sources.base import Kind
from memory.sources.findings import Code, amounts, in_words

PAGE_SIZE = 100


@case_page(May.LOOK_UP, "page.packages.choose", "Work on a request")
def choose(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    if request.method == "POST":
        among, include = request.POST.getlist("among"), request.POST.getlist("include")
        handling.choose(actor=actor, request=case, among=among, include=include)
        if onward := local_path(request.POST.get("then", "")):
            return redirect(onward)
        if "build" in request.POST:
            return _order(actor, case)
        messages.success(request, "Your choices are saved.")
        return redirect(request.get_full_path())
    return render(request, "packages/contents.html", review(request, actor, case) | {"bases": Basis.choices})


@case_page(May.LOOK_UP, "page.packages.redact", "Work on a request")
def redact(request: HttpRequest, actor: Actor, case: ErasureRequest, source: str, ref: str) -> HttpResponse:
    if request.method == "POST":
        handling.redact(actor=actor, request=case, ref=ref, marks=request.POST.getlist("mark"))
        messages.success(request, "The redactions are saved. The package follows them.")
        return redirect("request-package", case.reference)
    item, passages = handling.redactable(actor=actor, request=case, source=source, ref=ref)
    by_item = redaction.chosen(case)
    chosen = by_item[ref]
    context = {
        "case": case,
        "item": item,
        "form": MaskForm(),
        "passages": [(mark, wording.passage(text), mark in chosen) for mark, text in passages],
        "elsewhere": set().union(*by_item.values()) - chosen,
        "rewritten": chosen - {mark for mark, _ in passages},
    }
    return render(request, "packages/redact.html", context)


@case_page(May.LOOK_UP, "page.packages.basis", "Work on a request", methods=("POST",))
def basis(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    handling.record_basis(actor=actor, request=case, basis=request.POST.get("basis", ""))
    messages.success(request, "Recorded. Their restricted conversations can now go in the package.")
    return redirect("request-package", case.reference)


@case_page(May.LOOK_UP, "page.packages.build", "Work on a request", methods=("POST",))
def build(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    return _order(actor, case)


def _order(actor: Actor, case: ErasureRequest) -> HttpResponse:
    if case.state == State.OPEN:  # Submitting builds it.
        return redirect("request-plan", case.reference)
    handling.build(actor=actor, request=case)
    return redirect(reverse("request", args=[case.reference], fragment="package"))


@case_page(May.READ_REQUESTS, "page.packages.progress", "Work on a request", methods=("GET",))
def progress(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    if not wants_fragment(request):
        return redirect("request", case.reference)
    building = case.packages.filter(state=Package.State.BUILDING).exists()
    return HttpResponse(status=204) if building else HttpResponseClientRefresh()


@case_page(May.APPROVE, "page.packages.read", "Work on a request", methods=("GET",))
def read(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponseBase:
    """The page from inside the ZIP, which brings its own style."""
    policy = "default-src 'none'; style-src data:; frame-ancestors 'none'; sandbox"
    pieces = handling.read(actor=actor, request=case)
    return StreamingHttpResponse(
        pieces, "text/html; charset=utf-8", headers={"Content-Security-Policy": policy}
    )


@case_page(May.LOOK_UP, "page.packages.download", "Work on a request", methods=("POST",))
def download(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponseBase:
    """A POST, so that a browser which fetches links ahead of time cannot clear the way for an erasure."""
    package, chunks = handling.download(actor=actor, request=case)

    def send() -> Iterator[bytes]:
        yield from chunks
        handling.note_collected(actor=actor, package=package)

    return downloads.attachment(f"{case.reference}.zip", "application/zip", send())


def decision(request: HttpRequest, actor: Actor, case: ErasureRequest, form: Any = None) -> HttpResponse:
    """The page on which an access request is submitted or, with a form, a package is approved."""
    context = review(request, actor, case) | {"can": actions.offered(actor, case), "notes": case.notes.all()}
    if form:
        context |= {"form": form, "refusal": access.refusal(actor, case)}
    return render(request, "packages/decision.html", context | status(case))


def review(request: HttpRequest, actor: Actor, case: ErasureRequest) -> dict[str, Any]:
    found = handling.review(actor=actor, request=case)
    rows = [
        (share.source.name, entry)
        for share in found.shares
        for entry in share.entries
        if entry.out != contents.Out.DERIVED
    ]
    going = {kind.value: sum(len(share.going(kind)) for share in found.shares) for kind in Kind}
    built = found.package if found.package and found.package.available else None
    return cover_sheet(actor, case, found.shares) | {
        "case": case,
        "masks": masks.stored(case),
        "built_not_set": cover.in_words(built.not_set) if built else [],
        "person": found.person,
        "built": built,
        "later": contents.later(built, found.shares) if built else set(),
        "who": wording.who(case, found.subject.ids, found.subject.linked.ids),
        "going": in_words(going),
        "staying": contents.reasons(contents.left_out(found.shares)),
        "unread": [share for share in found.shares if share.notes],
        "restricted": any(entry.item.restricted for _, entry in rows),
        "by_hand": [share.source.name for share in found.shares if isinstance(share.source, Supplied)],
        "undecided": sum(amounts(share.findings, Code.POSSIBLE_MATCH).total() for share in found.shares),
        "page": Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page")),
    }


def cover_sheet(
    actor: Actor, case: ErasureRequest, shares: list[contents.SourceContents] | None = None
) -> dict[str, Any]:
    """For `packages/_not_set.html`."""
    keys = handling.not_set(actor=actor, request=case, shares=shares)
    return {
        "not_set": cover.in_words(keys),
        "unset_texts": set(keys) - set(Data.values),
        "unset_retention": set(keys) & set(Data.values),
        "may_fill_in": actor.may(May.MANAGE),
    }


def must_ask(request: HttpRequest, actor: Actor, case: ErasureRequest) -> bool:
    """Whether a submission would send “not set” to the person without anyone having agreed to that."""
    if (
        case.state != State.OPEN
        or "not_set" in request.POST
        or not handling.not_set(actor=actor, request=case)
    ):
        return False
    messages.warning(request, "Not submitted yet. Have the cover sheet filled in, or tick “Submit anyway”.")
    return True


def status(case: ErasureRequest) -> dict[str, Any]:
    """For `requests/_package.html`. It has counts only, so every role may see it."""
    if case.kind == RequestKind.ERASURE:
        return {}
    newest = case.packages.defer("listed").last()
    return {
        "package": {
            "row": newest,
            "stale": bool(newest and newest.state != Package.State.REMOVED and not contents.current(case)),
            "holds": in_words(access.counts(newest)) if newest else "",
            "left_out": contents.reasons(newest.left_out) if newest else [],
            "can_build": not handling.build_refusal(case),
            "can_choose": case.state in UNDECIDED and case.verification,
        }
    }


urlpatterns = [
    path("requests/<str:reference>/package/", choose, name="request-package"),
    path(
        "requests/<str:reference>/package/redact/<str:source>/<str:ref>/",
        redact,
        name="request-package-redact",
    ),
    path("requests/<str:reference>/package/basis/", basis, name="request-package-basis"),
    path("requests/<str:reference>/package/build/", build, name="request-package-build"),
    path("requests/<str:reference>/package/progress/", progress, name="request-package-progress"),
    path("requests/<str:reference>/package/read/", read, name="request-package-read"),
    path("requests/<str:reference>/package/download/", download, name="request-package-download"),
]
