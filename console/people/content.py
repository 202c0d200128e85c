"""Listing, previewing and exporting what the sources hold about a person."""

import heapq
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby, repeat
from operator import itemgetter
from typing import Any

from django.db import transaction

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor, Via
from console.audit.events import Event
from console.people import ownership
from console.people.lookups import Person
from memory import json_text, transcripts
from memory.errors import Invalid, NotFound, Refused
from memory.models import Conversation
from memory.search import encodings
from memory.sources import candidates, glances, mentions, registry
from memory.sources.base import CONTENT, Item, Kind, Source, SourceError
from memory.sources.candidates import Candidate
from memory.sources.holdings import Holding, referrer
from memory.sources.survey import Survey

_UNDATED = datetime.min.replace(tzinfo=UTC)


class Restricted(Refused):
    code = "restricted"

    def __init__(self) -> None:
        super().__init__(
            "That conversation is restricted. Record the person’s consent, or a legal duty, first."
        )


@dataclass(frozen=True)
class Preview:
    holding: Holding
    item: Item
    content: bytes = b""  # Of a file or a record.
    passages: str = "[]"  # Of a conversation, as in `transcripts.passages`.
    extras: int = 0  # How many of those are not messages.

    @property
    def messages(self) -> list[Any]:
        """Every passage, parsed."""
        return list(json_text.READABLE.decode(self.passages))

    @property
    def text(self) -> str:
        lines = (json.dumps(message, ensure_ascii=False) for message in self.messages)
        return "\n".join(lines) or encodings.decode(self.content)[0]


@dataclass(frozen=True)
class ConversationExport:
    conversations: int
    messages: int
    incomplete: list[Holding]  # Sources that could not say what they hold.
    lines: Iterator[bytes]
    withheld: int = 0  # Restricted conversations that were left out.


@action(May.LOOK_UP, "content.holdings", "List a person’s data")
def holdings(*, actor: Actor, person: Person, source: str | None = None) -> list[Holding]:
    """Returns what each source, or one, holds. Show only counts from it until there is a purpose."""
    found = [_glance(actor, person, source)] if source else _survey(actor, person, None, quick=True)
    _record_listing(actor, person, found, source)
    return found


@action(May.LOOK_UP, "content.identified", "Find whose an address is")
def identified(*, actor: Actor, person: Person) -> tuple[list[Holding], list[Candidate]]:
    """Returns the holdings and, for an address with no account, the likely owners that a search finds."""
    survey = Survey(actor.workspace, person.subject, quick=not person.subject.has_no_account)
    found, likely = survey.ask(registry.connected(actor.workspace)), []
    if person.subject.has_no_account:
        [found] = mentions.everywhere([mentions.Surveyed(survey, found)])
        likely = candidates.among(person.subject, found)
    found = survey.with_gaps(found)
    _record_listing(actor, person, found, None)
    return found, likely


def summary(person: Person, found: list[Holding], likely: list[Candidate]) -> dict[str, Any]:
    """Returns a look-up as JSON data, for the API and `--json`."""
    sources = [
        {
            "name": holding.source.name,
            "label": holding.source.label,
            "status": holding.status,
            "files": holding.files,
            "conversations": holding.conversations,
            "records": holding.records,
            "findings": [finding.dump() for finding in holding.findings],
            "notes": [*holding.notes, *holding.remarks],
        }
        for holding in found
    ]
    return {"ids": person.subject.ids, "candidates": [each._asdict() for each in likely], "sources": sources}


def _record_listing(actor: Actor, person: Person, found: list[Holding], source: str | None) -> None:
    _record(
        actor,
        person,
        Event.LISTED,
        source=source or "",
        files=sum(holding.files for holding in found),
        conversations=sum(holding.conversations for holding in found),
        unknown=sum(not holding.complete for holding in found),
    )


@action(May.LOOK_UP, "content.preview", "Preview a person’s data")
def preview(*, actor: Actor, person: Person, source: str, ref: str) -> Preview:
    """Returns one item's content. Raises NotFound unless a fresh listing has it, or Restricted."""
    _need_purpose(person)
    holding = _glance(actor, person, source)
    if holding.error:
        raise SourceError(holding.error)
    refer = referrer(actor.workspace, source)
    readable = (item for item in holding.listing.items if item.kind in CONTENT)
    item = next((item for item in readable if refer(item) == ref), None)
    if item is None:
        raise NotFound("That item is no longer held for this person.")
    if item.restricted and not person.basis:
        raise Restricted
    event = Event.CONVERSATION_PREVIEWED if item.kind == Kind.CONVERSATIONS else Event.FILE_PREVIEWED
    _record(actor, _with_owners(actor, person, {holding.source: [item]}), event, source=source, item=ref)
    return read(holding, item)


def read(holding: Holding, item: Item) -> Preview:
    """Returns an item's content, or raises NotFound. The caller checks the actor's right and logs the read."""
    if item.kind != Kind.CONVERSATIONS:
        return Preview(holding, item, content=holding.source.read(item))
    for line in holding.source.export([item]):
        _, extras, messages = transcripts.split(line)
        passages = transcripts.passages(extras, messages)
        return Preview(holding, item, passages=passages, extras=len(json_text.members(extras)))
    raise NotFound("That conversation has just been deleted.")


