"""Adding a manual task to a request, and working on one."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import manual, teamwork
from console.desk.models import ErasureRequest, TaskKind
from console.desk.workflow import MAX_NOTE
from console.erasure import attesting, holds
from console.web.forms import DateInput, errors_on, posted
from console.web.frame import page
from console.web.requests.cases import case_page

_KEPT = "Such as the vendor’s case number. It is kept after erasure, so leave out names and IDs."


class TaskForm(forms.Form):
    kind = forms.ChoiceField(
        label="What kind of task?",
        choices=TaskKind.choices,
        error_messages={"required": "Choose a kind of task."},
        widget=forms.RadioSelect,
    )
    source = forms.ChoiceField(label="Source (only for a task to delete)", required=False)
    description = forms.CharField(
        label="What must be done?",
        help_text="It is deleted once the task is closed and the person is erased.",
        max_length=MAX_NOTE,
        error_messages={"required": "Say what must be done."},
        widget=forms.Textarea({"rows": 3}),
    )
    owner = forms.ChoiceField(label="Owner")
    due = forms.DateField(label="Due date", widget=DateInput)
    vendor_reference = forms.CharField(
        label="Reference (optional)", help_text=_KEPT, required=False, max_length=manual.MAX_REFERENCE
    )


class CloseForm(forms.Form):
    vendor_reference = forms.CharField(
        label="Reference",
        help_text=_KEPT,
        max_length=manual.MAX_REFERENCE,
        error_messages={"required": "Give a reference that shows it was done."},
    )


@case_page(May.WORK_REQUESTS)
def add(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    initial = {"owner": actor.name.removeprefix("staff:"), "due": max(case.due, actor.workspace.today())}
    form = TaskForm(posted(request), initial=initial)
    sources = [("", "None of these"), *((name, name) for name in manual.sources(case))]
    form.fields["source"].choices = sources  # type: ignore[attr-defined]
    form.fields["owner"].choices = teamwork.choices(teamwork.workers(actor.workspace))  # type: ignore[attr-defined]
    if form.is_valid():
        with errors_on(form):
            task = manual.add(actor=actor, request=case, **form.cleaned_data)
            messages.success(request, f"Task {task.reference} is added.")
            return redirect("request", case.reference)
    action = {"title": "Add a task", "explanation": "For what a person must do because Expunge cannot."}
    return render(request, "requests/action.html", {"case": case, "action": action, "form": form})


@page(May.WORK_REQUESTS, methods=("GET", "POST"))
def work(request: HttpRequest, actor: Actor, task: str) -> HttpResponse:
    found = manual.get(actor=actor, reference=task)
    case = found.request
    form = CloseForm(posted(request), initial={"vendor_reference": found.vendor_reference})
    if form.is_valid():
        with errors_on(form):
            attested = manual.close(actor=actor, task=found, **form.cleaned_data)
            receipt = " Your word is on record, and there is a new receipt." if attested else ""
            messages.success(request, f"Task {found.reference} is closed.{receipt}")
            return redirect("request", case.reference)
    ids = manual.ids(actor=actor, task=found)
    in_force = holds.active(actor.workspace).defer("target", "reason")
    context = {
        "case": case,
        "task": found,
        "form": form,
        "ids": ids,
        "result": attesting.awaited(case.erasure, found.source),
        "holds": holds.concerning(in_force, actor.workspace.pseudonyms(ids)),
    }
    return render(request, "requests/task.html", context)


urlpatterns = [
    path("requests/<str:reference>/add-task/", add, name="task-add"),
    path("requests/tasks/<str:task>/", work, name="task"),
]
