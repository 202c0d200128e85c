from datetime import timedelta

import pytest
from django.utils import timezone

from console.desk import tasks
from console.desk.requests import decisions, running
from console.erasure.models import Erasure
from memory.models import Conversation, ExternalId, Member, MemoryFile, MemoryScope, Owner
from memory.sources.base import SourceError
from memory.sources.kinds.builtin import Builtin
from tests.support import at_once, converse, held, logged, owner, remember

NEIGHBOURS = ["user:cust-10", "user:CUST-1", "user:cust_1", "user:cust-%", "user:*", "anon:cust-1"]


@pytest.fixture
def marta(workspace):
    owner(workspace, "user:cust-1", "anon:visit-1")
    remember(workspace, "user:cust-1")
    remember(workspace, "user:cust-1", environment="staging")
    remember(workspace, "user:cust-1", project="shop")
    converse(workspace, "anon:visit-1", "c-1")
    remember(workspace, "conv:c-1")
    return "user:cust-1"


def result(request):
    request.refresh_from_db()
    return request.erasure.results.get()


def test_erasure_removes_every_scope_conversation_memory_and_the_member(marta, erased):
    request = erased(marta)
    assert (request.state, request.outcome) == ("completed", "complete")
    assert result(request).result == "verified"
    assert result(request).counts == {"files": 4, "conversations": 1, "identity": 1}
    for model in (MemoryFile, MemoryScope, Conversation, Owner, ExternalId, Member):
        assert not model.objects.exists(), model


@pytest.mark.parametrize("target", ["user:cust-1", *NEIGHBOURS])
def test_only_the_exact_id_in_this_workspace_is_erased(workspace, elsewhere, erased, target):
    everyone = ["user:cust-1", *NEIGHBOURS]
    for place in (workspace, elsewhere):
        for number, identifier in enumerate(everyone):
            remember(place, identifier)
            converse(place, identifier, f"c-{number}")
            remember(place, f"conv:c-{number}")
    erased(target)
    assert {each: held(workspace, each) for each in everyone} == dict.fromkeys(everyone, (2, 1)) | {
        target: (0, 0)
    }
    assert all(held(elsewhere, each) == (2, 1) for each in everyone)


def test_ids_that_are_one_person_in_another_workspace_are_two_here(workspace, elsewhere, erased):
    owner(elsewhere, "user:ana", "anon:7")
    for identifier in ("user:ana", "anon:7"):
        remember(workspace, identifier)
    erased("user:ana")
    assert (held(workspace, "user:ana"), held(workspace, "anon:7")) == ((0, 0), (1, 0))


def test_a_member_can_be_named_by_uuid(workspace, marta, erased):
    erased(str(Member.objects.get().uuid).upper())
    assert held(workspace, marta) == (0, 0)


@pytest.mark.parametrize("prefix", ["user:", "keycloak:", "conv:"])
@pytest.mark.parametrize(
    "uuid", ["0b9f6c1e-5a57-4b7e-8d55-0123456789ab", "0B9F6C1E-5A57-4B7E-8D55-0123456789AB"]
)
def test_a_uuid_that_is_really_another_id_is_not_reported_as_nothing_held(workspace, erased, prefix, uuid):
    remember(workspace, prefix + uuid)
    assert erased(uuid).outcome == "partial"
    assert held(workspace, prefix + uuid) == (1, 0)


@pytest.mark.usefixtures("no_worker")
@pytest.mark.parametrize("approved_first", [False, True])
def test_a_linked_id_that_has_passed_to_someone_else_is_left(
    workspace, marta, submitted, erased, support, officer, approved_first
):
    second = submitted(marta)
    if approved_first:
        decisions.approve(actor=officer, request=second)
    erased(marta)
    owner(workspace, "user:bob", "anon:visit-1")
    remember(workspace, "user:bob")
    if not approved_first:
        decisions.submit(actor=support, request=second)
        decisions.approve(actor=officer, request=second)
    running.wait(second)
    assert (second.outcome, held(workspace, "user:bob")) == ("complete", (1, 0))


def test_a_conversation_with_no_member_is_erased_by_its_key(workspace, erased):
    for key in ("c-1", "c-10"):
        converse(workspace, None, key)
        remember(workspace, f"conv:{key}")
    assert erased("conv:c-1").outcome == "complete"
    assert list(Owner.objects.values_list("key", flat=True)) == ["conv:c-10"]


def test_nothing_held_is_a_recorded_result(erased):
    request = erased("user:nobody")
    assert (request.state, request.outcome, result(request).deleted) == ("completed", "complete", 0)
    assert logged("memory.erased") == []
    assert logged("erasure.read_back")[0].details["result"] == "verified"


def test_the_log_has_scope_and_count(marta, erased):
    request = erased(marta)
    assert [
        (each.reference, each.details["scope"], each.details["count"]) for each in logged("memory.erased")
    ] == [
        (request.reference, "person", 4),
        (request.reference, "person", 1),
    ]


