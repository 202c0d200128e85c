"""The admin's page for dealings with the person: the usual law and language, the public page, and words in letters."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk import languages, preferences
from console.desk.languages import Language
from console.desk.mail import smtp
from console.desk.models import Regime
from console.web.forms import EditForm, done, errors_on, form_page, posted
from console.web.frame import page


class RepliesForm(EditForm):
    regime = forms.ChoiceField(
        label="Usual law", help_text="For a request that names none.", choices=Regime.choices
    )
    language = forms.ChoiceField(
        label="Usual language", help_text="For a request that names none.", choices=Language.choices
    )
    request_page = forms.BooleanField(
        required=False,
        label="Let people ask on a public page",
        help_text="A request joins the queue once its sender has typed a code from their mailbox.",
    )


def _text(label: str, hint: str) -> forms.CharField:
    widget = forms.Textarea({"rows": 3})
    return forms.CharField(
        label=label, help_text=hint, required=False, max_length=preferences.MAX_TEXT, widget=widget
    )


class WordsForm(forms.Form):
    opening = _text("Opening (optional)", "It follows the greeting.")
    closing = _text("Closing (optional)", "It comes before the signature.")


@page(
    May.MANAGE,
    "page.replies.configure",
    "Change the settings for replies",
    methods=("GET", "POST"),
    sensitive=True,
)
def configure(request: HttpRequest, actor: Actor) -> HttpResponse:
    workspace = actor.workspace
    present = {name: getattr(workspace, name) for name in RepliesForm.base_fields}
    form = RepliesForm(posted(request), initial=present)
    form.remember(*present)
    if form.is_valid():
        with errors_on(form):
            preferences.configure(actor=actor, **form.edits)
            return done(request, "The settings are saved.", "replies")
    context = {
        "form": form,
        "url": preferences.page_url(workspace),
        "missing": smtp.missing_settings(),
        "stuck": workspace.mail_set.filter(request=None).exclude(error="").order_by("-pk"),
        "words": [(code, name, workspace.letter_texts.get(code, {})) for code, name in Language.choices],
    }
    return render(request, "workspace/replies.html", context)


@page(
    May.MANAGE,
    "page.replies.words",
    "Change the opening and closing of letters",
    methods=("GET", "POST"),
    sensitive=True,
)
def words(request: HttpRequest, actor: Actor, language: str) -> HttpResponse:
    name = Language(languages.check(language)).label
    form = WordsForm(posted(request), initial=actor.workspace.letter_texts.get(language))
    if form.is_valid():
        with errors_on(form):
            preferences.set_words(actor=actor, language=language, **form.cleaned_data)
            return done(request, f"Letters in {name} now have these words.", "replies")
    lede = f"Every letter in {name} gets them, a refusal too. Write them in {name}."
    return form_page(
        request, form, back=("Replies", "replies"), title=f"Your words in {name}", button="Save", lede=lede
    )
