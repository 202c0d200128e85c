"""What a receipt cannot say of itself: that the data has come back since, or that a task is still open."""

from collections import defaultdict
from typing import NamedTuple

from console.desk.models import Cause, ErasureRequest, ManualTask
from memory.models import Workspace


class LooseEnd(NamedTuple):
    what: str
    request: str  # The reference of the request whose page says more.


def by_request(workspace: Workspace) -> dict[str, list[LooseEnd]]:
    """By the reference of a closed request, which its erasure shares."""
    found = defaultdict(list)
    returned = ErasureRequest.objects.filter(workspace=workspace, cause=Cause.RETURNED).exclude(follows=None)
    for earlier, later in returned.order_by("pk").values_list("follows__reference", "reference"):
        found[earlier].append(LooseEnd("Data came back", later))
    tasks = ManualTask.objects.filter(workspace=workspace, closed_at=None, request__closed_at__isnull=False)
    for reference in set(tasks.values_list("request__reference", flat=True)):
        found[reference].append(LooseEnd("A task is still open", reference))
    return dict(found)
