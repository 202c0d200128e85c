"""Loading Django takes seconds, so the commands that need no database do without it."""

import sys

import pytest

from tests.serving import CHECKOUT, command
from tests.support import ROOT

RELEASED = ROOT / "tests/released/1.0"
COMMANDS = {
    "--help": ["--help"],
    "memory": ["memory", "report", "MEMORY.md"],
    "verify": ["verify", RELEASED / "receipt.json", "--key", RELEASED / "key.txt"],
    "pi": ["pi", "install", "--help"],
    "mcp": ["mcp", "--help"],
}


def small_input(folder):
    """Write a memory file, and give a data folder that does not exist."""
    (folder / "MEMORY.md").write_text("Prefers tabs.\n§\nDeploys on Fridays.\n")
    return folder / "data"


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_that_needs_no_database_loads_no_django_and_makes_no_data_folder(name, tmp_path):
    data_dir = small_input(tmp_path)
    listing_imports = [sys.executable, "-X", "importtime", CHECKOUT[1]]

    ran = command(data_dir, *COMMANDS[name], program=listing_imports, cwd=tmp_path)

    assert ran.returncode == 0, ran.stderr[-2000:]
    assert "console.management.main" in ran.stderr
    assert "django.db" not in ran.stderr
    assert not data_dir.exists()
