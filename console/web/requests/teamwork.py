"""Assigning a request and adding a note, and what the request page shows of the team's work."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import duplicates, manual, teamwork
from console.desk.models import ErasureRequest
from console.desk.workflow import MAX_NOTE
from console.web.forms import errors_on, posted
from console.web.requests.cases import case_page


class AssignForm(forms.Form):
    assignee = forms.CharField(error_messages={"required": "Choose who takes it."})


class NoteForm(forms.Form):
    text = forms.CharField(
        label="Note",
        max_length=MAX_NOTE,
        error_messages={"required": "Write a note."},
        widget=forms.Textarea({"rows": 5}),
    )


def context(actor: Actor, case: ErasureRequest) -> dict[str, Any]:
    return {
        "tasks": list(manual.every(actor).filter(request=case)),
        "duplicates": duplicates.of(case),
        "takes_notes": actor.may(May.WORK_REQUESTS) and not teamwork.cleared(case),
    }


@case_page(May.WORK_REQUESTS)
def assign(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    form = AssignForm(posted(request), initial={"assignee": case.assignee})
    choices = [(teamwork.NOBODY, "Nobody"), *teamwork.choices(teamwork.workers(actor.workspace))]
    form.fields["assignee"].widget = forms.Select(choices=choices)
    if form.is_valid():
        with errors_on(form):
            teamwork.assign(actor=actor, request=case, **form.cleaned_data)
            messages.success(request, f"The request is assigned to {case.assignee or 'nobody'}.")
            return redirect("request", case.reference)
    action = {"title": "Assign the request", "explanation": "Colleagues can still work on it."}
    return render(request, "requests/action.html", {"case": case, "action": action, "form": form})


@case_page(May.WORK_REQUESTS)
def note(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    form = NoteForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            teamwork.add_note(actor=actor, request=case, **form.cleaned_data)
            messages.success(request, "The note is added.")
            return redirect("request", case.reference)
    action = {
        "title": "Add a note",
        "explanation": "For colleagues. It is deleted when the person is erased.",
    }
    return render(request, "requests/action.html", {"case": case, "action": action, "form": form})


urlpatterns = [
    path("requests/<str:reference>/assign/", assign, name="request-assign"),
    path("requests/<str:reference>/note/", note, name="request-note"),
]
