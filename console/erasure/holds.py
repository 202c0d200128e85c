"""Legal holds: placing and releasing them, and the check that every delete passes."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta
from functools import cache, cached_property
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import ledger, references
from console.erasure.models import Batch, Erasure, Ground, Hold
from console.erasure.targets import LEFTOVERS, Target
from memory.errors import Invalid, NotFound, Refused
from memory.identity import identifiers, uuids
from memory.identity.links import Linked
from memory.models import Workspace
from memory.sources import registry
from memory.sources.abilities import Selection, WorkedByHand
from memory.sources.base import Item, Kind, Source, SourceError
from memory.sources.findings import Code, Finding, in_words
from memory.sources.holdings import Holding
from memory.sources.survey import NOBODY
from memory.store.subjects import resolve

# The desk answers, by reference, with the people who are owed a copy of their data.
asking_for_owed = Signal()
# For a delete that an outside source was sent just before a hold.
PATIENCE = 20.0
OUTSIDE = (
    "In a connected source, a hold stops only Expunge’s deletes. An agent can still change or delete the data "
    "there, so export the hold now to keep a copy."
)
REVIEW_AFTER = timedelta(days=90)
_LEDGERED = (
    "target",
    "reason",
    "subjects",
    "source",
    "project",
    "environment",
    "ground",
    "owner",
    "review_on",
)


class ActiveHolds:
    """The holds and owed copies that protect one source's data at one moment.

    Making it, and asking about an outside source's item, may call the source and the links, and raise SourceError.
    """

    def __init__(
        self, workspace: Workspace, source: Source, *, follow_links: bool = True, copies: bool = True
    ) -> None:
        """Without `follow_links`, what they said when each hold was placed still counts."""
        self._workspace = workspace
        holds = list(active(workspace))
        self._seen = {hold.pk for hold in holds}
        places: dict[tuple[str, str], list[Target]] = defaultdict(list)
        for hold in holds:
            if hold.source in ("", source.name):
                places[hold.project, hold.environment].append(Target.load(hold.target))
        self._owed_to, self._copies = _owed(workspace) if copies else {}, copies
        linking = follow_links and bool(places or self._owed_to) and workspace.links.exists()
        owed = [
            each.following_links(workspace) if linking and not each.links else each
            for each in self._owed_to.values()
        ]
        self._owed = _Held(workspace, source, owed) if owed else None
        self._held = {
            place: _Held(
                workspace, source, [*targets, *(_afresh(workspace, each) for each in targets if linking)]
            )
            for place, targets in places.items()
        }

    def __bool__(self) -> bool:
        return bool(self._held or self._owed)

    def covers(self, item: Item) -> bool:
        return any(
            project in ("", item.project) and environment in ("", item.environment) and held.covers(item)
            for (project, environment), held in self._held.items()
        )

    def owes(self, item: Item) -> bool:
        """Whether someone has asked for a copy of it, and not had one."""
        return self._owed is not None and item.owner != LEFTOVERS and self._owed.covers(item)

    def unchanged(self) -> bool:
        """Whether no hold has been placed since. No other can be until this transaction ends."""
        self._workspace.lock()
        newly_owed = self._copies and _owed(self._workspace).keys() - self._owed_to.keys()
        return not newly_owed and set(active(self._workspace).values_list("pk", flat=True)) <= self._seen


class _Held:
    """Everything that may belong to the people under some holds. In doubt, data is kept."""

    def __init__(self, workspace: Workspace, source: Source, targets: list[Target]) -> None:
        linked = [Linked(**each.links) for each in targets]
        names = {name for each in targets for name in each.names}
        names.update(*({*each.ids, *each.undecided} for each in linked))
        names.update(*[uuids.spellings(name) for name in names if identifiers.is_external(name)])
        everyone = resolve(workspace, names)
        conversations = (name for each in linked for name in each.conversations_in(source.name))
        self._owners = source.owners(everyone).union(
            *(uuids.spellings(identifiers.conversation_key(name)) for name in conversations)
        )
        self._names, self._might_have = everyone.names, cache(everyone.names.might_have)
        self._source, self._everyone = source, everyone

    @cached_property
    def _possible(self) -> set[str]:
        """The handles of what the source files under someone else, though its name can be read as theirs."""
        return {item.handle for doubt in self._source.find(self._everyone).doubts for item in doubt.items}

    def covers(self, item: Item) -> bool:
        # What is derived from a conversation has its name.
        conversation = item.conversation or (item.name if item.kind == Kind.DERIVED else "")
        return (
            item.owner in self._owners
            or item.owner == LEFTOVERS  # Nobody can say whose they were.
            or identifiers.conversation_key(conversation) in self._owners
            or identifiers.conversation_key(item.session) in self._owners
            or bool(item.within and identifiers.conversation_key(item.name) in self._owners)
            or any(map(self._might_have, (item.owner, *item.named)))
            or (
                identifiers.kind_of(item.owner) in ("", "conv", NOBODY)
                and self._names.appear_in(conversation or item.name)
            )
            or (any(map(self._names.appear_in, item.named)) and item.handle in self._possible)
        )


def _owed(workspace: Workspace) -> dict[str, Target]:
    answers: list[tuple[Any, Any]] = asking_for_owed.send(Workspace, workspace=workspace)
    return {reference: target for _, answer in answers for reference, target in answer.items()}


def _afresh(workspace: Workspace, target: Target) -> Target:
    target = target.following_links(workspace)
    for name, cause in Linked(**target.links).failed.items():
        raise SourceError(f"The link {name} failed, so what the legal holds cover is not known. {cause}")
    return target


def active(workspace: Workspace) -> QuerySet[Hold]:
    return Hold.objects.filter(workspace=workspace, released_at=None)


def concerning(holds: Iterable[Hold], pseudonyms: Iterable[str]) -> list[Hold]:
    wanted = set(pseudonyms)
    return [hold for hold in holds if wanted.intersection(hold.subjects.split())]


def by_hand(
    workspace: Workspace, sources: Iterable[Source], names: Iterable[str]
) -> dict[str, list[Finding]]:
    """For each source that is worked by hand, the holds that keep a person's data there. It lists no items to check."""
    manual = [source.name for source in sources if isinstance(source, WorkedByHand)]
    theirs = concerning(active(workspace), workspace.pseudonyms(set(names))) if manual else []
    return {
        name: [
            Finding(Code.HELD_BY_HAND, hold=hold.reference, detail=hold.get_ground_display().lower())
            for hold in theirs
            if hold.whole or hold.source == name
        ]
        for name in manual
    }


