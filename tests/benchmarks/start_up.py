"""How long the commands that need no database take on a small input, from start to finish."""

import subprocess
import sys

import pytest

from tests.benchmarks.measuring import best
from tests.management.test_start_up import COMMANDS, small_input
from tests.serving import CHECKOUT, environment


@pytest.mark.parametrize("name", ["--help", "memory", "verify"])
def test_start_up(name, tmp_path, report):
    def run(*arguments):
        subprocess.run(arguments, env=settings, cwd=tmp_path, check=True, capture_output=True)

    settings = environment(small_input(tmp_path))
    settings.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled.
    baseline = [sys.executable, "-c", "import typer, rich.table"]
    times = best(15, lambda: run(*CHECKOUT, *COMMANDS[name]), lambda: run(*baseline))
    report(f"`expunge {name}`", *times, 3)
