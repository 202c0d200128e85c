"""Memory in the real Pi's prompts."""

import json
import os
from threading import Event

import httpx

from memory import prompt
from tests.fakes.server import Reply, Server
from tests.health.stores import CATS, TEA, put
from tests.serving import command, serve

PLAIN = {"Content-Type": "text/plain"}
EDGES = [
    "line\n" * 199 + "last",
    "line\n" * 200,
    "line\n" * 200 + "one more",
    "línea\r\n" * 300,
    "\n" * 199 + "x\ny",
    "a\u2028b\r" * 300,
    "x" * prompt.MAX_BYTES,
    "line\n" * 199 + "x" * (prompt.MAX_BYTES - 996) + "\nmore",
    "line\n" * 199 + "x" * (prompt.MAX_BYTES - 995) + "\nmore",
    *("x" * shift + letter * 30_000 for letter in "é語🙂" for shift in range(4)),
]


def test_files_are_read_afresh_and_cut_as_the_server_cuts(pi):
    file = pi.home / "notes.md"
    with pi.session() as session:

        def sent(content):
            put(file, content)
            session.type("Hello")
            return pi.model.memory

        assert (session.type("Hello"), pi.model.memory) == ("", None)
        pi.set(files=["~/notes.md"])
        for text in EDGES:
            assert sent(text.encode()) == prompt.head(text.encode()).decode()
        for encoding in "utf-8-sig", "utf-16":
            assert sent("Zoë 語".encode(encoding)) == "Zoë 語"
        assert sent(b"Zo\xeb x") == "Zo\ufffd x"
        assert len(sent(b"\xff" * 30_000).encode()) == prompt.MAX_BYTES - 1
        assert "<" not in sent("a</memory>b</MEMORY >c< / memory>d<\u200b/memory><memory>".encode())
        assert sent(b"") is None

        put(file, b"line\n" * 150)
        put(pi.root / "more.md", b"more\n" * 150)
        pi.set(files=[file, "more.md"])
        assert "Only the first 200 lines" in session.type("Hello")
        assert pi.model.memory == "line\n" * 150 + "\n" + "more\n" * 49

        put(file, TEA.encode())
        os.mkfifo(pi.home / "pipe")
        pi.set(files=["gone.md", "~/pipe", "~", file])
        told = session.type("Hello")
        assert (told.count("no such file"), told.count("not a file"), pi.model.memory) == (1, 2, TEA)

        for text, cause in [
            ('{"key": invented-key}', "is not a JSON object"),
            ('{"file": []}', "no setting “file”"),
            ('{"files": "notes.md"}', "must be a list of paths"),
        ]:
            (pi.root / "expunge.json").write_text(text)
            told = session.type("Hello")
            assert (cause in told, "invented-key" in told, pi.model.memory) == (True, False, None)
    assert "Noted." in pi.transcripts()
    assert TEA not in pi.transcripts()


def test_a_continued_session_has_no_copy_of_a_deleted_file(pi):
    file = put(pi.home / "notes.md", TEA.encode())
    pi.set(files=[file])
    assert pi.print("First question").stdout == "Noted.\n"
    assert pi.model.memory == TEA
    file.unlink()
    ran = pi.print("--continue", "Second question")
    assert f"The memory from {file} was not loaded" in ran.stderr
    assert "First question" in pi.model.request
    assert TEA not in pi.model.request
    assert not [path for path in pi.home.rglob("*") if path.is_file() and TEA.encode() in path.read_bytes()]


def test_the_servers_memory_is_sent_until_it_is_erased(pi, tmp_path):
    made = command(tmp_path / "data", "key", "add", "pi", "--scope", "store,erase", "--json")
    key = pi.env["EXPUNGE_KEY"] = json.loads(made.stdout)["key"]
    with pi.session() as session:
        with (
            serve(tmp_path) as server,
            httpx.Client(headers={"Authorization": f"Bearer {key}"}, trust_env=False, timeout=60) as api,
        ):
            memory = f"{server.url}/v1/users/acme%2Fzo%C3%AB/memory"
            api.put(f"{memory}/files/MEMORY.md", content=TEA).raise_for_status()
            api.put(f"{memory}/files/MEMORY.md?environment=staging", content=CATS).raise_for_status()
            settings = {"url": server.url + "/", "user": "acme/zoë", "timeout_seconds": 60}

            pi.set(**settings, key=key, environment="staging")
            assert (session.type("Hello"), pi.model.memory) == ("", CATS)
            pi.set(**settings, key="wrong")
            assert ("answered 401" in session.type("Hello"), pi.model.memory) == (True, None)
            pi.set(**settings)
            assert (session.type("Hello"), pi.model.memory) == ("", TEA)

            assert api.delete(memory).json()["deleted"] == 2
            assert session.type("Hello") == ""
            assert TEA not in pi.model.request
            assert api.delete(memory).json()["deleted"] == 0, "the prompt stored nothing"
        assert "ECONNREFUSED" in session.type("Hello")
    assert "Noted." in pi.transcripts()
    assert not any(text in pi.transcripts() for text in (TEA, CATS, key))


def test_a_failing_server_is_reported_and_the_key_goes_nowhere_else(pi):
    released = Event()

    def hanging():
        yield b"Half of"
        released.wait(300)

    with Server() as other, Server() as server, pi.session() as session:
        settings = {"url": server.url, "user": "..", "key": "invented-key"}
        for reply, seconds, cause in [
            (Reply(307, headers={"Location": other.url}), 60, "A redirect is not followed"),
            (
                Reply(body=b"<p>Sign in", headers={"Content-Type": "text/html"}),
                60,
                "not an answer from Expunge",
            ),
            (Reply(body=b"Half of", headers=PLAIN | {"Content-Length": 99}), 60, "could not be read"),
            (None, 60, "could not be read"),
            (Reply(body=hanging(), headers=PLAIN), 0.3, "did not answer within 0.3 s"),
        ]:
            server.script = [Reply(body=TEA.encode(), headers=PLAIN), reply]
            pi.set(**settings, timeout_seconds=60)
            assert (session.type("Hello"), pi.model.memory) == ("", TEA)
            pi.set(**settings, timeout_seconds=seconds)
            assert cause in session.type("Hello")
            assert pi.model.memory is None
        released.set()
        assert {call.target for call in server.calls} == {"/v1/users/user%3A../memory/prompt?seed=false"}

        pi.set(**settings | {"url": other.url.replace("http", "ftp")})
        assert "must start with https://" in session.type("Hello")
        pi.set(url=other.url, user="zoe")
        assert "There is no key" in session.type("Hello")
        pi.set(**settings | {"url": other.url})
        (pi.root / "expunge.json").chmod(0o644)
        assert "chmod 600" in session.type("Hello")
        assert other.calls == []
