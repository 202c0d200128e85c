"""LangGraph as its quick-starts use it, where little says whose a thread or a store item is."""

import json
import zipfile
from base64 import b64encode
from dataclasses import dataclass
from typing import Annotated, TypedDict
from uuid import UUID

import pytest

from memory.sources.testing import codes

PERSON, HERS, HIS = "user:cust-1", "zq9hers", "zq9his"
THREAD, OTHER_THREAD = "0a000000-0000-4000-8000-000000000001", "0a000000-0000-4000-8000-000000000010"


@pytest.fixture(params=["langgraph", "langgraph+postgresql"])
def world(request, open_world):
    return open_world(request.param)


@dataclass
class Context:
    user_id: str


def say(graph, thread, text, context=None, **configurable):
    config = {"configurable": {"thread_id": thread, **configurable}}
    return graph.invoke({"messages": [{"role": "user", "content": text}]}, config, context=context)


def one_step(node, saver, state=None):
    from langgraph.graph import START, MessagesState, StateGraph

    graph = StateGraph(state or MessagesState).add_node("step", node).add_edge(START, "step")
    return graph.compile(checkpointer=saver)


def loads(world, thread):
    return bool(world.saver.get_tuple({"configurable": {"thread_id": thread}}))


def exported(desk, path):
    answer = desk.run("export", PERSON, "--output", path)
    return answer, [said for line in path.read_text().splitlines() for said in json.loads(line)["messages"]]


def names(request):
    return sorted(match["name"] for match in request["matches"])


def test_a_user_only_in_the_context_is_unattributed_until_linked(world, desk, link):
    from langchain.agents import create_agent
    from langchain_core.language_models import FakeListChatModel

    agent = create_agent(
        FakeListChatModel(responses=["Noted"]), context_schema=Context, checkpointer=world.saver
    )
    say(agent, THREAD, HERS, Context("cust-1"))
    say(agent, OTHER_THREAD, HIS, Context("cust-10"))
    done = desk.erase(PERSON)
    assert (done["outcome"], "unattributed" in codes(done), loads(world, THREAD)) == ("partial", True, True)

    link("users", "email", "user", [("ana@example.org", "cust-1"), ("hana@example.org", "cust-10")])
    link("threads", "user", "conv", [("cust-1", THREAD), ("cust-10", OTHER_THREAD)])
    assert desk.coverage("outside") == (2, 0, 0)
    assert (desk.erase("Ana@example.org")["outcome"], world.rows_with(HERS)) == ("complete", 0)
    assert say(agent, OTHER_THREAD, "Again", Context("cust-10"))["messages"][0].content == HIS


def test_a_uuid_object_as_the_user_is_unattributed_until_linked(world, desk, link):
    her, him = UUID(int=0xA1 << 120 | 1), UUID(int=0xA1 << 120 | 16)
    world.talk(THREAD, HERS, user_id=her)
    world.talk(OTHER_THREAD, HIS, user_id=him)
    assert (desk.erase(f"user:{her}")["outcome"], loads(world, THREAD)) == ("partial", True)
    link("threads", "user", "conv", [(str(her), THREAD), (str(him), OTHER_THREAD)])
    assert desk.erase(f"user:{her}")["outcome"] == "complete"
    assert (world.rows_with(HERS), loads(world, OTHER_THREAD)) == (0, True)


def test_a_child_graphs_own_thread_is_unattributed_until_linked(world, desk, link):
    def delegate(state, config):
        child = "child-" + config["configurable"]["thread_id"][-2:]
        world.talk(child, state["messages"][0].content)

    for thread, text, user in [(THREAD, HERS, "cust-1"), (OTHER_THREAD, HIS, "cust-10")]:
        say(one_step(delegate, world.saver), thread, text, user_id=user)
    assert desk.open(PERSON)["status"] == 3
    assert desk.coverage("outside") == (2, 0, 2)
    link("threads", "user", "conv", [("cust-1", THREAD), ("cust-10", OTHER_THREAD)])
    link("children", "conv", "conv", [(THREAD, "child-01"), (OTHER_THREAD, "child-10")])
    assert (desk.erase(PERSON)["outcome"], world.rows_with(HERS)) == ("complete", 0)
    assert loads(world, "child-10")


