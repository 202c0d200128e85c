"""The small actions on a request. Each is a form, one of the desk's functions, and the way back."""

from collections.abc import Callable
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import UNDECIDED, ErasureRequest, State
from console.desk.requests import decisions, intake, queries, workflow
from console.web.forms import errors_on, posted
from console.web.frame import View
from console.web.requests import forms
from console.web.requests.cases import case_page

_WITHDRAWS = "If a plan is awaiting approval, this takes it back, and it must be submitted again."


@dataclass(frozen=True, kw_only=True)
class Action:
    slug: str
    title: str  # Of its page and its button.
    explanation: str
    done: str
    function: Callable[..., object]
    form: type[forms.CaseForm] = forms.NoteForm
    permission: May = May.WORK_REQUESTS
    states: tuple[State, ...] = UNDECIDED
    after_start: bool = False  # Whether it belongs after the first approval, or before it.
    then: str = "request"  # The route that it leads to.
    closes: bool = False  # Such an action also ends a copy that was approved and never delivered.

    def states_for(self, case: ErasureRequest) -> tuple[State, ...]:
        return decisions.closable(case) if self.closes else self.states

    def offered(self, actor: Actor, case: ErasureRequest) -> bool:
        in_turn = case.state in self.states_for(case) and case.erasure_started == self.after_start
        return in_turn and actor.may(self.permission)


ACTIONS = [
    Action(
        slug="add-id",
        title="Add an ID",
        explanation=f"A new ID is neither exported nor erased until it is confirmed. {_WITHDRAWS}",
        done="The ID is added. Confirm that it is theirs to include it.",
        function=intake.add_id,
        form=forms.AddIdForm,
    ),
    Action(
        slug="confirm",
        title="Confirm identity",
        explanation=f"Only confirmed IDs are exported or erased. {_WITHDRAWS}",
        done="Identity is confirmed.",
        function=intake.confirm_identity,
        form=forms.ConfirmForm,
    ),
    Action(
        slug="remove-id",
        title="Remove an ID",
        explanation=f"This takes the ID off the request and deletes none of its data. {_WITHDRAWS}",
        done="The ID is removed from this request.",
        function=intake.remove_id,
        form=forms.RemoveIdForm,
    ),
    Action(
        slug="send-back",
        title="Send back",
        explanation="The plan is turned down, and the request stays open. Tell support what to mend.",
        done="The request is sent back.",
        function=decisions.send_back,
        permission=May.APPROVE,
        states=(State.AWAITING_APPROVAL,),
    ),
    Action(
        slug="reject",
        title="Reject the request",
        explanation="This refuses the person’s request and closes it for good. Nothing is erased.",
        done="The request is rejected.",
        function=decisions.reject,
        form=forms.RejectForm,
        closes=True,
        permission=May.APPROVE,
    ),
    Action(
        slug="cancel",
        title="Cancel the request",
        explanation="For a request that was taken back or opened by mistake. Nothing is erased.",
        done="The request is cancelled.",
        function=decisions.cancel,
        closes=True,
    ),
    Action(
        slug="retry",
        title="Retry",
        explanation="The sources that failed are tried again. A new ID or place goes to an officer first.",
        done="The request is taken up again.",
        function=decisions.retry,
        form=forms.CaseForm,
        states=(State.NEEDS_ATTENTION,),
        after_start=True,
    ),
    Action(
        slug="close-partial",
        title="Close as partial",
        explanation="Nothing more is deleted. The request closes for good, and its result says what remains.",
        done="Nothing more will be deleted.",
        function=decisions.close_as_partial,
        permission=May.APPROVE,
        states=(State.NEEDS_ATTENTION, State.AWAITING_APPROVAL),
        after_start=True,
    ),
]


def offered(actor: Actor, case: ErasureRequest) -> dict[str, bool]:
    """For templates: `{% if can.send_back %}`."""
    return {action.slug.replace("-", "_"): action.offered(actor, case) for action in ACTIONS}


def page_for(action: Action) -> View:
    def view(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
        form = action.form(case, posted(request), initial={"row": request.GET.get("row")})
        if form.is_valid():
            with errors_on(form):
                action.function(actor=actor, request=case, **form.cleaned_data)
                messages.success(request, action.done)
                return redirect(action.then, case.reference)
        workflow.expect(actor, case, *action.states_for(case))
        case = queries.view(actor=actor, reference=case.reference)
        return render(request, "requests/action.html", {"case": case, "action": action, "form": form})

    return case_page(action.permission, f"page.actions.{action.function.__name__}", action.title)(view)
