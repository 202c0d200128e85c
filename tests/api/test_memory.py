from datetime import timedelta
from threading import Event, Thread
from urllib.parse import quote

import pytest
from django.db import connection
from django.utils import timezone

from console.erasure import holds, tasks
from console.erasure.models import Erasure
from memory.errors import Refused
from memory.models import Agent, Member, MemoryScope
from memory.sources.kinds.builtin import Builtin
from memory.store import files, templates
from tests.support import at_once, converse, held, logged, remember

INDEX = "/v1/users/ana/memory/files/MEMORY.md"
AWKWARD = [
    "a",
    "A",
    "a/b",
    "a/memory",
    "a%2Fb",
    "a%",
    "a_",
    "*",
    "a:b",
    "anon:a",
    "user:anon:a",
    "山田",
    "é",
    "e\u0301",
    "a b",
    "a?b#c",
]


@pytest.fixture
def client(api):
    return api()


def user(name):
    return f"/v1/users/{quote(name, safe='')}"


def paths(client, route, **query):
    return [file["path"] for file in client.get(f"{route}/memory", params=query).json()["files"]]


def test_a_file_comes_back_byte_for_byte_with_its_etag(client):
    body = b"\xff\x00binary\r\n"
    written = client.put("/v1/users/ana/memory/files/a/memory/b%20c.bin", content=body)
    read = client.get("/v1/users/user:ana/memory/files/a/memory/b%20c.bin")
    assert (written.status_code, read.content, read.headers["ETag"]) == (201, body, written.headers["ETag"])
    assert client.get("/v1/users/ana/memory/files/other").json()["error"]["code"] == "not_found"


def test_awkward_ids_are_each_their_own_user(client):
    for name in AWKWARD:
        assert client.put(f"{user(name)}/memory/files/MEMORY.md", content=name.encode()).status_code == 201
    for position, name in enumerate(AWKWARD):
        assert [client.get(f"{user(each)}/memory/prompt").text for each in AWKWARD[position:]] == AWKWARD[
            position:
        ]
        assert client.delete(user(name)).json()["deleted"] == 1
    assert not Member.objects.exists()


def test_a_user_id_with_a_colon_is_not_reported_as_nothing_held(client, erased):
    client.put(f"{user('auth0:7')}/memory/files/MEMORY.md", content="x")
    assert erased("user:auth0:7").outcome == "partial"
    assert client.delete(user("user:auth0:7")).status_code == 409


def test_only_a_slack_ids_slash_may_be_left_unencoded(client):
    assert client.put("/v1/users/slack:T/C/memory/files/MEMORY.md", content="x").status_code == 201
    assert client.get(f"{user('slack:T/C')}/memory/prompt").text == "x"
    assert client.delete("/v1/users/ana/memories").status_code == 404


def test_projects_environments_and_workspaces_are_apart(client, api, elsewhere):
    places = [{}, {"environment": "staging"}, {"project": "shop"}]
    for number, place in enumerate(places):
        client.put(INDEX, params=place, content=str(number))
    api(workspace=elsewhere).put(INDEX, content="far")
    assert [client.get("/v1/users/ana/memory/prompt", params=place).text for place in places] == [
        "0",
        "1",
        "2",
    ]
    assert client.delete("/v1/users/ana/memory", params=places[1]).json()["deleted"] == 1
    assert client.delete("/v1/users/ana/memory").json()["deleted"] == 2
    assert api(workspace=elsewhere).get(INDEX).text == "far"


def test_first_use_seeds_the_template_and_the_report_tells_it_from_notes(client, workspace):
    Agent.objects.create(workspace=workspace, name="shop", template="# Shop\n")
    assert client.get("/v1/users/ana/memory/prompt?agent=shop&seed=false").text == "# Shop\n"
    assert not Member.objects.exists()
    assert client.get("/v1/users/ana/memory/prompt?agent=shop").text == "# Shop\n"
    assert client.get("/v1/users/ben/memory/prompt").text == templates.STOCK
    client.put("/v1/users/ana/memory/files/notes.md", content="Tea")
    report = client.get("/v1/users/ana/memory").json()
    assert ([file["is_template"] for file in report["files"]], report["learned"]) == ([True, False], 1)
    client.put(INDEX, content="# Shop\n- Tea\n")
    assert client.get("/v1/users/ana/memory").json()["learned"] == 2


@pytest.mark.parametrize("noun", ["users", "sessions"])
def test_reporting_or_deleting_creates_nothing_and_logs_no_erasure(client, noun):
    assert client.get(f"/v1/{noun}/new/memory").json()["files"] == []
    assert client.delete(f"/v1/{noun}/new/memory").json()["deleted"] == 0
    assert client.delete(f"/v1/{noun}/new").json()["deleted"] == 0
    assert client.get(f"/v1/{noun}/new/memory/files/MEMORY.md").status_code == 404
    assert (MemoryScope.objects.count(), Member.objects.count(), logged("memory.erased")) == (0, 0, [])


@pytest.mark.parametrize(
    ("stored", "loaded"),
    [
        ("x\n" * 200, "x\n" * 200),
        ("x\n" * 200 + "y", "x\n" * 200),
        ("x" * 25_600, "x" * 25_600),
        ("x" * 25_601, "x" * 25_600),
        ("x" * 25_599 + "é", "x" * 25_599),
        ("x" * 25_597 + "😀", "x" * 25_597),
        (b"\xff" * 25_600, "\ufffd" * 8533),
    ],
    ids=range(7),
)
def test_the_prompt_ends_at_200_lines_or_25_kb(client, stored, loaded):
    client.put(INDEX, content=stored)
    response = client.get("/v1/users/ana/memory/prompt")
    assert (response.text, response.headers["Content-Type"]) == (loaded, "text/plain; charset=utf-8")