def test_tables_outside_the_search_path_are_reported_and_then_found(open_world, desk):
    world = open_world("langgraph+postgresql")
    world.talk(THREAD, HERS, user_id="cust-1")
    world.talk(OTHER_THREAD, HIS, user_id="cust-10")
    world.sql.execute('ALTER SCHEMA public RENAME TO "Agent"; CREATE SCHEMA public')
    assert "Agent" in desk.run("lookup", PERSON)["sources"][1]["notes"][0]
    desk.run("source", "set", "outside", "--set", "schema=Agent")
    assert desk.erase(PERSON)["outcome"] == "complete"
    left = world.sql.execute('SELECT DISTINCT thread_id FROM "Agent".checkpoint_blobs').fetchall()
    assert left == [(OTHER_THREAD,)]


def test_checkpoints_in_a_second_schema_are_never_said_to_be_searched(open_world, desk):
    world = open_world("langgraph+postgresql")
    world.talk(THREAD, HERS, user_id="cust-1")
    world.sql.execute("CREATE SCHEMA agent")
    for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes", "checkpoint_migrations"):
        world.sql.execute(f"ALTER TABLE {table} SET SCHEMA agent")
    assert desk.erase(PERSON)["outcome"] == "partial"
    desk.share("outside")
    assert "shared_undecodable" in codes(desk.erase(PERSON))


def test_an_id_inside_a_longer_name_is_a_possible_match(world, desk):
    for user, text in [("cust-1", HERS), ("cust-10", HIS), ("CUST-1", HIS)]:
        world.talk(f"web:{user}:2026", text)
        world.store.put((f"profile_{user}",), "main", {"text": text})
    request = desk.open(PERSON)
    assert names(request) == ["profile_cust-1/main", "web:cust-1:2026"]
    assert (desk.approve(request)["outcome"], loads(world, "web:cust-1:2026")) == ("partial", True)

    desk.approve(desk.decide("claim", desk.open(PERSON)))
    assert (world.rows_with(HERS), desk.coverage("outside")) == (0, (0, 0, 4))


def test_a_mention_in_a_shared_item_is_reported_as_remaining_until_struck_out(world, desk):
    world.store.put(("team", "notes"), "vip", {"text": "Call cust-1 back"})
    world.store.put(("team", "notes"), "other", {"text": "Call cust-10 back"})
    desk.share("outside", "--pattern", "team.**")
    request = desk.open(PERSON)
    assert [hit["name"] for hit in request["plan"]["hits"]] == ["team.notes/vip"]
    done = desk.approve(request)
    assert (done["outcome"], done["sources"][1]["remaining"]) == ("partial", {"mentions": 1})

    request = desk.open(PERSON)
    done = desk.approve(desk.act("strike", request, request["plan"]["hits"][0]["key"]))
    assert (done["outcome"], len(world.store.search(("team",)))) == ("complete", 2)


def test_a_mention_that_was_trimmed_from_anothers_thread_remains(world, desk):
    config = {"configurable": {"thread_id": OTHER_THREAD, "user_id": "cust-10"}}
    world.talk(OTHER_THREAD, "My sister is Ana Lima", user_id="cust-10")
    world.trim(config, world.graph.get_state(config).values["messages"][0])
    done = desk.erase(PERSON, "--mention", "Ana Lima")
    assert (done["outcome"], done["sources"][1]["remaining"]) == ("partial", {"mentions": 1})
    assert loads(world, OTHER_THREAD)


@pytest.mark.parametrize(("person", "deeper"), [("acme", ("acme", "cust-2")), ("ana", ("ana", "smith"))])
def test_a_deeper_namespace_is_a_possible_match_unless_the_pattern_takes_it_in(world, desk, person, deeper):
    """An old `ana.smith` is stored just as `(ana, smith)` is."""
    desk.run("source", "set", "outside", "--set", "namespace=memories.{id}")
    world.store.put(("memories", person), "tea", {"text": HERS})
    world.store.put(("memories", *deeper), "tea", {"text": HIS})
    request = desk.open(f"user:{person}")
    assert names(request) == [".".join(("memories", *deeper))]
    assert (desk.approve(request)["outcome"], world.rows_with(HERS)) == ("partial", 0)
    assert world.store.get(("memories", *deeper), "tea")

    desk.run("source", "set", "outside", "--set", "namespace=memories.{id}.**")
    assert (desk.erase(f"user:{person}")["outcome"], world.rows_with(HIS)) == ("complete", 0)


