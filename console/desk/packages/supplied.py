"""What staff got by hand for a package, in the form of a source's answer."""

import base64
from collections.abc import Iterable, Sequence

from console.desk.models import Attachment, ErasureRequest, ManualTask, TaskKind
from memory.errors import NotFound
from memory.identity.subject import Subject
from memory.sources.abilities import WorkedByHand
from memory.sources.base import Item, Kind, Listing, Settings, Source, SourceError
from memory.sources.findings import Code, Finding
from memory.sources.holdings import Holding

ELSEWHERE = "other-systems"  # For a task that names no source.


class Supplied(Source):
    """The files on the tasks for one source. An item's `version` is its task's reference."""

    def __init__(self, name: str, label: str, tasks: list[ManualTask]) -> None:
        super().__init__(name, Settings(label=label))
        self._files = Attachment.objects.filter(task__in=tasks).select_related("task")
        self._done = all(task.state == "closed" for task in tasks) and bool(tasks)

    def check(self) -> None:
        """There is nothing to reach."""

    def find(self, subject: Subject) -> Listing:
        finding = Finding(Code.SUPPLIED if self._done else Code.MANUAL)
        return Listing(list(self.inventory()), findings=[finding])

    def inventory(self) -> Iterable[Item]:
        for file in self._files.defer("content"):
            yield Item(
                Kind.FILES, "", "", "", file.name, str(file.pk), file.size, version=file.task.reference
            )

    def read(self, item: Item) -> bytes:
        for file in self._files.filter(pk=item.handle):
            return base64.b64decode(file.content)
        raise NotFound("That file has been taken off its task.")

    def delete(self, items: Sequence[Item]) -> int:
        raise SourceError("Files are taken off on their task.")


def terms(request: ErasureRequest) -> list[object]:
    """Returns the supplied files and finished tasks, for a package's digest to cover."""
    tasks = request.tasks.filter(kind=TaskKind.SUPPLY, cancelled=False).order_by("pk", "attachments")
    rows = tasks.values_list("reference", "attachments", "closed_at")
    return [[task, file, bool(closed)] for task, file, closed in rows if file or closed]


def added_to(holdings: list[Holding], request: ErasureRequest, person: Subject) -> list[Holding]:
    """The files take the place of a source that is worked by hand, and stand beside any other."""
    tasks = list(request.tasks.filter(kind=TaskKind.SUPPLY, cancelled=False))
    by_hand = {one.source.name: one.source.label for one in holdings if isinstance(one.source, WorkedByHand)}
    supplied = [
        Supplied(name, by_hand[name], [one for one in tasks if one.source == name]) for name in by_hand
    ]
    if others := [task for task in tasks if task.source not in by_hand]:
        supplied.append(Supplied(ELSEWHERE, "our other systems", others))
    reached = [each for each in holdings if each.source.name not in by_hand]
    return [*reached, *(Holding(source, source.find(person)) for source in supplied)]
