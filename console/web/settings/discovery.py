"""Connecting a SQL database: its address and an example, then the proposed map to check, try and save.

Nothing is kept between the steps. The address, which may hold a password, goes to the browser and back encrypted.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.upkeep import discovery, links, sources
from console.web import carrying
from console.web.forms import EXACT, errors_on, exact_text, explained, form_page, posted, set_choices
from console.web.frame import page
from console.web.settings import map_picture
from console.web.settings.sources import BACK, NAME_HINT, tested
from memory.errors import Invalid
from memory.sources.base import SourceError

_LINKS = {
    "email": "From an e-mail address to its account",
    "name": "From an account to its name, to search for it",
    "conv": "From an account to its conversations, for other sources",
}


class AddressForm(forms.Form):
    url = exact_text("Database address", "sqlite:///PATH, postgresql://… or mariadb://…")
    example = exact_text(
        "An example customer",
        "Their ID, as the database has it. One with much data is best. If it is a number, add their e-mail address "
        "after a comma.",
    )
    schema = exact_text("Schema (optional)", "On PostgreSQL, the only one to map.", required=False)


class MapForm(forms.Form):
    person = exact_text("Customer to try it on", "Only counts are shown.")
    map = exact_text("Map", "", strip=False, widget=forms.Textarea({"rows": 24, "wrap": "off", **EXACT}))
    name = exact_text("Name", NAME_HINT, required=False)
    label = forms.CharField(
        label="Name in letters (optional)",
        help_text="Such as “our chat assistant”.",
        required=False,
        max_length=100,
    )
    links = forms.MultipleChoiceField(
        label="Links to add", required=False, widget=forms.CheckboxSelectMultiple
    )


@page(May.OPERATE, "page.discovery.connect", "Work out a database’s map", methods=("GET", "POST"))
def connect(request: HttpRequest, actor: Actor) -> HttpResponse:
    if "carried" in request.POST:
        if carried := carrying.unpack(actor, "map", request.POST["carried"]):
            return _review(request, actor, carried, _with_marks(request))
        messages.warning(
            request, "That proposal has expired, and nothing was connected. Give the address again."
        )
        return redirect("source-discover")
    form = AddressForm(posted(request))
    if form.is_valid():
        url, schema, examples = (
            form.cleaned_data["url"],
            form.cleaned_data["schema"],
            form.cleaned_data["example"].split(","),
        )
        with errors_on(form), _as_invalid("url"):
            found = discovery.propose(actor=actor, url=url, examples=examples, schema=schema)
            if not found.found:
                raise Invalid(
                    "No table is sure to be this customer’s. Check the ID, or try another.", field="example"
                )
            carried = {"url": url, "schema": schema, "links": found.links}
            ticked = [link.name for link in found.links if link.to_kind != "conv"]
            return _review(
                request, actor, carried, {"map": found.text, "person": examples[0], "links": ticked}
            )
    lede = "Expunge reads a sample of each table, and works out where people are. It changes nothing."
    return form_page(
        request, form, back=BACK, title="Connect a SQL database", lede=lede, button="Work out its map"
    )


def _review(request: HttpRequest, actor: Actor, carried: dict[str, Any], data: Any) -> HttpResponse:
    form, offered = MapForm(data), {link[0]: link for link in carried["links"]}
    choices = (
        (name, explained(_LINKS.get(to) or _LINKS[start], query))
        for name, start, to, query in offered.values()
    )
    set_choices(form, "links", choices)
    context: dict[str, Any] = {
        "form": form,
        "carried": carrying.pack(actor, "map", **carried),
        "offered": offered,
    }
    if form.is_valid():
        given = form.cleaned_data
        values = {
            "url": carried["url"],
            "schema": carried["schema"],
            "map": given["map"],
            "label": given["label"],
        }
        with errors_on(form), _as_invalid("map"):
            tables, notes = discovery.try_map(actor=actor, values=values, person=given["person"])
            context |= _shown(tables) | {"notes": notes}
            if "save" in request.POST:
                checked = sources.add(actor=actor, name=given["name"], kind=discovery.KIND, values=values)
                for name in given["links"]:
                    _add_link(request, actor, given["name"], carried["url"], *offered[name])
                return tested(request, checked)
    return render(request, "sources/map.html", context)


def _shown(tables: list[Any]) -> dict[str, Any]:
    untied = [each for each in tables if not each.entry.is_tied]
    return {
        "picture": map_picture.draw(tables),
        "theirs": sum(each.theirs for each in tables),
        "tied": [each for each in tables if each.entry.is_tied],
        "nobodys": [each for each in untied if each.entry.is_nobodys],
        "unexplained": [each for each in untied if not each.entry.is_nobodys and each.rows != 0],
        "empty": [each for each in untied if not each.entry.is_nobodys and each.rows == 0],
    }


def _with_marks(request: HttpRequest) -> Any:
    """Returns the form's data, with the tables that were just marked written into its map."""
    data = request.POST.copy()
    marks = zip(data.getlist("table"), data.getlist("mark"), strict=False)
    data["map"] = discovery.marked(data.get("map", ""), {table: mark for table, mark in marks if mark})
    return data


def _add_link(
    request: HttpRequest, actor: Actor, source: str, url: str, name: str, start: str, to: str, query: str
) -> None:
    try:
        links.add(
            actor=actor, name=f"{source}-{name}"[:50], from_kind=start, to_kind=to, url=url, query=query
        )
    except Invalid as problem:
        messages.warning(request, str(problem))


@contextmanager
def _as_invalid(field: str) -> Iterator[None]:
    """The database's own words may quote a value, so only the operator's form shows them."""
    try:
        yield
    except SourceError as error:
        raise Invalid(f"{error} {getattr(error, 'said', '')}".strip(), field=field) from None
