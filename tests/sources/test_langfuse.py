import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from console.erasure import rewrites
from console.erasure import tasks as erasure_tasks
from console.erasure.models import Erasure
from console.upkeep import retention_runs
from memory.identity.subject import Subject
from memory.sources.kinds.langfuse import api
from memory.sources.testing import codes
from tests.fakes.server import Reply

ANA, BEN = "user:ana", "user:ben"


@pytest.fixture
def world(open_world):
    return open_world("langfuse")


@pytest.fixture
def waiting_catches_up(world, travel, monkeypatch):
    """While a command waits, time passes and Langfuse does its work."""

    def sleep(seconds):
        if seconds > 1:
            world.fake.catch_up()
            travel(minutes=3)

    monkeypatch.setattr(rewrites, "time", SimpleNamespace(sleep=sleep))


def begin(desk, *ids):
    return desk.act("show", desk.approve(desk.open(*ids or [ANA]), wait=False))


def outside(answer):
    return answer["sources"][1]


def fill(world):
    """Ana's trace has a score of each sort. Returns its ID."""
    trace = world.trace("ana", "her secret", session="s-1")
    world.score("her secret, of the trace", trace_id=trace)
    world.score("her secret, of a step", trace_id=trace, observation_id=world.fake.observations[0]["id"])
    world.score("her secret, of the session", session_id="s-1")
    world.score("his own", trace_id=world.trace("ben", "his own", session="s-2"))
    world.score("his own", session_id="s-2")
    return trace


def test_the_real_sdk_reads_what_it_wrote(world):
    trace = fill(world)
    world.trace("cy", metadata={"note": "x" * 300})
    world.sdk.create_dataset_item(dataset_name="evals", input="a copy", source_trace_id=trace)
    routes = world.sdk.api
    hers = routes.observations.get_many(user_id="ana", fields="basic,io").data
    assert {(row.trace_id, row.session_id) for row in hers} == {(trace, "s-1")}
    notes = [
        max(len(row.metadata.get("note", "")) for row in routes.observations.get_many(**query).data)
        for query in ({"fields": "metadata"}, {"fields": "metadata", "expand_metadata": "note"})
    ]
    scores = routes.scores.get_many(trace_id=trace, fields="details,subject").data
    assert (notes, [row.subject.kind for row in scores]) == ([200, 300], ["trace", "observation"])
    assert [row.source_trace_id for row in routes.dataset_items.list().data] == [trace]


def test_the_sdks_own_delete_leaves_the_sessions_score_and_ours_does_not(world, desk):
    fill(world)
    world.library_delete(ANA)
    assert world.rows_with("her secret") == 1
    assert "leftovers" in codes(desk.run("lookup", "user:cy"))
    assert (desk.purge("outside")["state"], world.rows_with("her secret")) == ("completed", 0)

    fill(world)
    assert (desk.erase(ANA)["outcome"], world.rows_with("her secret")) == ("complete", 0)


@pytest.mark.parametrize("ignores_filters", [False, True])
def test_traces_and_scores_go_and_nobody_elses(world, desk, ignores_filters):
    fill(world)
    world.fake.ignores_filters = ignores_filters
    done = desk.erase(ANA)
    assert (done["outcome"], outside(done)["deleted"]) == ("complete", 2)
    assert (world.rows_with("her secret"), world.rows_with("his own")) == (0, 3)


def test_a_copy_has_whole_metadata_and_the_search_sees_it(world, desk):
    world.trace("ana", "Zoë", metadata={"note": "x" * 300 + " the end", "a,b": "y" * 300})
    world.trace("ben", metadata={"note": "x" * 300 + " ask Ana Lima"})
    [source] = world.sources()
    [item] = source.find(Subject((ANA,))).items
    span, generation = json.loads(source.read(item))["observations"]
    assert (span["metadata"]["note"][-7:], span["truncatedMetadata"]) == ("the end", ["a,b"])
    assert generation["input"] == [{"role": "user", "content": "Zoë"}]
    assert outside(desk.erase(ANA, "--mention", "Ana Lima"))["remaining"] == {"mentions": 1}


def test_slow_deletes_are_batched_sent_once_and_read_back(world, desk, later):
    world.put(ANA, "her secret", 60)
    world.score("her secret", trace_id=world.fake.observations[0]["traceId"])
    world.fake.slow = True
    request = begin(desk)
    assert "accepted the delete" in outside(request)["notes"][0]
    asked = len(world.fake.calls)
    assert (later(request, minutes=3)["state"], outside(request)["deleted"]) == ("running", 0)
    assert len(world.fake.calls) - asked <= 2, "a look that finds no change does not list the project"

    world.fake.catch_up(scores=False)
    lagging = later(request, minutes=3)
    assert (lagging["state"], outside(lagging)["deleted"]) == ("running", 59)

    world.fake.catch_up()
    done = later(request, minutes=3)
    assert (done["outcome"], outside(done)["deleted"], world.holds("her secret")) == ("complete", 60, False)
    assert list(map(len, world.fake.deletes)) == [50, 10]


