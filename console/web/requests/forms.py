"""The forms. Their field names are the argument names of the desk's functions."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from django import forms

from console.desk.languages import Language
from console.desk.mail import addresses, smtp
from console.desk.models import ErasureRequest, Extension, Refusal, Regime, RequestKind, Verification
from console.desk.packages import contents
from console.desk.requests import assignment
from console.desk.requests.workflow import MAX_NOTE
from console.erasure import references
from console.erasure.models import Ground
from console.web.forms import EXACT, DateInput, IdField, explained
from memory.errors import Invalid, Refused
from memory.identity import identifiers
from memory.models import Workspace
from memory.search.matcher import check_terms
from memory.sources.candidates import Candidate

_IN_PLAIN_WORDS = {
    RequestKind.ERASURE: "delete their data",
    RequestKind.ACCESS: "send them a copy",
    RequestKind.BOTH: "a copy first",
    RequestKind.CORRECTION: "put something right",
    RequestKind.RESTRICTION: "keep it, but do not use it",
    RequestKind.OBJECTION: "stop a use of it",
}
KINDS = [
    (kind.value, ": ".join(filter(None, [kind.label, _IN_PLAIN_WORDS.get(kind)]))) for kind in RequestKind
]


def _prose(label: str, hint: str) -> forms.CharField:
    widget = forms.Textarea({"rows": 3})
    return forms.CharField(label=label, help_text=hint, required=False, max_length=MAX_NOTE, widget=widget)


def _evidence() -> forms.CharField:
    return _prose("Evidence (optional)", "Record the method, never a document or its number.")


def _note() -> forms.CharField:
    return _prose("Note (optional)", "For your colleagues. It is deleted when the person is erased.")


class NamesField(forms.CharField):
    def __init__(self, label: str) -> None:
        hint = (
            "One on each line, and only those confirmed as theirs. Other people’s data is searched for them."
        )
        super().__init__(label=label, help_text=hint, required=False, widget=forms.Textarea({"rows": 3}))

    def clean(self, value: Any) -> tuple[str, ...]:
        try:
            return check_terms(super().clean(value).splitlines())
        except Invalid as problem:
            raise forms.ValidationError(str(problem)) from problem


class IdsField(forms.CharField):
    def __init__(self, help_text: str, label: str = "The person’s IDs", *, required: bool = True) -> None:
        super().__init__(
            label=label,
            required=required,
            help_text=help_text,
            error_messages={"required": "Enter at least one ID."},
            widget=forms.Textarea({"rows": 3, **EXACT}),
        )

    def clean(self, value: Any) -> tuple[str, ...]:
        try:
            text = super().clean(value)
            return identifiers.parse_ids(text.split("\n")) if text else ()
        except Invalid as problem:
            raise forms.ValidationError(str(problem)) from problem


class NewRequestForm(forms.Form):
    ids = IdsField(
        "One on each line, such as ana@example.org or user:cust-123. A request is about one person. If the ticket "
        "has neither yet, leave this blank: the deadline still runs.",
        "The person’s IDs or e-mail address",
        required=False,
    )
    kind = forms.TypedChoiceField(
        label="What do they ask for?",
        choices=KINDS,
        initial=RequestKind.ERASURE,
        required=False,
        empty_value=RequestKind.ERASURE.value,
        widget=forms.RadioSelect,
    )
    ticket = forms.CharField(
        label="Ticket (optional)",
        help_text="Your helpdesk’s reference. It is kept after erasure, so leave out names.",
        required=False,
        max_length=100,
    )
    received = forms.DateField(
        label="Date received",
        help_text="The deadline counts from this day.",
        error_messages={"required": "Enter the date received.", "invalid": "Enter a real date."},
        widget=DateInput,
    )
    regime = forms.ChoiceField(label="Law", choices=Regime.choices)
    language = forms.ChoiceField(label="Language for letters", choices=Language.choices, required=False)
    verified = forms.ChoiceField(
        label="How was their identity confirmed?",
        help_text="Once it is, an erasure goes straight to an officer.",
        choices=[*Verification.choices, ("", "Not confirmed yet")],
        required=False,
        widget=forms.RadioSelect,
    )
    evidence = _evidence()
    mentions = NamesField("Names and addresses to search for (optional)")
    once = forms.UUIDField(initial=uuid4, required=False, widget=forms.HiddenInput)

    @classmethod
    def blank(cls, workspace: Workspace, ids: Sequence[str]) -> "NewRequestForm":
        usual = {"received": workspace.today(), "regime": workspace.regime, "language": workspace.language}
        return cls(initial={"ids": "\n".join(ids), **usual})

    def clean(self) -> None:
        if self.cleaned_data.get("evidence") and self.cleaned_data.get("verified") == "":
            self.add_error("verified", "Choose how identity was confirmed, or clear the evidence.")


class CaseForm(forms.Form):
    """A form about one request."""

    def __init__(self, case: ErasureRequest, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.case = case
        self.prepare()

    def prepare(self) -> None:
        """Fit the fields to the request."""

    def offer_ids(self, name: str, none: str, **only: bool) -> list[int]:
        choices = [(row.pk, row.value or "Erased") for row in self.case.ids.filter(**only)]
        if not choices:
            raise Refused(none)
        self.fields[name].choices = choices  # type: ignore[attr-defined]
        return [pk for pk, _ in choices]


class AddIdForm(CaseForm):
    value = IdField(help_text="Such as ana@example.org or user:cust-123.")


class ConfirmForm(CaseForm):
    only = forms.TypedMultipleChoiceField(
        label="Which IDs are shown to be theirs?",
        coerce=int,
        error_messages={
            "required": "Choose at least one ID.",
            "invalid_choice": "One of the IDs was confirmed or removed meanwhile. Choose again.",
        },
        widget=forms.CheckboxSelectMultiple,
    )
    method = forms.ChoiceField(
        label="How was it confirmed?",
        choices=Verification.choices,
        error_messages={"required": "Choose how identity was confirmed."},
        widget=forms.RadioSelect,
    )
    evidence = _evidence()

    def prepare(self) -> None:
        offered = self.offer_ids("only", "No ID on this request is waiting to be confirmed.", confirmed=False)
        # Each of several IDs is a claim of its own, so none is ticked in advance.
        self.initial["only"] = offered if len(offered) == 1 else []


class AccountForm(CaseForm):
    candidates = forms.Field(
        label="Which accounts are theirs?", required=False, widget=forms.CheckboxSelectMultiple
    )
    ids = IdsField(
        "If you found it in your own app. Such as user:cust-123.", "Another ID (optional)", required=False
    )
    method = forms.ChoiceField(
        label="How was it confirmed?",
        help_text="Data that holds an address may be a friend’s or a colleague’s, so check the account itself.",
        choices=Verification.choices,
        error_messages={"required": "Choose how identity was confirmed."},
        widget=forms.RadioSelect,
    )
    evidence = _evidence()

    def offer(self, candidates: Sequence[Candidate]) -> None:
        self.fields["candidates"].widget.choices = [
            (each.id, explained(each.id, each.why)) for each in candidates
        ]
        if not candidates:
            del self.fields["candidates"]

    def clean(self) -> None:
        ids = [*(self.cleaned_data.pop("candidates", None) or ()), *self.cleaned_data.get("ids", ())]
        self.cleaned_data["ids"] = list(dict.fromkeys(ids))
        if not ids and not self.has_error("ids"):
            self.add_error("ids", "Choose an account, or enter its ID.")


class RemoveIdForm(CaseForm):
    row = forms.TypedChoiceField(
        label="Which ID?",
        coerce=int,
        error_messages={"required": "Choose an ID.", "invalid_choice": "That ID has been removed already."},
        widget=forms.RadioSelect,
    )

    def prepare(self) -> None:
        self.offer_ids("row", "This request holds no IDs.")


class NoteForm(CaseForm):
    note = _note()


class SendBackForm(CaseForm):
    note = forms.CharField(
        label="What must be mended?",
        max_length=MAX_NOTE,
        error_messages={"required": "Say what must be mended."},
        widget=forms.Textarea({"rows": 3}),
    )


class RejectForm(CaseForm):
    reason = forms.ChoiceField(
        label="Why is it refused?",
        choices=Refusal.choices,
        error_messages={"required": "Choose a reason."},
        widget=forms.RadioSelect,
    )
    exception = forms.ChoiceField(
        label="If it is a legal exception, which one?",
        choices=[("", "None"), *Ground.choices],
        required=False,
    )
    note = _note()


class ApproveForm(CaseForm):
    digest = forms.CharField(
        error_messages={"required": "The form did not say which plan you saw. Review it again."},
        widget=forms.HiddenInput,
    )
    reference = forms.CharField(
        error_messages={"required": "Type the request’s reference to approve it."},
        widget=forms.TextInput(EXACT),
    )

    mail = forms.BooleanField(required=False, initial=True)
    field_order = ["mail", "reference"]

    def prepare(self) -> None:
        self.fields["reference"].label = f"Type {self.case.reference} to confirm"
        case = self.case
        found = [] if smtp.missing_settings() or case.cause else addresses.confirmed(case)
        if not found:
            del self.fields["mail"]
            return
        what = "the reply"
        if contents.awaits_approval(case):
            what = (
                "a link to the package" if case.asks_for_erasure else "a link to the package, and the reply,"
            )
        self.fields["mail"].label = f"E-mail {what} to {found[0]}, in {case.get_language_display()}"
        self.fields[
            "mail"
        ].help_text = "A reply goes by itself only if all is done. Otherwise someone reads it first."

    def clean_reference(self) -> str:
        if references.typed(self.cleaned_data["reference"]) != self.case.reference:
            raise forms.ValidationError(f"That is not this request’s reference. Type {self.case.reference}.")
        return self.case.reference


def _date(label: str, required: bool = True) -> forms.DateField:
    errors = {"required": "Enter the date.", "invalid": "Enter a real date."}
    return forms.DateField(label=label, required=required, error_messages=errors, widget=DateInput)


class SentForm(CaseForm):
    sent_on = _date("Date sent")
    language = forms.CharField(required=False, widget=forms.HiddenInput)

    def prepare(self) -> None:
        self.initial["sent_on"] = self.case.workspace.today()


class EditForm(CaseForm):
    kind = forms.ChoiceField(
        label="What do they ask for?",
        help_text="A change takes back whatever was submitted.",
        choices=KINDS,
        widget=forms.RadioSelect,
    )
    regime = forms.ChoiceField(label="Law", choices=Regime.choices)
    language = forms.ChoiceField(label="Language for letters", choices=Language.choices)
    received = _date("Date received")

    def prepare(self) -> None:
        self.initial = {name: getattr(self.case, name) for name in self.fields}
        for field in self.fields.values():
            field.show_hidden_initial = True

    def clean(self) -> dict[str, Any]:
        """Only what was changed here, so that an old tab does not undo a colleague's correction."""
        return {name: value for name, value in self.cleaned_data.items() if name in self.changed_data}


class EnterCodeForm(CaseForm):
    code = forms.CharField(error_messages={"required": "Enter the code."}, widget=forms.TextInput(EXACT))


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


class AssignForm(CaseForm):
    # Not a choice field: “Assign to me” posts a name that the list lacks.
    assignee = forms.CharField(error_messages={"required": "Choose who takes it."})

    def prepare(self) -> None:
        staff = assignment.choices(assignment.workers(self.case.workspace))
        self.fields["assignee"].widget = forms.Select(choices=[(assignment.NOBODY, "Nobody"), *staff])
        self.initial["assignee"] = self.case.assignee


class AddNoteForm(CaseForm):
    text = forms.CharField(
        label="Note",
        max_length=MAX_NOTE,
        error_messages={"required": "Write a note."},
        widget=forms.Textarea({"rows": 5}),
    )
