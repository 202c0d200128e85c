"""The admin's pages for agents' templates. A name can hold any character, so it travels in the query."""

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from console.accounts.roles import May
from console.audit.actors import Actor
from console.upkeep import agents
from console.web.forms import EXACT, done, errors_on, posted
from console.web.frame import page
from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Agent
from memory.store import templates

PER_PAGE = 100


class NameForm(forms.Form):
    name = forms.CharField(
        label="Agent’s name",
        help_text="Exactly as its sessions give it. You write its template next.",
        widget=forms.TextInput(EXACT),
        error_messages={"required": "Enter the agent’s name."},
    )

    def clean_name(self) -> str:
        try:
            return identifiers.check_name(self.cleaned_data["name"], "agent")
        except Invalid as problem:
            raise forms.ValidationError(str(problem)) from None


class TemplateForm(forms.Form):
    template = forms.CharField(
        required=False,
        strip=False,
        help_text=f"At most {agents.LIMIT}. Leave it empty to start new memory with no file. "
        "Everyone gets a copy, so put nothing personal in it.",
        widget=forms.Textarea({"class": "mono", "rows": 16}),
    )


@page(May.MANAGE, "page.agents.listing", "List agents", methods=("GET", "POST"))
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = NameForm(posted(request))
    if form.is_valid():
        return redirect(reverse("agent-template", query=form.cleaned_data))
    shown = Paginator(agents.known(actor=actor), PER_PAGE).get_page(request.GET.get("page"))
    default = (
        "The default template"
        if templates.text(actor.workspace, templates.FALLBACK)
        else "No file, like the default"
    )
    rows = [(name, own, _starts_with(name, own, default)) for name, own in shown]
    context = {"form": form, "page": shown, "rows": rows, "fallback": templates.FALLBACK}
    return render(request, "agents/list.html", context)


@page(May.MANAGE, "page.agents.edit", "Change an agent’s template", methods=("GET", "POST"))
def edit(request: HttpRequest, actor: Actor) -> HttpResponse:
    name = request.GET.get("name", "")
    own = agents.find(actor=actor, name=name)
    form = TemplateForm(posted(request), initial={"template": templates.text(actor.workspace, name)})
    if form.is_valid():
        with errors_on(form):
            saved = agents.set_template(actor=actor, name=name, **form.cleaned_data)
            return _done(request, name, "its own template" if saved.template else "no file")
    context = {"form": form, "name": name, "own": own, "fallback": templates.FALLBACK}
    return render(request, "agents/template.html", context)


@page(May.MANAGE, "page.agents.use_default", "Reset an agent’s template", methods=("POST",))
def use_default(request: HttpRequest, actor: Actor) -> HttpResponse:
    name = request.GET.get("name", "")
    agents.use_default(actor=actor, name=name)
    return _done(
        request, name, "the default template" if templates.text(actor.workspace, name) else "no file"
    )


def _starts_with(name: str, own: Agent | None, default: str) -> str:
    if own:
        return "Its own template" if own.template else "No file"
    return "The built-in text" if name == templates.FALLBACK else default


def _done(request: HttpRequest, name: str, start: str) -> HttpResponse:
    return done(
        request,
        f"New memory of “{name}” now starts with {start}. Existing memory is unchanged.",
        "agent-list",
    )
