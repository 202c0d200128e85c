"""Making a fresh plan. It calls the links and the sources, so it is done with no transaction open."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.utils import timezone

from console.erasure import blockers, holds, plans
from console.erasure.blockers import Blocker
from console.erasure.holds import ActiveHolds
from console.erasure.models import Erasure
from console.erasure.plans import Changes, Hit, Line, Match, Plan
from console.erasure.targets import Target
from memory.models import Workspace
from memory.search import cuts
from memory.search.cuts import Change, Extent
from memory.sources import candidates, mentions
from memory.sources.base import Item, Kind, SourceError
from memory.sources.findings import Code
from memory.sources.holdings import Holding, referrer
from memory.sources.inventories import Inventories
from memory.sources.mention_choices import Choices
from memory.sources.support import kept_connections
from memory.sources.survey import NOBODY, Survey

MOST_CHANGES = 20  # Shown of one mention.


@dataclass(frozen=True)
class Draft:
    target: Target
    plan: Plan
    digest: str
    # What would go that says something about the person. It is not stored.
    learned: list[Item] = field(default_factory=list)

    @classmethod
    def of(cls, workspace: Workspace, target: Target) -> "Draft":
        [made] = of_each(workspace, [target])
        if isinstance(made, Exception):
            raise made
        return made

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Draft":
        return cls(Target.load(stored["target"]), Plan.load(stored["plan"]), stored["digest"])

    def dump(self) -> dict[str, Any]:
        return {"target": self.target.dump(), "plan": self.plan.dump(), "digest": self.digest}

    def changes_since(self, erasure: Erasure) -> Changes:
        return plans.compare(Plan.load(erasure.plan), self.plan)


@kept_connections.for_a_job()
def of_each(
    workspace: Workspace, targets: Sequence[Target], progress: mentions.Progress = lambda count: None
) -> list[Draft | Exception]:
    """Each one's draft, or the fault that stopped it. One inventory and one search of each source serve them all."""
    began, inventories = timezone.now().isoformat(), Inventories(workspace, (each.keys for each in targets))
    made: dict[int, Draft | Exception] = {}
    asked: dict[int, tuple[Target, Survey]] = {}
    found: dict[int, list[Holding]] = {}
    for at, given in enumerate(targets):
        try:
            target = given.following_links(workspace)
            survey = target.survey(workspace, inventories)
            asked[at], found[at] = (target, survey), target.find_everywhere(survey)
        except Exception as fault:
            made[at] = fault
    people = {
        at: mentions.Surveyed(survey, found[at], target.mentions)
        for at, (target, survey) in asked.items()
        if target.whole_person
    }
    found.update(zip(people, mentions.everywhere(list(people.values()), progress), strict=True))
    for at, (target, survey) in asked.items():
        try:
            made[at] = _draft(target, survey, found[at], began)
        except Exception as fault:
            made[at] = fault
    return [made[at] for at in range(len(targets))]


def _draft(target: Target, survey: Survey, holdings: list[Holding], began: str) -> Draft:
    workspace, subject = survey.workspace, survey.subject
    totals: Counter[tuple[str, str, str, str, str, str]] = Counter()
    unknown = {holding.source.name: holding.error for holding in holdings if holding.error}
    learned: list[Item] = []
    hits: list[Hit] = []
    matches: list[Match] = []
    members, owed = subject.members, False
    for holding in holdings:
        source, items = holding.source, holding.listing.items
        try:
            matches += _matches(holding)
            if not items:
                continue
            sorted_out = blockers.sort_out(source, items, ActiveHolds(workspace, source))
            if any(left == Blocker.OWED for _, left in sorted_out):
                owed = True
                if target.whole_person:  # Its approval waits, so the plan shows what will go then.
                    sorted_out = blockers.sort_out(
                        source, items, ActiveHolds(workspace, source, copies=False)
                    )
            members = source.names({item.owner for item in items if not item.mention}) | members
            hits += _hits(survey, holding, sorted_out)
        except SourceError as error:
            unknown[source.name] = str(error)
            continue
        totals.update((source.name, *item.scope, item.kind, left.value) for item, left in sorted_out)
        due = (item for item, left in sorted_out if left == Blocker.NONE)
        learned += (
            item for item in due if item.kind != Kind.IDENTITY and not (item.is_template or item.unconfirmed)
        )
    by_hand = holds.by_hand(workspace, [each.source for each in holdings], subject.owners)
    holdings = [each.noting(*by_hand.get(each.source.name, ())) for each in holdings]
    overall = survey.findings if target.whole_person else []
    lost = survey.finds_nothing or (subject.has_no_account and subject.linked.undecided)
    likely = candidates.among(subject, holdings) if lost else []
    unresolved = any(finding.code == Code.ADDRESS_UNRESOLVED for finding in overall)
    newest = max(filter(None, (item.written_at or item.updated_at for item in learned)), default=None)
    plan = Plan(
        ids=subject.ids,
        members=members,
        origins=subject.linked.ids,
        sources=tuple(holding.source.name for holding in holdings),
        lines=tuple(sorted((Line(*key, total) for key, total in totals.items()), key=_reading_order)),
        unknown=unknown,
        findings={"": overall} | {each.source.name: each.findings for each in holdings if not each.error},
        hits=tuple(hits),
        matches=tuple(matches),
        candidates=tuple(likely),
        at_odds=subject.linked.at_odds,
        unidentified=unresolved or bool(subject.has_no_account and likely),
        owed=owed,
        made_at=began,
        newest=newest.isoformat() if newest else "",
    )
    target = replace(
        target.remembering(subject.owners),
        finds_nothing=survey.finds_nothing,
        misfits=survey.misfits._asdict(),
    )
    return Draft(target, plan, plan.digest(workspace), learned)


