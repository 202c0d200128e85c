"""Trim, dedupe, prune and restore: each a preview, and then a confirm that carries the preview's digest."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from console.accounts.roles import May
from console.upkeep import backups, cleanup
from console.upkeep.cleanup_sites import Site
from console.web.forms import errors_on, posted
from console.web.frame import page
from console.web.health import purpose, tables
from console.web.health.places import address, draw
from memory.errors import Invalid, Refused
from memory.health import plans, report

PER_PAGE = 100
BOTH = ("GET", "POST")
_KEEP_WANTED = "Enter how many snapshots to keep, as a whole number from 0."


class ConfirmForm(forms.Form):
    """Without a digest, a POST only asks for a preview."""

    digest = forms.CharField(required=False, widget=forms.HiddenInput)


class KeepForm(forms.Form):
    keep = forms.IntegerField(
        label="Snapshots to keep of each file",
        min_value=0,
        error_messages=dict.fromkeys(["required", "invalid", "min_value"], _KEEP_WANTED),
    )


@page(May.RETAIN, "page.cleaning.trim", "Trim memory", methods=BOTH)
@purpose.required
def trim(request: HttpRequest, site: Site) -> HttpResponse:
    form, refs = ConfirmForm(posted(request)), request.POST.getlist("remove")
    if form.is_bound:
        planner = partial(cleanup.trim, site=site, refs=refs)
        if response := _step(request, site, form, planner, carried=[("remove", ref) for ref in refs]):
            return response
    entries = cleanup.read(site=site, view="entries").entries()
    shown = Paginator(entries, PER_PAGE).get_page(request.GET.get("page"))
    rows = [report.described(entry) for entry in shown]
    return draw(request, site, "trim", form=form, page=shown, rows=rows, ticked=refs)


@page(May.RETAIN, "page.cleaning.dedupe", "Remove duplicate memory", methods=BOTH)
@purpose.required
def dedupe(request: HttpRequest, site: Site) -> HttpResponse:
    form = ConfirmForm(request.POST)
    return _step(request, site, form, partial(cleanup.dedupe, site=site)) or draw(
        request, site, "plan", form=form
    )


@page(May.RETAIN, "page.cleaning.prune", "Prune memory", methods=BOTH)
@purpose.required
def prune(request: HttpRequest, site: Site) -> HttpResponse:
    choice = KeepForm({"keep": (request.POST or request.GET).get("keep", plans.KEEP)})
    response = None
    if choice.is_valid():
        keep = choice.cleaned_data["keep"]
        planner = partial(cleanup.prune, site=site, keep=keep)
        response = _step(
            request, site, ConfirmForm(request.POST), planner, carried=[("keep", keep)], choice=choice
        )
    return response or draw(request, site, "plan", form=choice, choice=choice)


@page(May.RETAIN, "page.cleaning.restore", "Restore memory", methods=BOTH)
@purpose.required
def restore(request: HttpRequest, site: Site) -> HttpResponse:
    form = ConfirmForm(posted(request))
    if stamp := request.POST.get("stamp"):
        planner = partial(cleanup.restore, site=site, stamp=stamp)
        if response := _step(request, site, form, planner, carried=[("stamp", stamp)]):
            return response
    return draw(
        request, site, "backups", form=form, backups=backups.listed(site=site), days=backups.KEPT.days
    )


def _step(
    request: HttpRequest,
    site: Site,
    form: ConfirmForm,
    planner: Callable[..., plans.CleanupPlan],
    **context: Any,
) -> HttpResponse | None:
    """Apply a confirmed plan, or else preview the present one. None if there is none: the form says why."""
    plan = None
    if form.is_valid():
        with errors_on(form):
            plan = planner(digest=form.cleaned_data["digest"])
            if form.cleaned_data["digest"]:
                stamp = cleanup.apply(site=site, plan=plan)
                messages.success(request, _done(plan, stamp))
                return redirect(address(site, "report"))
    if form.errors:
        plan = None
        with suppress(Invalid, Refused):
            plan = planner()
    if plan is None:
        return None
    # A refusal that the preview also warns of is said once.
    warnings = [warning for warning in plan.warnings if warning not in form.non_field_errors()]
    before, after = (sum(each[when] for each in plan.files) for when in ("before", "after"))
    context |= {
        "plan": plan,
        "tables": tables.of_plan(plan),
        "what": _what(plan),
        "before": before,
        "after": after,
        "held": not {cleanup.HELD, cleanup.OWED}.isdisjoint(plan.warnings),
        "days": backups.KEPT.days,
        "cancel": address(site, "report"),
    }
    return draw(request, site, "plan", form=form, warnings=warnings, **context)


def _what(plan: plans.CleanupPlan) -> str:
    if plan.action == "prune":
        return f"{len(plan.snapshots):,} snapshot{'' if len(plan.snapshots) == 1 else 's'}"
    count = len(plan.picks or plan.restored)
    return f"{count:,} {'entry' if count == 1 else 'entries'}"


def _done(plan: plans.CleanupPlan, stamp: str) -> str:
    if plan.action == "restore":
        return f"Restored {_what(plan)}."
    undo = " You can undo this under Backups." if stamp else ""
    return f"Removed {_what(plan)} and freed {plan.bytes_freed:,} bytes.{undo}"
