"""Finding the owner that an ID names, and making the ones that are new."""

import secrets
from collections.abc import Collection, Mapping
from uuid import UUID

from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import ExternalId, Member, Owner
from memory.store.importing.job import Job


def made_up_uuid() -> UUID:
    """For a member known only by an external ID: version 8, as xxxxxxxx-xxxx-8000-8000-xxxxxxxxxxxx."""
    return UUID(secrets.token_hex(6) + identifiers.MADE_UP + secrets.token_hex(6))


def resolve(job: Job, named: Mapping[str, str]) -> dict[str, int]:
    """The owner's primary key for each ID. `named` says where each was read, in case --owner disagrees."""
    ids = {*named, job.owner} if job.owner else set(named)
    found = find(job, ids)
    found |= create(job, sorted(ids - found.keys()))
    for identifier, where in reversed(list(named.items())):
        if job.owner and found[identifier] != found[job.owner]:
            raise Invalid(
                f"{where}: This belongs to {identifier}, but --owner says {job.owner}. "
                "Import it without --owner."
            )
    return found


def find(job: Job, ids: Collection[str]) -> dict[str, int]:
    external = set(filter(identifiers.is_external, ids))
    by_id = ExternalId.objects.filter(workspace=job.workspace, value__in=external)
    by_key = Owner.objects.filter(workspace=job.workspace, key__in=set(ids) - external)
    return dict([*by_id.values_list("value", "member__owner"), *by_key.values_list("key", "pk")])


def create(job: Job, ids: Collection[str]) -> dict[str, int]:
    workspace = job.workspace
    members = {
        value: Member(
            workspace=workspace,
            uuid=made_up_uuid()
            if identifiers.is_external(value)
            else UUID(value.removeprefix(identifiers.MEMBER)),
        )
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