@action(May.READ_REQUESTS, "holds.listed", "List holds")
def listed(*, actor: Actor) -> QuerySet[Hold]:
    """Every hold, soonest review first. IDs and reasons are only for those who may look people up."""
    log.record(actor, Event.HOLDS_LISTED)
    return Hold.objects.filter(workspace=actor.workspace).order_by("review_on", "pk")


@action(May.HOLD, "holds.place", "Place a hold")
def place(
    *,
    actor: Actor,
    identifier: str,
    reason: str,
    ground: str = Ground.LEGAL_CLAIMS,
    owner: str = "",
    review_on: date | None = None,
    source: str = "",
    project: str = "",
    environment: str = "",
) -> Hold:
    """Hold all of a member's data or, with a source, project or environment, only what is there."""
    workspace = actor.workspace
    if not (reason := identifiers.check_text(reason, "reason", 2000)):
        raise Invalid("Give the reason for the hold.", field="reason")
    if ground not in Ground.values:
        raise Invalid(f"The ground must be one of: {', '.join(Ground.values)}.", field="ground")
    target = Target((identifiers.parse_id(identifier),)).following_links(workspace)
    subject = target.subject(workspace)
    hold = Hold(
        workspace=workspace,
        reference=references.new("H"),
        target=target.remembering(subject.owners).dump(),
        subjects=" ".join(workspace.pseudonyms(subject.ids)),
        reason=reason,
        ground=ground,
        owner=identifiers.check_text(owner, "owner", 150) or actor.name.removeprefix("staff:"),
        review_on=_review_date(workspace, review_on),
        source=source and registry.named(workspace, source).name,
        project=project and identifiers.check_name(project, "project"),
        environment=environment and identifiers.check_name(environment, "environment"),
        placed_by=actor.name,
    )
    with transaction.atomic():
        workspace.lock()
        hold.save()
        _ledger(hold)
        sent = _sent_already(hold)
        record(actor, hold, Event.HOLD_PLACED, ground=ground, whole=hold.whole, deletes_under_way=len(sent))
    ledger.flush_if_possible(workspace)
    hold.overtaken_by = _wait_for(sent)
    return hold


def _sent_already(hold: Hold) -> list[Batch]:
    """Deletes that have passed their hold check, and may concern this hold. The caller locks the workspace."""
    running = Batch.objects.filter(result__erasure__workspace=hold.workspace, done=False)
    in_flight = Q(result__erasure__lease_until__gt=timezone.now(), result__result="")
    running = running.filter(in_flight | Q(pending__isnull=False))
    running = running.filter(result__name=hold.source) if hold.source else running
    theirs = {*hold.subjects.split(), *Target.load(hold.target).pseudonyms(hold.workspace)}
    return [
        batch
        for batch in running.select_related("result__erasure")
        if not batch.subjects or theirs.intersection(batch.subjects.split())
    ]


