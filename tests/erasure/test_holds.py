import pytest

from console.desk.requests import decisions, queries, rechecks, running
from console.erasure import holds, receipts
from memory.errors import Forbidden, Refused
from memory.models import Member
from memory.sources.kinds.builtin import Builtin
from tests.support import converse, held, owner, remember


@pytest.fixture(autouse=True)
def _someone(workspace):
    owner(workspace, "user:a", "anon:a")
    remember(workspace, "user:a")
    remember(workspace, "user:a", environment="staging")
    converse(workspace, "user:a", "c-1")
    remember(workspace, "conv:c-1")


@pytest.fixture
def hold(officer):
    return lambda identifier="user:a", **place: holds.place(
        actor=officer, identifier=identifier, reason="Claim", **place
    )


@pytest.mark.parametrize(
    ("identifier", "place", "left"),
    [
        ("user:a", {}, (3, 1)),
        ("anon:a", {}, (3, 1)),
        ("user:a", {"environment": "staging"}, (1, 0)),
        ("user:a", {"project": "default", "environment": "production"}, (2, 1)),
        ("conv:c-1", {}, (1, 1)),
    ],
)
@pytest.mark.parametrize("after_approval", [False, True])
@pytest.mark.usefixtures("no_worker")
def test_what_is_held_stays_and_the_rest_goes(
    workspace, submitted, officer, hold, identifier, place, left, after_approval
):
    placed = None if after_approval else hold(identifier, **place)
    request = submitted("user:a")
    decisions.approve(actor=officer, request=request)
    placed = placed or hold(identifier, **place)
    running.wait(request)
    assert (request.state, request.outcome, held(workspace, "user:a")) == ("completed", "partial", left)
    [source] = receipts.document(actor=officer, reference=request.reference)["statement"]["sources"]
    assert (source["result"], source["remaining"]["files"]) == ("retained", left[0])
    assert placed.reference in " ".join(source["notes"])


def test_a_neighbours_hold_stops_nothing(erased, hold):
    hold("user:A")
    assert erased("user:a").outcome == "complete"


def test_a_hold_placed_between_two_batches_stops_the_second(workspace, erased, hold, monkeypatch):
    unchanged, calls = holds.ActiveHolds.unchanged, []

    def hold_before_the_second(self):
        calls.append(self)
        if len(calls) == 2:
            hold()
        return unchanged(self)

    monkeypatch.setattr(Builtin, "batch_size", 1)
    monkeypatch.setattr(holds.ledger, "flush", lambda workspace: None)  # It needs a commit of its own.
    monkeypatch.setattr(holds.ActiveHolds, "unchanged", hold_before_the_second)
    assert erased("user:a").outcome == "partial"
    assert held(workspace, "user:a") == (2, 1)


def test_release_raises_the_rest_for_approval(expunge, workspace, erased, officer, hold):
    first, second = hold(), hold(environment="staging")
    erased("user:a")
    assert [row["id"] for row in expunge("hold", "list", "--json").json["holds"]] == ["user:a", "user:a"]

    for released, left in [(first, (1, 0)), (second, (0, 0))]:
        before = held(workspace, "user:a")
        [raised] = expunge("hold", "release", released.reference, "--json").json["requests"]
        request = queries.get(actor=officer, reference=raised)
        assert (request.state, request.cause, held(workspace, "user:a")) == (
            "awaiting_approval",
            "hold_released",
            before,
        )
        assert expunge("recheck", "--all", "--json").json["returned"] == []
        decisions.approve(actor=officer, request=request)
        assert held(workspace, "user:a") == left
    assert not Member.objects.exists()


def test_data_that_the_approver_saw_as_staying_needs_a_new_look(submitted, officer, hold):
    placed = hold("conv:c-1")
    request = submitted("user:a")
    rechecks.release_hold(actor=officer, reference=placed.reference)
    with pytest.raises(Refused, match="has changed"):
        decisions.approve(actor=officer, request=request)


def test_the_ids_are_kept_for_as_long_as_the_hold(erased, officer, hold, travel):
    placed = hold()
    erased("user:a")
    for _ in range(3):
        travel(days=40)
        rechecks.recheck(actor=officer)
    assert len(rechecks.release_hold(actor=officer, reference=placed.reference)) == 1


def test_only_an_officer_places_or_releases(expunge, support, auditor, hold):
    with pytest.raises(Forbidden):
        holds.place(actor=support, identifier="user:a", reason="x")
    assert expunge("hold", "release", hold().reference, "--as", "sam").status == 1
    assert "user:a" not in expunge("hold", "list", "--as", "aude", "--json").out


def test_a_second_release_widens_the_plan_that_is_waiting(expunge, workspace, erased, officer, hold):
    placed = hold(), hold(environment="staging")
    erased("user:a")
    [[raised], [again]] = (rechecks.release_hold(actor=officer, reference=each.reference) for each in placed)
    assert raised == again
    assert expunge("request", "approve", raised, "--as", "olga", "--wait").status == 0
    assert held(workspace, "user:a") == (0, 0)


def test_a_hold_says_what_it_covers(expunge):
    assert "3 files, 1 conversation" in expunge("hold", "place", "user:a", "--reason", "x").out
    assert "covers nothing" in expunge("hold", "place", "user:a", "--reason", "x", "--project", "Default").out
