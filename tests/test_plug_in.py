"""The manual's plug-in, installed as a package of its own, and put through the contract suite."""

import os
import subprocess
import sys

import pytest

from tests.support import manual_file


@pytest.mark.skipif(not os.environ.get("TEST_INSTALL"), reason="Installs packages: set TEST_INSTALL=1")
def test_the_manuals_plug_in_passes_the_contract_suite_with_none_of_our_fixtures(tmp_path):
    package, tests, installed = (tmp_path / name for name in ("package", "tests", "installed"))
    for folder, names in (package, ["pyproject.toml", "expunge_notes.py"]), (tests, ["test_notes.py"]):
        folder.mkdir()
        for name in names:
            (folder / name).write_text(manual_file(name))
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--target", installed, package], check=True
    )
    own = os.environ | {"PYTHONPATH": str(installed)}
    command = [sys.executable, "-m", "pytest", "-p", "no:django", "-q"]
    ran = subprocess.run(command, cwd=tests, env=own, capture_output=True, text=True)
    assert (ran.returncode, "skipped" in ran.stdout) == (0, False), ran.stdout
