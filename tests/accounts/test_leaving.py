"""What happens to the work of someone who can no longer do it."""

import pytest

from console.accounts import staff
from console.audit.events import Event
from console.desk.requests import assignment


@pytest.mark.parametrize(
    ("change", "keeps"),
    [({"active": False}, False), ({"role": "auditor"}, False), ({"role": "officer"}, True)],
)
def test_their_requests_and_tasks_become_nobodys(admin, support, submitted, workspace, change, keeps):
    request = submitted("user:marta")
    assignment.assign(actor=support, request=request, assignee="me")
    task = request.tasks.create(
        workspace=workspace, reference="T-1", kind="other", due=request.due, owner_id=support.staff_id
    )
    staff.change(actor=admin, name="sam", **change)
    request.refresh_from_db()
    task.refresh_from_db()
    assert (bool(request.assignee), bool(task.owner)) == (keeps, keeps)
    logged = workspace.entries.filter(actor_name=admin.name, event__in=[Event.ASSIGNED, Event.TASK_CHANGED])
    assert logged.count() == (0 if keeps else 2)
