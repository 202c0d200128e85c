"""Stores in which a conversation's ID is unique only within its user, as the 8 of `cy:8` is."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.sources.worlds import sql


@pytest.fixture(params=["openai-agents", "redis", "files", "sql"])
def store(request, open_world, expunge, no_worker):
    """Its `say` stores a user's conversation, whose text is `<user number>`."""
    world = open_world(request.param)
    settings, world.say = {
        "files": (
            "pattern=session_{id}:{conv}/**",
            lambda *key: world.write("session_{}:{}/a.md".format(*key), text(*key)),
        ),
        "sql": (f"map={sql.MAP}", lambda user, number: world.talk(user, number, text(user, number))),
    }.get(request.param, ("session={id}:{conv}", lambda *key: world.talk(":".join(key), text(*key))))
    if request.param == "sql":
        world.app.script(
            "DROP TABLE chat_messages;\nCREATE TABLE chat_messages (user_id, session_id, n, role, content, created_at)"
        )
    assert expunge("source", "set", "outside", "--set", settings).status == 0
    for user in ("cy", "di"):
        world.say(user, "8")
    world.left = lambda: [user for user in ("cy", "di") if world.holds(text(user, "8"))]
    return world


def text(user, number):
    return f"Words {user[::-1]}x{number}"


@pytest.mark.parametrize("struck", [False, True])
def test_another_users_conversation_with_the_same_id_stays(store, desk, tmp_path, struck):
    desk.run("export", "user:cy", "conv:8", "--output", tmp_path / "out")
    request = desk.open("user:cy", "conv:8")
    assert ([each["owner"] for each in request["matches"]], "idx8" in (tmp_path / "out").read_text()) == (
        ["user:di"],
        False,
    )
    done = desk.approve(desk.decide("strike", request) if struck else request)
    assert (done["outcome"], store.left()) == ("complete" if struck else "partial", ["di"])


def test_claiming_one_of_two_takes_only_that_one(store, desk):
    request = desk.open("conv:8")
    keys = {each["owner"]: each["key"] for each in request["matches"]}
    done = desk.approve(desk.act("claim", request, keys["user:cy"]))
    assert (done["outcome"], store.left()) == ("partial", ["di"])


def test_a_link_to_her_number_takes_only_hers(store, desk, link):
    link("talks", "user", "conv", [("cy", "8")])
    request = desk.open("user:cy")
    desk.approve(request)
    assert (request["matches"], store.left()) == ([], ["di"])


@pytest.mark.parametrize("store", ["openai-agents", "redis", "files"], indirect=True)
def test_the_whole_id_names_one_session_for_a_request_and_a_hold(store, desk):
    desk.hold("conv:di:8")
    assert (desk.erase("conv:cy:8")["outcome"], store.left()) == ("complete", ["di"])
    assert (desk.erase("user:di")["outcome"], store.left()) == ("partial", ["di"])


@pytest.mark.parametrize("store", ["openai-agents", "redis", "files"], indirect=True)
def test_a_possible_match_with_an_erased_conversations_number_is_still_one(store, desk):
    store.say("cy:web", "8")
    assert (desk.erase("user:cy")["outcome"], store.holds(text("cy:web", "8"))) == ("partial", True)


@pytest.mark.parametrize("kind", ["openai-agents", "redis"])
def test_retention_leaves_a_held_persons_possible_match(open_world, desk, kind):
    world, users = open_world(kind), ["user:ana:10", "user:ana_lima", "user:bo"]
    for (
        each
    ) in users:  # Under `{id}:*` the first one's session is `ana:10:0`, which the app may mean as ana's.
        world.put(each, "a note", 1)
        world.backdate(each, datetime.now(UTC) - timedelta(days=31))
    desk.hold("user:ana")
    desk.keep_for_a_month("outside", "conversations")
    desk.run("retention", "run", "--confirm", "--as", "oscar")
    assert list(map(world.count, users)) == [1, 0, 0]


def test_a_match_shows_another_users_thread_along_with_what_is_filed_under_it(open_world, desk):
    world = open_world("langgraph")
    desk.run("source", "set", "outside", "--set", "namespace=notes.{conv}")
    world.talk("t-1", "A guest's words", user_id="guest")
    world.store.put(("notes", "t-1"), "summary", {"text": "A guest's words"})
    request = desk.open("user:cy", "conv:t-1")
    [match] = request["matches"]
    assert len(desk.act("preview", request, match["key"])["items"]) == 2
    done = desk.approve(desk.decide("claim", request))
    assert (done["outcome"], world.holds("A guest's words")) == ("complete", False)
