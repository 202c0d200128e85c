"""Legal holds: placing and releasing them, and the check that every delete passes."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from functools import cache

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import ledger, references
from console.erasure.models import Erasure, Ground, Hold
from console.erasure.targets import LEFTOVERS, Target
from memory.errors import Invalid, NotFound, Refused
from memory.identity import identifiers
from memory.identity.links import Linked
from memory.models import Workspace
from memory.sources import registry
from memory.sources.abilities import Selection
from memory.sources.base import Item, Kind, Source, SourceError
from memory.sources.findings import Code
from memory.sources.survey import NOBODY
from memory.store.subjects import resolve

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


class InForce:
    """The holds on one source at one moment. Making it may call the source and the links, and raise SourceError."""

    def __init__(self, workspace: Workspace, source: Source, *, follow_links: bool = True) -> None:
        """Without `follow_links`, what they said when each hold was placed still counts."""
        self._workspace = workspace
        holds = list(active(workspace))
        self._seen = {hold.pk for hold in holds}
        places: dict[tuple[str, str], list[Target]] = defaultdict(list)
        for hold in holds:
            if hold.source in ("", source.name):
                places[hold.project, hold.environment].append(Target.load(hold.target))
        linking = follow_links and bool(places) and workspace.links.exists()
        self._held = {
            place: _Held(
                workspace, source, [*targets, *(_afresh(workspace, each) for each in targets if linking)]
            )
            for place, targets in places.items()
        }

    def covers(self, item: Item) -> bool:
        return any(
            project in ("", item.project) and environment in ("", item.environment) and held.covers(item)
            for (project, environment), held in self._held.items()
        )

    def still_so(self) -> bool:
        """Whether no hold has been placed since. No other can be until this transaction ends."""
        self._workspace.lock()
        return set(active(self._workspace).values_list("pk", flat=True)) <= self._seen


class _Held:
    """Everything that may belong to the people under some holds. In doubt, data is kept."""

    def __init__(self, workspace: Workspace, source: Source, targets: list[Target]) -> None:
        linked = [Linked(**each.links) for each in targets]
        names = {name for each in targets for name in each.names}
        everyone = resolve(workspace, names.union(*({*each.ids, *each.undecided} for each in linked)))
        self._owners = source.owners(everyone).union(
            *(map(identifiers.conversation_key, each.conversations_in(source.name)) for each in linked)
        )
        self._names, self._might_have = everyone.names, cache(everyone.names.might_have)

    def covers(self, item: Item) -> bool:
        # What is derived from a conversation has its name.
        conversation = item.conversation or (item.name if item.kind == Kind.DERIVED else "")
        return (
            item.owner in self._owners
            or item.owner == LEFTOVERS  # Nobody can say whose they were.
            or identifiers.conversation_key(conversation) in self._owners
            or any(map(self._might_have, (item.owner, *item.named)))
            or (
                identifiers.kind_of(item.owner) in ("", "conv", NOBODY)
                and self._names.appear_in(conversation or item.name)
            )
        )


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


@action(May.READ_REQUESTS)
def listed(*, actor: Actor) -> QuerySet[Hold]:
    """Every hold, soonest review first. IDs and reasons are only for those who may look people up."""
    log.record(actor, Event.HOLDS_LISTED)
    return Hold.objects.filter(workspace=actor.workspace).order_by("review_on", "pk")


@action(May.HOLD)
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
        record(actor, hold, Event.HOLD_PLACED, ground=ground, whole=hold.whole)
    ledger.flush_if_possible(workspace)
    return hold


@action(May.HOLD)
def coverage(*, actor: Actor, hold: Hold) -> tuple[Counter[str], list[str]]:
    """What the hold covers now, and the sources that could not say. No data usually means a mistyped ID."""
    survey = Target.load(hold.target).following_links(actor.workspace).survey(actor.workspace)
    sources = [source for source in registry.connected(actor.workspace) if hold.source in ("", source.name)]
    holdings = survey.with_gaps(survey.ask(sources))
    here = Selection(project=hold.project, environment=hold.environment)
    covered: Counter[str] = Counter(
        item.kind for each in holdings for item in each.listing.items if here.allows(item)
    )
    return covered, [each.source.name for each in holdings if not each.complete]


@action(May.HOLD)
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


@action(May.HOLD)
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


def record(actor: Actor, hold: Hold, event: Event, **details: int | str) -> None:
    log.record(actor, event, reference=hold.reference, subjects=hold.subjects.split(), **details)


def _in_force(actor: Actor, reference: str) -> Hold:
    actor.workspace.lock()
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
