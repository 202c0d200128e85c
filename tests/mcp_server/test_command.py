import asyncio
import json
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from console.accounts import keys
from console.audit import checkpoints
from tests.mcp_server.conftest import MARKER
from tests.serving import CHECKOUT, serve
from tests.support import converse, held, remember


def test_export_then_delete(sdk, tmp_path, settings, database_url, operator, support, officer, expunge):
    workspace, folder, results = operator.workspace, tmp_path / "saved", []
    for who in ("user:cust-123", "user:bystander"):
        remember(workspace, who, f"{MARKER}.md", MARKER)
        converse(workspace, who, f"{MARKER}-{who[5:]}", MARKER)
    key = keys.add(actor=operator, name="helper", scopes=["assistant"])

    async def person(name, *arguments):
        ran = await asyncio.to_thread(expunge, "request", *arguments, "--as", name.removeprefix("staff:"))
        assert ran.status == 0, ran.err

    async def converse_with(client, url):
        async def call(tool, fails=False, **arguments):
            results.append(result := await client.call_tool(tool, arguments))
            assert result.is_error == fails, result.content
            return result.structured_content

        assert 'kind="both"' in client.instructions
        [store] = (await call("look_up_person", ids=["cust-123"]))["sources"]
        assert (store["held"], store["files"], store["conversations"]) == ("found", 1, 1)
        opened = await call("open_request", ids=["cust-123"], kind="both")
        reference, page = opened["reference"], f"{url}/requests/{opened['reference']}"
        assert (opened["state"], opened["next"]["page"]) == ("open", f"{page}/confirm/")
        await call("save_package", fails=True, reference=reference)

        await person(support.name, "confirm", reference, "--verified", "login", "--note", MARKER)
        step = (await call("follow_request", reference=reference))["next"]
        assert (step["who"], step["page"]) == ("officer", f"{page}/approve/")
        await call("save_package", fails=True, reference=reference)
        await person(officer.name, "approve", reference)
        assert (await call("follow_request", reference=reference))["package"]["may_save"]
        package = await call("save_package", reference=reference)
        assert package["request"]["next"]["page"] == f"{page}/approve/"
        await call("save_receipt", fails=True, reference=reference)
        assert await asyncio.to_thread(held, workspace, "user:cust-123") == (1, 1)

        await person(officer.name, "approve", reference, "--wait")
        done = await call("follow_request", reference=reference)
        assert (done["state"], done["outcome"], done["has_receipt"]) == ("completed", "complete", True)
        assert [(row["result"], row["deleted"]["files"]) for row in done["erased"]] == [("verified", 1)]
        return package["file"], (await call("save_receipt", reference=reference))["file"]

    async def run(url):
        env = {"EXPUNGE_URL": url, "EXPUNGE_KEY": key, "EXPUNGE_DATA_DIR": str(tmp_path / "never")}
        started = sdk.StdioServerParameters(
            command=CHECKOUT[0], args=[CHECKOUT[1], "mcp", "--folder", str(folder)], env=env
        )
        async with sdk.Client(started) as client:
            return await converse_with(client, url)

    with serve(tmp_path, EXPUNGE_DATA_DIR=str(settings.DATA_DIR), DATABASE_URL=database_url) as server:
        package, receipt = asyncio.run(run(server.url))

    assert (held(workspace, "user:cust-123"), held(workspace, "user:bystander")) == ((0, 0), (1, 1))
    with ZipFile(package) as archive:
        assert MARKER.encode() in archive.read("your-data.html")
    assert expunge("verify", receipt, "--key", checkpoints.verifier_key(workspace)).status == 0
    assert set(folder.iterdir()) == {Path(package), Path(receipt)}
    transcript = json.dumps([result.model_dump(mode="json") for result in results])
    assert not [word for word in (MARKER, "cust-123", "member:", key) if word in transcript]
    assert not (tmp_path / "never").exists()


@pytest.mark.parametrize(
    ("url", "key", "flags", "said"),
    [
        ("http://expunge.invalid", "exp_invented", [], "https://"),
        ("http://localhost.invalid", "exp_invented", [], "https://"),
        ("https://name:secret@expunge.invalid", "exp_invented", [], "must be an address like"),
        ("https://expunge.invalid", "", [], "EXPUNGE_KEY is not set"),
        ("https://expunge.invalid", "exp_…secret", [], "--scope assistant"),
        ("https://expunge.invalid", "exp_invented", ["--folder", "saved"], "full path"),
        ("https://expunge.invalid", "exp_invented", ["--folder", __file__], "not a folder"),
    ],
)
def test_unsafe_settings_stop_it(sdk, run_command, monkeypatch, url, key, flags, said):
    monkeypatch.setenv("EXPUNGE_URL", url)
    monkeypatch.setenv("EXPUNGE_KEY", key)
    ran = run_command("mcp", *flags)
    assert (ran.status, ran.out) == (1, "")
    assert said in ran.err
    assert "secret" not in ran.err


def test_a_missing_sdk_gives_the_command_that_installs_it(run_command, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    ran = run_command("mcp")
    assert (ran.status, ran.out) == (1, "")
    assert "pip install '.[mcp]'" in ran.err
