"""Keeping agents from writing to an owner while it is being erased.

A write that began before the erasure ended may carry what the agent read before it, so it is refused even
if it reaches the database afterwards.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from memory.errors import Refused
from memory.models import Fence, Workspace
from memory.store import waiting

EVERYONE = "*"
# Longer than any request can be in flight.
LINGER = timedelta(hours=1)
_LOCK_SPACE = 0x45585055


@transaction.atomic
def put_up(workspace: Workspace, reference: str, names: Iterable[str]) -> None:
    """On return, no write to these owners is under way, and none can start."""
    _lock(workspace, "pg_advisory_xact_lock")
    Fence.objects.filter(workspace=workspace, reference=reference).delete()
    pseudonyms = workspace.pseudonyms(names)
    fences = (Fence(workspace=workspace, reference=reference, pseudonym=each) for each in pseudonyms)
    Fence.objects.bulk_create(fences, batch_size=2000)


def lift(workspace: Workspace, reference: str) -> None:
    Fence.objects.filter(workspace=workspace, reference=reference).update(lifted_at=timezone.now())


def check(workspace: Workspace, names: Iterable[str], began: datetime) -> None:
    """Raises Refused if one of the owner's names is being erased. Call it first in a write's transaction."""
    waiting.for_a_write(workspace)
    _lock(workspace, "pg_advisory_xact_lock_shared")
    fences = Fence.objects.filter(workspace=workspace, pseudonym__in=workspace.pseudonyms([*names, EVERYONE]))
    if fences.filter(Q(lifted_at=None) | Q(lifted_at__gte=began)).exists():
        raise Refused("This memory is being erased. Read it again before writing.", code="erasing")


def expire() -> None:
    Fence.objects.filter(lifted_at__lt=timezone.now() - LINGER).delete()


def _lock(workspace: Workspace, function: str) -> None:
    if connection.vendor == "postgresql":  # SQLite's transactions are serial already.
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function}(%s, %s)", [_LOCK_SPACE, workspace.pk])