@action(May.LOOK_UP, "content.export", "Download conversations")
def export(
    *, actor: Actor, person: Person, refs: Collection[str] | None = None, source: str | None = None
) -> ConversationExport:
    """Returns the person's conversations, or those with these references, oldest first."""
    _need_purpose(person)
    if refs is not None and not refs:
        raise Invalid("Choose at least one conversation.")
    wanted = None if refs is None else set(refs)
    found = _survey(actor, person, source)
    chosen: dict[Source, list[Item]] = {}
    withheld = 0
    for holding in found:
        refer = referrer(actor.workspace, holding.source.name)
        conversations = (item for item in holding.listing.items if item.kind == Kind.CONVERSATIONS)
        asked = [item for item in conversations if wanted is None or refer(item) in wanted]
        chosen[holding.source] = [item for item in asked if person.basis or not item.restricted]
        withheld += len(asked) - len(chosen[holding.source])
    count = sum(map(len, chosen.values()))
    if wanted is not None and count + withheld != len(wanted):
        raise NotFound("Some of those conversations cannot be read now. Reload the list and choose again.")
    if withheld and wanted is not None:
        raise Restricted
    incomplete = [holding for holding in found if not holding.complete] if wanted is None else []
    messages = sum(item.messages for items in chosen.values() for item in items)
    logged = _with_owners(actor, person, chosen)
    _record(actor, logged, Event.EXPORTED, conversations=count, messages=messages, unknown=len(incomplete))
    return ConversationExport(count, messages, incomplete, _lines(chosen), withheld)


@action(May.LOOK_UP, "content.export_records", "Download records")
def export_records(*, actor: Actor, person: Person) -> tuple[Iterator[bytes], list[Holding]]:
    """A line of JSON for each of the person's records, and the sources that could not say what they hold."""
    _need_purpose(person)
    found = _survey(actor, person, None)
    incomplete = [holding for holding in found if not holding.complete]
    count = sum(holding.records for holding in found)
    _record(actor, person, Event.RECORDS_EXPORTED, records=count, unknown=len(incomplete))
    return (line for holding in found for line in _record_lines(holding)), incomplete


def _record_lines(holding: Holding) -> Iterator[bytes]:
    for item in (item for item in holding.listing.items if item.kind == Kind.RECORDS):
        with suppress(NotFound):
            record = json.loads(holding.source.read(item), parse_int=_integer)
            origin = {"source": holding.source.name, "owner_key": item.owner, "name": item.name}
            yield json.dumps(origin | {"record": record}).encode() + b"\n"


@action(May.LOOK_UP, "content.restrict", "Restrict or free a conversation")
@transaction.atomic
def restrict(*, actor: Actor, person: Person, conversation_id: str, restricted: bool) -> None:
    """Mark one of the person's conversations in the built-in store. Staff need a basis to take the mark off."""
    if not restricted and not person.basis and actor.via != Via.API:
        raise Restricted
    theirs = conversation_id in person.subject.conversations | person.subject.named_conversations
    row = Conversation.objects.filter(workspace=actor.workspace, key=conversation_id)
    if not (theirs and row.update(restricted=restricted)):
        raise NotFound("That conversation is not held for this person.")
    _record(actor, person, Event.RESTRICTION_CHANGED, restricted=restricted)


def _lines(chosen: dict[Source, list[Item]]) -> Iterator[bytes]:
    def age(item: Item) -> datetime:
        return item.created_at or _UNDATED

    runs = (zip(repeat(source), sorted(items, key=age)) for source, items in chosen.items())
    for source, pairs in groupby(heapq.merge(*runs, key=lambda pair: age(pair[1])), key=itemgetter(0)):
        yield from source.export([item for _, item in pairs])


def _integer(digits: str) -> int | str:
    """Python refuses to read an integer of over 4,300 digits, which JSON allows."""
    return int(digits) if len(digits) < 100 else digits


def _glance(actor: Actor, person: Person, name: str) -> Holding:
    source = registry.named(actor.workspace, name)
    found = None if person.claimed else glances.glance(actor.workspace, person.subject, source)
    return found or _survey(actor, person, name, quick=True)[0]


def _survey(actor: Actor, person: Person, name: str | None, *, quick: bool = False) -> list[Holding]:
    survey = Survey(
        actor.workspace, person.subject, claimed=person.claimed, quick=quick and not person.claimed
    )
    sources = [registry.named(actor.workspace, name)] if name else registry.connected(actor.workspace)
    found = survey.with_gaps(survey.ask(sources))
    if name and survey.finds_nothing and not found[0].error and (found[0].undecided or survey.findings):
        # These doubts hold only if nothing is found anywhere.
        return [
            holding for holding in _survey(actor, person, None, quick=quick) if holding.source.name == name
        ]
    if person.claimed:  # Only the search finds some of them.
        return mentions.everywhere([mentions.Surveyed(survey, found)])[0]
    return found


def _with_owners(actor: Actor, person: Person, items: Mapping[Source, list[Item]]) -> Person:
    """Returns the person with the pseudonyms of whoever owns a conversation that was asked for by name."""
    if not person.subject.named_conversations:
        return person
    owners = (ownership.pseudonyms(actor.workspace, *each, follow_links=True) for each in items.items())
    return replace(person, pseudonyms=sorted(set(person.pseudonyms).union(*owners)))


def _need_purpose(person: Person) -> None:
    if not person.purpose:
        raise Refused("Say why you need to see this person’s content first.", code="no_purpose")


def _record(actor: Actor, person: Person, event: Event, **details: int | str) -> None:
    details |= {"purpose": person.purpose, "basis": person.basis}
    log.record(actor, event, reference=person.reference, subjects=person.pseudonyms, **details)
