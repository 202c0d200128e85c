"""From the IDs that someone gave to every name under which that person's data is filed."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from memory.batching import batches
from memory.identity import identifiers
from memory.models import Conversation, ExternalId, Member, Owner, Workspace
from memory.store import fast


@dataclass(frozen=True)
class Subject:
    """One person."""

    # External IDs, `member:<uuid>` keys, and any `conv:<id>` that was asked for by name.
    ids: tuple[str, ...]
    # IDs of conversations known to be theirs, whose `conv:` memory is therefore theirs too.
    conversations: frozenset[str] = frozenset()
    asked: tuple[str, ...] = ()  # Those of `ids` that someone gave.
    members: dict[str, list[str]] = field(default_factory=dict)  # The external IDs of each member's key.

    @property
    def owners(self) -> set[str]:
        return {*self.ids, *map(identifiers.conversation_key, self.conversations)}

    @property
    def external_ids(self) -> list[str]:
        return [value for value in self.ids if identifiers.is_external(value)]


def resolve(workspace: Workspace, ids: Iterable[str], once_theirs: Iterable[str] = ()) -> Subject:
    """Add the other IDs of the same members, and their conversations.

    `once_theirs` has the owner keys of an earlier result, whose rows may have been deleted since. Each still
    counts unless it has passed to someone else, and never leads to an ID that was not known before.
    """
    asked, earlier = tuple(ids), set(once_theirs)
    members = _members(workspace, asked)
    found = {*asked, *(name for names in members.values() for name in names)}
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
    return Subject(tuple(in_order), frozenset(conversations), asked, named)


def _members(workspace: Workspace, ids: Iterable[str]) -> dict[int, list[str]]:
    """For each member that one of `ids` names: its key, then all of its external IDs."""
    members: dict[int, list[str]] = defaultdict(list)
    for some in batches(ids):
        named = ExternalId.objects.filter(workspace=workspace, value__in=some).values_list("member_id")
        uuids = identifiers.suffixes(some, identifiers.MEMBER)
        keyed = Member.objects.filter(workspace=workspace, uuid__in=uuids).values_list("pk")
        new = Member.objects.filter(pk__in=[pk for (pk,) in named.union(keyed) if pk not in members])
        for pk, uuid, value in new.values_list("pk", "uuid", "external_ids__value"):
            members[pk] = members[pk] or [identifiers.member_key(uuid)]
            members[pk] += [value] if value else []
    return dict(members)