def test_more_items_than_one_batch(workspace, erased, monkeypatch):
    monkeypatch.setattr(Builtin, "batch_size", 3)
    for number in range(10):
        remember(workspace, "user:a", f"{number}.md")
    assert result(erased("user:a")).deleted == 10


def test_a_delete_that_lies_is_caught_by_the_read_back(workspace, marta, erased, monkeypatch):
    monkeypatch.setattr(Builtin, "delete", lambda self, items: 0)
    request = erased(marta)
    assert (request.state, request.outcome, result(request).result) == (
        "needs_attention",
        "partial",
        "failed",
    )
    assert result(request).remaining == {"files": 4, "conversations": 1, "identity": 1}


@pytest.mark.usefixtures("no_worker")
class TestBetweenApprovalAndRun:
    @pytest.fixture
    def request_(self, marta, submitted, officer):
        request = submitted(marta)
        decisions.approve(actor=officer, request=request)
        return request

    def test_a_new_file_in_an_approved_scope_is_swept(self, workspace, request_):
        remember(workspace, "user:cust-1", "late.md")
        running.wait(request_)
        assert (request_.outcome, result(request_).deleted) == ("complete", 6)

    def test_a_new_scope_waits_for_a_new_approval(self, workspace, request_, support, officer):
        remember(workspace, "user:cust-1", environment="development")
        running.wait(request_)
        assert request_.state == "needs_attention"
        assert held(workspace, "user:cust-1") == (1, 0)

        decisions.retry(actor=support, request=request_)
        assert request_.state == "awaiting_approval"
        decisions.approve(actor=officer, request=request_)
        running.wait(request_)
        assert (request_.outcome, result(request_).deleted) == ("complete", 6)
        assert len(request_.erasure.approvals) == 2

    def test_memory_of_a_swept_conversation_is_not_lost_from_sight(
        self, workspace, request_, support, officer
    ):
        converse(workspace, "user:cust-1", "c-late")
        remember(workspace, "conv:c-late")
        running.wait(request_)
        assert (request_.state, held(workspace, "user:cust-1")) == ("needs_attention", (1, 1))
        decisions.retry(actor=support, request=request_)
        decisions.approve(actor=officer, request=request_)
        running.wait(request_)
        assert (request_.outcome, MemoryFile.objects.count()) == ("complete", 0)

    def test_a_conversation_id_taken_over_by_someone_else_is_left(self, workspace, request_):
        Conversation.objects.all().delete()
        converse(workspace, "user:other", "c-1")
        running.wait(request_)
        assert held(workspace, "user:other") == (1, 1)

    def test_a_new_id_stops_the_run(self, workspace, request_):
        owner(workspace, "user:cust-1", "idp:new")
        running.wait(request_)
        assert request_.state == "needs_attention"
        assert held(workspace, "user:cust-1") == (4, 1)

    def test_a_stalled_erasure_can_be_closed_as_partial(self, workspace, request_, officer):
        remember(workspace, "user:cust-1", environment="development")
        running.wait(request_)
        decisions.close_as_partial(actor=officer, request=request_)
        running.wait(request_)
        assert (request_.state, request_.outcome) == ("completed", "partial")
        assert held(workspace, "user:cust-1") == (1, 0)

    def test_two_workers_at_once_give_one_erasure(self, request_):
        assert at_once(lambda: tasks.advance(request_.pk), lambda: tasks.advance(request_.pk)) == [None, None]
        running.wait(request_)
        assert result(request_).deleted == 5
        assert len(logged("erasure.finished")) == len(logged("request.completed")) == 1


def test_the_sweep_finishes_what_a_dead_worker_left(workspace, marta, submitted, officer, monkeypatch):
    request = submitted(marta)
    real = Builtin.delete

    def die_on_conversations(self, items):
        deleted = real(self, items)
        if items[0].kind == "conversations":
            raise SystemExit
        return deleted

    with monkeypatch.context() as patch:
        patch.setattr(Builtin, "delete", die_on_conversations)
        with pytest.raises(SystemExit):
            decisions.approve(actor=officer, request=request)
    tasks.sweep()
    assert held(workspace, marta) == (0, 1), "the lease has not run out"
    Erasure.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    tasks.sweep()
    assert (result(request).deleted, request.outcome) == (5, "complete")


@pytest.mark.parametrize("fault", [SourceError("It is down."), KeyError("user:cust-1")])
def test_a_failing_source_needs_attention_and_a_retry_resumes(
    marta, submitted, support, officer, monkeypatch, fault
):
    request = submitted(marta)

    def fail(self, items):
        raise fault

    with monkeypatch.context() as patch:
        patch.setattr(Builtin, "delete", fail)
        decisions.approve(actor=officer, request=request)
    assert (result(request).result, request.state) == ("failed", "needs_attention")
    assert "cust-1" not in str(result(request).notes)
    decisions.retry(actor=support, request=request)
    assert (result(request).deleted, request.outcome) == (5, "complete")
