"""What an erasure leaves in Chroma, and what a rebuild must not harm."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest

from memory.identity.subject import Subject
from memory.sources.support import chroma_folder, chroma_rebuild
from memory.sources.testing import codes
from tests.sources import chroma_stores
from tests.sources.worlds import embedding

PERSON, NEIGHBOUR, HERS, HIS = "user:cust-1", "user:cust-10", "zq9hers", "zq9his"


@pytest.fixture
def world(open_world):
    return open_world("chroma")


def fill(world):
    """Some of each person's vectors are in the saved index, and the rest only in the queue."""
    for count in (110, 10):
        world.put(NEIGHBOUR, HIS, count)
        world.put(PERSON, HERS, count)


def everything(world, form=list, **place):
    """What the library gives of each collection."""
    seen = {}
    with chroma_stores.opened(world.store, **place) as client:
        for each in client.list_collections():
            got = each.get(include=["documents", "metadatas", "uris", "embeddings"])
            vectors = [form(list(vector)) for vector in got["embeddings"]]
            rows = zip(got["ids"], got["documents"], got["metadatas"], got["uris"], vectors, strict=True)
            seen[each.name] = each.id, each.metadata, each.configuration_json, list(rows)
    return seen


def assert_only_she_has_gone(world):
    assert (world.bytes_with(HERS), world.vectors(PERSON), world.count(PERSON)) == (0, 0, 0)
    assert (world.rows_with(HIS), world.vectors(NEIGHBOUR)) == (120, 120)
    assert len(list(world.store.iterdir())) == 2  # The database and one index.


@pytest.mark.parametrize("library_first", [False, True], ids=["", "after the library's delete"])
def test_no_text_or_vector_is_left_and_the_library_still_works(world, desk, library_first):
    fill(world)
    if library_first:
        world.library_delete(PERSON)
    assert (bool(world.bytes_with(HERS)), world.vectors(PERSON)) == (True, 120)
    assert desk.erase(PERSON)["outcome"] == "complete"
    assert_only_she_has_gone(world)
    world.add("afterwards", "new", user_id="cust-2")
    with world.notes() as notes:
        nearest = notes.query([world.embedded[NEIGHBOUR][0], embedding("afterwards")], n_results=1)
        assert nearest["documents"] == [[HIS], ["afterwards"]]
        assert len(notes.get(where_document={"$contains": HIS})["ids"]) == 120


def test_nothing_is_left_in_a_store_too_small_to_have_saved_its_index(world, desk):
    world.put(NEIGHBOUR, HIS, 3)
    world.put(PERSON, HERS, 50)
    assert desk.erase(PERSON)["outcome"] == "complete"
    assert (world.bytes_with(HERS), world.vectors(PERSON), world.rows_with(HIS)) == (0, 0, 3)


def test_every_collection_keeps_its_id_settings_and_records(world, desk):
    about = {"user_id": "cust-10", "n": 2**40, "f": 0.1, "yes": True, "no": False, "tags": ["b", "a", "b"]}
    with world.client() as client:
        tuned = {"hnsw": {"space": "cosine", "ef_search": 77, "sync_threshold": 2}}
        client.create_collection("tuned", configuration=tuned, metadata={"team": "shop", "v": 2}).add(
            ["a", "b", "c"], list(map(embedding, "abc")), [about, None, {"k": ""}], uris=["s3://a", "b", "c"]
        )
        client.create_collection("empty", metadata={"hnsw:space": "ip"})
        client.create_collection("dropped").add("x", embedding("x"), documents=HERS)
        client.delete_collection("dropped")
        client._admin_client.create_database("other")
        client.set_database("other")
        client.create_collection("notes").add("hers", embedding(HIS), {"user_id": "cust-1"}, HIS)
    (world.store / "README").write_text("The app's own")
    before = everything(world), everything(world, database="other")
    world.add(HERS, "hers", user_id="cust-1")
    done = desk.erase(PERSON)
    assert (done["outcome"], "unattributed" in codes(done), world.bytes_with(HERS)) == ("partial", True, 0)
    assert (everything(world, pytest.approx), everything(world, pytest.approx, database="other")) == before
    assert (world.store / "README").exists()


