import errno
import os
import socket
import stat
from pathlib import Path
from zipfile import ZipFile

import httpx
import pytest

from console.desk.models import ErasureRequest, Package
from console.desk.requests import decisions, intake
from tests.mcp_server.conftest import MARKER, Agent
from tests.support import held, logged, remember


@pytest.fixture
def approved(agent, workspace, support, officer):
    """The reference of the agent's own request, whose package is approved."""
    remember(workspace, "user:a", f"{MARKER}.md", MARKER)
    case = ErasureRequest.objects.get(reference=agent("open_request", ids=["a"], kind="both")["reference"])
    intake.confirm_and_submit(actor=support, request=case, method="login", evidence=MARKER)
    decisions.approve(actor=officer, request=case)
    return case.reference


def collected():
    return Package.objects.exclude(collected_at=None).exists()


def test_the_tools_say_what_they_change(agent):
    tools = agent.session(lambda client: client.list_tools()).tools
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
        "look_up_person": True,
        "open_request": False,
        "follow_request": True,
        "list_due_requests": True,
        "save_package": False,
        "save_receipt": False,
    }
    assert all(tool.input_schema["additionalProperties"] is False and tool.description for tool in tools)


@pytest.mark.parametrize("bare", ["cust-123", "0b0e7a52-52a3-4f0b-9a5c-0d6f1f6f7a11"])
def test_a_bare_id_is_a_users(agent, workspace, bare):
    remember(workspace, f"user:{bare}")
    assert agent("look_up_person", ids=[bare])["sources"][0]["files"] == 1
    first = agent("open_request", ids=[bare], kind="erasure", received="2024-01-10")
    assert (first["received"], first["overdue"]) == ("2024-01-10", True)
    assert agent("open_request", ids=[f"user:{bare}"], kind="erasure")["reference"] == first["reference"]
    assert [row["reference"] for row in agent("list_due_requests", within_days=0)["requests"]] == [
        first["reference"]
    ]


def test_unknown_and_mistyped_arguments_are_refused(agent):
    sound = {"ids": ["a"], "kind": "both"}
    for tool, arguments, named in [
        ("open_request", sound | {"verified": "login"}, "verified"),
        ("open_request", sound | {"kind": "delete"}, "kind"),
        ("open_request", {"ids": ["a"]}, "kind"),
        *(("open_request", sound | {"ids": ids}, "ids") for ids in ("a", '["a"]', [], [" "], ["user:"], [1])),
        *(("open_request", sound | {"ids": [each]}, "ids") for each in ("user a", "a,b", "user:a, user:b")),
        *(("open_request", sound | {"received": each}, "received") for each in (1700000000, "1609459200")),
        ("list_due_requests", {"within_days": "7"}, "within_days"),
        ("list_due_requests", {"limit": True}, "limit"),
        ("save_package", {"reference": "R-2345", "path": "x.zip"}, "path"),
        *(
            ("save_receipt", {"reference": each}, "reference")
            for each in ("../R-2345", "R-2345/..", "R-2345\n")
        ),
    ]:
        assert agent.refused(tool, **arguments).startswith(f"Nothing was done. {named}"), arguments
    assert "open_request" in agent.refused("approve_request")
    assert not ErasureRequest.objects.exists()


def test_a_wrong_key_says_what_to_do(connect):
    for agent, cause in [
        (connect(key="exp_invented"), "revoked"),
        (connect("requests,store"), "lacks the scope"),
    ]:
        said = agent.refused("open_request", ids=["a"], kind="erasure")
        assert cause in said
        assert "--scope assistant" in said
    assert not ErasureRequest.objects.exists()


def test_a_server_that_is_down_says_what_to_do(sdk):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        said = Agent(sdk, "exp_invented", None, None, url).refused("list_due_requests")
    assert f"cannot be reached at {url}" in said


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (httpx.Response(307, headers={"Location": "/elsewhere"}), "redirect"),
        (httpx.Response(200, html=MARKER), "did not answer as Expunge does"),
        (httpx.Response(502, html=MARKER), "status 502"),
        (httpx.Response(500, json={"error": {"code": 1, "message": MARKER}}), "status 500"),
    ],
)
def test_another_servers_answer_is_not_followed_saved_or_repeated(sdk, tmp_path, answer, said):
    calls = []
    agent = Agent(
        sdk, "exp_invented", tmp_path, httpx.MockTransport(lambda call: calls.append(call) or answer)
    )
    for tool in ("follow_request", "save_package", "save_receipt"):
        assert said in agent.refused(tool, reference="R-2345")
    assert len(calls) == 3
    assert not list(tmp_path.iterdir())


def test_with_no_folder_nothing_is_fetched(connect, approved):
    for tool in ("save_package", "save_receipt"):
        assert "--folder" in connect(folder=None).refused(tool, reference=approved)
    assert not logged("package.downloaded")


def test_a_package_is_private_overwrites_nothing_and_is_saved_once(agent, approved, tmp_path, workspace):
    agent.folder.mkdir()
    (agent.folder / f"{approved}.zip").write_text("someone's own")
    (agent.folder / f"{approved}-2.zip").symlink_to(tmp_path / "outside")
    saved = agent("save_package", reference=approved.lower())
    path = Path(saved["file"])
    assert path == agent.folder / f"{approved}-3.zip"
    assert (stat.S_IMODE(path.stat().st_mode), path.stat().st_size) == (0o600, saved["size"])
    with ZipFile(path) as archive:
        assert MARKER.encode() in archive.read("your-data.html")
    assert agent("save_package", reference=approved) == saved
    assert len(list(agent.folder.iterdir())) == 3
    assert (agent.folder / f"{approved}.zip").read_text() == "someone's own"
    assert not (tmp_path / "outside").exists()
    assert collected()
    assert held(workspace, "user:a") == (1, 0)


@pytest.mark.parametrize("fault", ["cut short", "changed", "disk full"])
def test_a_package_that_is_not_safely_saved_is_not_collected(agent, approved, monkeypatch, fault):
    def cut_short(content):
        yield content[:100]
        raise httpx.ReadError("reset")

    def tamper(request, response):
        if request.url.path.endswith("/package"):
            content = cut_short(response.content) if fault == "cut short" else response.content[::-1]
            return httpx.Response(200, headers=response.headers, content=content)

    def full(handle):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(*((os, "fsync", full) if fault == "disk full" else (agent.transport, "tamper", tamper)))
        assert "again" in agent.refused("save_package", reference=approved)
    assert not list(agent.folder.iterdir())
    assert not collected()
    assert agent("save_package", reference=approved)["request"]["package"]["state"] == "collected"


def test_a_package_is_kept_when_the_answer_to_its_collection_is_lost(agent, approved):
    agent.transport.tamper = lambda request, response: request.method == "POST" and httpx.Response(504)
    assert "Save it again" in agent.refused("save_package", reference=approved)
    assert [path.name for path in agent.folder.iterdir()] == [f"{approved}.zip"]


def test_no_proxy_is_sent_a_key_for_this_machine(sdk, monkeypatch):
    with socket.socket() as unheard, socket.create_server(("127.0.0.1", 0)) as proxy:
        unheard.bind(("127.0.0.1", 0))
        proxy.setblocking(False)
        monkeypatch.setattr("console.mcp.client.TIMEOUT", 1)
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        Agent(sdk, "exp_invented", None, None, url).refused("list_due_requests")
        with pytest.raises(BlockingIOError):
            proxy.accept()
