from datetime import timedelta
from uuid import uuid4

import pytest

from console.accounts import access, workspaces
from console.desk.models import ErasureRequest, Note, RequestId
from console.desk.requests import decisions, intake, queries
from console.erasure.models import Erasure
from console.people import lookups
from console.people.models import Lookup
from memory.errors import Forbidden, Invalid, NotFound, Problem, Refused
from tests.support import at_once, converse, held, logged, owner, remember


@pytest.fixture(autouse=True)
def _someone(workspace):
    remember(workspace, "user:a")


def refusals():
    return [entry.details["reason"] for entry in logged("action.refused")]


@pytest.mark.parametrize("role", ["officer", "admin"])
def test_whoever_asked_cannot_approve(workspace, hire, role):
    asker = hire("solo", role)
    request = intake.open_request(actor=asker, ids=["user:a"], verified="login")
    with pytest.raises(Forbidden, match="different person"):
        decisions.approve(actor=asker, request=request)
    assert held(workspace, "user:a") == (1, 0)
    assert refusals() == ["second_person"]


def test_whoever_confirmed_identity_cannot_approve(support, officer):
    request = intake.open_request(actor=support, ids=["user:a"])
    intake.confirm_identity(actor=officer, request=request, method="email")
    decisions.submit(actor=support, request=request)
    with pytest.raises(Forbidden):
        decisions.approve(actor=officer, request=request)


def test_self_approval_is_a_setting_and_is_recorded(admin):
    workspaces.configure(actor=admin, self_approval=True)
    decisions.approve(actor=admin, request=intake.open_request(actor=admin, ids=["user:a"], verified="login"))
    assert logged("request.approved")[0].details["self_approved"] is True
    assert logged("settings.changed")[0].changes == {"self_approval": [False, True]}


@pytest.mark.parametrize("role", ["support", "auditor"])
def test_only_an_officer_decides(submitted, hire, role):
    request, actor = submitted("user:a"), hire("other", role)
    with pytest.raises(Forbidden):
        decisions.approve(actor=actor, request=request)
    with pytest.raises(Forbidden):
        decisions.reject(actor=actor, request=request, reason="other")
    assert refusals() == ["role", "role"]


def test_another_workspace_cannot_touch_a_request(workspace, submitted, elsewhere):
    request, outsider = submitted("user:a"), access.as_operator(elsewhere)
    with pytest.raises(NotFound):
        queries.get(actor=outsider, reference=request.reference)
    for act in (decisions.approve, decisions.cancel, decisions.submit, decisions.review):
        with pytest.raises(NotFound):
            act(actor=outsider, request=request)
    assert held(workspace, "user:a") == (1, 0)


def test_two_approvers_at_once_give_one_erasure(submitted, officer, admin):
    reference = submitted("user:a").reference

    def approve(actor):
        request = queries.get(actor=actor, reference=reference)
        return lambda: decisions.approve(actor=actor, request=request)

    outcomes = at_once(approve(officer), approve(admin))
    assert sorted(type(each).__name__ for each in outcomes) == ["Refused", "list"]
    assert len(logged("request.approved")) == len(logged("memory.erased")) == Erasure.objects.count() == 1


def test_a_double_click_opens_one_request(support):
    once = uuid4()

    def click():
        return intake.open_request(actor=support, ids=["user:a"], verified="login", once=once).reference

    assert len(set(at_once(click, click))) == 1
    assert ErasureRequest.objects.get().state == "awaiting_approval"


@pytest.mark.parametrize(
    "change",
    [
        lambda workspace: remember(workspace, "user:a", environment="staging"),
        lambda workspace: owner(workspace, "user:a", "anon:new"),
    ],
)
def test_a_wider_plan_must_be_seen_before_it_is_approved(workspace, submitted, officer, change):
    request = submitted("user:a")
    seen = decisions.review(actor=officer, request=request).draft.digest
    change(workspace)
    for digest in (None, seen, "made-up"):
        with pytest.raises(Refused, match="has changed"):
            decisions.approve(actor=officer, request=request, digest=digest)
    review = decisions.review(actor=officer, request=request)
    assert review.changes.widens
    decisions.approve(actor=officer, request=request, digest=review.draft.digest)
    assert held(workspace, "user:a") == (0, 0)


