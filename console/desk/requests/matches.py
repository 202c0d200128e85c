"""The names that a request searches for, and deciding which mentions and possible matches are the person's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import ErasureRequest, Planning, State
from console.desk.requests import actions, decisions, intake, planning, requester, workflow
from console.desk.requests.workflow import changes, performs
from console.erasure.plans import Match, Plan
from console.people import content
from console.people.content import Preview
from memory.errors import Invalid, NotFound
from memory.search.cuts import Extent
from memory.search.matcher import check_terms
from memory.sources import mentions, registry
from memory.sources.base import CONTENT, Doubt, SourceError
from memory.sources.holdings import Holding
from memory.sources.mention_choices import key_in, token

PREVIEWED = 20  # Items of one match.


@dataclass(frozen=True)
class MatchPreview:
    match: Match
    previews: list[Preview]
    more: int  # Items that are restricted, unreadable or past the limit.


@changes(actions.SET_NAMES, "mentions.set_names")
def set_names(*, actor: Actor, request: ErasureRequest, names: Iterable[str]) -> None:
    """Replace the person's confirmed names and addresses. Like a new ID, this takes back a submitted plan."""
    checked = check_terms(names)
    if set(checked) != set(request.mentions or ()):
        request.mentions = list(checked) or None
        intake.changed(actor, request, Event.NAMES_CHANGED, names=len(checked))


@performs(actions.DECIDE_MATCHES, "matches.review")
def review(*, actor: Actor, request: ErasureRequest) -> Plan:
    """A fresh plan of any kind of request, for its candidates, mentions and possible matches."""
    draft = planning.fresh(actor, request)
    workflow.record(actor, request, Event.PLAN_VIEWED, plan=draft.digest)
    return draft.plan


def last_seen(request: ErasureRequest) -> Plan | None:
    """The plan that awaits approval or, failing that, the last one made. No source is asked."""
    if request.state == State.AWAITING_APPROVAL and request.erasure:
        return Plan.load(request.erasure.plan)
    draft = planning.latest(request) if request.state in actions.SUBMIT.states else None
    return draft.plan if draft else None


@performs(actions.DECIDE_MATCHES, "mentions.strike")
def decide(
    *,
    actor: Actor,
    request: ErasureRequest,
    claim: Iterable[str] = (),
    strike: Iterable[str] = (),
    reopen: Iterable[str] = (),
    extents: Mapping[str, str] | None = None,
) -> None:
    """Take possible matches as the person's, leave them or mentions out as someone else's, or undo either.

    `extents` says, by key, how much goes with a mention. A claim or a wider extent widens the plan, so it bars the
    actor from approving. Striking out and narrowing do not.
    """
    claim, strike, reopen = set(claim), set(strike), set(reopen)
    if claim & strike:
        raise Invalid("A possible match cannot be both claimed and struck out.")
    _check_keys(actor, request, claim - set(request.claimed), strike - set(request.struck))
    narrower, wider = _resized(actor, request, extents or {})
    anew = {*reopen, *strike, *(extents or ())}
    reopen |= {each for each in (*request.struck, *request.claimed) if ":" in each and key_in(each) in anew}
    reopen |= set(extents or ()) & set(request.struck)
    claim, strike = claim | wider, strike | narrower
    with workflow.locked(actor, request, actions.DECIDE_MATCHES):
        before, submitted = set(request.claimed), request.state == State.AWAITING_APPROVAL
        request.struck = sorted(set(request.struck) - reopen - claim | strike)
        request.claimed = sorted(before - reopen - strike | claim)
        if set(request.claimed) - before:
            request.authors = sorted({*request.authors, actor.name})
        request.save(update_fields=["struck", "claimed", "authors"])
        resubmit = set(request.claimed) != before
        if resubmit and submitted and not request.erasure_started:
            workflow.withdraw(actor, request, State.OPEN, Event.MATCHES_CLAIMED, claimed=len(request.claimed))
        elif resubmit:
            workflow.record(actor, request, Event.MATCHES_CLAIMED, claimed=len(request.claimed))
        if strike or not resubmit:
            workflow.record(actor, request, Event.HITS_STRUCK, struck=len(request.struck))
    decisions.plan_then(
        actor, request, Planning.Then.SUBMIT if submitted and resubmit else Planning.Then.STRIKE
    )


