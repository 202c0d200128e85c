"""Copies that are owed. Each protects its person's data until it is delivered, refused or cancelled."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from django.db.models import OuterRef, Q, QuerySet, Subquery

from console.desk.models import UNDECIDED, ErasureRequest, Package, RequestId, RequestKind, State
from console.erasure.targets import Target
from memory.models import Workspace
from memory.store import fast


def requests(workspace: Workspace | int) -> QuerySet[ErasureRequest]:
    newest = Package.objects.filter(request=OuterRef("pk")).order_by("-pk").values("collected_at")[:1]
    asking = Q(kind=RequestKind.ACCESS, state__in=[*UNDECIDED, State.COMPLETED])
    asking |= Q(kind=RequestKind.BOTH, state__in=UNDECIDED)
    rows = ErasureRequest.objects.filter(asking, workspace=workspace)
    return rows.alias(delivered=Subquery(newest)).filter(delivered=None)


@lru_cache(maxsize=64)
def _query_for_one(workspace: int) -> tuple[str, Sequence[Any]]:
    """Every look and every delete asks whether any is owed, and building the query costs more than running it."""
    return requests(workspace).values_list("pk")[:1].query.sql_with_params()


def is_owed(request: ErasureRequest) -> bool:
    named = requests(request.workspace).filter(pk=request.pk, ids__value__isnull=False)
    return request.asks_for_copy and named.exists()


def targets(workspace: Workspace, **_: object) -> dict[str, Target]:
    """By reference. IDs that are not confirmed yet count too: in doubt, data is kept."""
    if not fast.prepared(*_query_for_one(workspace.pk)):
        return {}
    waiting = list(requests(workspace).values_list("pk", "reference", "known"))
    ids = defaultdict(list)
    named = RequestId.objects.filter(request__in=requests(workspace), value__isnull=False)
    for pk, value in named.values_list("request", "value"):
        ids[pk].append(value)
    return {
        reference: Target.load((known or {}) | {"ids": ids[pk]})
        for pk, reference, known in waiting
        if ids[pk]
    }
