"""A source that says “not yet”, played by a folder whose deletes are put off."""

from types import SimpleNamespace

import pytest

from console.desk import tasks
from console.desk.models import ErasureRequest
from console.erasure.models import Batch
from memory.sources.base import NotYet
from memory.sources.kinds.folder import Folder
from tests.sources.conftest import open_world  # noqa: F401
from tests.support import held, logged, remember

ANA = "user:ana"


@pytest.fixture
def world(open_world):  # noqa: F811
    world = open_world("folder")
    world.put(ANA, "her secret", 3)
    return world


@pytest.fixture
def store(monkeypatch):
    """`sent` has each delete, and `carry_out` deletes some items."""
    sent, delete = [], Folder.delete

    def accept(source, items):
        store.carry_out = lambda items: delete(source, items)
        sent.append(items)
        raise NotYet("It has queued the delete.", 600, accepted=items)

    store = SimpleNamespace(sent=sent)
    monkeypatch.setattr(Folder, "delete", accept)
    return store


def begin(desk):
    return desk.act("show", desk.approve(desk.open(ANA), wait=False))


def test_other_sources_go_on_and_the_sweep_ends_it(world, store, desk, later, workspace):
    remember(workspace, ANA)
    request = begin(desk)
    assert (request["state"], [each["result"] for each in request["sources"]]) == (
        "running",
        ["verified", None],
    )
    assert (held(workspace, ANA), ErasureRequest.objects.get().erasure.lease) == ((0, 0), None)

    store.carry_out(store.sent[0][:1])
    assert later(request, minutes=5)["sources"][1]["deleted"] == 0, "it is not asked before its time"
    part = later(request, minutes=6)
    assert (part["state"], part["sources"][1]["deleted"]) == ("running", 1)

    store.carry_out(store.sent[0])
    done = later(request, minutes=11)
    assert (done["outcome"], done["sources"][1]["deleted"], len(store.sent)) == ("complete", 3, 1)
    assert "Waiting" not in str(done)
    assert not Batch.objects.exists(), "a pending batch holds the items’ handles"
    assert [each.additional_data["count"] for each in logged("memory.erased")] == [1, 1, 2]


def test_the_sweep_wakes_nothing_before_its_time(world, store, desk, travel, monkeypatch):
    begin(desk)
    woken = []
    monkeypatch.setattr(tasks, "wake", lambda *message: woken.append(message))
    tasks.sweep()
    assert woken == []
    travel(minutes=11)
    tasks.sweep()
    assert len(woken) == 1


def test_staff_see_what_it_waits_for(world, store, desk, expunge, signed_in, support):
    request = begin(desk)
    source = request["sources"][1]
    assert source["look_again_at"] < source["give_up_at"]
    assert (
        "outside: Waiting. It has queued the delete." in expunge("request", "show", request["reference"]).out
    )
    page = signed_in(support).get(f"/requests/{request['reference']}/").text
    assert ("It has queued the delete." in page, "Expunge looks again at" in page) == (True, True)


def test_it_needs_attention_in_the_end_and_only_a_retry_sends_again(world, store, desk, later):
    request = begin(desk)
    assert later(request, hours=23)["state"] == "running"
    stalled = later(request, hours=2)
    assert (stalled["state"], stalled["sources"][1]["deleted"], len(store.sent)) == ("needs_attention", 0, 1)
    assert "24 h" in stalled["sources"][1]["notes"][0]

    desk.act("retry", request)
    store.carry_out(store.sent[1])
    assert (later(request, minutes=11)["outcome"], world.count(ANA)) == ("complete", 0)


def test_a_fault_while_waiting_does_not_cost_a_second_delete(world, store, desk, later):
    request = begin(desk)
    mend = world.break_down()
    assert later(request, minutes=11)["state"] == "needs_attention"
    mend()
    desk.act("retry", request)
    assert (desk.act("show", request)["state"], len(store.sent)) == ("running", 1)


def test_a_hold_is_told_that_it_comes_too_late(world, store, desk):
    request = begin(desk)
    [said] = desk.hold(ANA)["overtaken_by"]
    assert f"{request['reference']} had already sent outside a delete of 3 files" in said


def test_an_agent_that_keeps_writing_does_not_get_endless_deletes(world, store, desk, later):
    request = begin(desk)
    for _ in range(5):
        store.carry_out(store.sent[-1])
        world.put(ANA, "more", 1)
        state = later(request, minutes=11)["state"]
    assert (state, len(store.sent)) == ("needs_attention", 5)
