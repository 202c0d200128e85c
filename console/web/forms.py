"""What form views share: fields, the one-form page, and showing an action's error or success."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.forms.renderers import DjangoTemplates
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render, resolve_url
from django.template import loader
from django.utils.html import format_html

from console.web.drafts import DraftField
from memory.errors import Forbidden, Invalid, Refused
from memory.identity import identifiers

EXACT = {"class": "mono", "autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


class Renderer(DjangoTemplates):
    """The console's layout around Django's own widgets."""

    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"
    bound_field_class = DraftField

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
            label="E-mail address or ID",
            help_text=help_text,
            error_messages={"required": "Enter an e-mail address, or an ID such as user:cust-123."},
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


def exact_text(label: str, hint: str = "", **options: Any) -> forms.CharField:
    """A field for a name, path or query, which the browser must not correct or capitalise."""
    options.setdefault("widget", forms.TextInput(EXACT))
    missing = {"required": f"Fill in “{label}”."}
    return forms.CharField(label=label, help_text=hint, error_messages=missing, **options)


def set_choices(form: forms.BaseForm, field: str, choices: Iterable[tuple[str, Any]]) -> None:
    form.fields[field].choices = list(choices)  # type: ignore[attr-defined]


def explained(label: str, hint: str) -> str:
    """The label of a radio button or a checkbox, with a line about it below."""
    return format_html('<span>{} <span class="hint">{}</span></span>', label, hint)


def posted(request: HttpRequest) -> QueryDict | None:
    """A form's data. Unlike `request.POST or None`, this binds the form to an empty POST too."""
    return request.POST if request.method == "POST" else None


@contextmanager
def errors_on(form: forms.BaseForm) -> Iterator[None]:
    """Add an Invalid or Refused error to the form, and carry on after the block. Forbidden is raised."""
    try:
        yield
    except Forbidden:
        raise
    except (Invalid, Refused) as problem:
        field = problem.field if problem.field in form.fields else None
        form.add_error(field, forms.ValidationError(str(problem), code=problem.code))


def done(request: HttpRequest, message: str, to: str, *args: object) -> HttpResponse:
    """Redirect to a route or URL, and show `message` there as a success."""
    messages.success(request, message)
    return redirect(to, *args)


def form_page(
    request: HttpRequest, form: forms.BaseForm | None, *, back: tuple[str, str], **words: str
) -> HttpResponse:
    """Render a page that is one form or, with no form, one confirmation.

    `back` is the label and the route or URL of the page above. forms/page.html lists the `words`.
    """
    context = {"form": form, "back_label": back[0], "back": resolve_url(back[1])}
    return render(request, "forms/page.html", context | words)
