"""Links: listing them for admins, and adding and trying them for the operator."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from console.accounts.roles import May
from console.audit.actors import Actor
from console.upkeep import links
from console.web.forms import EXACT, errors_on, posted
from console.web.frame import page
from memory.addresses import without_password
from memory.identity.links import KINDS
from memory.sources import registry


def _text(label: str, hint: str, widget: forms.Widget | None = None) -> forms.CharField:
    required = {"required": f"Fill in “{label}”."}
    return forms.CharField(
        label=label, help_text=hint, error_messages=required, widget=widget or forms.TextInput(EXACT)
    )


class LinkForm(forms.Form):
    name = _text("Name", "Plans and receipts show it. Use letters, digits, hyphens and underscores.")
    url = _text("Database address", "sqlite:///PATH, postgresql://… or mariadb://… It is stored encrypted.")
    query = _text(
        "Query",
        "It gives two columns, as in SELECT email, id FROM users. Expunge adds the filter, and only ever reads.",
        forms.Textarea({"rows": 3, **EXACT}),
    )
    from_kind = _text(
        "The first column holds", f"One of {', '.join(KINDS)}, or an identity provider’s prefix."
    )
    to_kind = _text(
        "The second column holds", "Use user for your app’s own ID, and conv for a conversation’s."
    )
    source = forms.ChoiceField(label="Its conversations are in", required=False)


@page(May.MANAGE, "page.links.listing", "List links")
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "links/list.html", {"links": links.listed(actor=actor)})


@page(May.OPERATE, "page.links.add", "Add a link", methods=("GET", "POST"))
def add(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, tried = LinkForm(posted(request)), None
    names = [(source.name, source.name) for source in registry.connected(actor.workspace)]
    form.fields["source"].choices = [("", "Any source"), *names]  # type: ignore[attr-defined]
    if form.is_valid():
        with errors_on(form):
            if "save" not in request.POST:
                tried = links.try_out(actor=actor, **form.cleaned_data)
            else:
                added = links.add(actor=actor, **form.cleaned_data)
                said = [f"The link {added.link.name} is added.", *added.coverage]
                messages.success(request, " ".join(said))
                return redirect("link-list")
    return render(request, "links/add.html", {"form": form, "tried": tried})


@page(May.OPERATE, "page.links.check", "Try a link", methods=("POST",))
def check(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    [tried] = links.check(actor=actor, name=name)
    return render(
        request, "links/tried.html", {"tried": tried, "url": without_password(tried.link.values["url"])}
    )


@page(May.OPERATE, "page.links.remove", "Remove a link", methods=("GET", "POST"))
def remove(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    if request.method == "GET":
        return render(request, "links/remove.html", {"link": links.find(actor=actor, name=name)})
    links.remove(actor=actor, name=name)
    messages.success(request, f"{name} is removed.")
    return redirect("link-list")


urlpatterns = [
    path("settings/links/", listing, name="link-list"),
    path("settings/links/add/", add, name="link-add"),
    path("settings/links/named/<slug:name>/check/", check, name="link-check"),
    path("settings/links/named/<slug:name>/remove/", remove, name="link-remove"),
]
