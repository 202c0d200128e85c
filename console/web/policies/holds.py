"""Listing, reviewing and releasing legal holds."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import hold_export
from console.desk.requests import rechecks
from console.erasure import holds, references
from console.erasure.models import Hold
from console.web import downloads
from console.web.forms import errors_on, posted
from console.web.frame import page
from console.web.policies.forms import ReviewForm
from memory.errors import NotFound

PAGE_SIZE = 50


@page(May.READ_REQUESTS, "page.holds.listed", "List holds")
def listed(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows, released = holds.listed(actor=actor), request.GET.get("show") == "released"
    if reference := references.typed(request.GET.get("reference", "")):
        rows = rows.filter(reference=reference)
    elif released:
        rows = rows.exclude(released_at=None).order_by("-released_at", "-pk")
    else:
        rows = rows.filter(released_at=None)
    context = {"one": bool(reference), "outside": actor.workspace.sources.exists() and holds.OUTSIDE}
    shown = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "holds/list.html", context | {"page": shown, "released": released})


@page(May.HOLD, "page.holds.review", "Review a hold", methods=("GET", "POST"))
def review(request: HttpRequest, actor: Actor, reference: str) -> HttpResponse:
    hold = _find(actor, reference)
    if hold.released_at:
        return _already_released(request, hold)
    form = ReviewForm(posted(request), initial={"review_on": actor.workspace.today() + holds.REVIEW_AFTER})
    if form.is_valid():
        with errors_on(form):
            holds.review(actor=actor, reference=hold.reference, **form.cleaned_data)
            messages.success(request, f"Hold {hold.reference} is reviewed, and stays in force.")
            return redirect("holds")
    return render(request, "holds/review.html", {"hold": hold, "form": form})


@page(May.HOLD, "page.holds.release", "Release a hold", methods=("GET", "POST"))
def release(request: HttpRequest, actor: Actor, reference: str) -> HttpResponse:
    hold = _find(actor, reference)
    if hold.released_at:
        return _already_released(request, hold)
    if request.method == "GET":
        return render(request, "holds/release.html", {"hold": hold})
    raised = rechecks.release_hold(actor=actor, reference=hold.reference)
    messages.success(request, f"Hold {hold.reference} is released. None of its data has been deleted.")
    for each in raised:
        text = '<a href="{}">Request {}</a> awaits approval to erase what the hold kept.'
        messages.info(request, format_html(text, reverse("request", args=[each]), each))
    return redirect("holds")


@page(May.HOLD, "page.holds.export", "Download held data", methods=("POST",))
def export(request: HttpRequest, actor: Actor, reference: str) -> HttpResponseBase:
    hold = _find(actor, reference)
    if hold.released_at:
        return _already_released(request, hold)
    made = hold_export.export(actor=actor, reference=hold.reference)
    return downloads.attachment(
        f"{hold.reference}{'-incomplete' if made.gaps else ''}.zip", "application/zip", made.chunks()
    )


def _find(actor: Actor, reference: str) -> Hold:
    hold = holds.listed(actor=actor).filter(reference=references.typed(reference)).first()
    if hold is None:
        raise NotFound("There is no such hold in this workspace.")
    return hold


def _already_released(request: HttpRequest, hold: Hold) -> HttpResponse:
    messages.info(request, f"Hold {hold.reference} has been released already.")
    return redirect(reverse("holds", query={"reference": hold.reference}))
