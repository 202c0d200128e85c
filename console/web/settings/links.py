"""Links: listing them for admins, and adding and trying them for the operator."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.upkeep import links
from console.web.forms import EXACT, done, errors_on, exact_text, form_page, posted, set_choices
from console.web.frame import page
from console.web.templatetags.ui import source_name
from memory.addresses import without_password
from memory.identity.links import KINDS
from memory.sources import registry

BACK = ("Links", "link-list")


class LinkForm(forms.Form):
    name = exact_text("Name", "Plans and receipts show it. Use letters, digits, hyphens and underscores.")
    url = exact_text(
        "Database address", "sqlite:///PATH, postgresql://… or mariadb://… It is stored encrypted."
    )
    query = exact_text(
        "Query",
        "It gives two columns, as in SELECT email, id FROM users. Expunge adds the filter, and only ever reads.",
        widget=forms.Textarea({"rows": 3, **EXACT}),
    )
    from_kind = exact_text(
        "The first column holds", f"One of {', '.join(KINDS)}, or an identity provider’s prefix."
    )
    to_kind = exact_text(
        "The second column holds", "Use user for your app’s own ID, and conv for a conversation’s."
    )
    source = forms.ChoiceField(label="Its conversations are in", required=False)


@page(May.MANAGE, "page.links.listing", "List links")
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "links/list.html", {"links": links.listed(actor=actor)})


@page(May.OPERATE, "page.links.add", "Add a link", methods=("GET", "POST"))
def add(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, tried = LinkForm(posted(request)), None
    names = [(source.name, source_name(source.name)) for source in registry.connected(actor.workspace)]
    set_choices(form, "source", [("", "Any source"), *names])
    if form.is_valid():
        with errors_on(form):
            if "save" in request.POST:
                added = links.add(actor=actor, **form.cleaned_data)
                said = [f"The link {added.link.name} is added.", *added.coverage]
                return done(request, " ".join(said), "link-list")
            tried = links.try_out(actor=actor, **form.cleaned_data)
    return render(request, "links/add.html", {"form": form, "tried": tried})


@page(May.OPERATE, "page.links.check", "Try a link", methods=("POST",))
def check(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    [tried] = links.check(actor=actor, name=name)
    url = without_password(tried.link.values["url"])
    return render(request, "links/tried.html", {"tried": tried, "url": url})


@page(May.OPERATE, "page.links.remove", "Remove a link", methods=("GET", "POST"))
def remove(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    if request.method == "GET":
        title = f"Remove {links.find(actor=actor, name=name).name}"
        text = (
            "Its database is not touched. Look-ups and new plans will no longer find what only this link ties to "
            "a person. A legal hold keeps what the link gave when the hold was placed."
        )
        return form_page(
            request, None, back=BACK, title=title, heading=f"{title}?", text=text, button="Remove"
        )
    links.remove(actor=actor, name=name)
    return done(request, f"{name} is removed.", "link-list")
