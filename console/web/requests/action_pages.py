"""The pages of the small actions on a request. Each is a row of the desk's table, a form and a function."""

from collections.abc import Callable
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path

from console.audit.actors import Actor
from console.desk.letters import recording
from console.desk.mail import identity_codes
from console.desk.models import ErasureRequest
from console.desk.requests import actions, assignment, clock, decisions, editing, intake, queries
from console.web.forms import done, errors_on, posted
from console.web.requests import forms
from console.web.requests.cases import case_page, form_page

_WITHDRAWS = "If a plan is awaiting approval, this takes it back, and it must be submitted again."
_BY_HAND = "For a letter that you sent yourself, such as in the ticket. Record the day on which you did."


class ActionPage(NamedTuple):
    slug: str  # Its route is `request-<slug>`.
    action: actions.Action
    function: Callable[..., object]  # The form's fields are its arguments.
    form: type[forms.CaseForm]
    explanation: str
    done: str
    then: str = "request"  # The route that it leads to.


# By the name that the log stores when the page is refused.
PAGES = {
    "page.actions.add_id": ActionPage(
        "add-id",
        actions.ADD_ID,
        intake.add_id,
        forms.AddIdForm,
        f"A new ID is neither exported nor erased until it is confirmed. {_WITHDRAWS}",
        "The ID is added. Confirm that it is theirs to include it.",
    ),
    "page.actions.confirm_identity": ActionPage(
        "confirm",
        actions.CONFIRM,
        intake.confirm_identity,
        forms.ConfirmForm,
        f"Only confirmed IDs are exported or erased. {_WITHDRAWS}",
        "Identity is confirmed.",
    ),
    "page.actions.enter_code": ActionPage(
        "enter-code",
        actions.ENTER_CODE,
        identity_codes.enter,
        forms.EnterCodeForm,
        "For a person who has given you the code in the ticket, and not on the page that their e-mail names.",
        "The code is right, so their address is confirmed.",
    ),
    "page.actions.edit": ActionPage(
        "edit",
        actions.EDIT,
        editing.edit,
        forms.EditForm,
        "The deadline is counted again, and the change is logged.",
        "The details are saved.",
    ),
    "page.actions.remove_id": ActionPage(
        "remove-id",
        actions.REMOVE_ID,
        intake.remove_id,
        forms.RemoveIdForm,
        f"This takes the ID off the request and deletes none of its data. {_WITHDRAWS}",
        "The ID is removed from this request.",
    ),
    "page.actions.send_back": ActionPage(
        "send-back",
        actions.SEND_BACK,
        decisions.send_back,
        forms.SendBackForm,
        "The plan is turned down, and the request stays open. Tell support what to mend.",
        "The request is sent back.",
    ),
    "page.actions.reject": ActionPage(
        "reject",
        actions.REJECT,
        decisions.reject,
        forms.RejectForm,
        "This refuses the person’s request and closes it for good. Nothing is erased.",
        "The request is rejected.",
    ),
    "page.actions.cancel": ActionPage(
        "cancel",
        actions.CANCEL,
        decisions.cancel,
        forms.NoteForm,
        "For a request that was taken back or opened by mistake. Nothing is erased.",
        "The request is cancelled.",
    ),
    "page.actions.keep": ActionPage(
        "keep",
        actions.KEEP_RETURNED,
        decisions.cancel,
        forms.NoteForm,
        "The data stays, and this request closes. You are asked again only about what is written later.",
        "The data is kept.",
    ),
    "page.actions.retry": ActionPage(
        "retry",
        actions.RETRY,
        decisions.retry,
        forms.CaseForm,
        "The sources that failed are tried again. Anything that was not in the plan goes to an officer first.",
        "The request is taken up again.",
    ),
    "page.actions.close_as_partial": ActionPage(
        "close-partial",
        actions.CLOSE_AS_PARTIAL,
        decisions.close_as_partial,
        forms.NoteForm,
        "Nothing more is deleted. The request closes for good, and its result says what remains.",
        "Nothing more will be deleted.",
    ),
    "page.actions.extend": ActionPage(
        "extend",
        actions.EXTEND,
        clock.extend,
        forms.ExtendForm,
        "This can be done once. The deadline moves once the person has been told, if that is by the first "
        "one. The notice to send them comes next.",
        "The extension is recorded. Now send the person this notice.",
        then="request-reply",
    ),
    "page.actions.notified": ActionPage(
        "notified",
        actions.RECORD_NOTICE,
        recording.notified,
        forms.SentForm,
        _BY_HAND,
        "The notice is recorded.",
    ),
    "page.actions.start_later": ActionPage(
        "start-later",
        actions.START_LATER,
        clock.start_later,
        forms.ArrivedForm,
        "Only if you had to ask for identity information. The month then runs from its arrival.",
        "The deadline now counts from that day.",
    ),
    "page.actions.acknowledge": ActionPage(
        "acknowledge",
        actions.ACKNOWLEDGE,
        recording.acknowledge,
        forms.SentForm,
        _BY_HAND,
        "The acknowledgement is recorded.",
    ),
    "page.actions.answered": ActionPage(
        "answered",
        actions.RECORD_REPLY,
        recording.answered,
        forms.SentForm,
        _BY_HAND,
        "The reply is recorded.",
    ),
    "page.actions.assign": ActionPage(
        "assign",
        actions.ASSIGN,
        assignment.assign,
        forms.AssignForm,
        "Colleagues can still work on it.",
        "The assignee is saved.",
    ),
    "page.actions.add_note": ActionPage(
        "note",
        actions.ADD_NOTE,
        assignment.add_note,
        forms.AddNoteForm,
        "For colleagues. It is deleted when the person is erased.",
        "The note is added.",
    ),
}


def _route(name: str, page: ActionPage) -> URLPattern:
    @case_page(page.action, name)
    def view(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
        form = page.form(case, posted(request), initial={"row": request.GET.get("row")})
        if form.is_valid():
            with errors_on(form):
                page.function(actor=actor, request=case, **form.cleaned_data)
                return done(request, page.done, page.then, case.reference)
        page.action.check(actor, case)
        case = queries.view(actor=actor, reference=case.reference)
        return form_page(request, case, form, page.action.label, page.explanation)

    return path(f"requests/<str:reference>/{page.slug}/", view, name=f"request-{page.slug}")


urlpatterns = [_route(name, page) for name, page in PAGES.items()]
