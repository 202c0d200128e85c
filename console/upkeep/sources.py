"""Connecting sources, and watching their health. Only the operator adds one, since it names paths and hosts."""

import re
from collections.abc import Mapping

from django.db.models import QuerySet
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import holds
from console.upkeep.models import RetentionRule
from memory.errors import Invalid, NotFound, Refused
from memory.identity import identifiers
from memory.models import SourceConfig
from memory.sources import registry
from memory.sources.base import Listing, Source
from memory.sources.kinds import builtin


@action(May.OPERATE)
def add(*, actor: Actor, name: str, kind: str, values: Mapping[str, str]) -> SourceConfig:
    """Connect a source and test it. One that is down is kept, and says so in `problem`."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,49}", name) or name.lower() == builtin.NAME:
        raise Invalid(
            "A source’s name has up to 50 letters, digits, - and _, and is not builtin.", field="name"
        )
    row = SourceConfig(workspace=actor.workspace, name=name, kind=kind, values=_checked(kind, values))
    with log.changing(actor, Event.SOURCE_ADDED):
        actor.workspace.lock()
        if actor.workspace.sources.filter(name__iexact=name).exists():
            raise Invalid(f"There is a source named “{name}” already.", field="name")
        row.save()
    return examine(actor, [row])[0]


@action(May.OPERATE)
def change(*, actor: Actor, name: str, values: Mapping[str, str]) -> SourceConfig:
    """Replace some settings, such as a secret that was rotated."""
    row = _find(actor, name)
    row.values = _checked(row.kind, {**row.values, **values})
    with log.changing(actor, Event.SOURCE_CHANGED):
        row.save(update_fields=["values"])
        log.record(actor, Event.SOURCE_CHANGED, source=row.name, settings=len(values))
    return examine(actor, [row])[0]


@action(May.OPERATE)
def remove(*, actor: Actor, name: str) -> None:
    """Forget a source. Its data is not touched, and is no longer found."""
    with log.changing(actor, Event.SOURCE_REMOVED):
        actor.workspace.lock()
        row = _find(actor, name)
        if holds.active(actor.workspace).filter(source=name).exists():
            raise Refused("A legal hold names this source. Release it first.", code="held")
        for rule in RetentionRule.objects.filter(workspace=actor.workspace, source=name):
            rule.delete()
        row.delete()


@action(May.MANAGE)
def listed(*, actor: Actor) -> QuerySet[SourceConfig]:
    return actor.workspace.sources.all()


@action(May.MANAGE)
def check(*, actor: Actor, name: str | None = None) -> list[SourceConfig]:
    """Test one source, or all of them side by side."""
    return examine(actor, [_find(actor, name)] if name else list(actor.workspace.sources.all()))


def examine(actor: Actor, rows: list[SourceConfig], *, quietly: bool = False) -> list[SourceConfig]:
    """With `quietly`, only a change of health is logged."""

    def test(source: Source) -> Listing:
        source.check()
        return Listing([])

    for row, holding in zip(rows, registry.survey([registry.build(row) for row in rows], test), strict=True):
        changed = bool(row.problem) != bool(holding.error)
        row.problem, row.checked_at = holding.error, timezone.now()
        SourceConfig.objects.filter(pk=row.pk).update(problem=row.problem, checked_at=row.checked_at)
        if changed or not quietly:
            log.record(actor, Event.SOURCE_CHECKED, source=row.name, healthy=not row.problem)
    return rows


def shown(actor: Actor, row: SourceConfig) -> dict[str, str]:
    """Its settings without their secrets, for the operator alone."""
    if not actor.may(May.OPERATE):
        return {}
    public = [setting.name for setting in registry.kind(row.kind).settings if not setting.secret]
    # A database's address can carry its password.
    hidden = r"(?<=://)[^/]*@|(?<=password=)[^&]*"
    return {name: re.sub(hidden, "…", row.values[name]) for name in public if name in row.values}


def _find(actor: Actor, name: str) -> SourceConfig:
    row = actor.workspace.sources.filter(name=name).first()
    if row is None:
        raise NotFound(f"There is no source named “{name}” that can be changed or tested.")
    return row


def _checked(kind: str, values: Mapping[str, str]) -> dict[str, str]:
    source = registry.kind(kind)
    known = {setting.name: setting for setting in source.settings}
    if unknown := sorted(values.keys() - known.keys()):
        raise Invalid(f"A {kind} source has no setting {unknown[0]}. It has: {', '.join(known)}.")
    config = {}
    for name, setting in known.items():
        value = identifiers.check_text(values.get(name, ""), name, 4000) or setting.default
        if value is None:
            raise Invalid(f"A {kind} source needs {name}: {setting.help}", field=name)
        config[name] = value
    return source.clean(config)