def _hits(survey: Survey, holding: Holding, sorted_out: list[tuple[Item, Blocker]]) -> Iterator[Hit]:
    found = [(item, item.mention, left) for item, left in sorted_out if item.mention]
    source = holding.source.name
    owners = holding.name_owners([mention.document for _, mention, _ in found])
    refer, key_of = (
        referrer(survey.workspace, source),
        Choices(survey.workspace, source, survey.struck, survey.claimed).key_of,
    )
    for (item, mention, left), owner in zip(found, owners, strict=True):
        part = "index" if mention.because else mention.part.kind
        text = "" if item.restricted else mention.part.text
        place = item.project, item.environment, item.name
        hit = Hit(refer(item), key_of(item), source, owner or "shared", *place, part, text, left.value)
        if found_at := mention.part.place:
            spot = found_at.spot
            hit = hit._replace(
                extent=mention.part.extent, proposed=spot.best, block=spot.block, ways=_ways(item)
            )
        yield hit._replace(enclosed=mention.enclosed, words=_words(item), attached=_attached(item))


def _ways(hit: Item) -> dict[str, list[Change]]:
    """Each extent that differs from the one below it, with its changes unless the text may not be shown."""
    assert hit.mention
    if not (place := hit.mention.part.place):
        return {}
    ways: dict[str, list[Change]] = {}
    for extent in (each for each in Extent if each in place.spot.ways):
        changes = cuts.changes(place.document, place.spot.ways[extent])[:MOST_CHANGES]
        if changes not in ways.values() or extent in (place.spot.best, hit.mention.part.extent, Extent.FILE):
            ways[extent.value] = changes
    return {extent: [] for extent in ways} if hit.restricted else ways


def _words(hit: Item) -> list[str]:
    assert hit.mention
    part, matcher = hit.mention.part, hit.mention.matcher
    if part.place:
        found = [part.place.document[slice(*span)] for span in part.place.spot.spans]
    else:
        found = [part.text[slice(*span)] for span in matcher.spans(part.text)] if matcher else []
    return [] if hit.restricted else list(dict.fromkeys(found))[:MOST_CHANGES]


def _attached(hit: Item) -> list[str]:
    assert hit.mention
    part, matcher = hit.mention.part, hit.mention.matcher
    if hit.restricted or not matcher:
        return []
    if place := part.place:
        return matcher.in_attachments(place.document, (place.spot.start, place.spot.end))
    return matcher.in_attachments(part.text)


def _matches(holding: Holding) -> Iterator[Match]:
    doubts = holding.listing.doubts
    passages = [item.mention.document for each in doubts for item in each.items[:1] if item.mention]
    in_whose = iter(holding.name_owners(passages))
    owners = {doubt.owner for doubt in doubts} - {"", NOBODY}
    names = holding.source.names(owners) if owners else {}
    for doubt in doubts:
        passage = doubt.items and doubt.items[0].mention
        owner = next(in_whose) if passage else max(names.get(doubt.owner) or [doubt.owner])
        counts = dict(Counter(item.kind.value for item in doubt.items))
        facts = doubt.name, doubt.why.value, counts, doubt.excerpt, doubt.decision
        match = Match(doubt.key, holding.source.name, owner or None, *facts)
        if passage:
            changes = _ways(doubt.items[0]).get(passage.part.extent, ())
            match = match._replace(
                words=_words(doubt.items[0]), changes=changes, attached=_attached(doubt.items[0])
            )
        yield match


def _reading_order(line: Line) -> tuple[object, ...]:
    is_conversation_memory = line.owner.startswith("conv:")
    place = line.project, line.environment, is_conversation_memory, line.owner
    return line.source, line.kind == Kind.IDENTITY, *place, line.kind != Kind.FILES, line.kind
