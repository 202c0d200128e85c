"""Listing, changing, turning on and running retention rules."""

from collections import Counter
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRefresh

from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.models import Head
from console.desk import monitoring
from console.erasure.models import Erasure
from console.upkeep import retention, retention_runs
from console.upkeep.models import Data, LastRun, RetentionRule
from console.web.forms import done, errors_on, exact_text, posted, set_choices
from console.web.frame import page, wants_fragment
from console.web.templatetags.ui import source_name
from memory.sources import registry
from memory.sources.abilities import ListsByAge
from memory.sources.findings import in_words
from memory.sources.kinds import builtin

PAGE_SIZE = 20
_STARTED = {
    LastRun.BEGUN: (messages.SUCCESS, "The run has begun. You can leave this page."),
    LastRun.COMPLETE: (messages.INFO, "Another run has just done it."),
    LastRun.NOTHING: (messages.INFO, "Nothing is old enough any more."),
}


class RuleForm(forms.Form):
    kind = forms.ChoiceField(
        label="What does it delete?",
        choices=Data.choices,
        error_messages={"required": "Choose what it deletes."},
        widget=forms.RadioSelect,
    )
    source = forms.ChoiceField(label="Source", initial=builtin.NAME)
    project = exact_text("Project (optional)", required=False)
    environment = exact_text("Environment (optional)", required=False)
    days = forms.IntegerField(
        label="Days since the last update",
        help_text="Each file or conversation is deleted once it has gone this long without a change.",
        error_messages=dict.fromkeys(["required", "invalid"], retention.DAYS_WANTED),
    )


class ConfirmForm(forms.Form):
    shown = forms.CharField(required=False)


@page(May.READ_REQUESTS, "page.retention.listed", "List retention rules")
def listed(request: HttpRequest, actor: Actor) -> HttpResponse:
    rules = list(retention.listed(actor=actor))
    erasures = retention_runs.erasures(actor.workspace)
    latest = {each.reference: each for each in erasures.filter(reference__in=[r.last_erasure for r in rules])}
    runs = Paginator(erasures.prefetch_related("results"), PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "rows": [_row(rule, rules, latest.get(rule.last_erasure)) for rule in rules],
        "page": runs,
        "runs": [(run, " and ".join(in_words(row.counts) for row in run.results.all())) for run in runs],
        "any_on": any(rule.enabled for rule in rules),
        "under_way": _under_way(actor),
    }
    return render(request, "retention/list.html", context | _schedule(actor))


@page(May.RETAIN, "page.retention.run", "Run retention", methods=("GET", "POST"))
def run_now(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ConfirmForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            chosen = request.POST.getlist("rule")
            for run in retention_runs.start(actor=actor, references=chosen, **form.cleaned_data):
                level, text = _STARTED.get(run.result, (messages.WARNING, f"{run.result.label}."))
                messages.add_message(request, level, f"Rule {run.rule.reference}: {text}")
            return redirect("retention")
    context = {"form": form, "shown": retention_runs.fingerprint(actor.workspace)} | _schedule(actor)
    previews = [] if context["paused"] else retention_runs.rehearse(actor=actor)
    # A rule whose count is not known is left out, since nobody could be told what it would delete.
    ready = [seen for seen in previews if seen.due and not seen.unknown]
    due = Counter[str]()
    for seen in ready:
        due[retention.KINDS[seen.rule.kind]] += seen.due
    context |= {"previews": previews, "ready": ready, "total": in_words(due)}
    return render(request, "retention/run.html", context)


@page(May.READ_REQUESTS, "page.retention.progress", "List retention rules")
def progress(request: HttpRequest, actor: Actor) -> HttpResponse:
    if not wants_fragment(request):
        return redirect("retention")
    return HttpResponse(status=204) if _under_way(actor) else HttpResponseClientRefresh()


@page(May.RETAIN, "page.retention.edit", "Save a retention rule", methods=("GET", "POST"))
def edit(request: HttpRequest, actor: Actor, reference: str = "") -> HttpResponse:
    rule = retention.find(actor=actor, reference=reference) if reference else None
    form = RuleForm(posted(request), initial=rule.terms if rule else None)
    dated = [source.name for source in registry.connected(actor.workspace) if isinstance(source, ListsByAge)]
    set_choices(form, "source", ((name, source_name(name)) for name in dated))
    if form.is_valid():
        with errors_on(form):
            saved = retention.save(actor=actor, reference=reference, **form.cleaned_data)
            if saved.enabled:
                messages.info(request, f"Rule {saved.reference} is unchanged, and stays on.")
                return redirect("retention")
            return done(
                request,
                f"Rule {saved.reference} is saved. It is off until you turn it on.",
                "rule-preview",
                saved.reference,
            )
    return render(request, "retention/edit.html", {"form": form, "rule": rule})


@page(May.RETAIN, "page.retention.preview", "Preview a retention rule", methods=("GET", "POST"))
def preview(request: HttpRequest, actor: Actor, reference: str) -> HttpResponse:
    form = ConfirmForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            rule = retention.turn_on(actor=actor, reference=reference, **form.cleaned_data)
            return done(request, f"Rule {rule.reference} is on. Its next run is shown below.", "retention")
    rule = retention.find(actor=actor, reference=reference)
    context = {
        "form": form,
        "rule": rule,
        "seen": retention.preview(actor=actor, rule=rule),
        "overlaps": retention.overlaps(rule),
        "shown": retention.fingerprint(rule),
    }
    return render(request, "retention/preview.html", context)


@page(May.RETAIN, "page.retention.turn_off", "Turn a retention rule off", methods=("POST",))
def turn_off(request: HttpRequest, actor: Actor, reference: str) -> HttpResponse:
    rule = retention.turn_off(actor=actor, reference=reference)
    return done(request, f"Rule {rule.reference} is off. It starts no more runs.", "retention")


@page(May.RETAIN, "page.retention.remove", "Remove a retention rule", methods=("GET", "POST"))
def remove(request: HttpRequest, actor: Actor, reference: str) -> HttpResponse:
    if request.method == "GET":
        rule = retention.find(actor=actor, reference=reference)
        return render(request, "retention/remove.html", {"rule": rule})
    rule = retention.remove(actor=actor, reference=reference)
    return done(request, f"Rule {rule.reference} is removed.", "retention")


def _schedule(actor: Actor) -> dict[str, Any]:
    return {
        "next_run": retention_runs.next_run(),
        "stopped": not all(monitoring.alive().values()),
        "paused": Head.objects.filter(workspace=actor.workspace, restored_at__isnull=False).exists(),
    }


def _under_way(actor: Actor) -> bool:
    return retention_runs.erasures(actor.workspace).exclude(state=Erasure.State.DONE).exists()


def _row(rule: RetentionRule, rules: list[RetentionRule], erasure: Erasure | None) -> dict[str, Any]:
    finished = erasure if erasure and erasure.finished_at else None
    # The sweep may have finished what the run left under way.
    result = finished.outcome if finished and rule.last_result == LastRun.BEGUN else rule.last_result
    return {
        "rule": rule,
        "result": LastRun(result) if result else None,
        "receipt": finished.reference if finished else "",
        "overlaps": retention.overlaps(rule, rules),
    }
