"""Listing the built-in store for programs: members, files and conversations."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Concat, StrIndex

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.people import content, lookups
from memory.errors import Invalid, NotFound
from memory.identity import identifiers
from memory.models import Conversation, Member, MemoryFile, MemoryScope, Owner, Workspace
from memory.sources.base import Kind
from memory.sources.holdings import referrer
from memory.sources.kinds.builtin import Builtin
from memory.store import fast
from memory.store.content import deferred
from memory.store.subjects import resolve

MEMORY = "memory"
MAX_FRAGMENT = 1200  # Longer than any file's full name.
_MEMBER_KEY = re.compile(r"member:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class Filters:
    """None leaves a filter out. An empty value is an error, so that an unset variable cannot list everyone."""

    owner_key: str | None = None
    external_id: str | None = None
    project: str | None = None
    environment: str | None = None
    agent: str | None = None
    updated_before: datetime | None = None

    @property
    def owner(self) -> str | None:
        if self.external_id is None:
            return None if self.owner_key is None else identifiers.parse_id(self.owner_key)
        if self.owner_key is not None:
            raise Invalid("Give owner_key or external_id, not both.")
        value = identifiers.parse_id(self.external_id)
        if not identifiers.is_external(value):
            raise Invalid(
                f"“{self.external_id}” is not an external ID. If a user’s ID is a UUID, put user: before it."
            )
        return value

    def narrowed(self, scope: str = "") -> Q:
        """Returns every filter but the owner. `scope` is the path from a row to its project and environment."""
        names = {"project": self.project, "environment": self.environment, "agent": self.agent}
        wanted: dict[str, Any] = {
            scope + what: identifiers.check_name(name, what)
            for what, name in names.items()
            if name is not None
        }
        if self.updated_before:
            wanted["updated_at__lt"] = self.updated_before
        return Q(**wanted)


@action(May.USE_STORE, "listings.members", "List members")
def members(*, actor: Actor, external_id: str | None = None) -> QuerySet[Member]:
    rows = Member.objects.filter(workspace=actor.workspace)
    if named := Filters(external_id=external_id).owner:
        rows = rows.filter(external_ids__value=named)
    _record(actor, "members", named)
    return rows.prefetch_related("external_ids")


@action(May.USE_STORE, "listings.files", "List files")
def files(
    *, actor: Actor, filters: Filters, category: str = MEMORY, name_contains: str | None = None
) -> QuerySet[MemoryFile]:
    """Files without their content. A member's include the `conv:` memory of their conversations."""
    rows = MemoryFile.objects.filter(filters.narrowed("scope__"), scope__owner__workspace=actor.workspace)
    if named := filters.owner:
        # In two steps: with no statistics on IDs, PostgreSQL would read every file to join them.
        scopes = MemoryScope.objects.filter(owner__in=_owners(actor.workspace, named))
        rows = rows.filter(scope__in=fast.among(scopes.values_list("pk", flat=True)))
    if name_contains is not None:
        if not name_contains or len(name_contains) > MAX_FRAGMENT or "\x00" in name_contains:
            raise Invalid(f"name_contains takes 1 to {MAX_FRAGMENT:,} characters, none of them U+0000.")
        parts = Value(f"{MEMORY}/"), "scope__environment", Value("/"), "scope__owner__key", Value("/"), "path"
        # Not `contains`, which ignores case on SQLite.
        position = StrIndex(Concat(*parts, output_field=TextField()), Value(name_contains))
        rows = rows.alias(position=position).filter(position__gt=0)
        named = named or next(iter(_MEMBER_KEY.findall(name_contains)), None)
    _record(actor, "files", named)
    return deferred(rows.select_related("scope__owner")) if category == MEMORY else rows.none()


def full_name(file: MemoryFile) -> str:
    return f"{MEMORY}/{file.scope.environment}/{file.scope.owner.key}/{file.path}"


@action(May.USE_STORE, "listings.conversations", "List conversations")
def conversations(*, actor: Actor, filters: Filters) -> QuerySet[Conversation]:
    """Conversations without their messages."""
    rows = _conversations(actor.workspace, filters.owner).filter(filters.narrowed())
    _record(actor, "conversations", filters.owner)
    return deferred(rows.select_related("owner"))


@action(May.USE_STORE, "listings.export", "Download conversations")
def export(
    *, actor: Actor, filters: Filters, conversation_ids: Collection[str] = (), basis: str | None = None
) -> content.ConversationExport:
    """One owner's conversations, or those of them that are named. Restricted ones need a basis."""
    workspace, named = actor.workspace, filters.owner
    if named is None:
        raise Invalid("An export is one owner’s. Give owner_key or external_id.")
    wanted = set(map(identifiers.check_conversation_id, conversation_ids))
    keys = set(_conversations(workspace, named).filter(filters.narrowed()).values_list("key", flat=True))
    person = lookups.look_up(actor=actor, ids=[named])
    if missing := sorted(wanted - keys):
        raise NotFound(f"That owner has no conversation “{missing[0]}” within these filters.")
    if basis is not None:
        person = lookups.record_basis(actor=actor, person=person, basis=basis)
    store, keys = Builtin(workspace), wanted or keys
    items = [i for i in store.find(person.subject).items if i.kind == Kind.CONVERSATIONS and i.name in keys]
    refer = referrer(workspace, store.name)
    refs = [refer(item) for item in items if person.basis or not item.restricted]
    withheld = len(items) - len(refs)
    _record(actor, "export", named, withheld=withheld)
    if not refs:
        return content.ConversationExport(0, 0, [], iter(()), withheld)
    return replace(content.export(actor=actor, person=person, refs=refs, source="builtin"), withheld=withheld)


def _members(workspace: Workspace, named: str) -> QuerySet[Member]:
    rows = Member.objects.filter(workspace=workspace)
    if identifiers.is_external(named):
        return rows.filter(external_ids__value=named)
    return rows.filter(owner__key=named)


def _conversations(workspace: Workspace, named: str | None) -> QuerySet[Conversation]:
    rows = Conversation.objects.filter(workspace=workspace)
    if named is None:
        return rows
    if named.startswith(identifiers.CONVERSATION):
        return rows.filter(key=named.removeprefix(identifiers.CONVERSATION))
    return rows.filter(owner__member__in=_members(workspace, named))


def _owners(workspace: Workspace, named: str) -> QuerySet[Owner]:
    """The owners that `resolve` gives, as a subquery: a member can have more than a statement can name."""

    def keys(rows: QuerySet[Conversation]) -> QuerySet[Conversation, Any]:
        return rows.values(owns=Concat(Value(identifiers.CONVERSATION), "key", output_field=TextField()))

    rows, member = Owner.objects.filter(workspace=workspace), _members(workspace, named)
    if named.startswith(identifiers.CONVERSATION):
        return rows.filter(key=named)
    inherited = Q(heir__in=member) & ~Q(key__in=keys(_conversations(workspace, None)))
    return rows.filter(Q(member__in=member) | Q(key__in=keys(_conversations(workspace, named))) | inherited)


def _record(actor: Actor, listing: str, named: str | None, **details: int) -> None:
    subjects = actor.workspace.pseudonyms(resolve(actor.workspace, [named]).ids) if named else []
    log.record(actor, Event.STORE_LISTED, reference="", subjects=subjects, listing=listing, **details)
