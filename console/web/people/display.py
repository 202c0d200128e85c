"""A person and what the sources hold about them, arranged for the templates."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.people.lookups import Person
from console.people.models import Basis, Reason
from console.web.frame import wants_fragment
from console.web.transcript import visible
from memory import prompt
from memory.identity import identifiers
from memory.models import Workspace
from memory.sources.base import Item, Kind
from memory.sources.findings import in_words
from memory.sources.holdings import Holding, referrer

NAMELESS = "Someone with no known ID"
_UNDATED = datetime.min.replace(tzinfo=UTC)
_ID_FORMS = {
    "user": "Customer ID",
    "email": "E-mail address",
    "anon": "Anonymous visitor",
    "slack": "Slack channel",
    "member": "Expunge’s own ID",
    "conv": "Conversation",
}


@dataclass(frozen=True)
class EnvironmentCounts:
    """The counts for one project and environment."""

    project: str
    environment: str
    files: int
    conversation_files: int
    conversations: int
    records: int
    other: int
    size: int | None  # None if the source does not measure what it holds.
    updated_at: datetime | None

    @property
    def what(self) -> str:
        return in_words(
            {
                "files": self.files,
                "conversations": self.conversations,
                "records": self.records,
                "derived": self.other,
            }
        )


@dataclass(frozen=True)
class ItemLink:
    """A file or conversation, with the reference that a link to it needs."""

    source: str
    ref: str
    item: Item

    @property
    def owner(self) -> str:
        if _of_conversation(self.item):
            return visible(f"Memory of conversation {self.item.owner.partition(':')[2]}")
        member = self.item.owner.startswith(identifiers.MEMBER)
        return "Their own memory" if member else visible(f"Memory of {self.item.owner}")


def render_page(request: HttpRequest, person: Person, template: str, **context: Any) -> HttpResponse:
    """Render people/TEMPLATE.html, with who the person is and why their content is being read."""
    known = (*person.typed, *person.subject.ids)
    name = next(filter(identifiers.is_external, known), known[0])
    context |= {
        "person": person,
        "name": NAMELESS if name.startswith(identifiers.MEMBER) else visible(name),
        "reason": dict(Reason.choices).get(person.purpose, ""),
        "basis": dict(Basis.choices).get(person.basis, ""),
        "shared": any(map(identifiers.is_shared, person.subject.ids)),
    }
    return render(request, f"people/{template}.html", context)


def render_fragment(request: HttpRequest, person: Person, template: str, **context: Any) -> HttpResponse:
    """Render part of a page for htmx, or else a whole page around it, which needs a `title`."""
    if wants_fragment(request):
        return render_page(request, person, template, **context)
    return render_page(request, person, "fragment", fragment=f"people/{template}.html", **context)


def ids(person: Person) -> list[tuple[str, str, str]]:
    """Each ID with its form in plain words, and the link that gave it."""
    return [
        (
            _ID_FORMS.get(value.partition(":")[0], "Single sign-on ID"),
            visible(value),
            person.subject.linked.ids.get(value, ""),
        )
        for value in person.subject.ids
    ]


def summary(holding: Holding) -> dict[str, Any]:
    """Returns the context of people/_source.html. It holds counts only, so it needs no purpose."""
    grouped: dict[tuple[str, str], list[Item]] = defaultdict(list)
    for item in _confirmed(holding):
        if item.kind != Kind.IDENTITY:
            grouped[item.project, item.environment].append(item)
    places = [_counts(*where, items) for where, items in sorted(grouped.items())]
    return {"holding": holding, "places": places}


def files(holding: Holding) -> list[Item]:
    """Returns the files and records by scope: own memory before conversations', and each index on top."""

    def order(item: Item) -> tuple[object, ...]:
        scope = item.project, item.environment, _of_conversation(item), item.owner
        return *scope, item.name != prompt.INDEX, item.name

    return sorted(
        (item for item in _confirmed(holding) if item.kind in (Kind.FILES, Kind.RECORDS)), key=order
    )


def conversations(holdings: Sequence[Holding]) -> list[tuple[str, Item]]:
    """Returns each conversation with its source's name, newest first."""
    found = [
        (holding.source.name, item)
        for holding in holdings
        for item in _confirmed(holding)
        if item.kind == Kind.CONVERSATIONS
    ]
    return sorted(found, key=lambda pair: pair[1].created_at or _UNDATED, reverse=True)


def rows(workspace: Workspace, found: Iterable[tuple[str, Item]]) -> list[ItemLink]:
    pairs = list(found)
    refer = {source: referrer(workspace, source) for source in {source for source, _ in pairs}}
    return [ItemLink(source, refer[source](item), item) for source, item in pairs]


def _confirmed(holding: Holding) -> list[Item]:
    return [item for item in holding.listing.items if not item.unconfirmed]


def _counts(project: str, environment: str, items: list[Item]) -> EnvironmentCounts:
    # A file can be empty, but a conversation cannot.
    measured = all(item.size for item in items if item.kind == Kind.CONVERSATIONS)
    held = [item for item in items if item.kind == Kind.FILES]
    return EnvironmentCounts(
        visible(project),
        visible(environment),
        files=len(held),
        conversation_files=sum(map(_of_conversation, held)),
        conversations=sum(item.kind == Kind.CONVERSATIONS for item in items),
        records=sum(item.kind == Kind.RECORDS for item in items),
        other=sum(item.kind == Kind.DERIVED for item in items),
        size=sum(item.size for item in items) if measured else None,
        updated_at=max(filter(None, (item.updated_at or item.created_at for item in items)), default=None),
    )


def _of_conversation(item: Item) -> bool:
    return item.owner.startswith(identifiers.CONVERSATION)