def test_the_daily_limit_is_waited_out(world, desk, later):
    fill(world)
    world.fake.slow, world.fake.deletes_left = True, 1
    request = begin(desk)
    assert "limit on deletes" in outside(request)["notes"][0]
    asked = len(world.fake.calls)
    assert (later(request, hours=19)["state"], len(world.fake.calls)) == ("running", asked)

    world.fake.catch_up()
    world.fake.deletes_left = 50
    later(request, hours=2)
    world.fake.catch_up()
    assert (later(request, minutes=3)["outcome"], world.holds("her secret")) == ("complete", False)
    assert len(world.fake.deletes) == 2


def test_a_delete_that_never_happens_is_never_claimed(world, desk, later):
    world.put(ANA, "her secret", 2)
    world.fake.slow = True
    stalled = later(begin(desk), hours=49)
    assert (stalled["state"], outside(stalled)["result"]) == ("needs_attention", "failed")
    assert (outside(stalled)["deleted"], len(world.fake.deletes)) == (0, 1)


def test_a_second_request_does_not_repeat_a_pending_delete(world, desk, later):
    world.trace("ana", session="s-1")
    world.fake.slow = True
    first, second = begin(desk), begin(desk, "conv:s-1")
    assert (second["state"], len(world.fake.deletes)) == ("running", 1)
    world.fake.catch_up()
    assert [later(each, minutes=3)["outcome"] for each in (first, second)] == ["complete"] * 2


def test_a_delete_with_no_answer_is_not_repeated(world, desk):
    world.put(ANA, "her secret", 1)
    world.fake.slow = True

    def hang_up_on_deletes(call, answer):
        reply = answer()
        return None if call.method == "DELETE" else reply

    world.fake.interfere = hang_up_on_deletes
    assert (desk.erase(ANA)["state"], len(world.fake.deletes)) == ("needs_attention", 1)


def test_the_command_stays_for_it(world, desk, no_worker, waiting_catches_up):
    fill(world)
    world.fake.slow = True
    assert (desk.erase(ANA)["outcome"], world.holds("her secret")) == ("complete", False)


def test_a_short_limit_on_reads_is_sat_out_and_a_long_one_is_put_off(world, desk, later, monkeypatch):
    world.put(ANA, "her secret", 1)
    slept, waits = [], ["45"]
    monkeypatch.setattr(api, "time", SimpleNamespace(sleep=slept.append))
    world.fake.interfere = lambda call, answer: (
        Reply(429, headers={"Retry-After": waits.pop()}) if waits else answer()
    )
    assert (outside(desk.run("lookup", ANA))["records"], slept) == (1, [45])

    waits.append("3600")
    assert outside(desk.run("lookup", ANA))["status"] == "unknown"

    world.fake.slow = True
    request = begin(desk)
    world.fake.catch_up()
    waits.append("3600")
    assert "limit on requests" in outside(later(request, minutes=3))["notes"][0]
    assert [later(request, minutes=50)["state"] for _ in range(2)] == ["running", "completed"]


def test_a_trace_that_two_users_share_goes_only_if_it_is_claimed(world, desk):
    world.trace("ben", "theirs together", session="s-1", trace_id=world.trace("ana", session="s-1"))
    for asked in (ANA, "conv:s-1"):
        done = desk.erase(asked)
        assert (done["outcome"], "possible_match" in codes(done), world.fake.deletes) == ("partial", True, [])
    done = desk.approve(desk.decide("claim", desk.open(ANA)))
    assert (done["outcome"], world.holds("theirs together")) == ("complete", False)


def test_a_hold_on_the_other_user_keeps_a_claimed_trace(world, desk):
    world.trace("ben", "theirs together", trace_id=world.trace("ana"))
    desk.hold(BEN)
    done = desk.approve(desk.decide("claim", desk.open(ANA)))
    assert (outside(done)["result"], world.holds("theirs together")) == ("retained", True)


def test_a_trace_that_someone_joins_after_the_listing_is_not_deleted(world):
    trace = world.trace("ana")
    [source] = world.sources()
    items = source.find(Subject((ANA,))).items
    world.trace("ben", trace_id=trace)
    assert (source.delete(items), world.fake.deletes) == (0, [])


