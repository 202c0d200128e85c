"""The framework sources, on data that the real libraries wrote."""

import json
import pickle
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from console.desk.requests import decisions, running
from console.erasure import holds
from memory import scrubbing
from memory.sources.findings import Code, Finding
from memory.sources.kinds.langgraph import serialised
from tests.support import converse

FRAMEWORKS = ["langgraph", "langgraph+postgresql", "openai-agents", "mem0"]
PERSON, MARKER = "user:user-1", "zq9marker"
NEIGHBOURS = ["user:user-10", "user:USER-1", "user:user_1", "user:user%"]


def fill(world):
    for each in NEIGHBOURS:
        world.put(each, "a neighbour", 3)
    world.put(PERSON, MARKER, 250)
    if hasattr(world, "infer"):
        world.infer(PERSON, MARKER)


def result(request):
    return request.erasure.results.get(name="outside")


def purge(expunge):
    reference = expunge("source", "purge", "outside", "--as", "sam", "--json").json["reference"]
    return expunge("request", "approve", reference, "--as", "olga", "--wait", "--json").json


def outside(expunge, *ids):
    return expunge("lookup", *ids, "--json").json["sources"][1]


def change(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


@pytest.mark.parametrize("kind", FRAMEWORKS)
@pytest.mark.parametrize("library_first", [False, True], ids=["", "after the library's delete"])
@pytest.mark.usefixtures("officer")
def test_nothing_is_left_and_the_library_still_works(open_world, expunge, submitted, kind, library_first):
    world = open_world(kind)
    fill(world)
    assert world.rows_with(MARKER)
    if library_first:
        world.library_delete(PERSON)
    if library_first and kind == "mem0":  # Its history names nobody once the memories have gone.
        assert (expunge("source", "check").status, purge(expunge)["outcome"]) == (3, "complete")
    request = submitted(PERSON)
    for match in expunge("request", "show", request.reference, "--json").json["matches"]:
        # Where the library left nothing of hers, the neighbour whose ID differs only in case may have been meant.
        assert (library_first, match["owner"].lower()) == (True, PERSON)
        expunge("request", "strike", request.reference, match["key"])
    expunge("request", "approve", request.reference, "--wait")
    request.refresh_from_db()
    row = result(request)
    assert (row.result, row.kinds.get("bytes")) == ("verified", None if "postgresql" in kind else "verified")
    assert library_first or "postgresql" in kind or row.counts["derived"]
    assert (world.count(PERSON), world.rows_with(MARKER), world.bytes_with(MARKER) or 0) == (0, 0, 0)
    assert not world.vectors(PERSON)
    assert [world.count(each) for each in NEIGHBOURS] == [3] * 4
    world.put(PERSON, "back again", 2)
    assert world.count(PERSON) == 2


@pytest.mark.parametrize("kind", ["langgraph", "openai-agents"])
def test_the_id_itself_is_in_no_table(open_world, erased, kind):
    world = open_world(kind)
    world.put(f"user:{MARKER}", "x", 12)
    erased(f"user:{MARKER}")
    assert (world.rows_with(MARKER), world.bytes_with(MARKER)) == (0, 0)


@pytest.mark.parametrize("kind", ["langgraph", "mem0", "openai-agents", "redis", "sql"])
@pytest.mark.parametrize("renewed", [False, True], ids=["", "written to meanwhile"])
def test_retention_takes_the_copies_too_and_passes_over_a_later_write(
    open_world, desk, monkeypatch, kind, renewed
):
    world, now = open_world(kind), datetime.now(UTC)
    world.put(PERSON, MARKER, 2)
    world.backdate(PERSON, now - timedelta(days=31))
    source = type(world.sources()[0])
    delete = source.delete

    def just_before(self, items):
        world.backdate(PERSON, now) if renewed else None
        return delete(self, items)

    monkeypatch.setattr(source, "delete", just_before)
    both = kind in ("langgraph", "mem0") and not renewed
    desk.keep_for_a_month(
        "outside", *["conversations", "memory"] if both else ["memory" if kind == "mem0" else "conversations"]
    )
    desk.run("retention", "run", "--confirm", "--as", "oscar")
    assert (world.count(PERSON), renewed or world.holds("user-1")) == (2 * renewed, renewed)


def test_statistics_of_a_table_that_became_empty_are_dropped(open_world, erased):
    world = open_world("langgraph+postgresql")
    world.put(PERSON, MARKER, 30)
    assert (erased(PERSON).outcome, world.rows_with(MARKER)) == ("complete", 0)


@pytest.mark.parametrize("kind", FRAMEWORKS[:3])
def test_a_conversation_exports_in_the_chat_format(open_world, expunge, tmp_path, kind):
    open_world(kind).put(PERSON, "Hello", 2)
    expunge("export", PERSON, "--output", tmp_path / "out")
    line = json.loads((tmp_path / "out").read_text().splitlines()[0])
    assert (line["owner_key"], line["messages"][0]) == (PERSON, {"role": "user", "content": "Hello"})
    assert (line["messages"][1]["tool_calls"][0]["function"]["name"], line["created_at"][:2]) == (
        "note",
        "20",
    )


@pytest.mark.parametrize("kind", FRAMEWORKS[:2])
def test_threads_with_no_user_are_counted_and_shared_ones_are_left(open_world, expunge, erased, kind):
    world = open_world(kind)
    world.talk("nobodys", "Hello")
    assert Finding(Code.UNATTRIBUTED, "conversations", 1) in result(erased(PERSON)).findings
    for user in ("user-1", "other"):
        world.talk("shared", "Hello", user_id=user)
    assert (outside(expunge, PERSON)["status"], erased(PERSON).outcome) == ("unknown", "partial")
    assert (result(erased("conv:nobodys")).deleted, world.count("user:other")) == (1, 1)


def test_an_id_with_a_dot_never_reaches_anothers_namespace(open_world, erased):
    world = open_world("langgraph")
    world.put(PERSON, "x", 4)
    assert (erased("user:user-1.notes").outcome, world.count(PERSON)) == ("partial", 4)


def test_a_pickle_is_never_loaded():
    assert "not decoded" in serialised.decode("pickle", pickle.dumps({"a": 1}))


def test_a_session_that_could_be_two_peoples_is_left(open_world, erased):
    world = open_world("openai-agents")
    world.put("user:a", "x", 1)
    world.put("user:a:b", "x", 1)
    assert [result(erased(each)).result for each in ("user:a", "user:a:b")] == ["unsupported"] * 2
    assert (world.count("user:a"), world.count("user:a:b")) == (0, 1)


@pytest.mark.parametrize("person", ["user:ann", "anon:7"])
def test_a_session_named_just_for_the_person_is_not_nothing_held(open_world, erased, person):
    open_world("openai-agents").talk(person, MARKER)  # It also reads as a session of `user` or `anon`.
    assert result(erased(person)).result == "unsupported"


def test_a_uuid_is_reported_where_the_store_keeps_the_prefix(open_world, erased):
    uuid = "abcdef11-1111-4111-8111-111111111111"
    open_world("langgraph").store.put(("memories", f"user:{uuid}"), "key", {"text": MARKER})
    assert result(erased(uuid)).result == "unsupported"


def test_mem0s_expired_memories_messages_and_orphans(open_world, expunge, erased, tmp_path):
    world = open_world("mem0")
    world.infer(PERSON, "I like tea")
    with world.agent() as memory:
        memory.add("Expired", user_id="user-1", infer=False, expiration_date="2020-01-01")
        memory.delete(memory.add("Ana Lima moved", user_id="user-1", infer=False)["results"][0]["id"])
        assert "locked" in outside(expunge, PERSON)["notes"][0]
    found = outside(expunge, PERSON)
    assert (found["files"], found["conversations"], found["findings"][0]["code"]) == (2, 1, "leftovers")
    expunge("export", PERSON, "--output", tmp_path / "out")
    assert json.loads((tmp_path / "out").read_text())["messages"] == [
        {"role": "user", "content": "I like tea"}
    ]
    assert (purge(expunge)["sources"][0]["counts"], erased(PERSON).outcome) == ({"derived": 1}, "complete")
    assert [world.bytes_with(text) for text in ("Ana Lima", "I like tea", "Expired")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("kind", "file", "statement"),
    [
        ("langgraph", "graph.db", "CREATE TABLE checkpoint_transcripts (thread_id)"),
        ("langgraph", "graph.db", "ALTER TABLE checkpoints RENAME COLUMN metadata TO other"),
        ("openai-agents", "sessions.db", "ALTER TABLE agent_messages RENAME TO other"),
        ("mem0", "history.db", "ALTER TABLE history RENAME COLUMN memory_id TO other"),
    ],
)
def test_an_unknown_schema_is_refused(open_world, expunge, kind, file, statement):
    change(open_world(kind).folder / file, statement)
    assert outside(expunge, PERSON)["status"] == "unknown"


@pytest.mark.parametrize(
    "settings",
    [
        ["langgraph", "url=sqlite:///{}/a"],
        ["openai-agents", "url=sqlite:///{}/a", "session={{id}}"],
        ["mem0", "qdrant={}/q", "history={}/h"],
    ],
    ids=lambda settings: settings[0],
)
def test_a_missing_database_is_never_created(expunge, erased, tmp_path, settings):
    pairs = [part for each in settings[1:] for part in ("--set", each.format(tmp_path))]
    assert expunge("source", "add", "outside", "--kind", settings[0], *pairs).status == 3
    assert (erased(PERSON).state, list(tmp_path.iterdir())) == ("needs_attention", [])


def test_a_reader_that_blocks_the_scrub_is_a_failure_until_a_retry(open_world, erased, support, monkeypatch):
    monkeypatch.setattr(scrubbing, "PATIENCE", 0.05)
    world = open_world("openai-agents")
    world.put(PERSON, MARKER, 2)
    with closing(sqlite3.connect(world.folder / "sessions.db", isolation_level=None)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM agent_messages").fetchall()
        request = erased(PERSON)
        assert request.state == "needs_attention"
    decisions.retry(actor=support, request=request)
    running.wait(request)
    assert (request.outcome, result(request).deleted, world.bytes_with(MARKER)) == ("complete", 2, 0)


def test_a_hold_covers_a_shared_thread(open_world, erased, officer):
    world = open_world("langgraph")
    for user in ("bob", "cy"):
        world.talk("shared", "Hello", user_id=user)
    holds.place(actor=officer, identifier="user:bob", reason="Claim")
    assert (result(erased("conv:shared")).result, world.count("user:bob")) == ("retained", 1)


def test_a_held_session_keeps_its_side_tables(open_world, erased, officer):
    world = open_world("openai-agents")
    world.put("user:ana", "x", 2)
    holds.place(actor=officer, identifier="conv:ana:1", reason="Claim")
    erased("user:ana")
    assert len(world.each({"ana:1": True}, lambda session: session.get_items())[0]) == 3


def test_a_late_write_and_a_trimmed_message_are_not_missed(open_world, expunge, erased, tmp_path):
    world, config = open_world("langgraph"), {"configurable": {"thread_id": "t", "user_id": "user-1"}}
    world.talk("t", "Trimmed", user_id="user-1")
    state = world.graph.get_state(config)
    world.trim(config, state.values["messages"][0])
    expunge("export", PERSON, "--output", tmp_path / "out")
    assert "Trimmed" in (tmp_path / "out").read_text()
    erased(PERSON)
    world.saver.put_writes(state.config, [("messages", MARKER)], "task")
    [raised] = expunge("recheck", "--all", "--json").json["raised"]
    expunge("request", "submit", raised, "--as", "sam")
    assert (
        expunge("request", "approve", raised, "--as", "olga", "--wait", "--json").json["outcome"]
        == "complete"
    )
    assert world.bytes_with(MARKER) == 0


def test_cutting_a_mention_orphans_no_history_and_a_lost_file_is_unknown(open_world, expunge, erased):
    world = open_world("mem0")
    with world.agent() as memory:
        memory.update(
            memory.add(MARKER, user_id="bob", infer=False)["results"][0]["id"], "Friend of Ana Lima"
        )
    erased(PERSON, mentions=["Ana Lima"])
    assert world.rows_with(MARKER) == 0
    (world.folder / "qdrant/collection/mem0/storage.sqlite").unlink()
    assert outside(expunge, PERSON)["status"] == "unknown"


def test_a_star_cannot_share_a_segment_with_the_id(expunge):
    settings = ["--set", "url=sqlite:///a", "--set", "namespace=*_{id}"]
    assert "no *" in expunge("source", "add", "outside", "--kind", "langgraph", *settings).err


@pytest.mark.parametrize("kind", [*FRAMEWORKS, "pantheon"])
def test_an_app_that_keeps_the_whole_id_is_reached(open_world, erased, kind):
    world, whole = open_world(kind), f"user:{PERSON}"  # A world drops one “user:”.
    for each in (PERSON, whole):
        world.put(each, "x", 2)
    assert (result(erased(whole)).result, world.count(whole)) == ("unsupported", 2)
    assert (result(erased(PERSON)).result, world.count(PERSON), world.count(whole)) == (world.result, 0, 0)


@pytest.mark.parametrize("kind", [*FRAMEWORKS, "pantheon"])
def test_a_hold_covers_a_name_that_could_be_theirs(open_world, erased, officer, kind):
    world = open_world(kind)
    world.put("anon:7", "x", 2)
    holds.place(actor=officer, identifier="user:anon:7", reason="Claim")
    assert (result(erased("anon:7")).result, world.count("anon:7")) == ("retained", 2)


@pytest.mark.parametrize("kind", ["langgraph", "openai-agents"])
def test_a_hold_covers_a_conversation_that_is_named_for_them(open_world, erased, officer, kind):
    open_world(kind).talk("ana", "Hello")
    holds.place(actor=officer, identifier="user:ana", reason="Claim")
    assert result(erased("conv:ana")).result == "retained"


def test_a_thread_shared_with_a_doubtful_name_is_left(open_world, erased):
    world = open_world("langgraph")
    for user in ("ana", "anon:7"):
        world.talk("shared", "Hello", user_id=user)
    assert (erased("user:ana", "user:anon:7").outcome, world.count("anon:7")) == ("partial", 1)


@pytest.mark.parametrize(
    ("namespace", "key", "matches"),
    [
        (("users",), "ana", True),
        (("prefs", "user_ana"), "tea", True),
        (("memories", "user_shop", "ana"), "tea", True),
        (("memories", "user_ben"), "banana", False),
        (("users", "user_anabel"), "anabel", False),
    ],
)
def test_an_item_filed_under_their_id_elsewhere_is_a_possible_match(
    open_world, expunge, erased, namespace, key, matches
):
    world = open_world("langgraph")
    expunge("source", "set", "outside", "--set", "namespace=memories.user_{id}")
    world.store.put(namespace, key, {"text": "x"})
    assert (result(erased("user:ana")).has("possible_match"), bool(world.store.get(namespace, key))) == (
        matches,
        True,
    )


@pytest.mark.parametrize("kind", ["langgraph", "openai-agents"])
@pytest.mark.parametrize(
    ("key", "matches"),
    [("ana_2", True), ("chat-ana", True), ("c-1", True), ("anabel", False)],
)
def test_a_conversation_that_only_its_id_ties_to_them_is_reported(
    open_world, workspace, erased, kind, key, matches
):
    world = open_world(kind)
    converse(workspace, "user:ana", "c-1")
    world.talk(key, MARKER)
    assert (result(erased("user:ana")).has("possible_match"), bool(world.rows_with(MARKER))) == (
        matches,
        True,
    )


@pytest.mark.parametrize(
    ("pattern", "theirs", "neighbours"),
    [
        ("{id}-s*", "ana-s1", "ana-smith-s1"),
        ("*s-{id}", "1s-ana", "1s-ines-ana"),
        ("a-b:{id}:*", "a-b:ana:1-2", "a-b:ana:b:1"),
    ],
)
def test_a_star_never_takes_in_part_of_a_neighbours_id(
    open_world, expunge, erased, pattern, theirs, neighbours
):
    world = open_world("openai-agents")
    expunge("source", "set", "outside", "--set", f"session={pattern}")
    world.talk(theirs, MARKER)
    world.talk(neighbours, "a neighbour")
    erased("user:ana")
    assert (world.rows_with(MARKER), world.rows_with("a neighbour")) == (0, 1)


def test_a_number_as_mem0s_user_id_is_found(open_world, erased):
    world = open_world("mem0")
    with world.agent() as memory:
        key = memory.add(MARKER, user_id="7", infer=False)["results"][0]["id"]
        memory.vector_store.client.set_payload("mem0", {"user_id": 7}, [key])  # As mem0 1 stores it.
    assert (erased("user:007").outcome, bool(world.rows_with(MARKER))) == ("complete", True)
    assert (erased("user:7").outcome, world.bytes_with(MARKER)) == ("complete", 0)


def test_a_name_in_mem0s_metadata_or_as_a_speaker_is_found(open_world, desk):
    world = open_world("mem0")
    with world.agent() as memory:
        memory.add("Owes a call", user_id="bob", metadata={"to": [{"name": "Ana Lima"}]}, infer=False)
        said = [{"role": "user", "name": "Ana Lima", "content": "Hello"}]
        memory.add(said, user_id="bob", infer=False)
        memory.add("Likes tea", user_id="bob", agent_id="ana-lima", infer=False)
    request = desk.open(PERSON, "--mention", "Ana Lima")
    [agent] = request["matches"]  # An agent may only have her name.
    assert '"agent_id":"ana-lima"' in desk.act("preview", request, agent["key"])["excerpt"]
    assert desk.approve(desk.decide("strike", request))["outcome"] == "complete"
    assert (world.bytes_with("Ana Lima"), world.count("user:bob")) == (0, 1)
