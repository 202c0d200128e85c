"""Looking a person up, and the page of counts that it leads to."""

from collections.abc import Iterable
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from console.accounts.roles import May
from console.audit.actors import Actor
from console.desk.models import Regime
from console.desk.requests import queries
from console.erasure import holds
from console.people import content, lookups
from console.people.lookups import Person
from console.web.forms import posted
from console.web.frame import page
from console.web.people import display
from console.web.requests.forms import NewRequestForm
from memory.errors import Invalid
from memory.identity import identifiers
from memory.sources import registry
from memory.sources.holdings import Holding
from memory.sources.kinds import builtin


class LookupForm(forms.Form):
    id = forms.CharField(
        error_messages={"required": "Enter an e-mail address, or an ID such as user:cust-123."}
    )


@page(May.LOOK_UP, "page.overview.look_up", "Look a person up", methods=("GET", "POST"))
def look_up(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = LookupForm(posted(request))
    suggestion = ""
    if form.is_valid():
        try:
            return redirect("person", lookups.look_up(actor=actor, ids=[form.cleaned_data["id"]]).token)
        except identifiers.Misspelt as error:
            suggestion = error.suggestion
        except Invalid as error:
            form.add_error("id", str(error))
    return render(request, "people/look_up.html", {"form": form, "lookup": form, "suggestion": suggestion})


@page(May.LOOK_UP, "page.overview.show", "Open a person’s page")
def show(request: HttpRequest, actor: Actor, token: UUID) -> HttpResponse:
    person = lookups.resume(actor=actor, token=token)
    sources = registry.connected(actor.workspace)
    local = {
        s.name: content.holdings(actor=actor, person=person, source=s.name)[0] for s in sources if s.local
    }
    theirs = list(queries.about(actor=actor, person=person))
    context = {
        "ids": display.ids(person),
        "requests": theirs,
        "has_open": not all(each.finished for each in theirs),
        "usual_law": Regime(actor.workspace.regime).label,
        "new": NewRequestForm.blank(actor.workspace, person.typed),
        "holds": holds.concerning(holds.active(actor.workspace), person.pseudonyms),
        "sections": [(s.name, display.summary(local[s.name]) if s.local else None) for s in sources],
        "suggestion": _as_user_id(person, local.values()),
    }
    return display.render_page(request, person, "person", **context)


@page(May.LOOK_UP, "page.overview.one_source", "List a person’s data")
def one_source(request: HttpRequest, actor: Actor, token: UUID, source: str) -> HttpResponse:
    person = lookups.resume(actor=actor, token=token)
    [holding] = content.holdings(actor=actor, person=person, source=source)
    context = {
        "title": f"Held in {builtin.shown(source)}",
        "source": source,
        "summary": display.summary(holding),
    }
    return display.render_fragment(request, person, "_source", **context)


@page(May.LOOK_UP, "page.overview.candidates", "Find whose an address is")
def candidates(request: HttpRequest, actor: Actor, token: UUID) -> HttpResponse:
    """The search is slow, so it loads on its own."""
    person = lookups.resume(actor=actor, token=token)
    holdings, found = content.identified(actor=actor, person=person)
    unsearched = [each.source.name for each in holdings if each.terms is None]
    context = {"title": "Whose address is it?", "candidates": found, "unsearched": unsearched}
    return display.render_fragment(request, person, "_candidates", **context)


def _as_user_id(person: Person, holdings: Iterable[Holding]) -> str:
    """Returns `user:<uuid>` to suggest if a typed UUID found nothing, since many apps' own IDs are UUIDs."""
    uuids = identifiers.suffixes(person.typed, identifiers.MEMBER)
    if not uuids or any(holding.listing.items for holding in holdings):
        return ""
    return identifiers.USER + uuids[0]