def test_a_shared_session_loses_only_her_traces(world, desk):
    for user, text in ("ana", "her secret"), ("ben", "his own"), (None, "a visitor"):
        world.trace(user, text, session="kiosk")
    world.score("about one of them", session_id="kiosk")
    request = desk.open(ANA)
    done = desk.approve(request)
    assert (len(request["matches"]), done["outcome"], "possible_match" in codes(done)) == (2, "partial", True)
    texts = "her secret", "his own", "a visitor", "about one of them"
    assert list(map(world.holds, texts)) == [False, True, True, True]


def test_a_struck_session_score_stays_when_the_sessions_traces_have_gone(world, desk):
    world.trace("ana", session="s-1")
    visit = world.trace(None, "a visit", session="s-1")
    world.score("about someone else", session_id="s-1")
    request = desk.open(ANA)
    keys = {visit in str(match): match["key"] for match in request["matches"]}
    desk.approve(desk.act("strike", desk.act("claim", request, keys[True]), keys[False]))
    assert (world.fake.observations, world.holds("about someone else")) == ([], True)


def test_a_link_gives_a_session_that_names_no_user(world, desk, link):
    world.trace(None, "her secret", session="s-1")
    world.trace(None, "his own", session="s-2")
    link("chats", "user", "conv", [("ana", "s-1"), ("ben", "s-2")])
    done = desk.erase(ANA)
    assert (outside(done)["result"], world.holds("her secret"), world.holds("his own")) == (
        "verified",
        False,
        True,
    )


def test_a_session_can_be_asked_for_by_name(world, desk):
    fill(world)
    assert desk.erase("conv:s-1")["outcome"] == "complete"
    assert (world.rows_with("her secret"), world.rows_with("his own")) == (0, 3)


def test_a_score_that_arrives_after_its_trace_has_gone_goes_too(world, desk, later):
    trace = world.trace("ana", session="s-1")
    world.put(ANA, "another", 1)
    world.fake.slow = True
    request = begin(desk)
    world.fake.observations = [row for row in world.fake.observations if row["traceId"] != trace]
    later(request, minutes=3)
    world.fake.catch_up()
    world.fake.slow = False
    world.score("a late verdict", trace_id=trace)
    assert (later(request, minutes=3)["outcome"], world.holds("a late verdict")) == ("complete", False)


def test_dataset_copies_stay_and_are_named(world, desk, expunge):
    trace = fill(world)
    for dataset in "evals", "evals", "ana-complaints":
        world.sdk.create_dataset_item(dataset_name=dataset, input="her secret", source_trace_id=trace)
    assert outside(desk.run("lookup", ANA))["records"] == 5
    done = desk.erase(ANA)
    result = outside(done)
    assert (result["result"], result["remaining"], world.rows_with("her secret")) == (
        "unsupported",
        {"records": 3},
        3,
    )
    assert ("2 in “evals”" in str(result["notes"]), "ana-complaints" in str(done)) == (True, False)
    assert done["reference"] in expunge("task", "list").out
    assert desk.run("recheck", "--all")["raised"] == []


@pytest.mark.parametrize(
    "reply",
    [
        Reply(401),
        Reply(404),
        Reply(200, b"<html>ana</html>"),
        Reply(200, {"data": []}),
        Reply(200, {"data": [], "meta": {"cursor": "again"}}),
    ],
)
def test_an_answer_that_proves_nothing_is_unknown(world, desk, reply):
    world.fake.interfere = lambda call, answer: reply
    found = outside(desk.run("lookup", ANA))
    assert (found["status"], "unexpected fault" in found["notes"][0]) == ("unknown", False)


@pytest.fixture
def rule(world, desk):
    """Ana's traces are old, one of them shared, and Langfuse is slow."""
    world.trace("cy", trace_id=world.trace("ana"))
    world.put(ANA, "old", 2)
    world.put(BEN, "new", 1)
    world.backdate(ANA, datetime.now(UTC) - timedelta(days=31))
    world.fake.slow = True
    terms = "--days", 30, "--source", "outside", "--kind", "conversations"
    desk.run("retention", "set", *terms, "--confirm", "--as", "oscar")


def test_retention_waits_too_and_the_sweep_ends_it(world, rule, officer, travel):
    for _ in range(2):
        retention_runs.run_now(actor=officer)
    assert (Erasure.objects.get().state, len(world.fake.deletes)) == ("running", 1)
    world.fake.catch_up()
    travel(minutes=3)
    erasure_tasks.sweep()
    assert (Erasure.objects.get().outcome, world.count(ANA), world.count(BEN)) == ("complete", 0, 1)


def test_retention_in_the_shell_stays_for_it(world, rule, desk, waiting_catches_up):
    desk.run("retention", "run", "--confirm", "--as", "oscar")
    assert (Erasure.objects.get().outcome, world.count(ANA)) == ("complete", 0)
