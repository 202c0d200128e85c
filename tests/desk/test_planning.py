"""Planning on a worker. Here the worker is alive but slow: it runs when a test calls its task."""

import pytest

from console.audit.actors import Via
from console.desk import monitoring, tasks
from console.desk.models import Planning
from console.desk.requests import intake, matches, planning
from console.erasure import holds
from memory.models import MemoryFile
from memory.sources.kinds.builtin import Builtin
from tests.support import converse, remember

pytestmark = pytest.mark.usefixtures("no_worker", "slow_worker")


@pytest.fixture
def slow_worker(workspace, monkeypatch):
    monitoring.beat("worker")
    monkeypatch.setitem(planning.PATIENCE, Via.WEB, 0)
    for user in ("cust-111", "cust-222"):
        remember(workspace, f"user:{user}")


@pytest.fixture
def scans(monkeypatch):
    calls, scan = [], Builtin.scan
    monkeypatch.setattr(Builtin, "scan", lambda *arguments: calls.append(1) or scan(*arguments))
    return calls


def state(request):
    request.refresh_from_db()
    return request.state


def test_one_pass_plans_and_submits_everyone_who_is_waiting(submitted, workspace, scans, signed_in, support):
    requests = [submitted("user:cust-111"), submitted("user:cust-222")]
    assert "Searching the sources" in signed_in(support).get(f"/requests/{requests[0].reference}/").text
    tasks.plan(workspace.pk)
    assert (list(map(state, requests)), len(scans)) == (["awaiting_approval"] * 2, 1)
    assert [each.erasure.authors for each in requests] == [["staff:sam"]] * 2


def test_progress_counts_the_text_that_names_nobody(submitted, workspace, monkeypatch):
    for number in range(30):
        converse(workspace, "user:cust-222", f"chat-{number}")
    submitted("user:cust-111")
    monkeypatch.setattr(planning, "_PROGRESS_SECONDS", 0)
    tasks.plan(workspace.pk)
    assert Planning.objects.get().searched >= 30


def test_a_slow_plan_is_shown_again_until_something_changes(submitted, workspace, scans, signed_in, officer):
    request, client = submitted("user:cust-111"), signed_in(officer)
    tasks.plan(workspace.pk)
    page = f"/requests/{request.reference}/approve/"
    assert ("Erase 1 file" in client.get(page).text, len(scans)) == (True, 1)
    holds.place(actor=officer, identifier="user:cust-111", reason="Claim")
    assert "Searching the sources" in client.get(page).text
    tasks.plan(workspace.pk)
    assert "A legal hold" in client.get(page).text


def test_a_plan_for_ids_that_have_changed_is_never_submitted(submitted, workspace, support):
    request = submitted("user:cust-111", "user:cust-222")
    intake.remove_id(actor=support, request=request, row=request.ids.last().pk)
    tasks.plan(workspace.pk)
    assert (state(request), Planning.objects.exists()) == ("open", False)


def test_a_mention_that_was_struck_out_stays_even_if_the_worker_has_not_caught_up(
    submitted, workspace, officer, expunge
):
    remember(workspace, "user:cust-222", "friends.md", "- Tea\n- Knows cust-111\n")
    request = submitted("user:cust-111")
    tasks.plan(workspace.pk)
    request.refresh_from_db()
    matches.decide(actor=officer, request=request, strike=[matches.last_seen(request).hits[0].key])
    assert expunge("request", "approve", request.reference, "--as", "olga", "--wait").status == 0
    assert MemoryFile.objects.get(path="friends.md").size == len("- Tea\n- Knows cust-111\n")


def test_the_sweep_wakes_a_plan_whose_message_was_lost(submitted, monkeypatch):
    request = submitted("user:cust-111")
    monkeypatch.setattr(tasks.plan, "apply_async", lambda arguments, **_: tasks.plan(*arguments))
    tasks.sweep()
    assert state(request) == "awaiting_approval"


def test_a_fault_ends_the_wait_and_submits_nothing(submitted, workspace, monkeypatch):
    request = submitted("user:cust-111")
    monkeypatch.setattr(Builtin, "scan", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tasks.plan(workspace.pk)
    assert (state(request), planning.under_way(request)) == ("open", None)
