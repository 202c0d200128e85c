"""Sessions of the Agents SDK that its pattern does not reach, or that cannot be read."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from memory.sources.testing import codes

PERSON, HERS, HIS = "user:cust-1", "zq9hers", "zq9his"


@pytest.fixture
def world(open_world):
    return open_world("openai-agents")


def test_sessions_outside_the_pattern_are_unattributed_until_linked(world, desk, link):
    world.talk("support_ticket_456", HERS)
    world.talk("support_ticket_4567", HIS)
    world.talk("cust-10:1", HIS)
    [checked] = desk.run("source", "check")["sources"]
    assert (checked["ok"], checked["shapes"]) == (False, {"support_ticket_<number>": 2})
    assert (desk.erase(PERSON)["outcome"], world.rows_with(HERS)) == ("partial", 1)

    link("tickets", "user", "conv", [("cust-1", "support_ticket_456"), ("cust-10", "support_ticket_4567")])
    assert (desk.erase(PERSON)["outcome"], world.bytes_with(HERS), world.rows_with(HIS)) == ("complete", 0, 2)


def test_a_session_that_a_link_gives_to_two_people_waits_for_a_decision(world, desk, link):
    world.talk("support_ticket_456", HIS)
    link("tickets", "user", "conv", [(user, "support_ticket_456") for user in ("cust-1", "cust-10")])
    request = desk.open(PERSON)
    assert (len(request["matches"]), desk.approve(request)["outcome"], world.rows_with(HIS)) == (
        1,
        "partial",
        1,
    )


def test_a_short_id_behind_another_word_is_a_possible_match(world, desk):
    for key in ("web:ana:2026", "web:anabel:2026", "anon:ana:2026"):
        world.talk(key, "Hello")
    assert [match["name"] for match in desk.open("user:ana")["matches"]] == ["web:ana:2026"]


def test_sharing_what_is_unattributed_today_does_not_cover_tomorrows(world, desk):
    world.talk("faq", "Opening hours")
    desk.share("outside")
    assert desk.erase(PERSON)["outcome"] == "complete"
    world.talk("support_ticket_456", HERS)
    assert (desk.coverage("outside")[1:], desk.erase(PERSON)["outcome"]) == ((1, 1), "partial")


def test_her_id_in_a_tool_call_of_an_unattributed_session_is_a_possible_match(world, desk):
    for key, user, text in [("web-1", "cust-1", HERS), ("web-2", "cust-10", HIS)]:
        call = {
            "type": "function_call",
            "call_id": text,
            "name": "orders",
            "arguments": f'{{"who": "{user}"}}',
        }
        world.each({key: True}, lambda session, call=call: session.add_items([call]))
    request = desk.open(PERSON)
    assert [match["name"] for match in request["matches"]] == ["web-1"]
    desk.approve(desk.decide("claim", request))
    assert (world.bytes_with(HERS), world.rows_with("web-1"), world.rows_with(HIS)) == (0, 0, 1)


def test_an_encrypted_session_makes_a_copy_partial_and_is_still_erased(world, desk, tmp_path):
    from agents.extensions.memory import EncryptedSession

    for key in ("cust-1:1", "cust-10:1"):
        session = EncryptedSession(key, plain := world.session(key), "an invented key")
        asyncio.run(session.add_items([{"role": "user", "content": "Hello"}]))
        plain.close()
    assert desk.run("export", PERSON, "--output", tmp_path / "out")["status"] == 3
    request = desk.approve(desk.open(PERSON, "--kind", "access"))
    package = desk.act("package", request, "--output", tmp_path / "out.zip")
    assert (request["outcome"], package["status"]) == ("partial", 3)

    done = desk.erase(PERSON)
    assert (done["outcome"], "undecodable" in codes(done)) == ("partial", True)
    assert (world.rows_with("cust-1:1"), world.rows_with("__enc__")) == (0, 1)


def test_the_agents_file_is_left_alone_for_someone_who_is_not_in_it(world, desk):
    world.talk("cust-2:1", HIS)
    path = world.folder / "sessions.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as agent:
        agent.execute("BEGIN IMMEDIATE")
        before = path.read_bytes()
        assert (desk.erase("user:nobody-77")["outcome"], path.read_bytes()) == ("complete", before)


@pytest.mark.parametrize("branch_is_deleted", [False, True])
def test_a_name_in_someone_elses_side_tables_prevents_complete(world, desk, branch_is_deleted):
    async def branch(session):
        await session.add_items([{"role": "user", "content": "Hello"}])
        await session.create_branch_from_turn(1, "ask Zoë Lima")
        if branch_is_deleted:
            await session.delete_branch("ask Zoë Lima", force=True)

    world.each({"cust-10:1": True}, branch)
    request = desk.open(PERSON, "--mention", "Zoë Lima")
    assert {hit["name"] for hit in request["plan"]["hits"]} == {"cust-10:1"}
    assert desk.approve(request)["outcome"] == "partial"


def test_a_name_in_two_fields_of_someone_elses_message_is_a_mention(world, desk):
    said = {"role": "user", "content": "Hello", "first_name": "Zoë", "last_name": "Lima"}
    world.each({"cust-10:1": False}, lambda session: session.add_items([said]))
    assert [hit["name"] for hit in desk.open(PERSON, "--mention", "Zoë Lima")["plan"]["hits"]] == [
        "cust-10:1"
    ]
