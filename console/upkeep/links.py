"""Adding, trying and removing links. Only the operator may, since a link runs SQL on a host of their choosing."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.erasure import holds
from console.upkeep import coverage
from memory.errors import Invalid, NotFound
from memory.identity import identifiers, links
from memory.identity.links import LinkFailed, LinkRow
from memory.models import LinkConfig
from memory.sources import linking, registry

FIRST_ROWS = 5
_TERMS = {links.NAME, links.PHONE}


class Tried(NamedTuple):
    link: LinkConfig
    rows: list[LinkRow]  # The first few. They name people, so they are shown and never stored.
    said: str = ""  # The database's own words on why it failed. The same goes for these.
    coverage: Sequence[str] = ()  # Once it is added: how much of each source is now tied to someone.

    @property
    def warnings(self) -> list[str]:
        """Signs that the query is not what was meant."""
        if not (self.rows or self.link.problem):
            return ["Its query gives no rows, so it would say that nobody is a customer."]
        kinds = self.link.from_kind, self.link.to_kind
        return [
            f"Column {side + 1} should hold e-mail addresses, and does not. Are the columns the other way round?"
            for side, kind in enumerate(kinds)
            if kind == links.EMAIL and self.rows and not any("@" in row[side] for row in self.rows)
        ]


@action(May.OPERATE, "links.try_out", "Try a link")
def try_out(
    *, actor: Actor, name: str, from_kind: str, to_kind: str, url: str, query: str, source: str = ""
) -> Tried:
    """Check a link's terms and run it, saving nothing."""
    from memory.sources.support import sql  # SQLAlchemy is slow to import.

    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,49}", name):
        raise Invalid("A link’s name has up to 50 letters, digits, - and _.", field="name")
    _check_name_is_free(actor, name)
    _check_kinds(from_kind, to_kind)
    if source and links.CONV not in (from_kind, to_kind):
        raise Invalid("Only a link to conversations can be limited to one source.", field="source")
    if not (query := identifiers.check_text(query.removeprefix("\ufeff"), "query", 10_000)):
        raise Invalid("Give a query with two columns, such as SELECT email, id FROM users.", field="query")
    try:
        url = sql.clean_url(identifiers.check_text(url, "address", 4000), mysql=True)
    except ValueError as error:
        raise Invalid(str(error), field="url") from None
    link = LinkConfig(
        workspace=actor.workspace,
        name=name,
        from_kind=from_kind,
        to_kind=to_kind,
        source=source and registry.named(actor.workspace, source).name,
        values={"url": url, "query": query},
    )
    return _try(actor, link)


@action(May.OPERATE, "links.add", "Add a link")
def add(*, actor: Actor, **terms: str) -> Tried:
    """Takes the terms of `try_out`. Raises Invalid if the link fails, since it would leave every answer unknown."""
    tried = try_out(actor=actor, **terms)
    if tried.link.problem:
        raise Invalid(
            " ".join(filter(None, ["The link was not added.", tried.link.problem, tried.said])),
            code="link_failed",
        )
    if tried.rows and tried.warnings:
        raise Invalid(f"The link was not added. {tried.warnings[0]}", field="query")
    with transaction.atomic():
        actor.workspace.lock()
        _check_name_is_free(actor, tried.link.name)
        tried.link.save()
        log.record(actor, Event.LINK_ADDED, link=tried.link.name)
    holds.follow_links(actor.workspace)
    return tried._replace(coverage=_recount(actor, tried.link))


@action(May.MANAGE, "links.listed", "List links")
def listed(*, actor: Actor) -> list[LinkConfig]:
    return list(actor.workspace.links.all())


@action(May.OPERATE, "links.check", "Try a link")
def check(*, actor: Actor, name: str | None = None) -> list[Tried]:
    return [_try(actor, link) for link in ([find(actor=actor, name=name)] if name else listed(actor=actor))]


@action(May.OPERATE, "links.remove", "Remove a link")
def remove(*, actor: Actor, name: str) -> None:
    link = find(actor=actor, name=name)
    with transaction.atomic():
        link.delete()
        log.record(actor, Event.LINK_REMOVED, link=name)
    _recount(actor, link)


@action(May.MANAGE, "links.find", "Read a link")
def find(*, actor: Actor, name: str) -> LinkConfig:
    link = actor.workspace.links.filter(name=name).first()
    if link is None:
        raise NotFound(f"There is no link named “{name}”.")
    return link


def _recount(actor: Actor, link: LinkConfig) -> list[str]:
    concerned = links.CONV in (link.from_kind, link.to_kind)
    rows = [row for row in actor.workspace.sources.all() if concerned and link.source in ("", row.name)]
    return [
        f"{each.source.name}: {said}" for each in coverage.recount(actor, rows) for said in each.sentences
    ]


def _try(actor: Actor, link: LinkConfig) -> Tried:
    rows, said, link.problem, link.checked_at = [], "", "", timezone.now()
    try:
        rows = linking.query(link).first_rows(FIRST_ROWS)
    except LinkFailed as error:
        link.problem, said = str(error), getattr(error, "said", "")
    LinkConfig.objects.filter(pk=link.pk).update(problem=link.problem, checked_at=link.checked_at)
    log.record(actor, Event.LINK_CHECKED, link=link.name, healthy=not link.problem)
    return Tried(link, rows, said)


def _check_name_is_free(actor: Actor, name: str) -> None:
    if actor.workspace.links.filter(name__iexact=name).exists():
        raise Invalid(f"There is a link named “{name}” already.", field="name")


def _check_kinds(from_kind: str, to_kind: str) -> None:
    for field, kind in (("from_kind", from_kind), ("to_kind", to_kind)):
        reserved = kind.lower() in (*links.KINDS, "member", "slack") and kind not in links.KINDS
        if reserved or not re.fullmatch(r"[\w.-]{1,100}", kind):
            raise Invalid(
                f"“{kind}” is no kind. Give one of {', '.join(links.KINDS)}, or an identity provider’s prefix.",
                field=field,
            )
    if {from_kind, to_kind} <= {*_TERMS, links.CONV} and {from_kind, to_kind} != {links.CONV}:
        raise Invalid(
            "One of the columns must say whose the other is: an address or an ID.", field="from_kind"
        )
