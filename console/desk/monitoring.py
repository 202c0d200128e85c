"""Whether the console's parts are alive, and the numbers that an operator watches."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db import DatabaseError, InterfaceError
from django.db.models import Count
from django.utils import timezone

from console.desk.models import CLOSED, UNFINISHED, ErasureRequest, Pulse, State
from console.erasure.models import Erasure
from memory.models import SourceConfig, Workspace

SILENCE = timedelta(seconds=60)
PARTS = ("worker", "scheduler")


def beat(part: str) -> None:
    Pulse.objects.update_or_create({"at": timezone.now()}, part=part)


def alive() -> dict[str, bool]:
    try:
        heard = set(Pulse.objects.filter(at__gte=timezone.now() - SILENCE).values_list("part", flat=True))
    except (DatabaseError, InterfaceError):
        return dict.fromkeys(["database", *PARTS], False)
    return {"database": True} | {part: part in heard for part in PARTS}


def last_heard() -> dict[str, datetime]:
    return dict(Pulse.objects.values_list("part", "at"))


def gauges() -> Iterator[tuple[str, list[str], float]]:
    """Each figure's name, the values of its labels, and its value."""
    under_way = Erasure.objects.filter(
        state__in=[Erasure.State.RUNNING, Erasure.State.ERASED, Erasure.State.CLEARED]
    )
    for workspace in Workspace.objects.filter(deleted_at=None):
        unfinished = ErasureRequest.objects.filter(UNFINISHED, workspace=workspace)
        counts = dict(unfinished.values_list("state").annotate(Count("pk")))
        for state in (each for each in State.values if each not in CLOSED):
            yield "requests", [workspace.name, state], counts.get(state, 0)
        yield "requests_overdue", [workspace.name], unfinished.filter(due__lt=workspace.today()).count()
        yield "queue_depth", [workspace.name], under_way.filter(workspace=workspace).count()
        yield (
            "sources_failed",
            [workspace.name],
            SourceConfig.objects.filter(workspace=workspace).exclude(problem="").count(),
        )
