"""Links that run, and still do not say quite what a source needs."""

from uuid import uuid4

import pytest

from memory.sources.kinds.langgraph.source import LangGraph
from memory.sources.testing import World, codes
from tests.support import held, remember

ANA, HERS, HIS = "ana@example.org", "zq9hers", "zq9his"


@pytest.fixture
def graph(open_world):
    return open_world("langgraph")


@pytest.fixture
def accounts(link):
    return lambda hers="1", his="2": link("users", "email", "user", [(ANA, hers), ("ben@example.org", his)])


@pytest.mark.parametrize("limited", [False, True])
def test_a_conversation_id_that_two_sources_use_takes_nobody_elses(
    graph, open_world, desk, link, accounts, expunge, monkeypatch, limited
):
    monkeypatch.setattr(
        World,
        "connect",
        lambda self, **given: expunge(
            "source", "add", "chat", "--kind", self.kind, "--set", f"url={given['url']}"
        ),
    )
    sessions = open_world("openai-agents")
    graph.talk("101", HERS)
    sessions.talk("101", HIS)
    accounts()
    link("threads", "user", "conv", [("1", "101")], source="outside" if limited else "")
    request = desk.open(ANA)
    assert len(request["matches"]) == (0 if limited else 2)
    for match in request["matches"]:
        desk.act("claim" if match["source"] == "outside" else "strike", request, match["key"])
    desk.approve(request)
    assert (graph.holds(HERS), sessions.holds(HIS)) == (False, True)
    assert desk.run("recheck", "--all")["returned"] == []


@pytest.mark.parametrize(("app", "agent"), [("hex", "plain"), ("plain", "hex"), ("plain", "upper")])
@pytest.mark.parametrize("typed", [False, True])
def test_a_uuid_is_one_id_in_any_spelling(graph, desk, link, accounts, workspace, app, agent, typed):
    spell = {"hex": lambda uuid: uuid.hex, "plain": str, "upper": lambda uuid: str(uuid).upper()}
    ana, ben, thread = uuid4(), uuid4(), uuid4()
    graph.put(f"user:{spell[agent](ana)}", HERS, 2)
    graph.put(f"user:{spell[agent](ben)}", HIS, 2)
    graph.talk(spell[agent](thread), HERS)
    remember(workspace, f"user:{spell[agent](ana)}")
    accounts(spell[app](ana), spell[app](ben))
    link("threads", "user", "conv", [(spell[app](ana), spell[app](thread))])
    hold = desk.hold(f"user:{spell[app](ana)}")
    asked = f"user:{spell[agent](ana)}" if typed else ANA
    assert sum(each["deleted"] for each in desk.erase(asked)["sources"]) == 0
    desk.run("hold", "release", hold["reference"])
    assert (desk.erase(asked)["outcome"], graph.holds(HERS), graph.holds(HIS)) == ("complete", False, True)
    assert held(workspace, f"user:{spell[agent](ana)}") == (0, 0)


@pytest.mark.parametrize("owner", ["user_1", "web.1", "ta"])
def test_an_owner_made_of_their_id_or_their_thread_is_a_possible_match(graph, desk, link, accounts, owner):
    graph.talk("ta", HERS)
    graph.talk("t-other", HERS, user_id=owner)
    graph.talk("t-his", HIS, user_id="web.1.b")
    accounts(his="web.1.b")
    link("threads", "user", "conv", [("1", "ta")])
    request = desk.open(ANA)
    assert [match["owner"] for match in request["matches"]] == [f"user:{owner}"]
    desk.decide("claim", request)
    assert (desk.approve(request)["outcome"], graph.holds(HERS), graph.holds(HIS)) == (
        "complete",
        False,
        True,
    )


def test_a_link_that_knows_none_of_a_sources_owners_cannot_verify_it(graph, desk, accounts):
    graph.put("user:u-7f3a9c", HERS, 1)
    accounts()
    done = desk.erase(ANA)
    assert (done["outcome"], "owners_unknown" in codes(done)) == ("partial", True)
    assert desk.erase(ANA, "user:u-7f3a9c")["outcome"] == "complete"


def test_nothing_held_says_how_many_owners_no_link_knows(graph, desk, accounts):
    graph.put("user:2", HIS, 1)
    graph.put("user:3", HIS, 1)
    accounts()
    done = desk.erase("gone@example.org")
    assert (done["outcome"], "unlinked_owners" in codes(done)) == ("complete", True)


@pytest.mark.parametrize(("goes", "outcome"), [(True, "complete"), (False, "partial")])
def test_a_thread_that_goes_with_its_link_during_the_check_is_not_nobodys(
    graph, desk, link, monkeypatch, goes, outcome
):
    graph.talk("ta", HERS)
    graph.talk("tb", HIS)
    in_app = link("threads", "user", "conv", [("1", "ta"), ("2", "tb")])
    request, inventory = desk.open("user:1"), LangGraph.inventory

    def then_deleted(source):
        listed = list(inventory(source))
        if [item.name for item in listed] == ["tb"]:
            source.delete(listed if goes else [])
            in_app("DELETE FROM threads WHERE b = 'tb'")
        return listed

    monkeypatch.setattr(LangGraph, "inventory", then_deleted)
    assert desk.approve(request)["outcome"] == outcome
