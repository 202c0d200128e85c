"""The flow for correction, restriction and objection: staff do the work as tasks, and an officer approves it."""

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import WORK, ErasureRequest, ManualTask, RequestKind, State, TaskKind
from console.desk.requests import actions, manual_tasks, readiness, workflow
from console.erasure.drafts import Draft
from console.erasure.models import Outcome
from memory.errors import Refused

_INSTRUCTIONS = {
    TaskKind.CORRECT: "Correct or complete what the person says is wrong, in the agent’s memory and wherever it "
    "came from. Add a note to the request that says what was disputed and what you did.",
    TaskKind.RESTRICT: "Keep the person’s data, but stop your agents from using it: it must no longer reach a "
    "prompt. Ask an officer to place a hold, so that retention does not delete it. Add a note to the request "
    "with the ground, and tell the person before the restriction is lifted.",
    TaskKind.STOP: "Stop the use that the person objects to. For direct marketing you must. Otherwise, if you "
    "have compelling grounds to go on, ask an officer to reject the request and give them.",
    TaskKind.TELL: "Tell everyone who has received this person’s data, such as your model and tracing "
    "providers. Cancel this task if nobody has.",
}


def submit(actor: Actor, request: ErasureRequest, draft: Draft) -> None:
    """Raise a task for each source that holds their data, or may. The caller holds the lock."""
    plan, kind = draft.plan, WORK[request.kind]
    request.submitted_ids = request.workspace.pseudonyms(plan.ids)
    request.authors = sorted({*request.authors, actor.name})
    for source in sorted({line.source for line in plan.lines} | plan.unsettled) or [""]:
        manual_tasks.raise_once(request, kind, source, text=_INSTRUCTIONS[kind])
    if request.kind != RequestKind.OBJECTION:
        manual_tasks.raise_once(request, TaskKind.TELL, "", text=_INSTRUCTIONS[TaskKind.TELL])


def approve(actor: Actor, request: ErasureRequest, seen: str | None) -> list[str]:
    """Close the request on the word of those who closed its tasks."""
    with workflow.locked(actor, request, actions.APPROVE):
        if why := readiness.not_ready(request):
            raise Refused(why, code="task_open")
        if seen not in (None, digest(request)):
            raise Refused(
                "The tasks have changed since you saw them. Review them again.", code="plan_changed"
            )
        tasks = work(request)
        alone = actor.name in request.all_authors
        workflow.move(actor, request, State.RUNNING, Event.WORK_APPROVED, self_approved=alone)
        request.outcome = Outcome.PARTIAL if any(task.cancelled for task in tasks) else Outcome.COMPLETE
        system = Actor.system(request.workspace)
        workflow.move(system, request, State.COMPLETED, Event.COMPLETED, outcome=request.outcome)
    return []


def work(request: ErasureRequest) -> list[ManualTask]:
    """The tasks that do what was asked. One that was cancelled gives way to a later one for the same source."""
    tasks = request.tasks.filter(kind=WORK[request.kind]).order_by("-cancelled", "pk")
    return sorted({task.source: task for task in tasks}.values(), key=lambda task: task.pk)


def recipients_told(request: ErasureRequest) -> bool:
    return request.tasks.filter(kind=TaskKind.TELL, closed_at__isnull=False, cancelled=False).exists()


def digest(request: ErasureRequest) -> str:
    tasks = [(task.reference, task.state) for task in request.tasks.order_by("pk")]
    return request.workspace.hasher("work")(repr([request.kind, request.submitted_ids, tasks]))
