"""Correcting what was recorded about a request: its kind, law, language and date received."""

from datetime import date
from typing import Any

from django.utils import timezone

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import ErasureRequest, Planning, State
from console.desk.packages import building, storage
from console.desk.requests import actions, clock, intake, workflow
from console.desk.requests.deadlines import written
from console.desk.requests.workflow import changes
from memory.errors import Invalid

FIELDS = ("kind", "regime", "language", "received")


@changes(actions.EDIT, "editing.edit")
def edit(
    *,
    actor: Actor,
    request: ErasureRequest,
    kind: str = "",
    regime: str = "",
    language: str = "",
    received: date | None = None,
) -> list[str]:
    """Change whichever are given, and count the deadline again. Returns the names of those that changed.

    A new kind takes back what was submitted, and whoever chose it cannot approve.
    """
    before = {name: getattr(request, name) for name in FIELDS}
    given = zip(FIELDS, (kind, regime, language, received), strict=True)
    now: dict[str, Any] = {name: value or before[name] for name, value in given}
    intake.check_details(actor.workspace, **now)
    if not (changed := [name for name in FIELDS if now[name] != before[name]]):
        return []
    _check_order(request, now["received"])
    due_before, had_copy = request.due, request.asks_for_copy
    for name in changed:
        setattr(request, name, now[name])
    if not request.law.extended_period:
        request.extension, request.extension_told_on = "", None
    if not request.law.waits_for_identity:
        request.identified_on = None
    if "kind" in changed:
        _start_again(actor, request, had_copy)
    request.save()
    clock.recount(request)
    request.tasks.filter(automatic=True, closed_at=None, due=due_before).update(due=request.due)
    _rebuild_cover_sheet(actor, request)
    facts = {name: str(now[name]) for name in changed} | {
        f"{name}_was": str(before[name]) for name in changed
    }
    workflow.record(actor, request, Event.REQUEST_EDITED, due=str(request.due), **facts)
    return changed


def _check_order(request: ErasureRequest, received: date) -> None:
    since = [request.acknowledged_on, request.extension_told_on, request.identified_on]
    opened = timezone.localdate(request.created_at, request.workspace.zone)
    if received > (latest := min(filter(None, [*since, max(opened, request.received)]))):
        raise Invalid(
            f"The request was already being handled on {written(latest)}, so it cannot have come in later.",
            field="received",
        )


def _start_again(actor: Actor, request: ErasureRequest, had_copy: bool) -> None:
    """Nothing that was prepared for the old kind may be taken as prepared for the new one."""
    request.authors = sorted({*request.authors, actor.name})
    if not request.asks_for_erasure:
        request.mentions = None
    Planning.objects.filter(request=request).delete()
    workflow.drop_automatic_tasks(actor, request)
    if had_copy and not request.asks_for_copy:
        request.masks = None
        storage.discard(request.packages.all(), "replaced")
    if request.state == State.AWAITING_APPROVAL:
        workflow.withdraw(actor, request, State.OPEN, Event.RETURNED)


def _rebuild_cover_sheet(actor: Actor, request: ErasureRequest) -> None:
    """It gives the law and the date, in the language. A package that is approved stays as it was approved."""
    unapproved = request.packages.filter(state__in=storage.LIVE, approved_by="")
    if request.state == State.AWAITING_APPROVAL and request.asks_for_copy and unapproved.exists():
        storage.discard(unapproved, "replaced")
        building.order_and_wake(actor, request)
