"""Connected sources: their health for admins, and connecting them for the operator."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from console.accounts.roles import May
from console.audit.actors import Actor
from console.upkeep import sources
from console.web.forms import EXACT, errors_on, posted
from console.web.frame import page
from memory.models import SourceConfig
from memory.sources import registry


class SourceForm(forms.Form):
    """A field for each of a kind's settings. When changing a source, a blank one keeps its value."""

    def __init__(self, kind: str, request: HttpRequest, *, new: bool) -> None:
        super().__init__(posted(request))
        if new:
            hint = "Plans and receipts show it. Letters, digits, - and _."
            self.fields["name"] = forms.CharField(help_text=hint, widget=forms.TextInput(EXACT))
        for setting in registry.kind(kind).settings:
            self.fields[setting.name] = forms.CharField(
                label=setting.label,
                help_text=setting.help
                + (". It is stored encrypted and never shown again" if setting.secret else ""),
                required=new and setting.default is None,
                initial=setting.default if new else None,
                widget=forms.PasswordInput({"autocomplete": "off"})
                if setting.secret
                else forms.TextInput(EXACT),
            )


@page(May.MANAGE)
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows = [
        (row, registry.kind(row.kind).title, sources.shown(actor, row)) for row in sources.listed(actor=actor)
    ]
    kinds = [(name, registry.kind(name).title) for name in registry.KINDS]
    return render(request, "sources/list.html", {"rows": rows, "kinds": kinds})


@page(May.OPERATE, methods=("GET", "POST"))
def add(request: HttpRequest, actor: Actor, kind: str) -> HttpResponse:
    form = SourceForm(kind, request, new=True)
    if form.is_valid():
        with errors_on(form):
            name = form.cleaned_data.pop("name")
            return _tested(request, sources.add(actor=actor, name=name, kind=kind, values=form.cleaned_data))
    return render(
        request, "sources/form.html", {"form": form, "title": f"Connect: {registry.kind(kind).title}"}
    )


@page(May.OPERATE, methods=("GET", "POST"))
def change(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    row = get_object_or_404(sources.listed(actor=actor), name=name)
    form = SourceForm(row.kind, request, new=False)
    if form.is_valid():
        with errors_on(form):
            given = {key: value for key, value in form.cleaned_data.items() if value}
            return _tested(request, sources.change(actor=actor, name=name, values=given))
    return render(request, "sources/form.html", {"form": form, "title": f"Change {name}", "row": row})


@page(May.MANAGE, methods=("POST",))
def check(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    get_object_or_404(sources.listed(actor=actor), name=name)
    return _tested(request, sources.check(actor=actor, name=name)[0])


@page(May.OPERATE, methods=("GET", "POST"))
def remove(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    row = get_object_or_404(sources.listed(actor=actor), name=name)
    if request.method == "GET":
        return render(request, "sources/remove.html", {"row": row})
    sources.remove(actor=actor, name=name)
    messages.success(request, f"{name} is disconnected. Its data is as it was.")
    return redirect("source-list")


def _tested(request: HttpRequest, row: SourceConfig) -> HttpResponse:
    if row.problem:
        messages.warning(request, f"{row.name} is connected, but does not work. {row.problem}")
    else:
        messages.success(request, f"{row.name} is working.")
    return redirect("source-list")


urlpatterns = [
    path("settings/sources/", listing, name="source-list"),
    path("settings/sources/add/<slug:kind>/", add, name="source-add"),
    path("settings/sources/named/<slug:name>/", change, name="source-change"),
    path("settings/sources/named/<slug:name>/check/", check, name="source-check"),
    path("settings/sources/named/<slug:name>/remove/", remove, name="source-remove"),
]
