"""The access package's pages: its contents, building and downloading it, and approving an access request."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django_htmx.http import HttpResponseClientRefresh

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import ErasureRequest, Package, State
from console.desk.packages import contents, cover, handling, masks, redaction
from console.desk.packages.supplied import Supplied
from console.desk.requests import actions
from console.people.lookups import Person
from console.people.models import Basis
from console.upkeep.models import Data
from console.web import downloads
from console.web.forms import done
from console.web.frame import local_path, wants_fragment
from console.web.requests import wording
from console.web.requests.cases import case_page, offered
from console.web.requests.masks import MaskForm
from memory.sources.base import Kind, Source
from memory.sources.findings import Code, amounts, in_words

PAGE_SIZE = 100


class _Listed(NamedTuple):
    """A row of the table of a package's items."""

    case: ErasureRequest
    person: Person
    source: Source
    entry: contents.PackageItem

    @property
    def kind(self) -> str:
        names = {Kind.FILES: "Memory", Kind.RECORDS: "Record", Kind.CONVERSATIONS: "Conversation"}
        return "Got by hand" if isinstance(self.source, Supplied) else names[self.entry.item.kind]

    @property
    def ticked(self) -> bool:
        return self.entry.out in ("", contents.Out.RESTRICTED)

    @property
    def preview_url(self) -> str:
        if isinstance(self.source, Supplied):
            return reverse("task", args=[self.entry.item.version])
        if self.entry.match:
            return reverse("request-match", args=[self.case.reference, self.entry.match])
        return reverse("person-item", args=[self.person.token, self.source.name, self.entry.ref])

    @property
    def redact_url(self) -> str:
        if isinstance(self.source, Supplied) or self.entry.out not in ("", contents.Out.SHARED):
            return ""
        return reverse("request-package-redact", args=[self.case.reference, self.source.name, self.entry.ref])


@case_page(actions.EDIT_PACKAGE, "page.packages.choose")
def choose(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    if request.method == "POST":
        among, include = request.POST.getlist("among"), request.POST.getlist("include")
        handling.choose(actor=actor, request=case, among=among, include=include)
        if onward := local_path(request.POST.get("then", "")):
            return redirect(onward)
        if "build" in request.POST:
            return _order(actor, case)
        return done(request, "Your choices are saved.", request.get_full_path())
    return render(request, "packages/contents.html", review(request, actor, case) | {"bases": Basis.choices})


@case_page(actions.EDIT_PACKAGE, "page.packages.redact")
def redact(request: HttpRequest, actor: Actor, case: ErasureRequest, source: str, ref: str) -> HttpResponse:
    if request.method == "POST":
        handling.redact(actor=actor, request=case, ref=ref, marks=request.POST.getlist("mark"))
        return done(
            request, "The redactions are saved. The package follows them.", "request-package", case.reference
        )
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


@case_page(actions.EDIT_PACKAGE, "page.packages.basis", methods=("POST",))
def basis(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    handling.record_basis(actor=actor, request=case, basis=request.POST.get("basis", ""))
    return done(
        request,
        "Recorded. Their restricted conversations can now go in the package.",
        "request-package",
        case.reference,
    )


@case_page(actions.BUILD_PACKAGE, "page.packages.build", methods=("POST",))
def build(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    return _order(actor, case)


def _order(actor: Actor, case: ErasureRequest) -> HttpResponse:
    if case.state == State.OPEN:  # Submitting builds it.
        return redirect("request-plan", case.reference)
    handling.build(actor=actor, request=case)
    return redirect(reverse("request", args=[case.reference], fragment="package"))


@case_page(actions.READ, "page.packages.progress", methods=("GET",))
def progress(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    if not wants_fragment(request):
        return redirect("request", case.reference)
    building = case.packages.filter(state=Package.State.BUILDING).exists()
    return HttpResponse(status=204) if building else HttpResponseClientRefresh()


@case_page(actions.READ_PACKAGE, "page.packages.read", methods=("GET",))
def read(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponseBase:
    """The page from inside the ZIP, which brings its own style."""
    policy = "default-src 'none'; style-src data:; frame-ancestors 'none'; sandbox"
    pieces = handling.read(actor=actor, request=case)
    return StreamingHttpResponse(
        pieces, "text/html; charset=utf-8", headers={"Content-Security-Policy": policy}
    )


@case_page(actions.DOWNLOAD_PACKAGE, "page.packages.download", methods=("POST",))
def download(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponseBase:
    """A POST, so that a browser which fetches links ahead of time cannot clear the way for an erasure."""
    package, chunks = handling.download(actor=actor, request=case)

    def send() -> Iterator[bytes]:
        yield from chunks
        handling.note_collected(actor=actor, package=package)

    return downloads.attachment(f"{case.reference}.zip", "application/zip", send())


def decision(request: HttpRequest, actor: Actor, case: ErasureRequest, form: Any = None) -> HttpResponse:
    """The page on which an access request is submitted or, with a form, a package is approved."""
    context = review(request, actor, case) | {"can": offered(actor, case), "notes": case.notes.all()}
    if form:
        context |= {"form": form, "refusal": actions.APPROVE.refusal(actor, case)}
    return render(request, "packages/decision.html", context | status(case))


def review(request: HttpRequest, actor: Actor, case: ErasureRequest) -> dict[str, Any]:
    found = handling.review(actor=actor, request=case)
    rows = [
        _Listed(case, found.person, share.source, entry)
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
        "restricted": any(row.entry.item.restricted for row in rows),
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
    if not case.asks_for_copy:
        return {}
    newest = case.packages.defer("listed").last()
    stale = bool(newest and newest.state != Package.State.REMOVED and not contents.current(case))
    return {
        "package": {
            "row": newest,
            "stale": stale,
            "ready": bool(newest and newest.available and newest.approved_by and not stale),
            "holds": in_words(contents.counts(newest)) if newest else "",
            "left_out": contents.reasons(newest.left_out) if newest else [],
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