def test_a_user_below_an_organisation_is_found_once_the_pattern_says_so(world, desk):
    world.store.put(("memories", "acme", "cust-1"), "tea", {"text": HERS})
    world.store.put(("memories", "acme", "cust-10"), "tea", {"text": HIS})
    request = desk.open(PERSON)
    assert (names(request), desk.approve(request)["outcome"]) == (["memories.acme.cust-1"], "partial")
    desk.run("source", "set", "outside", "--set", "namespace=memories.*.{id}")
    assert (desk.erase(PERSON)["outcome"], world.rows_with(HERS)) == ("complete", 0)
    assert world.store.get(("memories", "acme", "cust-10"), "tea")


def test_items_filed_under_her_thread_are_planned_with_it(world, desk):
    desk.run("source", "set", "outside", "--set", "namespace=scratch.{conv}")
    for thread, text, user in [(THREAD, HERS, "cust-1"), (OTHER_THREAD, HIS, "cust-10")]:
        world.talk(thread, "Hello", user_id=user)
        world.store.put(("scratch", thread), "draft", {"text": text})
    assert (desk.coverage("outside"), desk.run("lookup", PERSON)["sources"][1]["files"]) == ((4, 0, 0), 1)
    assert (desk.erase(PERSON)["outcome"], world.holds(HERS), world.holds(HIS)) == ("complete", False, True)


def test_a_thread_that_names_her_only_once_is_a_possible_match(world, desk):
    world.talk(THREAD, HIS)
    world.talk(THREAD, HERS, user_id="cust-1")
    request = desk.open(PERSON)
    assert (names(request), desk.approve(request)["outcome"]) == ([THREAD], "partial")
    assert world.rows_with(HIS)


def test_a_link_never_takes_a_thread_that_names_someone_else(world, desk, link):
    world.talk(THREAD, HIS, user_id="cust-10")
    link("threads", "user", "conv", [("cust-1", THREAD)])
    request = desk.open(PERSON)
    assert (names(request), desk.approve(request)["outcome"]) == ([THREAD], "partial")
    assert (desk.approve(desk.decide("strike", desk.open(PERSON)))["outcome"], loads(world, THREAD)) == (
        "complete",
        True,
    )


def test_a_late_write_into_a_linked_thread_is_caught_after_the_app_forgets_it(world, desk, link):
    world.talk(THREAD, "Hello")
    world.talk(OTHER_THREAD, HIS)
    config = world.graph.get_state({"configurable": {"thread_id": THREAD}}).config
    app = link("threads", "user", "conv", [("cust-1", THREAD), ("cust-10", OTHER_THREAD)])
    assert desk.erase(PERSON)["outcome"] == "complete"
    app("DELETE FROM threads WHERE a = 'cust-1'")
    world.saver.put_writes(config, [("messages", HERS)], "task")
    [raised] = desk.run("recheck", "--all")["raised"]
    assert desk.approve(desk.act("submit", {"reference": raised}))["outcome"] == "complete"
    assert (world.rows_with(HERS), loads(world, OTHER_THREAD)) == (0, True)


def test_a_pattern_that_fits_nothing_is_not_working(world, desk, expunge):
    for user in ("cust-1", "cust-2", "cust-3"):
        world.store.put(("memories", user), "tea", {"text": "x"})
    world.talk(THREAD, "Hello")
    desk.run("source", "set", "outside", "--set", "namespace=nonsense.{id}")
    ran = expunge("source", "check")
    assert (ran.status, "Working" in ran.out, "0 of 3 files can be tied" in ran.out) == (3, False, True)
    assert desk.run("source", "check")["sources"][0]["shapes"] == {"memories.cust-<number>": 3, "<uuid>": 1}


@pytest.mark.parametrize("reducer", ["plain", "messages"])
def test_a_delta_channel_exports_every_message_once(world, desk, tmp_path, reducer):
    from langgraph.channels import DeltaChannel
    from langgraph.graph import add_messages

    def fold(state, writes):
        for each in writes:
            state = add_messages(state, each) if reducer == "messages" else [*state, *each]
        return state

    class State(TypedDict):
        messages: Annotated[list, DeltaChannel(fold, snapshot_frequency=10)]

    graph = one_step(
        lambda state: {"messages": [{"role": "assistant", "content": "Yes"}]}, world.saver, State
    )
    said = [f"Question {number % 6}" for number in range(14)]  # People repeat themselves.
    for text in said:
        say(graph, THREAD, text, user_id="cust-1")
    answer, messages = exported(desk, tmp_path / "out")
    assert [each["content"] for each in messages] == [text for each in said for text in (each, "Yes")]
    assert answer["status"] == 0


