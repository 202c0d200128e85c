"""Where mem0 keeps a person other than under `user_id`, and the stores beside its own."""

import pickle
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import pytest

from memory.sources.testing import codes
from tests.fakes.qdrant import LIMIT, StrictQdrant

PERSON, HERS, HIS = "user:cust-1", "zq9hers", "zq9his"


@pytest.fixture
def world(open_world):
    return open_world("mem0")


def add(world, text, *, actor=None, **scope):
    with world.agent() as memory:
        said = {"role": "user", "content": text} | ({"name": actor} if actor else {})
        return memory.add([said], infer=False, **scope)["results"][0]["id"]


def places(user):
    return {
        "actor_id": {"actor": user, "run_id": "room"},
        "agent_id": {"agent_id": user},
        "run_id": {"run_id": f"chat-{user}"},
        "metadata": {"agent_id": "shop", "metadata": {"customer": {"tier": 2, "id": user}}},
    }


@pytest.mark.parametrize("filed", [None, "desk"], ids=["with no user", "under another user"])
@pytest.mark.parametrize("her", ["cust-1", "42"])
def test_her_id_anywhere_but_in_user_id_is_found(world, desk, filed, her):
    for user, text in [(her, HERS), (f"{her}0", HIS)]:
        for place, scope in places(user).items():
            add(world, f"{text} {place}", user_id=filed, **scope)
    desk.approve(desk.decide("claim", desk.open(f"user:{her}")))
    # In another user's memory, a small number is more likely an agent's or a run's own.
    left = ["agent_id", "run_id"] if filed and her == "42" else []
    assert [place for place in places(her) if world.rows_with(f"{HERS} {place}")] == left
    assert world.rows_with(HIS) == 8


def test_a_link_ties_a_run_to_her(world, desk, link):
    for run, text in [("run-1", HERS), ("run-10", HIS)]:
        world.infer(None, text, run_id=run)
    neighbours = world.rows_with(HIS)
    assert desk.erase(PERSON)["outcome"] == "partial"
    link("runs", "user", "conv", [("cust-1", "run-1"), ("cust-10", "run-10")])
    assert desk.erase(PERSON)["outcome"] == "complete"
    assert (world.bytes_with(HERS), world.rows_with(HIS)) == (0, neighbours)


def test_claiming_one_memory_leaves_the_rest_of_its_run(world, desk):
    add(world, f"I am cust-1. {HERS}", run_id="room")
    add(world, HIS, run_id="room")
    desk.approve(desk.decide("claim", desk.open(PERSON)))
    assert (world.holds(HERS), world.rows_with(HIS)) == (False, 2)


def test_her_words_in_a_linked_run_with_others_are_decided_apart(world, desk, link):
    add(world, HERS, actor="cust-1", run_id="room")
    add(world, HIS, actor="cust-10", run_id="room")
    link("runs", "user", "conv", [("cust-1", "room")])
    request = desk.open(PERSON)
    keys = {match["name"].partition("/")[0]: match["key"] for match in request["matches"]}
    done = desk.approve(desk.act("strike", desk.act("claim", request, keys["memory"]), keys["room"]))
    assert (done["outcome"], world.holds(HERS), world.rows_with(HIS)) == ("complete", False, 2)


def test_history_left_by_the_apps_own_delete_is_purged_and_nothing_else(world, desk, expunge):
    key = add(world, HERS, user_id="cust-1")
    add(world, HIS, user_id="cust-10")
    with world.agent() as memory:
        memory.delete(key)
    done = desk.erase(PERSON)
    assert (done["outcome"], "leftovers" in codes(done), bool(world.rows_with(HERS))) == (
        "partial",
        True,
        True,
    )
    assert expunge("source", "share", "outside", "--reason", "Old", "--as", "oscar").status == 1
    assert (desk.purge("outside")["outcome"], world.bytes_with(HERS), world.rows_with(HIS)) == (
        "complete",
        0,
        2,
    )
    assert desk.erase(PERSON)["outcome"] == "complete"


def test_a_graph_store_raises_a_task(world, desk):
    add(world, HERS, user_id="cust-1")
    desk.run("source", "set", "outside", "--set", "graph=Neo4j")
    done = desk.erase(PERSON)
    assert (done["outcome"], world.bytes_with(HERS)) == ("partial", 0)
    assert [task["source"] for task in desk.run("task", "list")["tasks"]] == ["outside"]


def test_a_server_in_strict_mode_gives_every_page_for_an_all_digit_id(world, desk):
    world.put("user:4711", HERS, 2 * LIMIT + 1)
    world.put("user:47110", HIS, 2)
    with StrictQdrant(world.folder / "qdrant") as server:
        desk.run("source", "set", "outside", "--set", f"qdrant={server.url}")
        assert (desk.erase("user:4711")["outcome"], server.refused) == ("complete", [])
    assert (world.rows_with(HERS), world.count("user:47110")) == (0, 2)


STORES = ["mem0", "mem0+chroma", "mem0+pgvector"]


