"""How forms are drawn, and how an action's objection lands on one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.forms.renderers import DjangoTemplates
from django.http import HttpRequest, QueryDict
from django.template import loader
from django.utils.html import format_html

from memory.errors import Forbidden, Invalid, Refused
from memory.identity import identifiers

EXACT = {"class": "mono", "autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


class Renderer(DjangoTemplates):
    """The console's layout around Django's own widgets."""

    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"

    def get_template(self, template_name: str) -> Any:
        ours = template_name.startswith("forms/")
        return loader.get_template(template_name) if ours else super().get_template(template_name)


class DateInput(forms.DateInput):
    """The browser's date picker, which takes ISO dates only."""

    input_type = "date"

    def __init__(self, attrs: dict[str, Any] | None = None) -> None:
        super().__init__(attrs, format="%Y-%m-%d")


class IdField(forms.CharField):
    """One e-mail address, external ID or member UUID, cleaned to its exact form."""

    def __init__(self, *, help_text: str) -> None:
        super().__init__(
            label="E-mail address, external ID or UUID",
            help_text=help_text,
            error_messages={"required": "Enter an ID, such as user:cust-123."},
            widget=forms.TextInput(EXACT),
        )

    def clean(self, value: Any) -> str:
        try:
            return identifiers.parse_id(super().clean(value))
        except Invalid as problem:
            raise forms.ValidationError(str(problem)) from None


class EditForm(forms.Form):
    """Carries the values that it was opened with, so that an old tab does not undo what was changed since."""

    def remember(self, *names: str) -> None:
        for name in names:
            self.fields[name].show_hidden_initial = True

    @property
    def edits(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}


def explained(label: str, hint: str) -> str:
    """The label of a radio button or a checkbox, with a line about it below."""
    return format_html('<span>{} <span class="hint">{}</span></span>', label, hint)


def posted(request: HttpRequest) -> QueryDict | None:
    """A form's data. Unlike `request.POST or None`, this binds the form to an empty POST too."""
    return request.POST if request.method == "POST" else None


@contextmanager
def errors_on(form: forms.BaseForm) -> Iterator[None]:
    """Put a problem that the user can fix on the validated form, and carry on after the block."""
    try:
        yield
    except Forbidden:
        raise
    except (Invalid, Refused) as problem:
        form.add_error(problem.field if problem.field in form.fields else None, str(problem))
