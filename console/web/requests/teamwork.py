"""Assigning a request and adding a note, and what the request page shows of the team's work."""

from typing import Any

from django import forms

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import duplicates, manual, teamwork
from console.desk.models import ErasureRequest
from console.desk.workflow import MAX_NOTE
from console.web.requests.actions import Action
from console.web.requests.forms import CaseForm


class AssignForm(CaseForm):
    # Not a choice field: “Assign to me” posts a name that the list lacks.
    assignee = forms.CharField(error_messages={"required": "Choose who takes it."})

    def prepare(self) -> None:
        staff = teamwork.choices(teamwork.workers(self.case.workspace))
        self.fields["assignee"].widget = forms.Select(choices=[(teamwork.NOBODY, "Nobody"), *staff])
        self.initial["assignee"] = self.case.assignee


class NoteForm(CaseForm):
    text = forms.CharField(
        label="Note",
        max_length=MAX_NOTE,
        error_messages={"required": "Write a note."},
        widget=forms.Textarea({"rows": 5}),
    )


ACTIONS = [
    Action(
        slug="assign",
        title="Assign the request",
        explanation="Colleagues can still work on it.",
        done="The assignee is saved.",
        function=teamwork.assign,
        form=AssignForm,
        states=(),
    ),
    Action(
        slug="note",
        title="Add a note",
        explanation="For colleagues. It is deleted when the person is erased.",
        done="The note is added.",
        function=teamwork.add_note,
        form=NoteForm,
        states=(),
    ),
]


def context(actor: Actor, case: ErasureRequest) -> dict[str, Any]:
    return {
        "tasks": list(manual.every(actor).filter(request=case)),
        "duplicates": duplicates.of(case),
        "takes_notes": actor.may(May.WORK_REQUESTS) and not teamwork.cleared(case),
    }
