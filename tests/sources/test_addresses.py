"""Stores that know a person by their e-mail address, in whatever case they signed up with."""

import pytest

from memory.sources.testing import codes

STORED, NEIGHBOUR = "user:Ana.Lima@Example.org", "user:Hana.Lima@Example.org"
KINDS = [
    "builtin",
    "folder",
    "hermes",
    "introspection",
    "langgraph",
    "langgraph+postgresql",
    "mem0",
    "openai-agents",
]


@pytest.fixture(params=KINDS)
def world(request, open_world):
    world = open_world(request.param)
    world.put(STORED, "Write to ana.lima@example.org", 2)
    world.put(NEIGHBOUR, "Write to hana.lima@example.org", 2)
    return world


def test_an_address_finds_it_in_any_case(world, desk):
    request = desk.open("ana.lima@example.org")
    assert (request["matches"], request["plan"]["hits"]) == ([], [])
    done = desk.approve(request)
    assert (world.count(STORED), world.count(NEIGHBOUR)) == (0, 2)
    assert done["outcome"] == ("complete" if world.result == "verified" else "partial")


def test_a_user_id_that_is_the_address_in_another_case_is_a_possible_match(world, desk):
    request = desk.open(STORED.lower())
    assert (len(request["matches"]), request["plan"]["hits"]) == (1, [])
    desk.approve(desk.decide("claim", request))
    assert (world.count(STORED), world.count(NEIGHBOUR)) == (0, 2)


def test_a_store_that_cannot_list_its_users_never_ends_complete(open_world, desk):
    world = open_world("pantheon")
    world.put(STORED, "x", 2)
    done = desk.erase("ana.lima@example.org")
    assert (done["outcome"], done["on_word"], world.count(STORED)) == ("partial", False, 2)
    assert "not_searched" in codes(done)
