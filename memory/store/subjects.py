"""From the IDs that someone gave to every name under which that person's data is filed."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Q

from memory.batching import batches
from memory.identity import identifiers
from memory.identity.links import Linked
from memory.identity.subject import Subject
from memory.models import Conversation, ExternalId, Member, Owner, Workspace
from memory.store import fast


def resolve(
    workspace: Workspace, ids: Iterable[str], once_theirs: Iterable[str] = (), linked: Linked | None = None
) -> Subject:
    """Add the other IDs of the same members, and their conversations.

    The IDs in `linked` count as if they were given.
    `once_theirs` has the owner keys of an earlier result, whose rows may have been deleted since. Each still
    counts unless it has passed to someone else, and never leads to an ID that was not known before.
    """
    asked, earlier = tuple(ids), set(once_theirs)
    linked = linked or Linked()
    given = {*asked, *linked.ids}
    shared = {identifiers.EMAIL + address for address in linked.shared}
    members = _members(workspace, (given - shared) | _spellings(workspace, given - shared))
    found = {*given, *(name for names in members.values() for name in names)}
    aliases = {value for value in earlier - found if not value.startswith(identifiers.CONVERSATION)}
    for pk, names in _members(workspace, aliases).items():
        if set(names[1:]) <= aliases:
            members[pk] = names
            found.update(names)
        else:
            aliases -= set(names)
    conversations: set[str] = set()
    for some in batches(members):
        # For a join, PostgreSQL plans by the average owner, and scans if a few own most rows.
        owners = list(Owner.objects.filter(member__in=some).values_list("pk", flat=True))
        theirs = Conversation.objects.filter(owner__in=owners).values_list("key")
        conversations.update(sys.intern(key) for (key,) in fast.rows(theirs))  # A listing shares these.
        earlier.update(Owner.objects.filter(heir__in=some).values_list("key", flat=True))
    for keys in batches(set(identifiers.suffixes(earlier, identifiers.CONVERSATION)) - conversations):
        taken = Conversation.objects.filter(workspace=workspace, key__in=keys).values_list("key", flat=True)
        conversations |= set(keys) - set(taken)
    in_order = sorted(found | aliases, key=lambda value: (not identifiers.is_external(value), value))
    named = {names[0]: sorted(names[1:]) for names in members.values()}
    contested = _contested(workspace, set(in_order))
    return Subject(tuple(in_order), frozenset(conversations), asked, named, contested, linked)


def _spellings(workspace: Workspace, ids: set[str]) -> set[str]:
    """The stored IDs that are one of these `email:` IDs, in any case or behind `user:`."""
    addresses = {identifiers.address_in(value) for value in ids if value.startswith(identifiers.EMAIL)} - {""}
    return {value for value in ids_like(workspace, addresses) if identifiers.address_in(value) in addresses}


def ids_like(workspace: Workspace, fragments: Iterable[str]) -> list[str]:
    """At least the external IDs that hold one of the fragments in any case. It reads every ID."""
    # SQLite ignores case in ASCII only.
    plain = {max(re.split(r"[^\0-\x7f]", fragment), key=len) for fragment in fragments}
    rows = ExternalId.objects.filter(workspace=workspace).values_list("value", flat=True)
    return [
        value
        for some in batches(plain, 200)
        for value in rows.filter(Q(*(("value__icontains", each) for each in some), _connector=Q.OR))
    ]


def _contested(workspace: Workspace, ids: set[str]) -> frozenset[str]:
    others = (
        value for value in ids if identifiers.is_external(value) and not value.startswith(identifiers.USER)
    )
    twins = {identifiers.USER + value for value in others} - ids
    taken = ExternalId.objects.filter(workspace=workspace, value__in=twins).values_list("value", flat=True)
    return frozenset(identifiers.suffixes(taken, identifiers.USER))


def _members(workspace: Workspace, ids: Iterable[str]) -> dict[int, list[str]]:
    """For each member that one of `ids` names: its key, then all of its external IDs."""
    members: dict[int, list[str]] = defaultdict(list)
    for some in batches(ids):
        found: set[int] = set()
        if values := [each for each in some if not each.startswith(identifiers.MEMBER)]:
            named = ExternalId.objects.filter(workspace=workspace, value__in=values)
            found.update(named.values_list("member_id", flat=True))
        if uuids := identifiers.suffixes(some, identifiers.MEMBER):
            found.update(
                Member.objects.filter(workspace=workspace, uuid__in=uuids).values_list("pk", flat=True)
            )
        if found <= members.keys():
            continue
        new = Member.objects.filter(pk__in=found - members.keys())
        for pk, uuid, value in new.values_list("pk", "uuid", "external_ids__value"):
            members[pk] = members[pk] or [identifiers.member_key(uuid)]
            members[pk] += [value] if value else []
    return dict(members)
