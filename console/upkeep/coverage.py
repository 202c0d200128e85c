"""How much of a source's data can be tied to a person, and declaring the rest shared."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import transaction

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor, Via
from console.audit.events import Event
from memory.errors import Invalid, NotFound, Refused
from memory.identity import identifiers
from memory.identity.links import Walk
from memory.models import SharedData, SourceConfig, Workspace
from memory.sources import linking, registry
from memory.sources.base import Listing, Source, SourceError
from memory.sources.coverage import SEPARATORS, Coverage, Ownership
from memory.sources.findings import in_words
from memory.sources.holdings import Holding, side_by_side
from memory.sources.support.patterns import Pattern


@dataclass(frozen=True)
class Account:
    """One source's coverage, as counts. With an `error`, nothing is known."""

    source: Source
    counts: dict[Ownership, Counter[str]] = field(default_factory=dict)
    shapes: list[tuple[str, int]] = field(default_factory=list)
    leftovers: int = 0
    error: str = ""

    @property
    def totals(self) -> dict[str, int] | None:
        return None if self.error else {each.value: kinds.total() for each, kinds in self.counts.items()}

    @property
    def untied(self) -> int:
        """What is unattributed, less the leftovers."""
        return self.counts.get(Ownership.UNATTRIBUTED, Counter()).total() - self.leftovers

    @property
    def sentences(self) -> list[str]:
        everything = sum(self.counts.values(), Counter[str]())
        said = [
            f"{self.counts[Ownership.OWNED][kind]:,} of {in_words({kind: total})} can be tied to a person."
            for kind, total in sorted(everything.items())
        ]
        if shared := in_words(self.counts.get(Ownership.SHARED, {})):
            said.append(f"Shared, and only searched: {shared}.")
        if self.leftovers:
            said.append(f"Left behind by the library’s own deletes: {self.leftovers:,}.")
        return said


def count(actor: Actor, sources: list[Source]) -> list[Account]:
    """Returns each source's coverage. Outside the shell, one that is silent for SOURCE_TIMEOUT fails."""
    found = side_by_side(
        sources,
        lambda source: Holding(source, Listing([]), coverage=_sort_inventory(actor.workspace, source)),
        patient=actor.via == Via.SHELL,
    )
    return [
        _account(each.source, each.coverage) if each.coverage else Account(each.source, error=each.error)
        for each in found
    ]


@action(May.APPROVE, "coverage.look", "See a source’s coverage")
def look(*, actor: Actor, name: str) -> tuple[Account, list[SharedData]]:
    row = registry.config(actor.workspace, name)
    log.record(actor, Event.COVERAGE_VIEWED, source=row.name)
    return recount(actor, [row])[0], list(row.declarations.all())


@action(May.APPROVE, "coverage.share", "Declare data shared")
def share(*, actor: Actor, name: str, reason: str, pattern: str = "") -> Account:
    """Declare that what fits the pattern or, with none, what is unattributed today belongs to no one person."""
    row = registry.config(actor.workspace, name)
    if not (reason := identifiers.check_text(reason, "reason", 2000)):
        raise Invalid("Say why this data belongs to no one person.", field="reason")
    pattern, marks = identifiers.check_text(pattern, "pattern", 500), []
    if pattern:
        _check_pattern(pattern)
    else:
        found = _sort_inventory(actor.workspace, registry.build(row))
        marks = sorted({found.declarations.mark(each.handle) for each in found.shareable})
        if not marks:
            purge = " Leftovers are purged, not shared." if found.leftovers else ""
            raise Refused(
                f"{name} has no unattributed data to declare shared.{purge}", code="nothing_to_share"
            )
    with transaction.atomic():
        row.declarations.create(pattern=pattern or None, items=marks, reason=reason, declared_by=actor.name)
        log.record(actor, Event.DATA_SHARED, source=row.name, by_pattern=bool(pattern), items=len(marks))
    return recount(actor, [row])[0]


@action(May.APPROVE, "coverage.unshare", "Stop treating data as shared")
def unshare(*, actor: Actor, name: str, declaration: int | None = None) -> Account:
    """Withdraw one of a source's declarations, or all of them."""
    row = registry.config(actor.workspace, name)
    with transaction.atomic():
        rows = row.declarations.all() if declaration is None else row.declarations.filter(pk=declaration)
        if not (withdrawn := rows.delete()[0]):
            raise NotFound(f"{name} has no such declaration of shared data.")
        log.record(actor, Event.DATA_UNSHARED, source=row.name, declarations=withdrawn)
    return recount(actor, [row])[0]


def _check_pattern(text: str) -> None:
    try:
        pattern = Pattern(text, SEPARATORS)
    except ValueError as error:
        raise Invalid(f"The pattern cannot be used. {error}", field="pattern") from None
    if pattern.names_user:
        raise Invalid(
            "Data with {id} in its name is someone’s. Put that pattern in the source’s settings.",
            field="pattern",
        )


def _sort_inventory(workspace: Workspace, source: Source) -> Coverage:
    walk = Walk(linking.links_of(workspace))
    found = Coverage(workspace, source, source.inventory(), walk)
    for name, cause in walk.failed.items():
        raise SourceError(f"The link {name} failed. {cause}")
    return found


def _account(source: Source, found: Coverage) -> Account:
    return Account(source, found.counts(), found.shapes(), len({item.handle for item in found.leftovers}))


def recount(actor: Actor, rows: Sequence[SourceConfig]) -> list[Account]:
    accounts = count(actor, [registry.build(row) for row in rows])
    for row, account in zip(rows, accounts, strict=True):
        SourceConfig.objects.filter(pk=row.pk).update(coverage=account.totals)
    return accounts
