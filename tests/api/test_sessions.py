import pytest

from console.erasure import holds
from memory.models import Conversation, Owner
from tests.support import at_once, held, remember


@pytest.fixture
def client(api):
    """Ana has two sessions, one with memory of its own. The session `alone` has no user."""
    client = api()
    for key, user, agent in [("s-1", "ana", "shop"), ("s-2", "ana", "help"), ("alone", None, "shop")]:
        assert (
            client.post("/v1/sessions", json={"id": key, "user_id": user, "agent": agent}).status_code == 201
        )
    client.put("/v1/sessions/s-1/memory/files/MEMORY.md", content="Ana likes tea")
    client.put("/v1/sessions/alone/memory/files/MEMORY.md", content="A visitor")
    return client


def test_a_users_sessions_share_their_memory_and_nobody_else_loads_it(client):
    client.post("/v1/sessions", json={"id": "s-3", "user_id": "ben"})
    loaded = {key: client.get(f"/v1/sessions/{key}/memory/prompt").text for key in ("s-2", "s-3", "alone")}
    assert (loaded["s-2"], loaded["alone"], "Ana" in loaded["s-3"]) == ("Ana likes tea", "A visitor", False)
    assert [file["size"] for file in client.get("/v1/sessions/s-2/memory").json()["files"]] == [13]


def test_a_session_keeps_to_its_environment(client):
    client.post("/v1/sessions?environment=staging", json={"id": "test", "user_id": "ana"})
    assert "Ana" not in client.get("/v1/sessions/test/memory/prompt").text


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"id": "s-1", "user_id": "ana", "agent": "shop"}, 200),
        ({"id": "s-1", "user_id": "ana", "agent": "shop", "environment": "staging"}, 409),
        ({"id": "left", "user_id": "ana"}, 409),
        ({"id": "s-1", "user_id": "ben"}, 409),
        ({"id": "s-1"}, 409),
        ({"id": "alone", "user_id": "ana"}, 409),
    ],
)
def test_a_session_cannot_change_owner(client, workspace, body, status):
    remember(workspace, "conv:left")
    before = Owner.objects.count()
    assert (client.post("/v1/sessions", json=body).status_code, Owner.objects.count()) == (status, before)


@pytest.mark.parametrize(
    ("route", "ana", "alone"),
    [
        ("/v1/sessions/s-1/memory", (1, 2), (1, 1)),
        ("/v1/sessions/s-1", (1, 1), (1, 1)),
        ("/v1/sessions/alone/memory", (2, 2), (0, 1)),
        ("/v1/sessions/alone", (2, 2), (0, 0)),
        ("/v1/users/ana/memory", (0, 2), (1, 1)),
        ("/v1/users/ana", (0, 0), (1, 1)),
        ("/v1/agents/shop", (1, 1), (0, 0)),
    ],
)
def test_a_delete_removes_only_what_is_scoped_to_it(client, workspace, route, ana, alone):
    remember(workspace, "conv:s-1")
    assert client.delete(route).status_code == 200
    assert (held(workspace, "user:ana"), held(workspace, "conv:alone")) == (ana, alone)


@pytest.mark.parametrize("route", ["/v1/sessions/s-1", "/v1/agents/shop"])
def test_a_hold_on_the_user_covers_their_sessions(client, workspace, officer, route):
    holds.place(actor=officer, identifier="user:ana", reason="Claim")
    assert client.delete(route).status_code == 409
    assert client.post("/v1/sessions/s-1/compact", json={"summary": "x"}).status_code == 409
    assert Conversation.objects.count() == 3


@pytest.mark.parametrize("key", ["s-1", "alone"])
def test_a_deleted_session_takes_no_more_writes(client, key):
    client.delete(f"/v1/sessions/{key}")
    assert client.post(f"/v1/sessions/{key}/messages", json={"messages": [{}]}).status_code == 404
    assert client.put(f"/v1/sessions/{key}/memory/files/a.md", content="x").status_code == 404


def test_messages_are_kept_as_they_were_written(client, expunge, tmp_path):
    odd = '{"role":"user","content":"\\u0000\\ud800é","n":1.10,"big":1e400}'
    for body in (f'{{"messages":\r\n[\r\n {odd}\r\n]}}', '{"messages":[]}', '{"messages":[{"role":"tool"}]}'):
        response = client.post("/v1/sessions/s-1/messages", content=body.encode())
    assert response.json()["message_count"] == 2
    expunge("export", "conv:s-1", "--output", tmp_path / "out")
    assert (tmp_path / "out").read_text().endswith(f'"messages":[{odd},{{"role":"tool"}}]}}\n')


def test_appends_at_once_all_land(client):
    at_once(*[lambda: client.post("/v1/sessions/s-1/messages", json={"messages": [{}]})] * 4)
    assert Conversation.objects.get(key="s-1").messages == "[{},{},{},{}]"


def test_compacting_leaves_memory_whole(client):
    client.post("/v1/sessions/s-1/messages", json={"messages": [{"content": "long"}] * 3})
    assert client.post("/v1/sessions/s-1/compact", json={"summary": "short"}).json()["message_count"] == 1
    assert "long" not in Conversation.objects.get(key="s-1").messages
    assert client.get("/v1/sessions/s-1/memory/prompt").text == "Ana likes tea"


def test_a_session_can_be_marked_restricted(client):
    assert client.patch("/v1/sessions/s-1", json={"restricted": True}).status_code == 200
    assert list(Conversation.objects.filter(restricted=True).values_list("key", flat=True)) == ["s-1"]
