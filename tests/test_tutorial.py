"""The tutorial's own blocks, run as printed: on this checkout, and on a copy installed from a wheel and from git."""

import json
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.serving import CHECKOUT, command, environment, serve
from tests.support import ROOT, need

PAGE = (ROOT / "docs/tutorial.md").read_text()
INSTALL, *STEPS = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
[AGENT] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
SHOWN = re.findall(r"```text\n(.*?)\n```", PAGE, re.DOTALL)


def follow(folder, install, **more):
    """Do as the page says in `folder`, and then look in the agent's database."""
    (folder / "agent.py").write_text(AGENT)
    # 3 is for an answer that is incomplete, as a source's is until its links are added.
    script = "\n".join(["set -o pipefail; trap '[ $? = 3 ] || exit 1' ERR", install, *STEPS])
    given = environment(folder / "unused", LANGSMITH_TRACING="false", **more)
    ran = subprocess.run(["bash", "-c", script], cwd=folder, env=given, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert re.search(".*".join(map(re.escape, SHOWN)), ran.stdout, re.DOTALL), ran.stdout

    stored = b"".join(path.read_bytes() for path in folder.glob("agent.db*"))
    assert (b"walnuts" in stored, b"stamps" in stored) == (False, True)
    with (
        closing(sqlite3.connect(folder / "agent.db")) as agent,
        closing(sqlite3.connect(folder / "app.db")) as app,
    ):
        assert agent.execute("SELECT prefix FROM store").fetchall() == [("memories.cust-10",)]
        bens = app.execute("SELECT thread_id FROM chats WHERE user_id = 'cust-10'").fetchall()
        for table in ("checkpoints", "writes"):
            assert agent.execute(f"SELECT DISTINCT thread_id FROM {table}").fetchall() == bens
    statement = json.loads((folder / "receipt.json").read_text())["statement"]
    [source] = [each for each in statement["sources"] if each["name"] == "agent"]
    assert (statement["outcome"], source["result"], source["deleted"]) == ("complete", "verified", 2)


def test_it_leads_from_an_address_to_a_true_receipt(tmp_path):
    need(find_spec("langgraph"), "langgraph is not installed: make .venv/with-frameworks")
    programs = {"python": [sys.executable], "expunge": CHECKOUT}
    follow(tmp_path, "\n".join(f'{name}() {{ {shlex.join(each)} "$@"; }}' for name, each in programs.items()))


@pytest.mark.skipif(not os.environ.get("TEST_INSTALL"), reason="Installs packages: set TEST_INSTALL=1")
def test_a_wheel_and_a_git_url_each_install_and_run_it(tmp_path):
    """They share one environment, so that the dependencies are installed once."""
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT], cwd=tmp_path, check=True
    )
    [wheel] = tmp_path.glob("*.whl")
    assert_has_every_file(wheel)
    (from_wheel := tmp_path / "wheel").mkdir()
    follow(from_wheel, INSTALL, EXPUNGE=str(wheel), PIP_COMPILE="false")
    programs = from_wheel / ".venv/bin"
    assert_installs_the_pi_extension(tmp_path, programs / "expunge")
    assert_serves_a_styled_demo(tmp_path, programs / "expunge")

    subprocess.run([programs / "pip", "uninstall", "--quiet", "--yes", "expunge-console"], check=True)
    (from_git := tmp_path / "git").mkdir()
    same_environment = INSTALL.replace("python3 -m venv .venv", f"ln -s {from_wheel}/.venv")
    follow(from_git, same_environment, EXPUNGE=f"git+{ROOT.as_uri()}", PIP_COMPILE="false")


def assert_has_every_file(wheel):
    """Translations, templates, static files and the Pi extension too, which no import would miss."""
    listing = ["git", "ls-files", "console", "memory", "templates", "static"]
    tracked = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    expected = {re.sub("^(templates|static)/", r"console/\1/", name) for name in tracked}
    assert {Path(name).suffix for name in expected} >= {".py", ".mo", ".html", ".css", ".js"}
    with ZipFile(wheel) as archive:
        assert expected - set(archive.namelist()) == set()


def assert_installs_the_pi_extension(folder, program):
    given = environment(folder / "data", PI_CODING_AGENT_DIR=str(folder / "pi"))
    assert command(folder, "pi", "install", program=[program], env=given).returncode == 0
    assert "registerCommand" in (folder / "pi/extensions/expunge.js").read_text()
    assert f'"{program}"' in (folder / "pi/expunge-installation.json").read_text()


def assert_serves_a_styled_demo(folder, program):
    with serve(folder, "--demo", program=[program]) as server, server.client("officer") as web:
        home = web.get("/").text
        assert "HELP-4811" in home
        assets = re.findall(r'"(/static/[^"]+)"', home)
        assert {asset.rpartition(".")[2] for asset in assets} >= {"css", "js"}
        assert {web.get(asset).status_code for asset in assets} == {200}
