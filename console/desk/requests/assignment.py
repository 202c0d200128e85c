"""Sharing the desk's work: who has a request, notes for colleagues, and narrowing the queue."""

from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet, TextChoices

from console.accounts.models import Membership, Staff
from console.accounts.roles import PERMISSIONS, May
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.laws import LAWS
from console.desk.models import UNFINISHED, ErasureRequest, ManualTask
from console.desk.notifications import handovers
from console.desk.requests import actions, workflow
from console.desk.requests.workflow import changes
from memory.errors import Invalid
from memory.models import Workspace

ME, NOBODY = "me", "nobody"
SOON = timedelta(days=7)
_ACKNOWLEDGED = [regime for regime, law in LAWS.items() if law.acknowledge_in]
_EXTENDABLE = [regime for regime, law in LAWS.items() if law.extended_period]
_WORKING = [role for role, may in PERMISSIONS.items() if May.WORK_REQUESTS in may]


class Due(TextChoices):
    OVERDUE = "overdue", "Overdue"
    LATE = "late", "Late, or answered late"
    SOON = "soon", "Due within 7 days"
    ACKNOWLEDGEMENT = "acknowledgement", "Acknowledgement due"
    EXTENSION = "extension", "Extension window closing"


def colleagues(workspace: Workspace) -> QuerySet[Staff]:
    """Everyone who has, or once had, a role here."""
    return Staff.objects.filter(memberships__workspace=workspace).order_by("username")


def workers(workspace: Workspace) -> QuerySet[Staff]:
    """Those who can be given work now."""
    able = Membership.objects.filter(workspace=workspace, active=True, role__in=_WORKING)
    return Staff.objects.filter(is_active=True, memberships__in=able).order_by("username")


def choices(staff: QuerySet[Staff]) -> list[tuple[str, str]]:
    """Each with a name that `worker` and `narrow` take, even for someone who is called “me”."""
    return [
        (each.actor_name if each.username in (ME, NOBODY) else each.username, each.username) for each in staff
    ]


def worker(actor: Actor, name: str, field: str) -> Staff | None:
    why = "is not an active support worker, officer or admin of this workspace"
    return _named(actor, workers(actor.workspace), name, why, field)


@changes(actions.ASSIGN, "teamwork.assign")
def assign(*, actor: Actor, request: ErasureRequest, assignee: str) -> None:
    """Give the request to a name, `me` or `nobody`. That makes nobody an author of its plan."""
    chosen = worker(actor, assignee, "assignee")
    if chosen != request.assignee:
        request.assignee = chosen
        request.save(update_fields=["assignee"])
        workflow.record(actor, request, Event.ASSIGNED, staff=chosen.username if chosen else "")
        handovers.assigned(actor, request)


def take_back(*, actor: Actor, staff: Staff, **_: Any) -> None:
    """Someone who can no longer work here keeps no unfinished request or open task."""
    if workers(actor.workspace).filter(pk=staff.pk).exists():
        return
    for request in actor.workspace.erasurerequest_set.filter(UNFINISHED, assignee=staff):
        request.assignee = None
        request.save(update_fields=["assignee"])
        workflow.record(actor, request, Event.ASSIGNED, staff="")
    for task in ManualTask.objects.filter(workspace=actor.workspace, owner=staff, closed_at=None):
        task.owner = None
        task.save(update_fields=["owner"])
        workflow.record(
            actor, task.request, Event.TASK_CHANGED, task=task.reference, staff="", due=task.due.isoformat()
        )


@changes(actions.ADD_NOTE, "teamwork.add_note")
def add_note(*, actor: Actor, request: ErasureRequest, text: str) -> None:
    if not text.strip():
        raise Invalid("The note is empty.", field="text")
    workflow.note(actor, request, text)
    workflow.record(actor, request, Event.NOTE_ADDED)


def narrow(
    actor: Actor, rows: QuerySet[Any], *, who: str = "", due: str = "", field: str = "assignee"
) -> QuerySet[Any]:
    """Requests or tasks, by whose they are and what is due."""
    if who:
        why = "is not on this workspace’s staff"
        rows = rows.filter(**{field: _named(actor, colleagues(actor.workspace), who, why, field)})
    if not due:
        return rows
    if rows.model is not ErasureRequest and due in (Due.ACKNOWLEDGEMENT, Due.EXTENSION):
        return rows.none()
    today = actor.workspace.today()
    if due == Due.LATE and rows.model is ErasureRequest:
        return rows.filter(pk__in=_late(actor.workspace))
    # Once there is a result, the final reply takes the place of an acknowledgement or an extension.
    soon, asked = Q(due__range=(today, today + SOON)), Q(cause="", closed_at=None)
    conditions = {
        Due.OVERDUE: Q(due__lt=today),
        Due.LATE: Q(due__lt=today),
        Due.SOON: soon,
        Due.ACKNOWLEDGEMENT: asked & Q(regime__in=_ACKNOWLEDGED, acknowledged_on=None),
        Due.EXTENSION: asked & soon & Q(regime__in=_EXTENDABLE, extension_told_on=None),
    }
    return rows.filter(
        conditions[Due(due)], UNFINISHED if rows.model is ErasureRequest else Q(closed_at=None)
    )


def _late(workspace: Workspace) -> list[int]:
    past = workspace.erasurerequest_set.filter(due__lt=workspace.today())
    dated = past.only("workspace", "state", "due", "closed_at", "answered_on", "reply_owed")
    return [each.pk for each in dated.iterator() if each.days_late]


def _named(actor: Actor, among: QuerySet[Staff], name: str, why: str, field: str) -> Staff | None:
    name = "".join(filter(str.isprintable, name)).strip()
    if name == NOBODY:
        return None
    if name == ME and actor.staff_id is None:
        raise Invalid("“me” means a staff member. Give a name, or use --as.", field=field)
    found = among.filter(username=(actor.name if name == ME else name).removeprefix("staff:")).first()
    if found is None:
        raise Invalid(f"“{name}” {why}.", field=field)
    return found