def test_a_folder_that_a_server_has_open_is_untouched_until_it_stops(world, desk):
    fill(world)
    with chroma_stores.running(world.store):
        before = chroma_stores.contents(world.store)
        request = desk.erase(PERSON)
        assert (request["state"], "Stop it" in str(request["sources"])) == ("needs_attention", True)
        assert chroma_stores.contents(world.store) == before
    assert desk.act("retry", request, "--wait")["outcome"] == "complete"
    assert_only_she_has_gone(world)


def test_an_open_index_is_enough_to_refuse(world, desk):
    fill(world)
    with next(world.store.glob("*/header.bin")).open("rb"):
        assert (desk.erase(PERSON)["state"], world.count(PERSON)) == ("needs_attention", 120)


@pytest.mark.parametrize(
    ("step", "left"),
    [
        ("_copy", 120),
        ("_make_empty_store", 120),
        ("_run_engine", 120),
        ("_compare", 120),
        ("_move_indexes", 120),
        ("half of the commit", 120),
        ("_commit", 0),
    ],
)
def test_a_crash_after_any_step_damages_nothing_and_the_next_erasure_ends_clean(world, desk, step, left):
    fill(world)
    [source] = world.sources()
    items = source.find(Subject((PERSON,))).items
    if not (child := os.fork()):
        try:
            die_after(step)
            source.delete(items)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    assert len(source.find(Subject((PERSON,))).items) == world.count(PERSON) == left
    with world.notes() as notes:
        assert len(notes.get(include=["embeddings"])["embeddings"]) == 120 + left
    assert desk.erase(PERSON)["outcome"] == "complete"
    assert_only_she_has_gone(world)


def die_after(step):
    """With no clean-up, as if killed."""

    def half_commit(new, live):
        live.execute("PRAGMA cache_size = 1")  # So that pages reach the file before the end.
        new.backup(live, pages=1, progress=lambda _, left, pages: left < pages / 2 and os._exit(9))

    if real := getattr(chroma_rebuild, step, None):
        setattr(chroma_rebuild, step, lambda *args: (real(*args), os._exit(9)))
    else:
        chroma_rebuild._commit = half_commit


def test_a_program_that_starts_during_a_rebuild_cannot_read_the_old_store(world, desk, monkeypatch):
    world.put(PERSON, HERS, 1)
    read = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('SELECT * FROM segments')"
    commit, errors = chroma_rebuild._commit, []

    def interrupted(*args):
        command = [sys.executable, "-c", read, world.store / "chroma.sqlite3"]
        errors.append(subprocess.run(command, capture_output=True, text=True).stderr)
        commit(*args)

    monkeypatch.setattr(chroma_rebuild, "_commit", interrupted)
    assert desk.erase(PERSON)["outcome"] == "complete"
    assert ["database is locked" in each for each in errors] == [True]


def test_a_store_that_has_lost_its_index_is_left_as_it_is(world, desk):
    fill(world)
    for file in world.store.glob("*/*"):
        file.unlink()
    before = chroma_stores.contents(world.store)
    assert desk.erase(PERSON)["state"] == "needs_attention"
    assert chroma_stores.contents(world.store) == before


@pytest.mark.parametrize("change", ["CREATE TABLE more_records (text)", "DELETE FROM max_seq_id"])
def test_tables_that_may_not_show_everything_are_unknown(world, desk, change):
    world.put(PERSON, HERS, 1)
    with closing(sqlite3.connect(world.store / "chroma.sqlite3")) as database, database:
        database.execute(change)
    assert desk.run("lookup", PERSON)["sources"][-1]["status"] == "unknown"


def test_a_missing_client_is_named(world, desk, monkeypatch):
    monkeypatch.setattr(chroma_folder, "find_spec", lambda name: None)
    assert "`chroma` extra" in str(desk.run("source", "check"))


