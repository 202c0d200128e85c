"""Whether a request that awaits approval can be approved yet, by anyone."""

from console.desk.models import WORK, ErasureRequest, Package
from console.desk.packages import contents, owed
from console.desk.requests import clearing

UNCOLLECTED = (
    "The person also asked for a copy of their data. Erasure waits until an up-to-date package "
    "has been approved and downloaded."
)


def not_ready(request: ErasureRequest) -> str:
    """Returns what it waits for, or "" if nothing. It asks no source, so a fresh plan may still be refused."""
    if request.by_hand:
        if request.tasks.filter(closed_at=None).exists():
            return "Its tasks must be closed first."
        done = request.tasks.filter(kind=WORK[request.kind], cancelled=False).exists()
        return "" if done else "What they asked for was not done. Add a task for it, or reject the request."
    if contents.awaits_approval(request):
        package = contents.current(request)
        if package and package.state == Package.State.BUILDING:
            return "The package is still being built."
        return "" if package and package.available else "There is no up-to-date package."
    if waits_for_copy(request):
        return UNCOLLECTED
    return copy_owed_elsewhere(references) if (references := owed_elsewhere(request)) else ""


def owed_elsewhere(request: ErasureRequest) -> list[str]:
    """The other requests whose copy must be delivered before this one's submitted plan can run."""
    subjects = request.erasure.subjects.split() if request.erasure else []
    return [reference for reference in owing(request, subjects) if reference != request.reference]


def waits_for_copy(request: ErasureRequest) -> bool:
    """Whether its own package must be approved and downloaded first."""
    if not request.asks_for_copy or request.erasure_started:
        return False
    package = contents.current(request)
    return not (package and package.collected_at)


def owing(request: ErasureRequest, pseudonyms: list[str]) -> list[str]:
    """The references of the requests under which this person is owed a copy."""
    theirs = clearing.about(request.workspace, pseudonyms)
    waiting = owed.requests(request.workspace).filter(pk__in=theirs, ids__value__isnull=False)
    return sorted(set(waiting.values_list("reference", flat=True)))


def copy_owed_elsewhere(references: list[str]) -> str:
    return (
        f"A copy of this data is owed under {', '.join(references) or 'an access request'}. "
        "Erasure waits until that is delivered, refused or cancelled."
    )
