"""Adding a manual task to a request, and working on one."""

import re

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import path

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import ErasureRequest, TaskKind
from console.desk.requests import actions, assignment, attachments, manual_tasks
from console.desk.requests.workflow import MAX_NOTE
from console.erasure import attesting, holds
from console.web import downloads
from console.web.forms import DateInput, done, errors_on, posted, set_choices
from console.web.frame import page
from console.web.requests.cases import case_page, form_page
from memory.sources.kinds import builtin

_KEPT = "Such as the vendor’s case number. It is kept after erasure, so leave out names and IDs."


class TaskForm(forms.Form):
    kind = forms.ChoiceField(
        label="What kind of task?",
        choices=TaskKind.choices,
        error_messages={"required": "Choose a kind of task."},
        widget=forms.RadioSelect,
    )
    source = forms.ChoiceField(label="Source (optional)", required=False)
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
        label="Reference (optional)", help_text=_KEPT, required=False, max_length=manual_tasks.MAX_REFERENCE
    )


class CloseForm(forms.Form):
    vendor_reference = forms.CharField(
        label="Reference",
        help_text=_KEPT,
        max_length=manual_tasks.MAX_REFERENCE,
        required=False,
    )


class ChangeForm(forms.Form):
    owner = forms.ChoiceField(label="Owner")
    due = forms.DateField(label="Due date", widget=DateInput)


class FileForm(forms.Form):
    file = forms.FileField(
        label="File",
        help_text=f"Only this person’s data. It goes into their package as it is. {attachments.TOO_LARGE}",
        error_messages={"required": f"Choose a file. {attachments.TOO_LARGE}"},
    )


@case_page(actions.ADD_TASK, "page.manual.add")
def add(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    initial = {"owner": actor.name.removeprefix("staff:"), "due": max(case.due, actor.workspace.today())}
    form = TaskForm(posted(request), initial=initial)
    sources = [("", "None of these"), *((name, builtin.shown(name)) for name in manual_tasks.sources(case))]
    set_choices(form, "source", sources)
    set_choices(form, "owner", assignment.choices(assignment.workers(actor.workspace)))
    if form.is_valid():
        with errors_on(form):
            task = manual_tasks.add(actor=actor, request=case, **form.cleaned_data)
            return done(request, f"Task {task.reference} is added.", "request", case.reference)
    return form_page(request, case, form, "Add a task", "For what a person must do because Expunge cannot.")


@page(May.WORK_REQUESTS, "page.manual.work", "Work on a task", methods=("GET", "POST"))
def work(request: HttpRequest, actor: Actor, task: str) -> HttpResponse:
    found = manual_tasks.get(actor=actor, reference=task)
    case = found.request
    form = CloseForm(posted(request), initial={"vendor_reference": found.vendor_reference})
    if form.is_valid():
        with errors_on(form):
            attested = manual_tasks.close(actor=actor, task=found, **form.cleaned_data)
            receipt = " Your word is on record, and there is a new receipt." if attested else ""
            return done(request, f"Task {found.reference} is closed.{receipt}", "request", case.reference)
    ids = manual_tasks.ids(actor=actor, task=found)
    in_force = holds.active(actor.workspace).defer("target", "reason")
    context = {
        "case": case,
        "task": found,
        "form": form,
        "ids": ids,
        "held": manual_tasks.held(found),
        "files": attachments.listed(found),
        "takes_files": attachments.takes_files(found),
        "result": attesting.awaited(case.erasure, found.source) if found.kind == TaskKind.DELETE else None,
        "holds": holds.concerning(in_force, actor.workspace.pseudonyms(ids)),
    }
    return render(request, "requests/task.html", context)


@page(May.WORK_REQUESTS, "page.manual.change", "Change a task", methods=("GET", "POST"))
def change(request: HttpRequest, actor: Actor, task: str) -> HttpResponse:
    found = manual_tasks.get(actor=actor, reference=task)
    form = ChangeForm(posted(request), initial={"owner": found.owner or assignment.NOBODY, "due": found.due})
    staff = assignment.choices(assignment.workers(actor.workspace))
    set_choices(form, "owner", [(assignment.NOBODY, "Nobody"), *staff])
    if form.is_valid():
        with errors_on(form):
            manual_tasks.change(actor=actor, task=found, **form.cleaned_data)
            return done(request, "The task is changed.", "task", found.reference)
    return form_page(request, found.request, form, "Change the task", found.title)


@page(May.WORK_REQUESTS, "page.manual.cancel", "Cancel a task", methods=("GET", "POST"))
def cancel(request: HttpRequest, actor: Actor, task: str) -> HttpResponse:
    found, form = manual_tasks.get(actor=actor, reference=task), forms.Form(posted(request))
    if form.is_valid():
        with errors_on(form):
            manual_tasks.cancel(actor=actor, task=found)
            return done(request, "The task is cancelled.", "task", found.reference)
    why = "It is closed without saying that it was done. Whatever its source holds is still reported as remaining."
    return form_page(request, found.request, form, "Cancel the task", why)


@page(May.LOOK_UP, "page.manual.attach", "Attach a file to a task", methods=("GET", "POST"))
def attach(request: HttpRequest, actor: Actor, task: str) -> HttpResponse:
    found, form = (
        manual_tasks.get(actor=actor, reference=task),
        FileForm(posted(request), request.FILES or None),
    )
    if form.is_valid():
        with errors_on(form):
            file = form.cleaned_data["file"]
            attachments.add(actor=actor, task=found, name=file.name, content=file.read())
            return done(
                request, "The file is attached. Close the task once it has them all.", "task", found.reference
            )
    return form_page(request, found.request, form, "Attach a file", found.title)


@page(May.LOOK_UP, "page.manual.file", "Download or remove a task’s file", methods=("POST",))
def file(request: HttpRequest, actor: Actor, task: str, pk: int) -> HttpResponseBase:
    found = manual_tasks.get(actor=actor, reference=task)
    if "remove" in request.POST:
        attachments.remove(actor=actor, task=found, pk=pk)
        return done(request, "The file is removed.", "task", found.reference)
    name, content = attachments.download(actor=actor, task=found, pk=pk)
    suffix = "".join(re.findall(r"\.[A-Za-z0-9]{1,8}\Z", name))
    return downloads.attachment(f"{found.reference}-{pk}{suffix}", "application/octet-stream", [content])


urlpatterns = [
    path("requests/<str:reference>/add-task/", add, name="task-add"),
    path("requests/tasks/<str:task>/", work, name="task"),
    path("requests/tasks/<str:task>/change/", change, name="task-change"),
    path("requests/tasks/<str:task>/cancel/", cancel, name="task-cancel"),
    path("requests/tasks/<str:task>/attach/", attach, name="task-attach"),
    path("requests/tasks/<str:task>/files/<int:pk>/", file, name="task-file"),
]
