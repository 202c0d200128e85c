"""Tying external IDs to the UUIDs that members.jsonl gives them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from memory import layout
from memory.batching import batches
from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Conversation, ExternalId, Member, MemoryFile, MemoryScope, Owner
from memory.store.importing import owners, records
from memory.store.importing.job import BATCH_ROWS, Job, at


class Tie(NamedTuple):
    where: str
    uuid: UUID
    external_id: str | None


def load(job: Job, path: Path) -> Iterator[None]:
    """Yields after each batch."""
    confirmed: set[UUID] = set()
    for batch in batches(map(_parse, records.read(path)), BATCH_ROWS):
        confirmed.update(tie.uuid for tie in batch if identifiers.is_made_up(tie.uuid))
        _store(job, batch, confirmed)
        yield


def _parse(record: records.Record) -> Tie:
    with at(record.where):
        line = record.values
        if line.get("external_id"):
            line["external_id"] = record.text("external_id")
        return Tie(record.where, *layout.parse_member(line))


def _store(job: Job, ties: list[Tie], confirmed: set[UUID]) -> None:
    """`confirmed` holds made-up UUIDs that the file itself uses, which makes them as good as real."""
    keys = {identifiers.member_key(tie.uuid) for tie in ties}
    fresh = owners.create(job, sorted(keys - owners.find(job, keys).keys()))
    rows = ExternalId.objects.filter(workspace=job.workspace)
    holders = dict(
        rows.filter(value__in=[tie.external_id for tie in ties]).values_list("value", "member__uuid")
    )
    involved = Member.objects.filter(
        workspace=job.workspace, uuid__in={*holders.values(), *(tie.uuid for tie in ties)}
    )
    members = {member.uuid: member for member in involved.select_related("owner")}
    ids: defaultdict[UUID, set[str]] = defaultdict(set)
    for uuid, value in ExternalId.objects.filter(member__in=members.values()).values_list(
        "member__uuid", "value"
    ):
        ids[uuid].add(value)

    new = []
    for where, uuid, external_id in ties:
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
            _fold(job, members[holder], members[uuid])
            # Someone who only gains their real UUID is not a new member.
            job.counts["members"] -= fresh.pop(identifiers.member_key(uuid), None) is not None
        else:
            raise Invalid(f"{where}: {external_id} already belongs to the member {holder}, not to {uuid}.")
        job.wrote(external_id, identifiers.member_key(uuid))
        holders[external_id] = uuid
        ids[uuid].add(external_id)
    job.counts["ids"] += len(ExternalId.objects.bulk_create(new))


def _fold(job: Job, stand_in: Member, real: Member) -> None:
    """Leave things as if members.jsonl had been imported before the data that made the stand-in."""
    conversations = Conversation.objects.filter(owner=stand_in.owner)
    conversations.filter(owner_key=stand_in.key).update(owner_key=real.key)
    conversations.update(owner=real.owner)
    for scope in stand_in.owner.scopes.all():
        if twin := real.owner.scopes.filter(project=scope.project, environment=scope.environment).first():
            _fold_scope(job, scope, twin, real.key)
    stand_in.owner.scopes.update(owner=real.owner)
    stand_in.external_ids.update(member=real)
    Owner.objects.filter(heir=stand_in).update(heir=real)
    stand_in.owner.delete()
    stand_in.delete()
    job.counts["merged"] += 1


def _fold_scope(job: Job, scope: MemoryScope, twin: MemoryScope, owner_key: str) -> None:
    for file in scope.files.defer("content").filter(path__in=twin.files.values("path")):
        other = twin.files.defer("content").get(path=file.path)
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
