import gzip
import socket
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from threading import Event, Thread

import pytest

from memory import http
from memory.errors import Invalid
from tests.fakes.server import Reply, Server

GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(time, "sleep", (waits := []).append)
    return waits


def failure(server, method="GET", path="people/private", headers=None, **options):
    with (
        http.Client(f"{server.url}/private", headers, **options) as client,
        pytest.raises(http.HttpError) as caught,
    ):
        client.request(method, path)
    assert "private" not in str(caught.value)
    return caught.value.code


def test_a_call_goes_below_the_base_with_its_headers():
    replies = Reply(body=gzip.compress(b'{"a": 1}'), headers=GZIP), Reply(404, b"<p>")
    with Server(*replies) as server, http.Client(f"{server.url}/v%201/?key=k", {"X-Key": "k"}) as client:
        assert client.request("POST", "/a%2Fb", params={"q": "é"}, json=[1]).body == b'{"a": 1}'
        missing = client.request("GET", allow=[404])
    assert [call.target for call in server.calls] == ["/v%201/a%2Fb?key=k&q=%C3%A9", "/v%201/?key=k"]
    assert (server.calls[0].headers["X-Key"], server.calls[0].json, missing.status) == ("k", [1], 404)


@pytest.mark.parametrize(
    "url",
    ["", "desk.invalid", "ftp://a.invalid", "http://", "http://u:p@a.invalid", "http://a.invalid:99999"],
)
def test_only_a_plain_web_address_is_taken(url):
    with pytest.raises(Invalid):
        http.check_url(url)


@pytest.mark.parametrize("path", ["users/..", "users/%2e%2e/a", "users/.", "users/a?b", "users/a#b"])
def test_a_path_cannot_name_something_else(path):
    with Server() as server:
        assert (failure(server, "DELETE", path), server.calls) == ("unsendable", [])


@pytest.mark.parametrize("key", ["private\n", "privateé"])
def test_a_damaged_key_is_not_repeated(key):
    with Server() as server:
        assert failure(server, headers={"Authorization": key}) == "unsendable"


@pytest.mark.parametrize(
    ("method", "reply", "code", "calls"),
    [
        ("GET", Reply(503, b"private"), "http_503", 4),
        ("DELETE", None, "unreachable", 4),
        ("POST", Reply(429), "http_429", 4),
        ("POST", Reply(503), "http_503", 1),
        ("POST", None, "unreachable", 1),
        ("GET", Reply(500), "http_500", 1),
        ("GET", Reply(302, headers={"Location": "/private"}), "http_302", 1),
        ("GET", Reply(body=b"cut", headers={"Content-Length": 9}), "unreachable", 4),
        ("GET", Reply(body=b"x" * 2001), "too_large", 1),
        ("GET", Reply(body=gzip.compress(b"x" * 10**6), headers=GZIP), "too_large", 1),
        ("GET", Reply(body=gzip.compress(b"private")[:-4], headers=GZIP), "bad_answer", 1),
    ],
)
def test_only_what_is_safe_to_repeat_is_retried(method, reply, code, calls, waits):
    with Server(*[reply] * 5) as server:
        assert (failure(server, method, max_bytes=2000), len(server.calls)) == (code, calls)


def test_retries_can_be_turned_off():
    with Server(Reply(429)) as server:
        assert failure(server, retries=0) == "http_429"


def test_retry_after_is_honoured_up_to_a_cap(waits):
    dates = [format_datetime(datetime.now(UTC) + timedelta(hours=hours), usegmt=True) for hours in (1, -1)]
    huge = f"Mon, 1 Jan {'9' * 30} 00:00:00 GMT"
    replies = [Reply(429, headers={"Retry-After": value}) for value in ["7", "9" * 400, *dates, "soon", huge]]
    with Server(*replies) as server, http.Client(server.url, retries=6) as client:
        assert client.request("POST").status == 200
    assert waits == [7, 30, 30, 4, 8, 16], "a date that has passed, or no date, gets the usual wait"


@pytest.mark.parametrize(("pause", "limits"), [(0.01, {"total": 0.2}), (60, {"read": 0.1})])
def test_an_answer_that_never_ends_times_out(pause, limits):
    done = Event()

    def trickle():
        while not done.wait(pause):
            yield b"x"

    with Server(Reply(body=trickle())) as server:
        assert failure(server, retries=0, **limits) == "timed_out"
        done.set()


def test_headers_that_never_end_time_out_on_a_connection_that_was_kept():
    def serve(listening):
        with listening.accept()[0] as connection, suppress(OSError):
            connection.recv(4096)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            connection.recv(4096)
            connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            for _ in range(1000):
                connection.sendall(b"x")
                time.sleep(0.01)

    with socket.create_server(("127.0.0.1", 0)) as listening:
        Thread(target=serve, args=[listening], daemon=True).start()
        with http.Client(f"http://127.0.0.1:{listening.getsockname()[1]}", total=1, retries=0) as client:
            assert client.request("GET").status == 200
            began = time.monotonic()
            with pytest.raises(http.HttpError) as caught:
                client.request("GET")
    assert (caught.value.code, time.monotonic() - began < 5) == ("timed_out", True)


def test_a_proxy_from_the_environment_is_used(monkeypatch):
    with Server() as proxy, Server() as server:
        monkeypatch.setenv("http_proxy", proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with http.Client(server.url) as client:
            client.request("GET", "a")
    assert ([call.target for call in proxy.calls], server.calls) == ([f"{server.url}/a"], [])
