"""Files that staff get by hand for an access request. They are stored encrypted, and go into its package."""

import base64
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from console.accounts.guard import action
from console.accounts.roles import May
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import Attachment, ManualTask, TaskKind
from console.desk.requests import actions, manual_tasks, workflow
from memory.errors import Invalid, NotFound, Refused, TooLarge
from memory.identity import identifiers

MAX_BYTES = 25 * 2**20
MAX_FILES = 20
TOO_LARGE = f"A file can be at most {MAX_BYTES // 2**20} MB."


def takes_files(task: ManualTask) -> bool:
    request = task.request
    undecided = request.state in actions.EDIT_PACKAGE.states and not request.erasure_started
    return task.kind == TaskKind.SUPPLY and not task.closed_at and undecided


def listed(task: ManualTask) -> Sequence[Attachment]:
    return list(task.attachments.defer("content"))


@action(May.LOOK_UP, "attachments.add", "Attach a file to a task")
def add(*, actor: Actor, task: ManualTask, name: str, content: bytes) -> None:
    """One with the same name is replaced."""
    if len(content) > MAX_BYTES:
        raise TooLarge(TOO_LARGE, field="file")
    if not content:
        raise Invalid("The file is empty.", field="file")
    name = identifiers.check_text(name, "file’s name", 255)
    with manual_tasks.changing(actor, task):
        _expect_files(task)
        others = [each.pk for each in listed(task) if each.name != name]
        if len(others) >= MAX_FILES:
            raise Invalid(f"A task takes at most {MAX_FILES} files. Put them in a ZIP.", field="file")
        task.attachments.exclude(pk__in=others).defer("content").delete()
        task.attachments.create(name=name, content=base64.b64encode(content).decode(), size=len(content))
        workflow.record(actor, task.request, Event.TASK_FILE_ADDED, task=task.reference, size=len(content))


@action(May.LOOK_UP, "attachments.remove", "Take a file off a task")
def remove(*, actor: Actor, task: ManualTask, pk: int) -> None:
    with manual_tasks.changing(actor, task):
        _expect_files(task)
        _find(task, pk).delete()
        workflow.record(actor, task.request, Event.TASK_FILE_REMOVED, task=task.reference)


@action(May.LOOK_UP, "attachments.download", "Download a task’s file")
def download(*, actor: Actor, task: ManualTask, pk: int) -> tuple[str, bytes]:
    found = _find(task, pk)
    workflow.record(actor, task.request, Event.TASK_FILE_TAKEN, task=task.reference)
    return found.name, base64.b64decode(found.content)


def expire() -> None:
    """They are kept for as long as a package, in case that must be built again."""
    limit = timezone.now() - timedelta(days=settings.PACKAGE_DAYS)
    Attachment.objects.filter(task__request__closed_at__lt=limit).delete()


def _expect_files(task: ManualTask) -> None:
    if task.kind != TaskKind.SUPPLY:
        raise Invalid("Only a task to get a copy of the person’s data takes a file.")
    if not takes_files(task):
        raise Refused(
            "The request has been approved without this file. A further copy needs a new request.",
            code="wrong_state",
        )


def _find(task: ManualTask, pk: int) -> Attachment:
    found = task.attachments.filter(pk=pk).first()
    if found is None:
        raise NotFound("That file is not on this task.")
    return found
