"""The agent in docs/developer/api.md, run as it is printed there."""

import os
import re
import subprocess
import sys

from tests.serving import command, serve
from tests.support import ROOT


def test_the_example_remembers_recalls_erases_and_recalls_nothing(tmp_path):
    blocks = dict(
        re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/developer/api.md").read_text("utf-8"), re.M | re.S)
    )
    (tmp_path / "agent.py").write_text(blocks["python"], "utf-8")
    with serve(tmp_path) as server:
        made = command(server.data_dir, "key", "add", "my-agent", "--scope", "store,erase")
        key = re.search(r"exp_[\w-]+", made.stdout)[0]
        ran = subprocess.run(
            [sys.executable, "-I", "-S", tmp_path / "agent.py"],  # The standard library alone.
            env=os.environ | {"EXPUNGE_URL": server.url, "EXPUNGE_KEY": key, "no_proxy": "*"},
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert ran.stderr == ""
    assert ran.stdout == blocks["text"]
    assert (
        ran.stdout == "Recalled: - Only drinks tea\nFiles erased: 1\nRecalls tea: False\nLearned files: 0\n"
    )
