"""Finding or making the owner that an ID names, and tying external IDs to the UUIDs in members.jsonl."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from memory import layout
from memory.batching import batches
from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Conversation, ExternalId, Member, MemoryFile, MemoryScope, Owner
from memory.store import content
from memory.store.importing import records
from memory.store.importing.job import BATCH_ROWS, Job, at


class MemberLine(NamedTuple):
    where: str
    uuid: UUID
    external_id: str | None


def load(job: Job, path: Path) -> Iterator[None]:
    """Stores the lines of a members.jsonl, and yields after each batch."""
    confirmed: set[UUID] = set()
    for batch in batches(map(_parse, records.read(path)), BATCH_ROWS):
        confirmed.update(line.uuid for line in batch if identifiers.is_made_up(line.uuid))
        _store(job, batch, confirmed)
        yield


def _parse(record: records.Record) -> MemberLine:
    with at(record.where):
        line = record.values
        if line.get("external_id"):
            line["external_id"] = records.text_of("external_id", record.spellings["external_id"])
        return MemberLine(record.where, *layout.parse_member(line))


def _store(job: Job, lines: list[MemberLine], confirmed: set[UUID]) -> None:
    """`confirmed` holds made-up UUIDs that the file itself uses, which makes them as good as real."""
    keys = {identifiers.member_key(line.uuid) for line in lines}
    fresh = _create_owners(job, sorted(keys - _find_owners(job, keys).keys()))
    named = ExternalId.objects.filter(workspace=job.workspace, value__in=[line.external_id for line in lines])
    holders = dict(named.values_list("value", "member__uuid"))
    uuids = {*holders.values(), *(line.uuid for line in lines)}
    involved = Member.objects.filter(workspace=job.workspace, uuid__in=uuids)
    members = {member.uuid: member for member in involved.select_related("owner")}
    ids: defaultdict[UUID, set[str]] = defaultdict(set)
    theirs = ExternalId.objects.filter(member__in=members.values())
    for uuid, value in theirs.values_list("member__uuid", "value"):
        ids[uuid].add(value)

    new = []
    for where, uuid, external_id in lines:
        if external_id is None or external_id in ids[uuid]:
            continue
        other = min(ids[uuid], default=None)
        if other and (identifiers.is_shared(external_id) or identifiers.is_shared(other)):
            raise Invalid(
                f"{where}: {external_id} and {other} cannot share the UUID {uuid}. "
                "A Slack ID names a channel, so it is always a member of its own."
            )
        holder = holders.get(external_id)
        if holder is None:
            new.append(ExternalId(workspace=job.workspace, member=members[uuid], value=external_id))
        elif identifiers.is_made_up(holder) and holder not in confirmed and len(ids[holder]) == 1:
            _merge_member(job, members[holder], members[uuid])
            # Someone who only gains their real UUID is not a new member.
            job.counts["members"] -= fresh.pop(identifiers.member_key(uuid), None) is not None
        else:
            raise Invalid(f"{where}: {external_id} already belongs to the member {holder}, not to {uuid}.")
        job.wrote(external_id, identifiers.member_key(uuid))
        holders[external_id] = uuid
        ids[uuid].add(external_id)
    job.counts["ids"] += len(ExternalId.objects.bulk_create(new))


def _merge_member(job: Job, stand_in: Member, real: Member) -> None:
    """Leave things as if members.jsonl had been imported before the data that made the stand-in."""
    conversations = Conversation.objects.filter(owner=stand_in.owner)
    conversations.filter(owner_key=stand_in.key).update(owner_key=real.key)
    conversations.update(owner=real.owner)
    for scope in stand_in.owner.scopes.all():
        if twin := real.owner.scopes.filter(project=scope.project, environment=scope.environment).first():
            _merge_scope(job, scope, twin, real.key)
    stand_in.owner.scopes.update(owner=real.owner)
    stand_in.external_ids.update(member=real)
    Owner.objects.filter(heir=stand_in).update(heir=real)
    stand_in.owner.delete()
    stand_in.delete()
    job.counts["merged"] += 1


def _merge_scope(job: Job, scope: MemoryScope, twin: MemoryScope, owner_key: str) -> None:
    for file in content.deferred(scope.files.all()).filter(path__in=twin.files.values("path")):
        other = content.deferred(twin.files.all()).get(path=file.path)
        older = min(other, file, key=lambda copy: copy.updated_at)
        if file.sha256 == other.sha256:
            MemoryFile.objects.filter(pk=older.pk).delete()
            continue
        # Only an erasure may destroy text, so the older version moves aside.
        aside = f"{file.path[: identifiers.MAX_PATH - 20]}.older-{older.sha256[:12]}"
        MemoryFile.objects.filter(pk=older.pk).update(path=aside)
        job.skip(
            f"{twin.environment}/{owner_key}/{file.path}",
            f"two IDs of this member each had the file, and the older one is now {aside}",
        )
    scope.files.update(scope=twin)
    scope.delete()


def owners_of(job: Job, named: Mapping[str, str]) -> dict[str, int]:
    """The owner's primary key for each ID. `named` says where each was read, in case --owner disagrees."""
    ids = {*named, job.owner} if job.owner else set(named)
    found = _find_owners(job, ids)
    found |= _create_owners(job, sorted(ids - found.keys()))
    for identifier, where in reversed(list(named.items())):
        if job.owner and found[identifier] != found[job.owner]:
            raise Invalid(
                f"{where}: This belongs to {identifier}, but --owner says {job.owner}. "
                "Import it without --owner."
            )
    return found


def _find_owners(job: Job, ids: Collection[str]) -> dict[str, int]:
    external = set(filter(identifiers.is_external, ids))
    by_id = ExternalId.objects.filter(workspace=job.workspace, value__in=external)
    by_key = Owner.objects.filter(workspace=job.workspace, key__in=set(ids) - external)
    return dict([*by_id.values_list("value", "member__owner"), *by_key.values_list("key", "pk")])


def _create_owners(job: Job, ids: Collection[str]) -> dict[str, int]:
    workspace = job.workspace
    members = {
        value: Member(workspace=workspace, uuid=_uuid_for(value))
        for value in ids
        if not value.startswith(identifiers.CONVERSATION)
    }
    Member.objects.bulk_create(members.values())
    external = ExternalId.objects.bulk_create(
        ExternalId(workspace=workspace, member=members[value], value=value)
        for value in filter(identifiers.is_external, ids)
    )
    made = Owner.objects.bulk_create(
        Owner(workspace=workspace, member=member, key=member.key if member else value)
        for value, member in zip(ids, map(members.get, ids), strict=True)
    )
    job.counts.update(members=len(members), ids=len(external))
    return {value: owner.pk for value, owner in zip(ids, made, strict=True)}


def _uuid_for(value: str) -> UUID:
    external = identifiers.is_external(value)
    return identifiers.made_up_uuid() if external else UUID(value.removeprefix(identifiers.MEMBER))
