"""The forms that record a request's dates."""

from typing import Any

from django import forms

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.letters import sending, writing
from console.desk.models import ErasureRequest, Extension, Regime
from console.desk.requests import clock
from console.web.forms import DateInput
from console.web.requests.actions import Action
from console.web.requests.forms import CaseForm, NoteForm


def _date(label: str, required: bool = True) -> forms.DateField:
    errors = {"required": "Enter the date.", "invalid": "Enter a real date."}
    return forms.DateField(label=label, required=required, error_messages=errors, widget=DateInput)


class SentForm(CaseForm):
    sent_on = _date("Date sent")

    def prepare(self) -> None:
        self.initial["sent_on"] = self.case.workspace.today()


class ArrivedForm(CaseForm):
    arrived_on = _date("Date on which the information arrived")


class ExtendForm(NoteForm):
    reason = forms.ChoiceField(
        label="Why is more time needed?",
        choices=Extension.choices,
        error_messages={"required": "Choose a reason."},
        widget=forms.RadioSelect,
    )
    told_on = _date("Date on which the person was told, if they have been (optional)", required=False)
    field_order = ["reason", "told_on", "note"]


ACTIONS = [
    Action(
        slug="extend",
        title="Extend the deadline",
        explanation="This can be done once. The deadline moves once the person has been told, if that is by the "
        "first one. The notice to send them comes next.",
        done="The extension is recorded. Send the person this notice, and record that you did.",
        then="request-reply",
        function=clock.extend,
        form=ExtendForm,
        permission=May.APPROVE,
        states=clock.UNDER_WAY,
    ),
    Action(
        slug="notified",
        title="Record the extension notice",
        explanation="Expunge sends nothing to the person. Record the day on which you did.",
        done="The notice is recorded.",
        function=sending.notified,
        form=SentForm,
        states=clock.UNDER_WAY,
    ),
    Action(
        slug="start-later",
        title="Record the later start",
        explanation="Only if you had to ask for identity information. The month then runs from its arrival.",
        done="The deadline now counts from that day.",
        function=clock.start_later,
        form=ArrivedForm,
        permission=May.APPROVE,
        states=clock.UNDER_WAY,
    ),
    Action(
        slug="acknowledge",
        title="Record the acknowledgement",
        explanation="Expunge sends nothing to the person. Record the day on which you did.",
        done="The acknowledgement is recorded.",
        function=sending.acknowledge,
        form=SentForm,
        states=(),
    ),
    Action(
        slug="answered",
        title="Record the final reply",
        explanation="Expunge sends nothing to the person. Record the day on which you did.",
        done="The reply is recorded.",
        function=sending.answered,
        form=SentForm,
        states=clock.DECIDED,
    ),
]


def context(actor: Actor, case: ErasureRequest) -> dict[str, Any]:
    dates = clock.Clock(case)
    may_move = actor.may(May.APPROVE) and not case.closed and not case.cause
    return {
        "clock": dates,
        "letters": writing.offered(case),
        "all_letters": dict.fromkeys(
            [*(writing.LetterKind(row.kind) for row in case.sent_letters.all()), *writing.offered(case)]
        ),
        "can_extend": may_move and dates.longest and not case.extension,
        "can_start_later": may_move and case.regime == Regime.UK_GDPR and not case.identified_on,
    }