def test_more_files_in_a_seen_scope_are_shown_but_need_no_second_look(workspace, submitted, officer):
    request = submitted("user:a")
    remember(workspace, "user:a", "more.md")
    [(line, before)] = decisions.review(actor=officer, request=request).changes.recounted
    assert (before, line.total) == (1, 2)
    decisions.approve(actor=officer, request=request)
    assert held(workspace, "user:a") == (0, 0)


def test_nothing_unconfirmed_is_submitted_or_approved(support, officer):
    request = intake.open_request(actor=support, ids=["user:a"])
    with pytest.raises(Refused, match="identity"):
        decisions.submit(actor=support, request=request)
    with pytest.raises(Refused):
        decisions.approve(actor=officer, request=request)


def test_adding_an_id_takes_the_plan_back_and_an_unproven_id_is_not_erased(
    workspace, submitted, support, officer
):
    remember(workspace, "anon:b")
    request = submitted("user:a")
    intake.add_id(actor=support, request=request, value="anon:b")
    assert request.state == "open"
    decisions.submit(actor=support, request=request)
    decisions.approve(actor=officer, request=request)
    assert (held(workspace, "user:a"), held(workspace, "anon:b")) == ((0, 0), (1, 0))


def test_a_rejected_request_erases_nothing_and_stays_rejected(workspace, submitted, officer):
    request = submitted("user:a")
    decisions.reject(actor=officer, request=request, reason="unfounded")
    with pytest.raises(Refused, match="is rejected"):
        decisions.approve(actor=officer, request=request)
    assert held(workspace, "user:a") == (1, 0)
    assert not Erasure.objects.exists()


def test_erasure_clears_the_desk_but_leaves_an_open_request_answerable(submitted, support, officer, erased):
    earlier, still_open = submitted("user:a", evidence="By phone"), submitted("user:a")
    decisions.cancel(actor=support, request=earlier, note="Anna called")
    lookups.look_up(actor=support, ids=["user:a"])
    erased("user:a")
    assert [row.request for row in RequestId.objects.exclude(value=None)] == [still_open]
    assert not Note.objects.exists()
    assert not Lookup.objects.exists()
    decisions.cancel(actor=support, request=still_open, note="Anna again")
    assert not RequestId.objects.exclude(value=None).exists()
    assert not Note.objects.exists()


def test_bad_input_opens_nothing(workspace, support):
    for wrong in (
        {"ids": ["user:a", "cust-1"]},
        {"ids": [" "], "verified": "login"},
        {"ids": ["user:a"], "received": workspace.today() + timedelta(days=1)},
        {"ids": ["user:a"], "ticket": "a\x00b"},
        {"ids": ["user:a"], "verified": "guess"},
    ):
        with pytest.raises(Invalid):
            intake.open_request(actor=support, **wrong)
    assert not ErasureRequest.objects.exists()


def test_a_request_is_a_purpose_only_for_its_own_person_while_open(submitted, support):
    request = submitted("user:a")
    with pytest.raises(Refused):
        queries.use_as_purpose(
            actor=support, request=request, person=lookups.look_up(actor=support, ids=["user:b"])
        )
    person = queries.requester(actor=support, request=request)
    assert lookups.resume(actor=support, token=person.token).reference == request.reference
    decisions.cancel(actor=support, request=request)
    assert lookups.resume(actor=support, token=person.token).purpose == ""


def test_a_request_under_the_persons_conversation_is_cleared_too(workspace, submitted, support, erased):
    converse(workspace, "user:a", "c-1")
    decisions.cancel(actor=support, request=submitted("conv:c-1"), note="Anna called")
    erased("user:a")
    assert not Note.objects.exists()
    assert not RequestId.objects.exclude(value=None).exists()


def test_the_plan_warns_of_several_members_and_tells_them_apart(workspace, submitted, officer):
    remember(workspace, "anon:b")
    plan = decisions.review(actor=officer, request=submitted("user:a", "anon:b")).draft.plan
    assert "2 separate people" in plan.warnings[0]
    assert {plan.name_of(line.owner) for line in plan.lines} == {"user:a", "anon:b"}


def test_another_key_is_noticed_before_anything_is_written(support, settings, tmp_path):
    settings.KEYS_DIR = tmp_path
    (tmp_path / "data.key").write_text("ab" * 32)
    with pytest.raises(Problem, match="not the key"):
        intake.open_request(actor=support, ids=["user:a"])
    assert not ErasureRequest.objects.exists()