def test_a_number_is_an_id_and_a_record_of_several_users_waits_for_a_decision(world, desk):
    for key, user in {"number": 42, "float": 42.0, "list": ["42"], "both": ["42", "7"], "other": 420}.items():
        world.add(key, key, user_id=user)
    request = desk.open("user:42")
    assert (len(request["matches"]), desk.approve(request)["outcome"]) == (1, "partial")
    with world.notes() as notes:
        assert notes.get()["ids"] == ["both", "other"]


def test_an_id_that_has_passed_to_another_user_is_not_deleted(world):
    world.add(HERS, "latest", user_id="cust-1")
    [source] = world.sources()
    items = source.find(Subject((PERSON,))).items
    world.add(HIS, "latest", user_id="cust-10")
    assert (source.delete(items), world.count(NEIGHBOUR)) == (0, 1)


def test_a_link_ties_a_conversation_to_her(world, desk, link):
    desk.run("source", "set", "outside", "--set", "conversation_key=thread")
    world.add(HERS, thread="t-1")
    world.add(HIS, thread="t-10")
    link("threads", "user", "conv", [("cust-1", "t-1"), ("cust-10", "t-10")])
    assert (desk.erase(PERSON)["outcome"], world.bytes_with(HERS), world.rows_with(HIS)) == ("complete", 0, 1)


def test_a_hold_on_a_conversation_keeps_its_records_that_name_a_user(world, desk):
    desk.run("source", "set", "outside", "--set", "conversation_key=thread")
    world.add(HERS, user_id="cust-1", thread="t-1")
    desk.hold("conv:t-1")
    assert (desk.erase(PERSON)["sources"][-1]["result"], world.rows_with(HERS)) == ("retained", 1)


def test_retention_takes_only_what_has_an_owner_and_a_date_that_is_surely_old(world, desk):
    old, now = datetime(2020, 1, 1, tzinfo=UTC), datetime.now(UTC)
    going = {"iso": old.isoformat(), "seconds": int(old.timestamp()), "milliseconds": old.timestamp() * 1000}
    staying = {"zero": 0, "digits": 20990101, "words": "last year", "recent": now.timestamp() * 1000}
    for key, date in (going | staying).items():
        world.add(key, key, user_id="cust-1", saved_at=date)
    world.add("help", "help", saved_at=old.isoformat())
    rule = ("--days", 30, "--source", "outside", "--kind", "memory")
    desk.run("retention", "set", *rule, "--confirm", "--as", "oscar")
    desk.run("retention", "run", "--confirm", "--as", "oscar")
    with world.notes() as notes:
        assert notes.get()["ids"] == [*staying, "help"]


def test_on_a_server_the_records_go_and_a_task_covers_its_disk(open_world, desk):
    world = open_world("chroma+server")
    world.put(PERSON, HERS, 3)
    world.put(NEIGHBOUR, HIS, 3)
    done = desk.erase(PERSON)
    assert (done["outcome"], world.rows_with(HERS), world.rows_with(HIS)) == ("partial", 0, 3)
    assert (world.vectors(PERSON), "in its queue" in str(done["sources"])) == (3, True)
    assert [task["source"] for task in desk.run("task", "list")["tasks"]] == ["outside"]


def test_a_misspelt_database_on_a_server_is_never_empty(open_world, expunge):
    url = open_world("chroma+server").connected["outside"]["url"]
    added = expunge("source", "add", "typo", "--kind", "chroma", f"--set=url={url}", "--set=database=typo")
    assert "HTTP 404" in str([added, expunge("source", "check", "typo")])


@pytest.mark.parametrize("kind", ["chroma", "chroma+server"])
def test_a_collections_own_metadata_is_searched(open_world, desk, kind):
    world = open_world(kind)
    with world.notes() as notes:
        notes.modify(metadata={"created_by": "zoe@example.org"})
    request = desk.open(PERSON, "--mention", "zoe@example.org")
    assert [hit["name"] for hit in request["plan"]["hits"]] == ["metadata of notes"]
    assert desk.approve(request)["outcome"] == "partial"
