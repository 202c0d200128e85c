"""Retention rules: saving one, showing what it would delete, and turning it on and off.

With no rule, data is kept. A rule is on only with the terms that someone confirmed.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import direct, references
from console.erasure.drafts import Draft
from console.erasure.models import Erasure, Origin
from console.erasure.plans import Plan
from console.erasure.targets import Target
from console.upkeep.models import MAX_DAYS, Data, RetentionRule
from memory.errors import Invalid, NotFound, Refused
from memory.identity import identifiers
from memory.models import Workspace
from memory.sources import registry
from memory.sources.abilities import ListsByAge
from memory.sources.base import Kind
from memory.sources.findings import in_words
from memory.sources.kinds import builtin

KINDS: dict[str, Kind] = {Data.MEMORY: Kind.FILES, Data.CONVERSATIONS: Kind.CONVERSATIONS}
DAYS_WANTED = f"Give a whole number of days from 1 to {MAX_DAYS:,}."


class RuleScope(NamedTuple):
    project: str
    environment: str
    due: int
    kept: int  # Old enough, but held, or in a source that cannot delete it.


@dataclass(frozen=True)
class RulePreview:
    """What a rule would delete now. It has counts and no IDs."""

    rule: RetentionRule
    places: list[RuleScope]
    reasons: list[str]  # Why some is kept.
    unknown: list[str]  # Why the counts may be too low.
    summary: str  # What is due, in words.

    @classmethod
    def of(cls, rule: RetentionRule, plan: Plan) -> "RulePreview":
        totals: Counter[tuple[str, str, bool]] = Counter()
        reasons: dict[str, Counter[str]] = defaultdict(Counter)
        for line in plan.lines:
            totals[line.project, line.environment, bool(line.stays)] += line.total
            reasons[line.why][line.kind] += line.total
        places = sorted({key[:2] for key in totals})
        return cls(
            rule,
            [RuleScope(*place, totals[*place, False], totals[*place, True]) for place in places],
            [f"{why}: {in_words(kinds)}." for why, kinds in reasons.items() if why],
            [*plan.unknown.values(), *(doubt for doubts in plan.doubts.values() for doubt in doubts)],
            in_words(reasons.get("", {})) or "nothing",
        )

    @property
    def due(self) -> int:
        return sum(place.due for place in self.places)

    @property
    def kept(self) -> int:
        return sum(place.kept for place in self.places)


@action(May.READ_REQUESTS, "retention.listed", "List retention rules")
def listed(*, actor: Actor) -> QuerySet[RetentionRule]:
    log.record(actor, Event.POLICY_VIEWED, policy="retention")
    return rules(actor.workspace)


@action(May.RETAIN, "retention.find", "Read a retention rule")
def find(*, actor: Actor, reference: str) -> RetentionRule:
    rule = rules(actor.workspace).filter(reference=references.typed(reference)).first()
    if rule is None:
        raise NotFound(f"There is no retention rule {reference} in this workspace.")
    return rule


@action(May.RETAIN, "retention.propose", "Try a retention rule")
def propose(
    *,
    actor: Actor,
    kind: str,
    days: int,
    source: str = builtin.NAME,
    project: str = "",
    environment: str = "",
) -> RetentionRule:
    """Returns an unsaved rule, or the place's present rule with these days. Raises Invalid for bad terms."""
    if kind not in Data.values:
        raise Invalid(f"The kind must be one of: {', '.join(Data.values)}.", field="kind")
    if not 1 <= days <= MAX_DAYS:
        raise Invalid(DAYS_WANTED, field="days")
    if not isinstance(registry.named(actor.workspace, source), ListsByAge):
        raise Invalid(f"The source “{source}” cannot list its data by age.", field="source")
    place = {
        "workspace": actor.workspace,
        "kind": kind,
        "source": source,
        "project": project and identifiers.check_name(project, "project"),
        "environment": environment and identifiers.check_name(environment, "environment"),
    }
    rule = RetentionRule.objects.filter(**place).first() or RetentionRule(**place)
    rule.days = days
    return rule


@action(May.RETAIN, "retention.save", "Save a retention rule")
def save(*, actor: Actor, reference: str = "", **terms: Any) -> RetentionRule:
    """Add a rule or, with a reference, change one. A new or changed rule is off."""
    proposed = propose(actor=actor, **terms)
    with _changing_rules(actor):
        rule = find(actor=actor, reference=reference) if reference else _new(actor)
        if (twin := _same_place(proposed)) and twin.pk != rule.pk:
            raise Invalid(f"Rule {twin.reference} covers exactly this data already. Change that rule.")
        if rule.terms != proposed.terms:
            _store(rule, proposed, None)
    return rule


@action(May.RETAIN, "retention.preview", "Preview a retention rule")
def preview(*, actor: Actor, rule: RetentionRule) -> RulePreview:
    seen = RulePreview.of(rule, draft(actor, rule).plan)
    facts: dict[str, Any] = {"kind": rule.kind, "days": rule.days, "due": seen.due, "kept": seen.kept}
    log.record(actor, Event.RULE_PREVIEWED, rule=rule.reference, **facts)
    return seen


