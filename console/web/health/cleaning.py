"""Trim, dedupe, prune and restore: each a preview, and then a confirm that carries the preview's digest."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from console.accounts.roles import May
from console.upkeep import cleanup_sites
from console.upkeep.cleanup_sites import ConnectedSite
from console.web.forms import done, errors_on, posted
from console.web.frame import page
from console.web.health import purpose, tables
from console.web.health.places import address, render_tab
from memory.cleanup import operations
from memory.cleanup.site import BACKUPS_KEPT
from memory.errors import Invalid, Refused
from memory.health import plans, report

PER_PAGE = 100
BOTH = ("GET", "POST")
_KEEP_WANTED = "Enter how many snapshots to keep, as a whole number from 0."
_BACKED_UP = (
    f"Each file is backed up first, and the backup is kept for {BACKUPS_KEPT.days} days. "
    "This is not an erasure."
)
_UNDO = {
    "prune": "Snapshots are not backed up, so this cannot be undone.",
    "restore": "Whatever has been written since is kept.",
}
_NO_REPEATS = "No entry is repeated in full by another in its file. To remove others, see All entries."
_WHY_NOTHING = {
    "prune": "No file has more snapshots than that.",
    "restore": "The files already hold everything that this clean-up took.",
}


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
def trim(request: HttpRequest, site: ConnectedSite) -> HttpResponse:
    form, refs = ConfirmForm(posted(request)), request.POST.getlist("remove")
    if form.is_bound:
        planner = partial(operations.trim, site=site, refs=refs)
        if response := _preview_or_apply(
            request, site, form, planner, carried=[("remove", ref) for ref in refs]
        ):
            return response
    entries = operations.read(site=site, view="entries").entries()
    shown = Paginator(entries, PER_PAGE).get_page(request.GET.get("page"))
    rows = [report.described(entry) for entry in shown]
    return render_tab(request, site, "trim", form=form, page=shown, rows=rows, ticked=refs)


@page(May.RETAIN, "page.cleaning.dedupe", "Remove duplicate memory", methods=BOTH)
@purpose.required
def dedupe(request: HttpRequest, site: ConnectedSite) -> HttpResponse:
    form, planner = ConfirmForm(request.POST), partial(operations.dedupe, site=site)
    return _preview_or_apply(request, site, form, planner) or render_tab(request, site, "plan", form=form)


@page(May.RETAIN, "page.cleaning.prune", "Prune memory", methods=BOTH)
@purpose.required
def prune(request: HttpRequest, site: ConnectedSite) -> HttpResponse:
    choice = KeepForm({"keep": (request.POST or request.GET).get("keep", plans.KEEP)})
    response = None
    if choice.is_valid():
        keep = choice.cleaned_data["keep"]
        planner = partial(operations.prune, site=site, keep=keep)
        response = _preview_or_apply(
            request, site, ConfirmForm(request.POST), planner, carried=[("keep", keep)], choice=choice
        )
    return response or render_tab(request, site, "plan", form=choice, choice=choice)


@page(May.RETAIN, "page.cleaning.restore", "Restore memory", methods=BOTH)
@purpose.required
def restore(request: HttpRequest, site: ConnectedSite) -> HttpResponse:
    form = ConfirmForm(posted(request))
    if stamp := request.POST.get("stamp"):
        planner = partial(operations.restore, site=site, stamp=stamp)
        if response := _preview_or_apply(request, site, form, planner, carried=[("stamp", stamp)]):
            return response
    return render_tab(
        request, site, "backups", form=form, backups=operations.backups(site=site), days=BACKUPS_KEPT.days
    )


def _preview_or_apply(
    request: HttpRequest,
    site: ConnectedSite,
    form: ConfirmForm,
    planner: Callable[..., plans.CleanupPlan],
    **context: Any,
) -> HttpResponse | None:
    """Apply a confirmed plan, or else preview it. Returns None, with an error on the form, if planning fails."""
    plan = None
    if form.is_valid():
        with errors_on(form):
            plan = planner(digest=form.cleaned_data["digest"])
            if form.cleaned_data["digest"]:
                stamp = operations.apply(site=site, plan=plan)
                return done(request, _success(plan, stamp), address(site, "report"))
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
        "what": _amount(plan),
        "verb": "restore" if plan.action == "restore" else "remove",
        "undo": _UNDO.get(plan.action, _BACKED_UP),
        "why_nothing": _WHY_NOTHING.get(plan.action, _NO_REPEATS),
        "before": before,
        "after": after,
        "held": not {cleanup_sites.HELD, cleanup_sites.OWED}.isdisjoint(plan.warnings),
        "cancel": address(site, "report"),
    }
    return render_tab(request, site, "plan", form=form, warnings=warnings, **context)


def _amount(plan: plans.CleanupPlan) -> str:
    if plan.action == "prune":
        return f"{len(plan.snapshots):,} snapshot{'' if len(plan.snapshots) == 1 else 's'}"
    count = len(plan.picks or plan.restored)
    return f"{count:,} {'entry' if count == 1 else 'entries'}"


def _success(plan: plans.CleanupPlan, stamp: str) -> str:
    if plan.action == "restore":
        return f"Restored {_amount(plan)}."
    undo = " You can undo this under Backups." if stamp else ""
    return f"Removed {_amount(plan)} and freed {plan.bytes_freed:,} bytes.{undo}"
