"""Connected sources: their health for admins, and connecting them for the operator."""

from collections.abc import Collection

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from pydantic import TypeAdapter

from console.accounts.roles import May
from console.audit.actors import Actor
from console.upkeep import discovery, remedies, sources
from console.upkeep.sources import Checked
from console.web.forms import EXACT, EditForm, done, errors_on, exact_text, form_page, posted
from console.web.frame import page
from memory.models import SourceConfig
from memory.sources import registry

BACK = ("Sources", "source-list")
NAME_HINT = "Plans and receipts show it. Use letters, digits, hyphens and underscores."


class SourceForm(EditForm):
    """A field for each of a kind's settings. A secret is never put in one, so left blank it is kept."""

    def __init__(
        self,
        request: HttpRequest,
        kind: str,
        present: dict[str, str] | None = None,
        stored: Collection[str] = (),
    ) -> None:
        """`stored` names every setting that has a value, and `present` has those that may be shown."""
        super().__init__(posted(request))
        if present is None:
            self.fields["name"] = exact_text("Name", NAME_HINT)
        for setting in registry.settings(kind):
            hint = setting.help if setting.help.endswith(("…", ".")) else f"{setting.help}."
            kept = present is not None and setting.name not in present and setting.name in stored
            if setting.secret:
                hint += " It is stored encrypted and never shown again."
            if kept:
                hint += " Leave it blank to keep the present one."
            initial = setting.default if present is None else present.get(setting.name)
            required = setting.default is None and not kept
            label = f"{setting.label} (optional)" if setting.default == "" else setting.label
            self.fields[setting.name] = exact_text(label, hint, required=required, initial=initial)
            if setting.lines:
                self.fields[setting.name].widget = forms.Textarea({"rows": 24, "wrap": "off", **EXACT})
            if setting.flag:
                self.fields[setting.name].widget = forms.Select(choices=[("False", "No"), ("True", "Yes")])
                self.fields[setting.name].initial = str(
                    TypeAdapter(bool).validate_python(initial or setting.default)
                )
            if setting.secret:
                self.fields[setting.name].widget = forms.PasswordInput({"autocomplete": "off"})


@page(May.MANAGE, "page.sources.listing", "List sources")
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows = [
        (row, registry.title(row.kind), _labelled(actor, row), Checked(row), _remedies(row))
        for row in sources.listed(actor=actor)
    ]
    kinds = [
        (
            reverse("source-discover") if name == discovery.KIND else reverse("source-add", args=[name]),
            registry.title(name),
        )
        for name in registry.kinds()
    ]
    return render(request, "sources/list.html", {"rows": rows, "kinds": kinds})


@page(May.OPERATE, "page.sources.add", "Connect a source", methods=("GET", "POST"))
def add(request: HttpRequest, actor: Actor, kind: str) -> HttpResponse:
    form, title = SourceForm(request, kind), f"Connect: {registry.kind(kind).title}"
    if form.is_valid():
        with errors_on(form):
            name = form.cleaned_data.pop("name")
            return tested(request, sources.add(actor=actor, name=name, kind=kind, values=form.cleaned_data))
    return form_page(request, form, back=BACK, title=title, button="Save and test")


@page(May.OPERATE, "page.sources.change", "Change a source", methods=("GET", "POST"))
def change(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    row = get_object_or_404(sources.listed(actor=actor), name=name)
    present = {key: value for key, value in sources.shown(actor, row).items() if value == row.values[key]}
    form = SourceForm(request, row.kind, present, row.values.keys())
    form.remember(*(name for name in present if name in form.fields))
    if form.is_valid():
        with errors_on(form):
            return tested(request, sources.change(actor=actor, name=name, values=form.edits))
    return form_page(request, form, back=BACK, title=f"Change {name}", button="Save and test")


@page(May.MANAGE, "page.sources.check", "Test a source", methods=("POST",))
def check(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    get_object_or_404(sources.listed(actor=actor), name=name)
    return tested(request, sources.check(actor=actor, name=name)[0])


@page(May.OPERATE, "page.sources.remove", "Remove a source", methods=("GET", "POST"))
def remove(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    row = get_object_or_404(sources.listed(actor=actor), name=name)
    if request.method == "GET":
        title = f"Disconnect {row.name}"
        text = (
            "Its data is not touched, but look-ups, erasures and re-checks will no longer cover it. Its retention "
            "rules are removed, and an erasure that is waiting on it will need attention."
        )
        return form_page(
            request, None, back=BACK, title=title, heading=f"{title}?", text=text, button="Disconnect"
        )
    sources.remove(actor=actor, name=name)
    return done(request, f"{name} is disconnected. Its data is as it was.", "source-list")


def _remedies(row: SourceConfig) -> list[remedies.Remedy]:
    return list(remedies.for_source(registry.build(row))) if Checked(row).untied and not row.problem else []


def _labelled(actor: Actor, row: SourceConfig) -> list[tuple[str, str]]:
    shown = sources.shown(actor, row)
    return [
        (each.label, shown[each.name])
        for each in sources.settings_of(row)
        if shown.get(each.name) and not each.lines
    ]


def tested(request: HttpRequest, checked: Checked) -> HttpResponse:
    """Say how the test went. Redirects to the list, or to the coverage of a source that has gaps."""
    row, said = checked.row, " ".join(checked.account.sentences if checked.account else ())
    if row.problem:
        messages.warning(request, f"{row.name} is connected, but does not work. {row.problem}")
    elif checked.ok:
        messages.success(request, f"{row.name} is working. {said}".strip())
    else:
        messages.warning(request, f"{row.name} is connected, but cannot yet give a complete result.")
        return redirect("coverage", row.name)
    return redirect("source-list")
