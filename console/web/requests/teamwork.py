"""Assigning a request and adding a note, and what the request page shows of the team's work."""

from typing import Any

from django import forms

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import ErasureRequest
from console.desk.requests import assignment, duplicates, manual_tasks
from console.desk.requests.workflow import MAX_NOTE
from console.web.requests.actions import Action
from console.web.requests.forms import CaseForm


class AssignForm(CaseForm):
    # Not a choice field: “Assign to me” posts a name that the list lacks.
    assignee = forms.CharField(error_messages={"required": "Choose who takes it."})

    def prepare(self) -> None:
        staff = assignment.choices(assignment.workers(self.case.workspace))
        self.fields["assignee"].widget = forms.Select(choices=[(assignment.NOBODY, "Nobody"), *staff])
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
        function=assignment.assign,
        form=AssignForm,
        states=(),
    ),
    Action(
        slug="note",
        title="Add a note",
        explanation="For colleagues. It is deleted when the person is erased.",
        done="The note is added.",
        function=assignment.add_note,
        form=NoteForm,
        states=(),
    ),
]


def context(actor: Actor, case: ErasureRequest) -> dict[str, Any]:
    return {
        "tasks": list(manual_tasks.every(actor).filter(request=case)),
        "duplicates": duplicates.of(case),
        "takes_notes": actor.may(May.WORK_REQUESTS) and not assignment.cleared(case),
    }
