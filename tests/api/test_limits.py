import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from console.api import gate, rate
from memory.models import MemoryFile
from tests.serving import command, serve

FILES = "/v1/users/ana/memory/files/"


@pytest.mark.parametrize(
    ("method", "route", "body", "status"),
    [
        ("PUT", FILES + "big", b"x" * (gate.MAX_BODY + 1), 413),
        ("PUT", FILES + "x" * 513, b"", 422),
        ("PUT", FILES + "%2E%2E/x", b"", 422),
        ("PUT", FILES + "..%2Fx", b"", 422),
        ("PUT", FILES + "%2Fetc", b"", 422),
        ("PUT", FILES + "a%5Cb", b"", 422),
        ("PUT", FILES + "a%00", b"", 422),
        ("PUT", FILES + "%FF", b"", 422),
        ("PUT", FILES + "a?environment=", b"", 422),
        ("PUT", "/v1/users/ana%20/memory/files/a", b"", 422),
        ("DELETE", "/v1/users/ana/memory?enviroment=staging", b"", 422),
        ("DELETE", "/v1/users/ana/memory?environment=a&environment=b", b"", 422),
        ("GET", "/v1/users/ana/memory/prompt?" + "&".join(f"include={n}" for n in range(21)), b"", 422),
        ("POST", "/v1/sessions", b"{", 422),
        ("POST", "/v1/sessions", b'{"id":"a","user":"ana"}', 422),
        ("POST", "/v1/sessions", b'{"id":"\\ud800"}', 422),
        ("POST", "/v1/sessions/a/messages", b'{"messages":[{"a":NaN}]}', 422),
        ("POST", "/v1/sessions/a/messages", b'{"messages":[{"a":' + b"[" * 99 + b"]" * 99 + b"}]}", 422),
        ("POST", "/v1/sessions/a/messages", b"[" * 100_000, 422),
        ("GET", "/v1/nothing", b"", 404),
        ("PUT", "/v1/sessions", b"", 405),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_gets_a_clear_error_and_changes_nothing(api, method, route, body, status):
    response = api().request(method, route, content=body)
    assert response.status_code == status
    assert response.json()["error"].keys() == {"code", "message", "request_id"}
    assert response.json()["error"]["request_id"] == response.headers["X-Request-ID"]
    assert not MemoryFile.objects.exists()


def test_each_key_has_its_own_rate(api, settings, monkeypatch):
    monkeypatch.setattr("console.api.rate.time.time", lambda: 1_800_000_000)
    settings.API_RATE, busy = 2, api()
    answers = [client.get("/v1/users/ana/memory") for client in (busy, busy, busy, api())]
    assert [each.status_code for each in answers] == [200, 200, 429, 200]
    assert answers[2].headers["Retry-After"] == "60"


def test_the_limit_is_exact_and_starts_again_each_minute(api, settings, monkeypatch):
    settings.API_RATE, client = 7, api()
    for minute in (1, 2):
        monkeypatch.setattr("console.api.rate.time.time", lambda minute=minute: 1_800_000_000 + minute * 60)
        assert [client.get("/v1/users/ana/memory").status_code for _ in range(9)] == [200] * 7 + [429] * 2


def test_threads_waste_none_of_the_limit(operator, settings, monkeypatch):
    monkeypatch.setattr("console.api.rate.time.time", lambda: 1_800_000_000)
    settings.API_RATE = 40
    with ThreadPoolExecutor(8) as threads:
        assert len(list(threads.map(rate.count, [operator] * 40))) == 40
    with pytest.raises(rate.TooFast):
        rate.count(operator)


def test_a_slow_upload_that_began_before_an_erasure_is_refused(tmp_path):
    key = json.loads(
        command(tmp_path / "data", "key", "add", "k", "--scope", "store,erase", "--json").stdout
    )["key"]
    headers = {"Authorization": f"Bearer {key}"}
    with (
        serve(tmp_path) as server,
        httpx.Client(base_url=server.url, headers=headers, trust_env=False) as client,
    ):
        client.put(FILES + "a", content="old")

        def slowly():
            yield b"o"
            assert client.delete("/v1/users/ana").json()["deleted"] == 2
            yield b"ld"

        assert client.put(FILES + "a", content=slowly()).status_code == 409


def test_one_call_adds_a_stated_number_of_messages(api):
    agent = api()
    agent.post("/v1/sessions", json={"id": "a"})
    refused = agent.post("/v1/sessions/a/messages", json={"messages": [{}] * 10_001})
    assert (refused.status_code, refused.json()["error"]["code"]) == (413, "too_large")
    assert (
        agent.post("/v1/sessions/a/messages", json={"messages": [{}] * 10_000}).json()["message_count"]
        == 10_000
    )
