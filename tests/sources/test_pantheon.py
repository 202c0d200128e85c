import zipfile

import pytest

from tests.fakes.server import Reply


@pytest.fixture
def world(open_world):
    world = open_world("pantheon")
    world.put("user:ana", "x", 2)
    return world


def result(request):
    return request.erasure.results.get(name="outside")


def test_a_user_and_a_named_session_are_erased_and_the_sandbox_is_named(world, erased):
    world.fake.memory |= {("sessions", "s/1"): ["a.md"], ("sessions", "s-2"): ["a.md"]}
    row = result(erased("user:ana", "conv:s/1"))
    assert (row.result, row.deleted, "sandbox" in " ".join(row.notes)) == ("attested", 3, True)
    assert [scope for scope, files in world.fake.memory.items() if files] == [("sessions", "s-2")]


@pytest.mark.parametrize(
    "body",
    [
        b"<html>",
        {"ok": True},
        {"files": [], "sessions": [1]},
        {"files": [], "count": 2},
        {"files": [], "has_more": True},
    ],
)
def test_a_body_that_cannot_be_understood_is_unknown_and_at_best_attested(world, expunge, erased, body):
    world.fake.shape = lambda files: body
    ran = expunge("lookup", "user:ana", "--json")
    assert (ran.status, ran.json["sources"][1]["status"], ran.json["sources"][1]["files"]) == (
        3,
        "unknown",
        0,
    )
    row = result(erased("user:ana"))
    assert (row.result, row.deleted, world.count("user:ana")) == ("attested", 0, 0)
    assert [call.method for call in world.fake.calls].count("DELETE") == 1


def test_a_recheck_that_cannot_be_understood_does_not_say_that_nothing_came_back(world, expunge, erased):
    request = erased("user:ana")
    world.fake.shape = lambda files: {"ok": True}
    ran = expunge("recheck", "--all", "--json")
    assert (ran.status, ran.json["unknown"], ran.json["returned"]) == (3, [request.reference], [])


def test_a_report_that_cannot_be_understood_puts_no_file_in_a_package(world, expunge, erased, tmp_path):
    world.fake.shape = lambda files: {"ok": True}
    request = erased("user:ana", kind="access")
    assert expunge("request", "package", request.reference, "--output", tmp_path / "zip").status == 3
    assert [name for name in zipfile.ZipFile(tmp_path / "zip").namelist() if name.startswith("memory/")] == []


def test_a_delete_that_did_nothing_fails(world, erased):
    world.fake.interfere = lambda call, answer: Reply(204) if call.method == "DELETE" else answer()
    assert result(erased("user:ana")).result == "failed"


def test_a_wrong_address_is_not_nothing_held(world, expunge):
    assert expunge("source", "set", "outside", "--set", f"url={world.fake.url}/wrong").status == 3
    assert expunge("lookup", "user:ana").status == 3


def test_a_name_that_could_be_two_people_is_left(world, erased):
    world.put("anon:7", "x", 1)
    assert (result(erased("user:anon:7")).result, world.count("anon:7")) == ("unsupported", 1)
    assert (result(erased("anon:7")).result, world.count("anon:7")) == ("attested", 0)