@performs(actions.DECIDE_MATCHES, "matches.preview")
def preview(*, actor: Actor, request: ErasureRequest, key: str) -> MatchPreview:
    """What claiming a possible match would add. Of someone else's item, only the passage is shown."""
    match = next((each for plan in _plans(actor, request) for each in plan.matches if each.key == key), None)
    if match is None:
        raise NotFound("That possible match is no longer there.")
    workflow.record(actor, request, Event.MATCH_PREVIEWED, source=match.source, item=key)
    if match.is_passage or not match.counts:
        return MatchPreview(match, [], 0)
    holding, doubt = _find(request, match)
    items = [item for item in doubt.items if item.kind in CONTENT]
    shown = [item for item in items if not item.restricted][:PREVIEWED]
    return MatchPreview(match, [content.read(holding, item) for item in shown], len(items) - len(shown))


def _find(request: ErasureRequest, match: Match) -> tuple[Holding, Doubt]:
    target = requester.target(request)
    survey = target.survey(request.workspace)
    survey.claimed, survey.struck, survey.finds_nothing = set(), set(), True
    holding = survey.ask_one(registry.named(request.workspace, match.source))
    if all(doubt.key != match.key for doubt in holding.listing.doubts):
        [holding] = mentions.run([mentions.Search(survey, holding, target.mentions)])
        if holding.error:
            raise SourceError(holding.error)
    for doubt in holding.listing.doubts:
        if doubt.key == match.key:
            return holding, doubt
    raise NotFound("That possible match is no longer there.")


def _plans(actor: Actor, request: ErasureRequest) -> Iterable[Plan]:
    """Those that staff may have been shown, and only then a fresh one."""
    if draft := planning.latest(request):
        yield draft.plan
    if request.erasure:
        yield Plan.load(request.erasure.plan)
    yield planning.fresh(actor, request).plan


def _resized(actor: Actor, request: ErasureRequest, extents: Mapping[str, str]) -> tuple[set[str], set[str]]:
    """The decisions that take less than was proposed, and those that take more."""
    narrower, wider, left = set[str](), set[str](), dict(extents)
    for plan in _plans(actor, request) if left else ():
        for hit in (each for each in plan.hits if each.key in left and each.part != "index"):
            if (extent := left.pop(hit.key)) not in hit.ways:
                can = ", ".join(hit.ways) or "only what the plan shows"
                raise Invalid(f"For the mention {hit.key} you can remove: {can}.")
            if change := Extent(extent).width - Extent(hit.proposed).width:
                (wider if change > 0 else narrower).add(token(hit.key, extent))
        if not left:
            break
    if left:
        raise Invalid(f"No mention has the key {', '.join(sorted(left))}.")
    return narrower, wider


def _check_keys(actor: Actor, request: ErasureRequest, claim: set[str], strike: set[str]) -> None:
    for plan in _plans(actor, request) if claim or strike else ():
        by_key = {match.key: match for match in plan.matches}
        for match in (by_key[key] for key in claim & by_key.keys()):
            if not match.counts and match.name == match.owner:
                raise Invalid(f"If {match.name} is theirs, add it to the request as an ID.")
        claim, strike = claim - by_key.keys(), strike - by_key.keys() - {hit.key for hit in plan.hits}
        if not (claim or strike):
            return
    if claim or strike:
        what = "possible match" if claim else "mention or possible match"
        raise Invalid(f"No {what} has the key {', '.join(sorted(claim or strike))}.")
