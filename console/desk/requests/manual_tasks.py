"""Manual tasks: what a person must do because Expunge cannot, such as asking a vendor to delete."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from console.accounts.guard import action, require
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor, Via
from console.audit.events import Event
from console.desk.models import Cause, ErasureRequest, ManualTask, State, TaskKind
from console.desk.notifications import handovers
from console.desk.packages import building
from console.desk.requests import actions, assignment, workflow
from console.desk.requests.workflow import changes
from console.erasure import attesting, holds, references
from console.erasure.models import PAST_DELETING, Erasure, Result
from console.erasure.targets import Target
from memory.errors import Invalid, NotFound, Refused
from memory.identity import identifiers
from memory.sources import registry
from memory.sources.abilities import WorkedByHand
from memory.sources.findings import sentences

MAX_REFERENCE = 100


@action(May.READ_REQUESTS, "manual.listed", "List tasks")
def listed(*, actor: Actor, closed: bool = False) -> QuerySet[ManualTask]:
    """The open tasks, or all of them, soonest due first."""
    log.record(actor, Event.TASKS_LISTED)
    return every(actor) if closed else every(actor).filter(closed_at=None)


def every(actor: Actor) -> QuerySet[ManualTask]:
    """For a page that logs its own reading."""
    return actor.workspace.manualtask_set.select_related("request", "owner").order_by("due", "pk")


@action(May.READ_REQUESTS, "manual.get", "Open a task")
def get(*, actor: Actor, reference: str) -> ManualTask:
    task = every(actor).filter(reference=references.typed(reference)).first()
    if task is None:
        raise NotFound(f"There is no task {reference} in this workspace.")
    return task


@changes(actions.ADD_TASK, "manual.add")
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
    if source and kind in (TaskKind.TELL, TaskKind.OTHER):
        raise Invalid("A task of that kind names no source.", field="source")
    if kind == TaskKind.SUPPLY and not request.asks_for_copy:
        raise Invalid("This request asks for no copy of the person’s data.", field="kind")
    if source and source not in (names := sources(request)):
        raise Invalid(f"The source must be one of: {', '.join(names)}.", field="source")
    if due and due < actor.workspace.today():
        raise Invalid("The due date must be today or later.", field="due")
    task = _open(
        actor,
        request,
        kind=kind,
        source=source,
        description=description,
        owner=assignment.worker(
            actor, owner or (assignment.ME if actor.staff_id else assignment.NOBODY), "owner"
        ),
        due=due or max(request.due, actor.workspace.today()),
        vendor_reference=_checked(vendor_reference, request),
    )
    _restate(request)
    return task


def raise_for_sources(request: ErasureRequest, kind: TaskKind) -> None:
    """Once for each source that is worked by hand. Nobody is asked to delete before the approval."""
    for source in registry.connected(request.workspace) if request.cause != Cause.LEFTOVERS else ():
        if isinstance(source, WorkedByHand):
            raise_once(request, kind, source.name, source.keeper, source.instructions)


@transaction.atomic
def before_receipt(request: ErasureRequest) -> None:
    """Raise a task for each source that Expunge could not clear, so that the receipt names it."""
    erasure = Erasure.objects.select_for_update().defer("plan", "target").get(pk=request.erasure_id or 0)
    if erasure.state == Erasure.State.DONE:
        return
    raise_for_sources(request, TaskKind.DELETE)
    for row in erasure.results.filter(result=Result.UNSUPPORTED):
        task = raise_once(request, TaskKind.DELETE, row.name)
        if task.state == "closed":  # While the erasure ran.
            attesting.attest(
                Actor(request.workspace, task.closed_by, Via.WORKER),
                erasure,
                row.name,
                task.reference,
                task.closed_at or timezone.now(),
            )
    _restate(request)


@action(May.WORK_REQUESTS, "manual.close", "Close a task")
def close(*, actor: Actor, task: ManualTask, vendor_reference: str = "") -> bool:
    """Record that it is done. Gives whether a further receipt now rests on the actor's word."""
    request = task.request
    with changing(actor, task):
        if reason := held(task):
            raise Refused(reason, code="held")
        if request.by_hand and not request.closed:  # Their word is what the officer approves.
            request.authors = sorted({*request.authors, actor.name})
            request.save(update_fields=["authors"])
        task.vendor_reference = _checked(vendor_reference, request) or task.vendor_reference
        if not (task.vendor_reference or task.attachments.exists()):
            raise Invalid(
                "Give a reference that shows it was done, such as a ticket or a vendor’s case number.",
                field="vendor_reference",
            )
        _end(actor, task)
        reissued = _restate(request, actor, task)
        building.keep_current(actor, request)
        workflow.record(actor, request, Event.TASK_CLOSED, task=task.reference, kind=task.kind)
    return reissued


@action(May.WORK_REQUESTS, "manual.cancel", "Cancel a task")
def cancel(*, actor: Actor, task: ManualTask) -> None:
    """Close it without saying that it was done. What its source holds is still reported as remaining."""
    with changing(actor, task):
        task.cancelled = True
        task.attachments.all().delete()
        _end(actor, task)
        _restate(task.request)
        building.keep_current(actor, task.request)
        workflow.record(actor, task.request, Event.TASK_CANCELLED, task=task.reference, kind=task.kind)


