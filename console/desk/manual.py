"""Manual tasks: what a person must do because Expunge cannot, such as asking a vendor to delete."""

from datetime import date

from django.db.models import QuerySet
from django.utils import timezone

from console.accounts.guard import action, require
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.desk import teamwork, workflow
from console.desk.models import ErasureRequest, ManualTask, TaskKind
from console.erasure import attesting, references
from console.erasure.models import Result
from console.erasure.targets import Target
from memory.errors import Invalid, NotFound, Refused
from memory.identity import identifiers
from memory.sources import registry

MAX_REFERENCE = 100


@action(May.READ_REQUESTS)
def listed(*, actor: Actor, closed: bool = False) -> QuerySet[ManualTask]:
    """The open tasks, or all of them, soonest due first."""
    log.record(actor, Event.TASKS_LISTED)
    return every(actor) if closed else every(actor).filter(closed_at=None)


def every(actor: Actor) -> QuerySet[ManualTask]:
    """For a page that logs its own reading."""
    return actor.workspace.manualtask_set.select_related("request", "owner").order_by("due", "pk")


@action(May.READ_REQUESTS)
def get(*, actor: Actor, reference: str) -> ManualTask:
    task = every(actor).filter(reference=references.typed(reference)).first()
    if task is None:
        raise NotFound(f"There is no task {reference} in this workspace.")
    return task


@action(May.WORK_REQUESTS)
def add(
    *,
    actor: Actor,
    request: ErasureRequest,
    kind: str,
    description: str,
    source: str = "",
    owner: str = "",
    due: date | None = None,
    vendor_reference: str = "",
) -> ManualTask:
    """By default the task is the actor's, and is due with its request."""
    if kind not in TaskKind.values:
        raise Invalid(f"The kind must be one of: {', '.join(TaskKind.values)}.", field="kind")
    if not (description := identifiers.check_text(description, "description", workflow.MAX_NOTE)):
        raise Invalid("Say what must be done.", field="description")
    if source and kind != TaskKind.DELETE:
        raise Invalid("Only a task to delete names a source.", field="source")
    if source and source not in (names := sources(request)):
        raise Invalid(f"The source must be one of: {', '.join(names)}.", field="source")
    if due and due < actor.workspace.today():
        raise Invalid("The due date must be today or later.", field="due")
    with workflow.locked(actor, request):
        return _open(
            actor,
            request,
            kind=kind,
            source=source,
            description=description,
            owner=teamwork.worker(
                actor, owner or (teamwork.ME if actor.staff_id else teamwork.NOBODY), "owner"
            ),
            due=due or max(request.due, actor.workspace.today()),
            vendor_reference=_checked(vendor_reference, request),
        )


def raise_for_unsupported(request: ErasureRequest) -> None:
    """In the transaction that completes the request."""
    if request.erasure is None:
        return
    raised = request.tasks.filter(automatic=True).values("source")
    for row in request.erasure.results.filter(result=Result.UNSUPPORTED).exclude(name__in=raised):
        able = teamwork.workers(request.workspace)
        owner = next(
            (each for each in able if each == request.assignee),
            next((each for each in able if each.actor_name == request.opened_by), None),
        )
        fields = {"kind": TaskKind.DELETE, "source": row.name, "owner": owner, "due": request.due}
        _open(Actor.system(request.workspace), request, automatic=True, **fields)


@action(May.WORK_REQUESTS)
def close(*, actor: Actor, task: ManualTask, vendor_reference: str = "") -> bool:
    """Record that it is done. Gives whether that attested a source, and so issued a further receipt."""
    request = task.request
    with workflow.locked(actor, request):
        task.refresh_from_db()
        if task.closed_at:
            raise Refused(f"{task.reference} is closed already.", code="task_closed")
        task.vendor_reference = _checked(vendor_reference, request) or task.vendor_reference
        if not task.vendor_reference:
            raise Invalid(
                "Give a reference that shows it was done, such as the vendor’s case number.",
                field="vendor_reference",
            )
        task.closed_by, task.closed_at = actor.name, timezone.now()
        if teamwork.cleared(request):
            task.description = None
        task.save()
        erasure = request.erasure if task.source else None
        attested = erasure is not None and attesting.attest(actor, erasure, task.source, task.reference)
        workflow.record(actor, request, Event.TASK_CLOSED, task=task.reference, kind=task.kind)
    return attested


@action(May.WORK_REQUESTS)
def ids(*, actor: Actor, task: ManualTask) -> list[str]:
    """Whose data an open task is about. Reading them is logged."""
    require(actor, May.LOOK_UP)
    workflow.expect(actor, task.request)
    found = [] if task.closed_at else _known_ids(task.request)
    workflow.record(actor, task.request, Event.TASK_VIEWED, task=task.reference, ids=len(found))
    return found


def sources(request: ErasureRequest) -> list[str]:
    """Those connected now, and those that the request's erasure met."""
    met = request.erasure.results.values_list("name", flat=True) if request.erasure else []
    return sorted({*met, *(source.name for source in registry.connected(request.workspace))})


def any_open(request: ErasureRequest) -> bool:
    return request.tasks.filter(closed_at=None).exists()


def _open(actor: Actor, request: ErasureRequest, **fields: object) -> ManualTask:
    task = request.tasks.create(
        workspace=request.workspace, reference=references.new("T"), opened_by=actor.name, **fields
    )
    workflow.record(actor, request, Event.TASK_ADDED, task=task.reference, kind=task.kind, source=task.source)
    return task


def _known_ids(request: ErasureRequest) -> list[str]:
    """An erasure clears the request's own IDs, but keeps its target while a task is open."""
    if request.erasure and request.erasure.target:
        target = Target.load(request.erasure.target)
        return [*target.ids, *sorted(target.linked, key=lambda value: not identifiers.is_external(value))]
    return list(request.confirmed_ids())


def _checked(reference: str, request: ErasureRequest) -> str:
    """Like a ticket's reference, it is evidence, and outlasts the erasure."""
    reference = identifiers.check_text(reference, "reference", MAX_REFERENCE)
    if reference and any(value in reference for value in _known_ids(request)):
        raise Invalid(
            "The reference is kept after erasure, so leave the person’s ID out of it.",
            field="vendor_reference",
        )
    return reference
