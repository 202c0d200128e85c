"""The names that a request searches for, whose its address is, and deciding on what the search finds."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from console.audit.actors import Actor
from console.desk.models import ErasureRequest, State
from console.desk.requests import actions, intake, matches, planning
from console.web.forms import done, errors_on, posted
from console.web.people import transcript_pages
from console.web.requests import mention_cards, wording
from console.web.requests.cases import case_page
from console.web.requests.forms import AccountForm, NamesField
from memory.identity.links import Walk
from memory.search.cuts import Extent
from memory.sources.base import CLAIMED, STRUCK
from memory.sources.candidates import Candidate
from memory.sources.linking import links_of
from memory.sources.mention_choices import KEEP


class NamesForm(forms.Form):
    names = NamesField("Their names and addresses")


@case_page(actions.SET_NAMES, "page.mentions.names")
def names(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    form = NamesForm(posted(request), initial={"names": "\n".join(case.mentions or ())})
    if form.is_valid():
        with errors_on(form):
            matches.set_names(actor=actor, request=case, names=form.cleaned_data["names"])
            if case.mentions and case.verification:
                return redirect("request-mentions", case.reference)
            return done(request, "The names are saved.", "request", case.reference)
    return render(request, "requests/names.html", {"case": case, "form": form})


@case_page(actions.DECIDE_MATCHES, "page.mentions.hits")
def decide(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    if request.method == "POST":
        given = {key: request.POST.get(f"match-{key}") for key in request.POST.getlist("match")}
        chosen = _mention_choices(request.POST)
        matches.decide(
            actor=actor,
            request=case,
            claim=[key for key, choice in given.items() if choice == CLAIMED and chosen.get(key) != KEEP],
            strike=[key for key, choice in (*given.items(), *chosen.items()) if choice in (STRUCK, KEEP)],
            reopen=[*given, *chosen],
            extents={
                key: choice
                for key, choice in chosen.items()
                if choice in list(Extent) and given.get(key, CLAIMED) == CLAIMED
            },
        )
        messages.success(request, "Your choices are saved.")
        if case.state == State.OPEN and not planning.under_way(case):
            return redirect("request-plan", case.reference)
        return redirect(
            "request-approve" if actions.APPROVE.allows(actor, case) else "request", case.reference
        )
    plan = wording.plan(matches.review(actor=actor, request=case))
    context = {"case": case, "plan": plan, "groups": mention_cards.groups(plan["hits"]), "choosing": True}
    return render(request, "requests/mentions.html", context)


def _mention_choices(posted: QueryDict) -> dict[str, str]:
    """By key, those that were changed. A choice for a whole group goes before those for its members."""
    chosen = {}
    for shown in posted.getlist("mention"):
        key, group, before = [*shown.split(" "), "", ""][:3]
        if (choice := posted.get(f"group-{group}") or posted.get(f"mention-{key}", before)) != before:
            chosen[key] = choice
    return chosen


@case_page(actions.DECIDE_MATCHES, "page.matches.preview", methods=("GET",))
def preview(request: HttpRequest, actor: Actor, case: ErasureRequest, key: str) -> HttpResponse:
    found = matches.preview(actor=actor, request=case, key=key)
    items = [(each, transcript_pages.page_of(each, 1)) for each in found.previews]
    context = {"case": case, "match": found.match, "items": items, "more": found.more}
    return render(request, "requests/match.html", context)


@case_page(actions.CONFIRM, "page.matches.account")
def account(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    """Staff say whose the request's address is."""
    form = AccountForm(case, posted(request))
    if form.is_valid():
        with errors_on(form):
            intake.confirm_and_submit(actor=actor, request=case, **form.cleaned_data)
            return done(request, "Your choice is saved.", "request", case.reference)
    plan = matches.review(actor=actor, request=case)
    form.offer([each._replace(why=_named(actor, each)) for each in plan.candidates])
    return render(request, "requests/account.html", {"case": case, "form": form, "plan": wording.plan(plan)})


def _named(actor: Actor, candidate: Candidate) -> str:
    """With the name on record, by which staff tell one account from the next."""
    terms = Walk(links_of(actor.workspace)).follow([candidate.id]).terms
    names = "; ".join(each for each in terms if any(map(str.isalpha, each)))
    return f"Name on record: {names}. {candidate.why}" if names else candidate.why


@case_page(actions.REVIEW_PLAN, "page.matches.search_again", methods=("POST",))
def search_again(request: HttpRequest, actor: Actor, case: ErasureRequest) -> HttpResponse:
    planning.discard(case)
    approves = case.state in actions.APPROVE.states and actor.may(actions.APPROVE.permission)
    return redirect("request-approve" if approves else "request-plan", case.reference)
