"""Connecting sources, and watching their health. Only the operator adds one, since it names paths and hosts."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.models import Membership
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import holds
from console.upkeep import coverage
from console.upkeep.coverage import Account
from console.upkeep.models import RetentionRule
from memory.addresses import without_password
from memory.errors import Invalid, Refused
from memory.identity import identifiers
from memory.models import SourceConfig
from memory.sources import registry
from memory.sources.abilities import WorkedByHand
from memory.sources.base import Listing, Source
from memory.sources.coverage import Ownership
from memory.sources.holdings import Holding, side_by_side
from memory.sources.kinds import builtin


class Checked(NamedTuple):
    row: SourceConfig
    account: Account | None = None  # Of its data, where that has just been counted.

    @property
    def ok(self) -> bool:
        return not (self.row.problem or self.untied or (self.account and self.account.error))

    @property
    def untied(self) -> int:
        return (self.row.coverage or {}).get(Ownership.UNATTRIBUTED, 0)

    @property
    def health(self) -> str:
        if self.ok or self.row.problem:
            return self.row.problem or "Working"
        if self.account and self.account.error:
            return f"Reachable, but its data could not be counted. {self.account.error}"
        return (
            f"Reachable, but {self.untied:,} of {sum(self.row.coverage.values()):,} items are tied to nobody"
        )


@action(May.OPERATE, "sources.add", "Connect a source")
def add(*, actor: Actor, name: str, kind: str, values: Mapping[str, str]) -> Checked:
    """Connect a source and test it. One that is down is kept, and says so in `problem`."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,49}", name) or name.lower() == builtin.NAME:
        raise Invalid(
            "A source’s name has up to 50 letters, digits, - and _, and is not builtin.", field="name"
        )
    row = SourceConfig(workspace=actor.workspace, name=name, kind=kind, values=_checked(actor, kind, values))
    with log.changing(actor, Event.SOURCE_ADDED):
        actor.workspace.lock()
        if actor.workspace.sources.filter(name__iexact=name).exists():
            raise Invalid(f"There is a source named “{name}” already.", field="name")
        row.save()
    return examine(actor, [row])[0]


@action(May.OPERATE, "sources.change", "Change a source")
def change(*, actor: Actor, name: str, values: Mapping[str, str]) -> Checked:
    """Replace some settings, such as a secret that was rotated."""
    row = registry.config(actor.workspace, name)
    row.values = _checked(actor, row.kind, {**row.values, **values})
    with log.changing(actor, Event.SOURCE_CHANGED):
        row.save(update_fields=["values"])
        log.record(actor, Event.SOURCE_CHANGED, source=row.name, settings=len(values))
    return examine(actor, [row])[0]


@action(May.OPERATE, "sources.remove", "Remove a source")
def remove(*, actor: Actor, name: str) -> None:
    """Forget a source. Its data is not touched, and is no longer found."""
    with log.changing(actor, Event.SOURCE_REMOVED):
        actor.workspace.lock()
        row = registry.config(actor.workspace, name)
        if holds.active(actor.workspace).filter(source=name).exists():
            raise Refused("A legal hold names this source. Release it first.", code="held")
        for rule in RetentionRule.objects.filter(workspace=actor.workspace, source=name):
            rule.delete()
        row.delete()


@action(May.MANAGE, "sources.listed", "List sources")
def listed(*, actor: Actor) -> QuerySet[SourceConfig]:
    return actor.workspace.sources.all()


@action(May.MANAGE, "sources.check", "Test a source")
def check(*, actor: Actor, name: str | None = None) -> list[Checked]:
    """Test one source, or all of them side by side."""
    return examine(
        actor, [registry.config(actor.workspace, name)] if name else list(actor.workspace.sources.all())
    )


def examine(actor: Actor, rows: list[SourceConfig], *, quietly: bool = False) -> list[Checked]:
    """Tests and counts each source. With `quietly` it only tests, and logs only a change of health."""

    def test(source: Source) -> Holding:
        source.check()
        return Holding(source, Listing([]))

    found = side_by_side([registry.build(row) for row in rows], test)
    working = [] if quietly else [each.source for each in found if not each.error]
    counted = {each.source.name: each for each in coverage.count(actor, working)}
    checked = []
    for row, holding in zip(rows, found, strict=True):
        changed, account = bool(row.problem) != bool(holding.error), counted.get(row.name)
        row.problem, row.checked_at = holding.error, timezone.now()
        row.coverage = row.coverage if quietly else account.totals if account else None
        stored = SourceConfig.objects.filter(pk=row.pk)
        stored.update(problem=row.problem, checked_at=row.checked_at, coverage=row.coverage)
        if changed or not quietly:
            log.record(actor, Event.SOURCE_CHECKED, source=row.name, healthy=not row.problem)
        checked.append(Checked(row, account))
    return checked


def shown(actor: Actor, row: SourceConfig) -> dict[str, str]:
    """Returns its settings without their secrets for the operator, and nothing for anyone else."""
    public = (setting.name for setting in settings_of(row) if not setting.secret and actor.may(May.OPERATE))
    return {name: without_password(row.values[name]) for name in public if name in row.values}


def settings_of(row: SourceConfig) -> list[registry.Setting]:
    """Returns the settings of its kind, or none if that kind is not installed."""
    try:
        return registry.settings(row.kind)
    except Invalid:
        return []


def _checked(actor: Actor, kind: str, values: Mapping[str, str]) -> dict[str, str]:
    documents = {
        each.name for each in registry.settings(kind) if each.lines
    }  # Their own settings limit these.
    given = {
        name: value if name in documents else identifiers.check_text(value, name, 4000)
        for name, value in values.items()
    }
    settings = registry.checked(kind, given)
    source, staff = registry.kind(kind)("", settings), Membership.objects.filter(workspace=actor.workspace)
    if isinstance(source, WorkedByHand) and source.keeper and not staff.filter(staff__username=source.keeper):
        raise Invalid(f"“{source.keeper}” is not on this workspace’s staff.", field="owner")
    return {name: str(value) for name, value in settings.model_dump(by_alias=True).items() if value != ""}
