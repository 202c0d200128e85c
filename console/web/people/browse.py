"""A person's files and conversations: lists, previews and the download. All need a purpose."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from console.accounts.roles import May
from console.audit.actors import Actor
from console.people import content
from console.people.content import Preview
from console.people.lookups import Person
from console.web import downloads
from console.web.frame import page, wants_fragment
from console.web.people import display, purpose, text, transcript_pages
from memory import prompt
from memory.errors import Invalid
from memory.sources.base import Item, Kind, SourceError
from memory.sources.holdings import Holding
from memory.sources.kinds import builtin

PER_PAGE = 200
REMEMBERED = 50  # References that fit in an address, under the 4 KB that gunicorn allows.


@page(May.LOOK_UP, "page.browse.files", "List a person’s files")
@purpose.required
def files(request: HttpRequest, actor: Actor, person: Person, source: str) -> HttpResponse:
    [holding] = content.holdings(actor=actor, person=person, source=source)
    context = _file_list(actor, holding, number=request.GET.get("page"))
    return display.render_page(request, person, "files", **context)


@page(May.LOOK_UP, "page.browse.conversations", "List a person’s conversations")
@purpose.required
def conversations(request: HttpRequest, actor: Actor, person: Person) -> HttpResponse:
    holdings = content.holdings(actor=actor, person=person)
    found = display.conversations(holdings)
    number = request.GET.get("page")
    shown = Paginator(found, max(len(found), 1) if number == "all" else PER_PAGE).get_page(number)
    context = {
        "page": shown,
        "rows": display.rows(actor.workspace, shown),
        "incomplete": [holding for holding in holdings if not holding.complete],
        "withheld": 0 if person.basis else sum(item.restricted for _, item in found),
        "chosen": set(request.GET.getlist("ref")),
        "several_sources": len(holdings) > 1,
    }
    return display.render_page(request, person, "conversations", **context)


@page(May.LOOK_UP, "page.browse.preview", "Preview a person’s data")
@purpose.required
def preview(request: HttpRequest, actor: Actor, person: Person, source: str, ref: str) -> HttpResponse:
    try:
        found = content.preview(actor=actor, person=person, source=source, ref=ref)
    except content.Restricted:
        return purpose.ask_for_basis(request, person, request.get_full_path())
    except SourceError as error:
        failure = {"title": "The source did not answer", "source": source, "error": str(error)}
        response = display.render_fragment(request, person, "_unreadable", **failure)
        response.status_code = 502
        return response
    context = {"source": source, "current": display.ItemLink(source, ref, found.item)}
    if found.item.kind == Kind.CONVERSATIONS:
        shown = transcript_pages.page_of(found, request.GET.get("page"))
        context |= {"page": shown.page, "turns": shown.turns, "message_count": shown.messages}
        context["as_typed"] = request.GET.get("text") == "typed"
        return display.render_page(
            request, person, "conversation", markable=source == builtin.NAME, **context
        )
    context |= _file_list(actor, found.holding, around=found.item) | _file(found, request.GET.get("page"))
    return display.render_page(request, person, "_swap" if wants_fragment(request) else "files", **context)


@page(May.LOOK_UP, "page.browse.export", "Download conversations", methods=("POST",))
@purpose.required
def export(request: HttpRequest, actor: Actor, person: Person) -> HttpResponseBase:
    refs = None if request.POST.get("download") == "all" else request.POST.getlist("ref")
    try:
        made = content.export(actor=actor, person=person, refs=refs)
    except content.Restricted:
        # The browser comes back with a GET, so it returns to the list with the same boxes ticked.
        ticked = refs if refs and len(refs) <= REMEMBERED else []
        query = {"page": request.POST.get("page", "1"), "ref": ticked}
        return purpose.ask_for_basis(
            request, person, reverse("person-conversations", args=[person.token], query=query)
        )
    except Invalid as error:
        messages.error(request, str(error))
        return redirect("person-conversations", person.token)
    name = _download_name("conversations", actor, person, incomplete=bool(made.incomplete or made.withheld))
    return downloads.attachment(name, downloads.JSONL, made.lines)


@page(May.LOOK_UP, "page.browse.export_records", "Download records", methods=("POST",))
@purpose.required
def export_records(request: HttpRequest, actor: Actor, person: Person) -> HttpResponseBase:
    lines, incomplete = content.export_records(actor=actor, person=person)
    name = _download_name("records", actor, person, incomplete=bool(incomplete))
    return downloads.attachment(name, downloads.JSONL, lines)


def _download_name(what: str, actor: Actor, person: Person, *, incomplete: bool) -> str:
    """Never the person's ID: a file's name outlives an erasure, in download lists and on disks."""
    return f"{what}-{person.reference or actor.workspace.today()}{'-incomplete' if incomplete else ''}.jsonl"


def _file_list(
    actor: Actor, holding: Holding, *, number: int | str | None = None, around: Item | None = None
) -> dict[str, Any]:
    items, source = display.files(holding), holding.source.name
    shown = Paginator(items, PER_PAGE).get_page(items.index(around) // PER_PAGE + 1 if around else number)
    rows = display.rows(actor.workspace, ((source, item) for item in shown))
    return {"source": source, "holding": holding, "list_page": shown, "rows": rows}


def _file(found: Preview, part: str | None) -> dict[str, Any]:
    is_index = found.item.name == prompt.INDEX
    decoded = text.read(found.content, part=part, is_index=is_index)
    return {
        "text": decoded,
        "hex": "" if decoded else text.hex_view(found.content),
        "size": len(found.content),
        "is_index": is_index,
        "limit": f"{prompt.MAX_LINES} lines or {prompt.MAX_BYTES // 1024} KB",
    }