@pytest.mark.parametrize("kind", STORES[1:])
def test_no_copy_is_left_in_another_vector_store_and_mem0_still_works(open_world, desk, kind):
    world = open_world(kind)
    for user, text in [(PERSON, HERS), ("user:cust-10", HIS)]:
        world.put(user, text, 3)
        world.infer(user, text)
    assert world.vectors(PERSON)
    assert desk.erase(PERSON)["outcome"] == "complete"
    assert (world.rows_with(HERS), world.bytes_with(HERS), world.vectors(PERSON)) == (0, 0, 0)
    world.put("user:cust-10", "afterwards", 1)
    with world.agent() as memory:
        found = memory.search(f"{HIS} 1", filters={"user_id": "cust-10"})["results"]
    assert (found[0]["memory"], world.count("user:cust-10")) == (f"{HIS} 1", 5)


@pytest.mark.parametrize("kind", STORES)
def test_an_old_memory_expires_with_its_history_and_entity(open_world, desk, kind):
    world = open_world(kind)
    for text in (HERS, HIS):
        world.infer(PERSON, text)
    world.backdate(PERSON, datetime(2020, 1, 1, tzinfo=UTC), HERS)
    rule = ("--days", 30, "--source", "outside", "--kind", "memory")
    desk.run("retention", "set", *rule, "--confirm", "--as", "oscar")
    desk.run("retention", "run", "--confirm", "--as", "oscar")
    assert (world.count(PERSON), world.rows_with(f"Inferred: {HERS}")) == (1, 0)
    assert world.rows_with(f"Inferred: {HIS}") >= 3
    assert world.holds(HERS)  # The raw message is under the rule for conversations.


def test_another_schema_with_mem0s_table_is_reported_and_left(open_world, desk):
    world = open_world("mem0+pgvector")
    world.put(PERSON, HERS, 1)
    world.app.script("CREATE SCHEMA tenant;\nCREATE TABLE tenant.mem0 AS SELECT * FROM mem0")
    assert (desk.erase(PERSON)["outcome"], world.count(PERSON)) == ("partial", 0)
    assert world.app.run("SELECT count(*) FROM tenant.mem0") == [(1,)]


@pytest.mark.parametrize("stores", [[], ["--set=qdrant=q", "--set=chroma=c"]])
def test_exactly_one_vector_store_is_needed(expunge, stores):
    ran = expunge("source", "add", "m", "--kind", "mem0", "--set=history=h.db", *stores)
    assert (ran.status, "Give one of" in ran.err) == (1, True)


@pytest.mark.parametrize("kind", ["mem0", "mem0+chroma", "mem0+pgvector"])
def test_another_collection_that_shares_the_history_is_reported_and_keeps_its_history(open_world, desk, kind):
    world = open_world(kind)
    world.put(PERSON, HERS, 1)
    with world.agent(collection_name="support") as memory:
        memory.add(HERS, user_id="cust-1", infer=False)
        his = memory.add(HIS, user_id="cust-10", infer=False)["results"][0]["id"]
    done = desk.erase(PERSON)
    assert (done["outcome"], "leftovers" in codes(done), world.count(PERSON)) == ("partial", False, 0)
    with world.agent(collection_name="support") as memory:
        assert len(memory.history(his)) == 1


def test_a_hold_on_a_run_keeps_its_memories_that_name_a_user(open_world, desk):
    world = open_world("mem0")
    with world.agent() as memory:
        memory.add(HERS, user_id="cust-1", run_id="s1", infer=False)
        memory.add("Likes tea", user_id="cust-1", run_id="s2", infer=False)
    desk.hold("conv:s1")
    assert (desk.erase(PERSON)["sources"][-1]["result"], world.count(PERSON), world.holds(HERS)) == (
        "retained",
        1,
        True,
    )


def test_a_stored_point_may_hold_plain_values_and_nothing_in_it_is_run(world, expunge, tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    def look_up_with(value):
        with closing(sqlite3.connect(world.folder / "qdrant/collection/mem0/storage.sqlite")) as store, store:
            point = pickle.loads(store.execute("SELECT point FROM points").fetchone()[0])
            point.payload["extra"] = value
            store.execute("UPDATE points SET point = ?", [pickle.dumps(point)])
        return expunge("lookup", PERSON, "--json").json["sources"][1]["status"]

    world.put(PERSON, HERS, 1)
    assert look_up_with([datetime.now(UTC), Decimal("1.5"), UUID(int=7), {1}]) == "found"
    assert look_up_with(Marker()) == "unknown"
    assert not (tmp_path / "ran").exists()


def test_her_number_or_address_as_another_users_run_or_agent_is_a_possible_match(world, desk):
    keys = [
        add(world, HIS, user_id="desk", run_id="whatsapp:+447700900123"),
        add(world, HIS, user_id="desk", agent_id="zoe@example.org"),
    ]
    add(world, HIS, user_id="desk", run_id="whatsapp:+447700900124")
    request = desk.open(PERSON, "--mention", "+44 7700 900123", "--mention", "zoe@example.org")
    assert {match["name"] for match in request["matches"]} == {f"memory/{key}" for key in keys}