@action(May.RETAIN, "retention.confirm", "Confirm a retention rule")
def confirm(*, actor: Actor, seen: RulePreview) -> RetentionRule:
    """Save the previewed terms, turned on."""
    _require_known(seen)
    with _changing_rules(actor):
        return _store(_same_place(seen.rule) or _new(actor), seen.rule, actor)


@action(May.RETAIN, "retention.turn_on", "Turn a retention rule on")
def turn_on(*, actor: Actor, reference: str, shown: str) -> RetentionRule:
    """Turn a saved rule on, if its `fingerprint` is still the one that was shown."""
    seen = preview(actor=actor, rule=find(actor=actor, reference=reference))
    _require_known(seen)
    with _changing_rules(actor):
        rule = find(actor=actor, reference=reference)
        if shown != fingerprint(rule):
            raise Refused("The rule has changed since you saw it. Review it again.", code="rule_changed")
        return rule if rule.enabled else _store(rule, rule, actor)


@action(May.RETAIN, "retention.turn_off", "Turn a retention rule off")
def turn_off(*, actor: Actor, reference: str) -> RetentionRule:
    with _changing_rules(actor):
        rule = find(actor=actor, reference=reference)
        return _store(rule, rule, None)


@action(May.RETAIN, "retention.remove", "Remove a retention rule")
def remove(*, actor: Actor, reference: str) -> RetentionRule:
    """Its receipts and its entries in the log stay."""
    with _changing_rules(actor):
        rule = find(actor=actor, reference=reference)
        _halt(rule)
        rule.delete()
    return rule


def pause_all(actor: Actor) -> None:
    """After a restore, a rule may be one that was turned off or lengthened since the backup."""
    with log.changing(actor, Event.RULE_CHANGED):
        for rule in rules(actor.workspace).filter(enabled=True):
            _store(rule, rule, None)


def rules(workspace: Workspace) -> QuerySet[RetentionRule]:
    return RetentionRule.objects.filter(workspace=workspace)


def draft(actor: Actor, rule: RetentionRule) -> Draft:
    longer = filter(rule.gives_way_to, rules(rule.workspace))
    target = Target(
        everyone=True,
        only=(rule.source,),
        kinds=(KINDS[rule.kind],),
        project=rule.project,
        environment=rule.environment,
        spared=tuple([other.project, other.environment] for other in longer),
        updated_before=(timezone.now() - timedelta(days=rule.days)).isoformat(),
    )
    found = direct.draft(actor, target, whole=False)
    if not found.plan.sources:
        found.plan.unknown[rule.source] = "The source is no longer connected."
    return found


def overlaps(rule: RetentionRule, others: Iterable[RetentionRule] | None = None) -> list[str]:
    """Returns a sentence on which period applies, for each other rule that covers some of the same data."""
    said = []
    for other in rules(rule.workspace) if others is None else others:
        name = f"Rule {other.reference} ({other.place})"
        if rule.gives_way_to(other):
            said.append(f"{name} allows {other.period}, so this rule leaves that data to it.")
        elif not (other.enabled and rule.overlaps(other)) or other.days == rule.days:
            continue
        elif other.gives_way_to(rule):
            said.append(f"{name} has a shorter period, and leaves this data to this rule.")
        elif other.days < rule.days:
            said.append(f"{name} is for a narrower place, and deletes there after {other.period}.")
        else:
            said.append(
                f"{name} allows {other.period}, but this rule is narrower and deletes after {rule.period}."
            )
    return said


def fingerprint(rule: RetentionRule) -> str:
    return rule.workspace.hasher("rule")(json.dumps(rule.terms))


@contextmanager
def _changing_rules(actor: Actor) -> Iterator[None]:
    with log.changing(actor, Event.RULE_CHANGED):
        actor.workspace.lock()
        yield


def _require_known(seen: RulePreview) -> None:
    if seen.unknown:
        cause = " ".join(seen.unknown)
        raise Refused(f"Nothing changed, because the preview is not complete. {cause}", code="unknown")


def _new(actor: Actor) -> RetentionRule:
    return RetentionRule(workspace=actor.workspace, reference=references.new("K"))


def _same_place(rule: RetentionRule) -> RetentionRule | None:
    place = {name: value for name, value in rule.terms.items() if name != "days"}
    return rules(rule.workspace).filter(**place).first()


def _halt(rule: RetentionRule) -> None:
    """Stops any run of the rule that is under way from deleting more."""
    under_way = Erasure.objects.filter(workspace=rule.workspace, state=Erasure.State.RUNNING)
    under_way.filter(origin=Origin.RETENTION, context__rule=rule.reference).update(needs_approval=True)


def _store(rule: RetentionRule, wanted: RetentionRule, approver: Actor | None) -> RetentionRule:
    for other in rules(rule.workspace):
        changed = other.pk == rule.pk and (approver is None or other.terms != wanted.terms)
        if changed or other.gives_way_to(wanted):
            _halt(other)
    for name, value in wanted.terms.items():
        setattr(rule, name, value)
    rule.enabled = approver is not None
    rule.enabled_by, rule.enabled_via = (approver.name, approver.via) if approver else ("", "")
    rule.enabled_at = timezone.now() if approver else None
    rule.save()
    return rule
