"""From the IDs that someone gave to every name under which that person's data is filed."""

from collections.abc import Iterable
from dataclasses import dataclass

from memory import identifiers
from memory.batching import batches
from memory.models import Conversation, ExternalId, Member, Workspace


@dataclass(frozen=True)
class Subject:
    """One person."""

    # External IDs, `member:<uuid>` keys, and any `conv:<id>` that was asked for by name.
    ids: tuple[str, ...]
    # IDs of conversations known to be theirs, whose `conv:` memory is therefore theirs too.
    conversations: frozenset[str] = frozenset()

    @property
    def owners(self) -> set[str]:
        return {*self.ids, *map(identifiers.conversation_key, self.conversations)}

    @property
    def external_ids(self) -> list[str]:
        return [value for value in self.ids if identifiers.is_external(value)]


def resolve(workspace: Workspace, ids: Iterable[str], once_theirs: Iterable[str] = ()) -> Subject:
    """Add the other IDs of the same members, and their conversations.

    `once_theirs` names conversations that may have been deleted since. Each still counts, unless someone
    else's conversation now has its ID.
    """
    found = set(ids)
    conversations: set[str] = set()
    for some in batches(sorted(found)):
        named = ExternalId.objects.filter(workspace=workspace, value__in=some).values_list("member_id")
        keyed = Member.objects.filter(
            workspace=workspace, uuid__in=identifiers.suffixes(some, identifiers.MEMBER)
        ).values_list("pk")
        members = [pk for (pk,) in named.union(keyed)]
        for uuid, value in Member.objects.filter(pk__in=members).values_list("uuid", "external_ids__value"):
            found |= {identifiers.member_key(uuid), value or identifiers.member_key(uuid)}
        conversations.update(
            Conversation.objects.filter(owner__member__in=members).values_list("key", flat=True)
        )
    for some in batches(set(once_theirs) - conversations):
        taken = Conversation.objects.filter(workspace=workspace, key__in=some).values_list("key", flat=True)
        conversations |= set(some) - set(taken)
    in_order = sorted(found, key=lambda value: (not identifiers.is_external(value), value))
    return Subject(tuple(in_order), frozenset(conversations))