@action(May.WORK_REQUESTS, "manual.change", "Change a task")
def change(*, actor: Actor, task: ManualTask, owner: str = "", due: date | None = None) -> None:
    """Give it to a name, `me` or `nobody`, or move its date."""
    if not (owner or due):
        raise Invalid("Give a new owner or a new due date.")
    with changing(actor, task):
        if due and due != task.due and due < actor.workspace.today():
            raise Invalid("The due date must be today or later.", field="due")
        before = task.owner_id
        task.owner = assignment.worker(actor, owner, "owner") if owner else task.owner
        task.due = due or task.due
        task.save(update_fields=["owner", "due"])
        now = {"staff": task.owner.username if task.owner else "", "due": task.due.isoformat()}
        workflow.record(actor, task.request, Event.TASK_CHANGED, task=task.reference, **now)
        if task.owner_id != before:
            handovers.task_given(actor, task)


@contextmanager
def changing(actor: Actor, task: ManualTask) -> Iterator[None]:
    """A transaction in which the task is fresh and open."""
    request = task.request
    with workflow.locked(actor, request):
        task.refresh_from_db()
        task.request = request
        if task.closed_at:
            raise Refused(f"{task.reference} is {task.state} already.", code="task_closed")
        yield


@action(May.WORK_REQUESTS, "manual.ids", "See whom a task is about")
def ids(*, actor: Actor, task: ManualTask) -> list[str]:
    """Whose data an open task is about. Reading them is logged."""
    require(actor, May.LOOK_UP)
    actions.expect(actor, task.request)
    found = [] if task.closed_at or held(task) else _known_ids(task.request)
    workflow.record(actor, task.request, Event.TASK_VIEWED, task=task.reference, ids=len(found))
    return found


def held(task: ManualTask) -> str:
    """Why an open task to delete by hand must wait; empty if it need not."""
    if task.closed_at or task.kind != TaskKind.DELETE:
        return ""
    found = holds.by_hand(task.workspace, registry.connected(task.workspace), _known_ids(task.request))
    return " ".join(sentences(found.get(task.source, ())))


def sources(request: ErasureRequest) -> list[str]:
    """Those connected now, and those that the request's erasure met."""
    met = request.erasure.results.values_list("name", flat=True) if request.erasure else []
    return sorted({*met, *(source.name for source in registry.connected(request.workspace))})


def any_open(request: ErasureRequest) -> bool:
    return request.tasks.filter(closed_at=None).exists()


def raise_once(
    request: ErasureRequest, kind: TaskKind, source: str, keeper: str = "", text: str = ""
) -> ManualTask:
    if task := request.tasks.filter(automatic=True, kind=kind, source=source).first():
        return task
    able = {each.actor_name: each for each in assignment.workers(request.workspace)}
    wanted = f"staff:{keeper}", request.assignee.actor_name if request.assignee else "", request.opened_by
    owner = next((able[name] for name in wanted if name in able), None)
    fields = {"kind": kind, "source": source, "owner": owner, "due": request.due, "description": text or None}
    return _open(Actor.system(request.workspace), request, automatic=True, **fields)


def _end(actor: Actor, task: ManualTask) -> None:
    task.closed_by, task.closed_at = actor.name, timezone.now()
    if task.request.cleared:
        task.description = None
    task.save()


def _restate(request: ErasureRequest, actor: Actor | None = None, done: ManualTask | None = None) -> bool:
    """Bring the erasure's findings, and so its receipt and outcome, in line with the tasks to delete."""
    erasures = Erasure.objects.filter(pk=request.erasure_id or 0, state__in=PAST_DELETING)
    erasure = erasures.select_for_update().first()
    if erasure is None:
        return False
    attested = False
    if actor and done and done.kind == TaskKind.DELETE:
        attested = attesting.attest(actor, erasure, done.source, done.reference, timezone.now())
    tasks = request.tasks.filter(kind=TaskKind.DELETE).order_by("pk")
    named = ([task.reference for task in tasks if task.state == state] for state in ("open", "closed"))
    reissued = attesting.restate(erasure, *named, attested=attested)
    if request.state == State.COMPLETED:
        request.outcome = erasure.outcome
        request.save(update_fields=["outcome"])
    return reissued


def _open(actor: Actor, request: ErasureRequest, **fields: object) -> ManualTask:
    task = request.tasks.create(
        workspace=request.workspace, reference=references.new("T"), opened_by=actor.name, **fields
    )
    workflow.record(actor, request, Event.TASK_ADDED, task=task.reference, kind=task.kind, source=task.source)
    handovers.task_given(actor, task)
    return task


def _known_ids(request: ErasureRequest) -> list[str]:
    """An erasure clears the request's own IDs, but keeps its target while a task is open."""
    if request.erasure and request.erasure.target:
        target = Target.load(request.erasure.target)
        return [*target.ids, *sorted(target.linked, key=lambda value: not identifiers.is_external(value))]
    return [*request.confirmed_ids(), *(request.known or {}).get("links", {}).get("ids", ())]


def _checked(reference: str, request: ErasureRequest) -> str:
    """Like a ticket's reference, it is evidence, and outlasts the erasure."""
    reference = identifiers.check_text(reference, "reference", MAX_REFERENCE)
    if reference and any(value in reference for value in _known_ids(request)):
        raise Invalid(
            "The reference is kept after erasure, so leave the person’s ID out of it.",
            field="vendor_reference",
        )
    return reference
