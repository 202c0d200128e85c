"""Listing, placing, reviewing, exporting and releasing legal holds."""

from django import forms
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
from console.erasure.models import Ground, Hold
from console.web import downloads
from console.web.forms import DateInput, IdField, done, errors_on, exact_text, posted, set_choices
from console.web.frame import page
from console.web.people.prefill import looked_up
from console.web.templatetags.ui import source_name
from memory.errors import NotFound
from memory.sources import registry
from memory.sources.findings import in_words

PAGE_SIZE = 50


def _review_on() -> forms.DateField:
    return forms.DateField(
        label="Next review",
        help_text="The hold does not end on this day. After it, the hold is marked as overdue for review.",
        error_messages={"required": "Enter the date of the next review.", "invalid": "Enter a real date."},
        widget=DateInput,
    )


class PlaceForm(forms.Form):
    identifier = IdField(help_text="Such as user:cust-123. Their other IDs are held with it.")
    source = forms.ChoiceField(label="Source", required=False)
    project = exact_text("Project (optional)", required=False)
    environment = exact_text("Environment (optional)", required=False)
    ground = forms.ChoiceField(
        label="On what ground is it kept?",
        help_text="These are the exceptions in Article 17(3) of the GDPR.",
        choices=Ground.choices,
        error_messages={"required": "Choose a ground."},
        widget=forms.RadioSelect,
    )
    reason = forms.CharField(
        label="Reason",
        help_text="For your colleagues. It is stored encrypted, and shown until the hold is released.",
        error_messages={"required": "Give the reason for the hold."},
        widget=forms.Textarea({"rows": 3}),
    )
    owner = forms.CharField(
        label="Owner (optional)",
        help_text="The colleague or team who answers for it. If you leave it blank, you do.",
        required=False,
    )
    review_on = _review_on()


class ReviewForm(forms.Form):
    review_on = _review_on()


@page(May.READ_REQUESTS, "page.holds.listed", "List holds")
def listed(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows, released = holds.listed(actor=actor), request.GET.get("show") == "released"
    if reference := references.typed(request.GET.get("reference", "")):
        rows = rows.filter(reference=reference)
        showing, none_found = "Showing one hold.", "No hold has that reference"
    elif released:
        rows = rows.exclude(released_at=None).order_by("-released_at", "-pk")
        showing = "Showing released holds. A released hold no longer shows its ID or reason."
        none_found = "No released holds"
    else:
        rows = rows.filter(released_at=None)
        showing, none_found = "Showing holds in force, soonest review first.", "No holds in force"
    context = {
        "page": Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page")),
        "showing": showing,
        "none_found": none_found,
        "in_force": not (reference or released),
        "last_column": "Ended" if released and not reference else "Review on",
        "outside": not released and actor.workspace.sources.exists() and holds.OUTSIDE,
    }
    return render(request, "holds/list.html", context)


@page(May.HOLD, "page.placing.place", "Place a hold", methods=("GET", "POST"))
def add(request: HttpRequest, actor: Actor) -> HttpResponse:
    initial = {
        "identifier": next(iter(looked_up(request, actor)), ""),
        "review_on": actor.workspace.today() + holds.REVIEW_AFTER,
    }
    form = PlaceForm(posted(request), initial=initial)
    names = [(source.name, source_name(source.name)) for source in registry.connected(actor.workspace)]
    set_choices(form, "source", [("", "Every source"), *names])
    if form.is_valid():
        with errors_on(form):
            hold = holds.place(actor=actor, **form.cleaned_data)
            messages.add_message(request, *_coverage_message(actor, hold))
            for sentence in hold.overtaken_by:
                messages.warning(request, sentence)
            return redirect(reverse("holds", query={"reference": hold.reference}))
    return render(request, "holds/place.html", {"form": form})


@page(May.HOLD, "page.holds.review", "Review a hold", methods=("GET", "POST"))
def review(request: HttpRequest, actor: Actor, reference: str) -> HttpResponse:
    hold = _find(actor, reference)
    if hold.released_at:
        return _already_released(request, hold)
    form = ReviewForm(posted(request), initial={"review_on": actor.workspace.today() + holds.REVIEW_AFTER})
    if form.is_valid():
        with errors_on(form):
            holds.review(actor=actor, reference=hold.reference, **form.cleaned_data)
            return done(request, f"Hold {hold.reference} is reviewed, and stays in force.", "holds")
    return render(request, "holds/review.html", {"hold": hold, "form": form})


@page(May.HOLD, "page.holds.release", "Release a hold", methods=("GET", "POST"))
def release(request: HttpRequest, actor: Actor, reference: str) -> HttpResponse:
    hold = _find(actor, reference)
    if hold.released_at:
        return _already_released(request, hold)
    if request.method == "GET":
        return render(request, "holds/release.html", {"hold": hold, "kept": hold.versions.count()})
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
    name = f"{hold.reference}{'-incomplete' if made.gaps else ''}.zip"
    return downloads.attachment(name, "application/zip", made.chunks())


def _find(actor: Actor, reference: str) -> Hold:
    hold = holds.listed(actor=actor).filter(reference=references.typed(reference)).first()
    if hold is None:
        raise NotFound("There is no such hold in this workspace.")
    return hold


def _already_released(request: HttpRequest, hold: Hold) -> HttpResponse:
    messages.info(request, f"Hold {hold.reference} has been released already.")
    return redirect(reverse("holds", query={"reference": hold.reference}))


def _coverage_message(actor: Actor, hold: Hold) -> tuple[int, str]:
    """Returns the level and text of a message on what the hold covers. No match may be a typing mistake."""
    kinds, unknown = holds.coverage(actor=actor, hold=hold)
    placed, covered = f"Hold {hold.reference} is placed", in_words(kinds)
    if unchecked := ", ".join(map(source_name, unknown)):
        seen = f"It covers at least {covered}." if covered else "No data was found for it elsewhere."
        return messages.WARNING, f"{placed}, but {unchecked} could not be checked. {seen}"
    if covered:
        return messages.SUCCESS, f"{placed}. It now covers {covered}."
    return messages.WARNING, (
        f"{placed}, but it matches no data now. Check the ID and what it covers, below: a mistyped hold "
        "protects nothing. If they are wrong, place another and release this one."
    )