def test_a_delta_channel_by_another_name_exports_what_follows_its_snapshot(world, desk, tmp_path):
    from langgraph.channels import DeltaChannel

    class State(TypedDict):
        turns: Annotated[list, DeltaChannel(lambda old, new: sum(new, old), snapshot_frequency=3)]

    graph = one_step(lambda state: {"turns": [f"Re: {state['turns'][-1]}"]}, world.saver, State)
    for text in ("One", "Two"):
        graph.invoke({"turns": [text]}, {"configurable": {"thread_id": THREAD, "user_id": "cust-1"}})
    [state] = exported(desk, tmp_path / "out")[1]
    assert all(f'"{text}"' in state["content"] for text in ("One", "Re: One", "Two", "Re: Two"))


def test_what_she_answered_to_an_interrupt_is_exported(world, desk, tmp_path):
    from langgraph.types import Command, interrupt

    graph = one_step(lambda state: interrupt("Your date of birth?") and None, world.saver)
    say(graph, THREAD, "Hello", user_id="cust-1")
    graph.invoke(Command(resume=HERS), {"configurable": {"thread_id": THREAD, "user_id": "cust-1"}})
    assert world.rows_with(HERS)
    assert HERS in str(exported(desk, tmp_path / "out")[1])


def test_encrypted_checkpoints_make_a_copy_partial_and_are_still_erased(world, desk, tmp_path):
    from cryptography.fernet import Fernet
    from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

    class Cipher:
        key = Fernet(Fernet.generate_key())

        def encrypt(self, plain):
            return "fernet", self.key.encrypt(plain)

        def decrypt(self, name, hidden):
            return self.key.decrypt(hidden)

    world.saver.serde = EncryptedSerializer(Cipher())
    world.talk(THREAD, HERS, user_id="cust-1")
    world.talk(OTHER_THREAD, HIS, user_id="cust-10")
    assert exported(desk, tmp_path / "out")[0]["status"] == 3
    request = desk.approve(desk.open(PERSON, "--kind", "access"))
    package = desk.act("package", request, "--output", tmp_path / "out.zip")
    assert (request["outcome"], package["status"], zipfile.is_zipfile(tmp_path / "out.zip")) == (
        "partial",
        3,
        True,
    )

    done = desk.erase(PERSON)  # The neighbour's thread could name her, and cannot be searched.
    assert (done["outcome"], "undecodable" in codes(done)) == ("partial", True)
    assert (loads(world, THREAD), loads(world, OTHER_THREAD)) == (False, True)


class Booking(TypedDict, total=False):
    messages: list
    first_name: str
    last_name: str
    guest: object


def test_a_mention_is_planned_wherever_someone_elses_state_has_it(world, desk):
    import numpy
    from langchain_core.messages import HumanMessage

    name, parts = "Zoë Lima", {"first_name": "Zoë", "last_name": "Lima"}
    file = {"type": "file", "mime_type": "text/plain", "base64": b64encode(f"Ask {name}".encode()).decode()}
    states = {
        "two channels": parts,
        "two fields": {"guest": parts},
        "message ID": {"messages": [HumanMessage("Hello", id="cust-1:7")]},
        "extra field": {"messages": [HumanMessage("Hello", written_for=name)]},
        "attachment": {"messages": [HumanMessage([file])]},
        "Latin-1": {"guest": name.encode("latin-1")},
        "UTF-16": {"guest": name.encode("utf-16")},
        "array": {"guest": numpy.array(["Bo Vance-Tarrow", name])},
    }
    others = {"namesakes": {"first_name": "Zoë", "last_name": "Vance", "guest": {"last_name": "Lima"}}}
    graph = one_step(lambda state: {}, world.saver, Booking)
    for thread, state in (states | others).items():
        graph.invoke(state, {"configurable": {"thread_id": thread, "user_id": "bo"}})
    say(world.graph, "metadata", "Hello", user_id="bo", **parts)
    request = desk.open(PERSON, "--mention", name)
    assert {hit["name"] for hit in request["plan"]["hits"]} == {*states, "metadata"}
