import os

import pytest

from tests.pi.real_pi import Model, Pi
from tests.support import need


@pytest.fixture
def root(tmp_path, monkeypatch):
    """Pi's folder, which does not exist yet."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "home/pi agent"))
    monkeypatch.setenv("EXPUNGE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("DATABASE_URL", "")
    return tmp_path / "home/pi agent"


@pytest.fixture
def pi(root, run_command):
    program = os.environ.get("TEST_PI")
    need(program, "Needs Pi: set TEST_PI, as docs/architecture.md says")
    assert run_command("pi", "install").status == 0
    with Model() as model:
        yield Pi(program, root, model)