def _wait_for(batches: list[Batch]) -> list[str]:
    """Gives a sentence about each, once it has ended or PATIENCE has."""
    running, deadline = (
        Batch.objects.filter(pk__in=[each.pk for each in batches], done=False),
        time.monotonic() + PATIENCE,
    )
    while running.filter(pending__isnull=True).exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    unfinished = set(running.values_list("pk", flat=True))
    return [
        f"{each.result.erasure.reference} had already sent {each.result.name} a delete of "
        f"{in_words({each.kind: len(each.refs.split())})}, which the hold could not stop. "
        + (
            "It is still under way, so this count may be too high."
            if each.pk in unfinished
            else "That data is gone."
        )
        for each in batches
    ]


@action(May.HOLD, "holds.coverage", "See what a hold covers")
def coverage(*, actor: Actor, hold: Hold) -> tuple[Counter[str], dict[str, str]]:
    """What the hold covers now, and why a source could not say. No data usually means a mistyped ID."""
    found = holdings(hold)
    covered: Counter[str] = Counter(item.kind for each in found for item in each.listing.items)
    return covered, {each.source.name: " ".join(each.notes) for each in found if not each.complete}


def holdings(hold: Hold) -> list[Holding]:
    """What each source has under the hold now."""
    survey = Target.load(hold.target).following_links(hold.workspace).survey(hold.workspace)
    sources = [source for source in registry.connected(hold.workspace) if hold.source in ("", source.name)]
    here = Selection(project=hold.project, environment=hold.environment)
    return [
        replace(each, listing=replace(each.listing, items=list(filter(here.allows, each.listing.items))))
        for each in survey.with_gaps(survey.ask(sources))
    ]


def follow_links(workspace: Workspace) -> None:
    """After a link is added, so that the versions which it ties to a held person are kept too."""
    for hold in active(workspace):
        target = Target.load(hold.target).following_links(workspace)
        subjects = {*hold.subjects.split(), *workspace.pseudonyms(target.subject(workspace).ids)}
        if not target.links.get("failed"):
            active(workspace).filter(pk=hold.pk).update(
                target=target.dump(), subjects=" ".join(sorted(subjects))
            )


@action(May.HOLD, "holds.review", "Review a hold")
def review(*, actor: Actor, reference: str, review_on: date) -> Hold:
    """Record that a hold is still needed, and when to look again."""
    with transaction.atomic():
        hold = _in_force(actor, reference)
        hold.review_on = _review_date(actor.workspace, review_on)
        hold.save(update_fields=["review_on"])
        _ledger(hold)
        record(actor, hold, Event.HOLD_REVIEWED, review_on=review_on.isoformat())
    ledger.flush_if_possible(actor.workspace)
    return hold


@action(May.HOLD, "holds.release", "Release a hold")
def release(*, actor: Actor, reference: str) -> Hold:
    """End a hold. It deletes nothing, but marks the erasures that it held back."""
    with transaction.atomic():
        hold = _in_force(actor, reference)
        end(hold, actor.name)
        ledger.add(actor.workspace, "release", hold.reference, {"by": actor.name})
        record(actor, hold, Event.HOLD_RELEASED)
    ledger.flush_if_possible(actor.workspace)
    return hold


def end(hold: Hold, by: str) -> None:
    hold.released_by, hold.released_at = by, timezone.now()
    held = Target.load(hold.target).subject(hold.workspace).owners
    begun = Erasure.objects.filter(workspace=hold.workspace, target__isnull=False)
    for erasure in begun.exclude(outcome="complete").defer("plan"):
        target = Target.load(erasure.target)
        # A mention is kept by a hold on whoever's data it is in.
        kept = not erasure.finished_at or any(row.has(Code.HELD) for row in erasure.results.all())
        if erasure.started and (kept or not held.isdisjoint(target.names)):
            Erasure.objects.filter(pk=erasure.pk).update(hold_released=True)
    # From here on the hold is history. The log has its ground and dates; the ID and the reason go.
    hold.target = hold.reason = None
    hold.save()
    hold.versions.all().delete()


def record(actor: Actor, hold: Hold, event: Event, **details: int | str) -> None:
    log.record(actor, event, reference=hold.reference, subjects=hold.subjects.split(), **details)


def _in_force(actor: Actor, reference: str) -> Hold:
    actor.workspace.lock()
    return find(actor, reference)


def find(actor: Actor, reference: str) -> Hold:
    """One that is in force."""
    hold = actor.workspace.hold_set.filter(reference=references.typed(reference)).first()
    if hold is None:
        raise NotFound(f"There is no hold {reference} in this workspace.")
    if hold.released_at:
        raise Refused(f"{hold.reference} has been released already.", code="wrong_state")
    return hold


def _review_date(workspace: Workspace, given: date | None) -> date:
    if given and given < workspace.today():
        raise Invalid("The review date cannot be in the past.", field="review_on")
    return given or workspace.today() + REVIEW_AFTER


def _ledger(hold: Hold) -> None:
    fields = {name: getattr(hold, name) for name in (*_LEDGERED, "placed_by", "placed_at")}
    ledger.add(hold.workspace, "hold", hold.reference, {"fields": fields})
