"""Everything in the log about one person, whose address or ID is sent by POST."""

from dataclasses import dataclass
from datetime import datetime

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render

from console.accounts import audit_access
from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.audit.models import Entry
from console.desk.models import Cause
from console.erasure.models import SourceResult
from console.web import downloads
from console.web.forms import EXACT, errors_on, posted
from console.web.frame import page

MAX_HISTORY = 500
# Each question of the summary: what to say if nothing answers it, and the events that do.
QUESTIONS = {
    "Viewed": (
        "Nobody is recorded as viewing it.",
        [
            Event.LOOKED_UP,
            Event.LISTED,
            Event.STORE_LISTED,
            Event.FILE_PREVIEWED,
            Event.CONVERSATION_PREVIEWED,
            Event.MATCH_PREVIEWED,
            Event.PLAN_VIEWED,
            Event.PACKAGE_READ,
            Event.PACKAGE_SEARCHED,
            Event.MEMORY_EXAMINED,
        ],
    ),
    "Downloaded": (
        "No download is recorded.",
        [
            Event.EXPORTED,
            Event.RECORDS_EXPORTED,
            Event.TASK_FILE_TAKEN,
            Event.HOLD_EXPORTED,
            Event.PACKAGE_DOWNLOADED,
            Event.PACKAGE_COLLECTED,
            Event.CASE_FILE_TAKEN,
        ],
    ),
    "Held": ("No legal hold is recorded.", [Event.HOLD_PLACED, Event.HOLD_RELEASED]),
    "Erased": (
        "No erasure is recorded.",
        [
            Event.APPROVED,
            Event.ERASURE_BEGUN,
            Event.MEMORY_ERASED,
            Event.MORE_OWNERS,
            Event.ATTESTED,
            Event.ERASURE_FINISHED,
            Event.CLEANED_UP,
            Event.REQUEST_OPENED,  # Only for data that came back.
        ],
    ),
}


@dataclass
class Deed:
    """One thing that someone did, once or several times."""

    who: str
    what: str
    reference: str
    outcome: str
    first: datetime
    last: datetime
    times: int = 0


class HistoryForm(forms.Form):
    identifier = forms.CharField(
        label="E-mail address or ID",
        help_text="Such as ana@example.org or cust-123. It works after the person has been erased.",
        error_messages={"required": "Enter an e-mail address or an ID."},
        widget=forms.TextInput(EXACT),
    )


@page(May.READ_LOG, "page.id_history.search", "Read a person’s history", methods=("GET", "POST"))
def history(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    form = HistoryForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            if "download" in request.POST:
                lines = audit_access.history_csv(actor=actor, **form.cleaned_data)
                return downloads.attachment(
                    f"person-history-{actor.workspace.today()}.csv", downloads.CSV, lines
                )
            found = audit_access.history_of(actor=actor, **form.cleaned_data)
            newest = list(found[: MAX_HISTORY + 1])
            context = {
                "form": form,
                "entries": newest[:MAX_HISTORY],
                "more": len(newest) > MAX_HISTORY,
                "unknown": all(
                    each.event in (Event.HISTORY_SEARCHED, Event.LIST_DOWNLOADED) for each in newest
                ),
                "summary": _summary(found),
            }
            return render(request, "audit/history.html", context)
    return render(request, "audit/history.html", {"form": form})


def _summary(entries: QuerySet[Entry]) -> list[tuple[str, str, list[Deed]]]:
    """From every entry, however many the page lists. Oldest first."""
    question_of = {event.value: title for title, (_, events) in QUESTIONS.items() for event in events}
    deeds: dict[str, dict[tuple[str, ...], Deed]] = {title: {} for title in QUESTIONS}
    rows = entries.filter(event__in=question_of).order_by("pk")
    for event, who, reference, at, details in rows.values_list(
        "event", "actor_name", "reference", "timestamp", "additional_data"
    ).iterator():
        what, details = Event(event).label, details or {}
        if event == Event.REQUEST_OPENED:
            if details.get("cause") != Cause.RETURNED:
                continue
            what = "Found that data came back"
        if event == Event.ERASURE_FINISHED and _erased_nothing(reference):
            what = "Erasure finished, but nothing was erased"
        alike = who, what, reference, details.get("outcome", "")
        deed = deeds[question_of[event]].setdefault(alike, Deed(*alike, at, at))
        deed.last = at
        deed.times += event not in (
            Event.MEMORY_ERASED,
            Event.MORE_OWNERS,
        )  # Those are one erasure's batches.
    return [(title, nothing, list(deeds[title].values())) for title, (nothing, _) in QUESTIONS.items()]


def _erased_nothing(reference: str) -> bool:
    counts = SourceResult.objects.filter(erasure__reference=reference).values_list("counts", flat=True)
    return bool(counts) and not any(any(each.values()) for each in counts)
