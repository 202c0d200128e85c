"""Finished erasures, by period."""

from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.requests import loose_ends
from console.erasure import history
from console.erasure.models import Erasure
from console.web import downloads
from console.web.audit import periods
from console.web.frame import page
from console.web.templatetags.ui import who
from memory.sources.findings import in_words

PAGE_SIZE = 50


class ErasureFilter(periods.PeriodFilter):
    since = periods.since("finished_at")
    until = periods.until("finished_at")


@page(May.READ_LOG, "page.erasures.finished", "List finished erasures")
def finished(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = ErasureFilter(request.GET, history.finished(actor=actor))
    if not filters.is_valid():
        return _bad_period(request, filters)
    found = filters.page(PAGE_SIZE)
    asked = actor.workspace.erasurerequest_set.filter(erasure__in=found.rows, cause="")
    late = {each.reference: each.days_late for each in asked}
    rows = [_row(erasure) | {"days_late": late.get(erasure.reference)} for erasure in found.rows]
    context = {
        "form": filters.form,
        "page": found,
        "rows": rows,
        "loose_ends": loose_ends.by_request(actor.workspace),
    }
    return render(request, "audit/erasures.html", context)


@page(May.READ_LOG, "page.erasures.finished_csv", "Download finished erasures")
def finished_csv(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    filters = ErasureFilter(request.GET, history.finished(actor=actor))
    if not filters.is_valid():
        return _bad_period(request, filters)
    log.record(actor, Event.LIST_DOWNLOADED, listing="erasures")
    name = periods.file_name(actor, "erasures", filters.form)
    return downloads.attachment(name, downloads.CSV, history.as_csv(filters.qs))


def _bad_period(request: HttpRequest, filters: ErasureFilter) -> HttpResponse:
    return render(request, "audit/erasures.html", {"form": filters.form}, status=400)


def _row(erasure: Erasure) -> dict[str, Any]:
    ticket = erasure.context.get("ticket") or ""
    return {
        "erasure": erasure,
        "deleted": in_words(sum((Counter(row.counts) for row in erasure.results.all()), Counter())),
        "approvers": ", ".join(dict.fromkeys(who(approval["by"]) for approval in erasure.approvals)),
        "ticket": ticket,
        "ticket_is_short": len(ticket) < 20,
        "self_approved": any(approval["self_approved"] for approval in erasure.approvals),
    }
