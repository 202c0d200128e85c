"""Copies that are owed. Each protects its person's data until it is delivered, refused or cancelled."""

from collections import defaultdict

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


# Every look and every delete asks for these.
_keys = fast.built_once(lambda workspace: requests(workspace).order_by("pk").values_list("pk"))


def is_owed(request: ErasureRequest) -> bool:
    named = requests(request.workspace).filter(pk=request.pk, ids__value__isnull=False)
    return request.asks_for_copy and named.exists()


def targets(workspace: Workspace, **_: object) -> dict[str, Target]:
    """By reference. IDs that are not confirmed yet count too: in doubt, data is kept."""
    if not _keys(workspace.pk):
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
