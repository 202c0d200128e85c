"""Whose an item is, by every name, so that the log's entry about it turns up in that person's history."""

from collections.abc import Collection

from memory.batching import batches
from memory.identity import identifiers, uuids
from memory.identity.links import Walk
from memory.identity.names import owner_of
from memory.models import Conversation, ExternalId, Owner, Workspace
from memory.sources.base import Item, Source
from memory.sources.linking import links_of


def pseudonyms(
    workspace: Workspace, source: Source, items: Collection[Item], *, follow_links: bool = False
) -> list[str]:
    """Returns the pseudonyms of the items' owners. With `follow_links`, no transaction may be open."""
    owners = {item.owner for item in items} | {owner_of(name) for item in items for name in item.named}
    loose = {item.conversation for item in items if identifiers.kind_of(item.owner) in ("", "conv")} - {""}
    if follow_links and loose:
        owners.update(*Walk(links_of(workspace)).owners(loose, source.name).values())
    if not source.local:
        owners.update(*source.names(set(owners)).values())
    return workspace.pseudonyms(in_own_store(workspace, {each for each in owners if ":" in each}))


def in_own_store(workspace: Workspace, owners: set[str]) -> set[str]:
    """Returns these owners, the member behind each `conv:` owner, and each member's external IDs."""
    found = set(owners)
    for keys in batches(each for each in owners if each.startswith(identifiers.CONVERSATION)):
        names = identifiers.suffixes(keys, identifiers.CONVERSATION)
        conversations = Conversation.objects.filter(workspace=workspace, key__in=names)
        found.update(conversations.values_list("owner__key", flat=True))
        inherited = Owner.objects.filter(workspace=workspace, key__in=keys, heir__isnull=False)
        found.update(inherited.values_list("heir__owner__key", flat=True))
    for some in batches(identifiers.suffixes(found, identifiers.MEMBER)):
        valid = list(filter(identifiers.UUID_FORM.fullmatch, some))
        theirs = ExternalId.objects.filter(member__workspace=workspace, member__uuid__in=valid)
        found.update(theirs.values_list("value", flat=True))
    found.update(*[uuids.spellings(each) for each in found if identifiers.is_external(each)])
    return found | {identifiers.EMAIL + address for address in map(identifiers.address_in, found) if address}