def test_the_prompt_adds_included_files_whole(client):
    client.put(INDEX, content="Index\n")
    client.put("/v1/users/ana/memory/files/long.md", content="y\n" * 300)
    text = client.get("/v1/users/ana/memory/prompt?include=long.md&include=missing.md").text
    assert text == "Index\n\n\n## long.md\n\n" + "y\n" * 300


def test_two_writers_cannot_lose_an_update(client):
    seen = {"If-Match": client.put(INDEX, content="0").headers["ETag"]}
    results = at_once(*(lambda text=text: client.put(INDEX, content=text, headers=seen) for text in "ab"))
    assert sorted(each.status_code for each in results) == [200, 412]
    assert client.delete(INDEX, headers=seen).status_code == 412
    assert client.put(INDEX, content="c", headers={"If-None-Match": "*"}).status_code == 412
    assert (
        client.delete(INDEX, headers={"If-Match": client.get(INDEX).headers["ETag"]}).json()["deleted"] == 1
    )


def test_two_first_writes_make_one_user(client):
    results = at_once(
        *(lambda name=name: client.put(f"/v1/users/ana/memory/files/{name}", content="x") for name in "abcd")
    )
    assert ([each.status_code for each in results], Member.objects.count()) == ([201] * 4, 1)


def test_deleting_a_file_leaves_its_namesake_in_a_sessions_memory(client, workspace):
    client.put(INDEX, content="x")
    converse(workspace, "user:ana", "s-1")
    remember(workspace, "conv:s-1")
    assert (client.delete(INDEX).json()["deleted"], held(workspace, "user:ana")) == (1, (1, 1))
    tasks.sweep()
    assert Erasure.objects.get().outcome == "complete"


def test_an_erase_is_logged_with_scope_and_count_and_has_a_receipt(client, expunge, tmp_path):
    client.put(INDEX, content="x")
    reference = client.delete("/v1/users/ana/memory").json()["reference"]
    [entry] = logged("memory.erased")
    assert (entry.details["scope"], entry.details["count"], entry.via) == ("user", 1, "api")
    assert (
        expunge("receipt", reference, "--output", tmp_path / "receipt", "--json").json["outcome"]
        == "complete"
    )


@pytest.mark.parametrize("route", ["/v1/users/ana", "/v1/users/ana/memory", INDEX])
def test_a_delete_needs_the_erase_scope_and_no_hold(client, api, officer, workspace, route):
    client.put(INDEX, content="x")
    client.put(INDEX, content="x", params={"environment": "staging"})
    assert api("store").delete(route).status_code == 403
    holds.place(actor=officer, identifier="user:ana", reason="Claim", environment="production")
    refused = client.delete(route)
    assert (refused.status_code, refused.json()["error"]["code"], held(workspace, "user:ana")) == (
        409,
        "held",
        (2, 0),
    )
    assert [each.details["reason"] for each in logged("action.refused")] == ["role", "held"]


class TestAWriteThatRacesAnErasure:
    def test_with_an_etag_from_before_it(self, client):
        seen = {"If-Match": client.put(INDEX, content="old").headers["ETag"]}
        client.delete("/v1/users/ana")
        assert (client.put(INDEX, content="old", headers=seen).status_code, Member.objects.count()) == (
            412,
            0,
        )

    def test_that_began_before_it_ended(self, client, workspace):
        client.put(INDEX, content="old")
        began = timezone.now() - timedelta(milliseconds=1)
        client.delete("/v1/users/ana")
        with pytest.raises(Refused):
            files.write(files.Scope(workspace, "user:ana"), "MEMORY.md", b"old", began, lambda now: None)
        assert client.put(INDEX, content="new").status_code == 201

    def test_that_arrives_while_it_runs(self, client, workspace, erased, monkeypatch):
        client.put(INDEX, content="old")
        find, answers = Builtin.find, []

        def write_before_each_listing(self, subject):
            if Erasure.objects.filter(state="running").exists():
                answers.extend(at_once(lambda: client.put(INDEX, content="old").status_code))
            return find(self, subject)

        monkeypatch.setattr(Builtin, "find", write_before_each_listing)
        assert (erased("user:ana").outcome, set(answers), Member.objects.count()) == ("complete", {409}, 0)

    def test_that_is_about_to_commit_when_it_starts(self, client, workspace):
        client.put(INDEX, content="old")
        inside, go_on = Event(), Event()

        def write():
            pause = lambda now: (inside.set(), go_on.wait(0.5))  # noqa: E731
            files.write(files.Scope(workspace, "user:ana", "shop"), "late.md", b"old", timezone.now(), pause)
            connection.close()

        writer = Thread(target=write)
        writer.start()
        inside.wait(5)
        assert client.delete("/v1/users/ana").status_code == 200
        writer.join()
        assert not Member.objects.exists()


def test_an_email_id_has_no_case(client):
    client.put(f"{user('email:Ana@Example.org')}/memory/files/MEMORY.md", content="x")
    assert client.get(f"{user('email:ana@example.org')}/memory/files/MEMORY.md").text == "x"
