"""What each release wrote must open in every later one. Add a folder for a release; never rewrite one.

Everything in them is invented, and their keys protect nothing. These tests need no extra and no server.
"""

import json

import pytest

from tests.released.installation import FOLDER, KINDS, unpack
from tests.serving import command

each_release = pytest.mark.parametrize("release", [FOLDER / name for name in KINDS], ids=list(KINDS))


@pytest.fixture
def run(tmp_path):
    def run(*arguments):
        done = command(tmp_path / "data", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def key_of(release):
    return (release / "key.txt").read_text().strip()


@each_release
@pytest.mark.parametrize("name", ["receipt.json", "audit.jsonl"])
def test_its_proofs_verify_and_a_changed_copy_does_not(release, name, run, tmp_path):
    run("verify", release / name, "--key", key_of(release))
    (tmp_path / name).write_bytes((release / name).read_bytes().replace(b"olivia", b"oliver"))
    assert command(tmp_path / "data", "verify", tmp_path / name, "--key", key_of(release)).returncode == 1


@each_release
def test_its_export_imports_whole(release, run, tmp_path):
    run("import", release / "conversations.jsonl")
    run("export", "user:invented-kept", "--output", tmp_path / "out")
    assert rows(tmp_path / "out") == rows(release / "conversations.jsonl")


def test_a_database_of_1_0_opens_with_no_step_and_its_work_goes_on(run, tmp_path):
    """`invented-gone` was erased, `invented-held` is held, and the erasure of `invented-kept` awaits approval."""
    release = FOLDER / "1.0"
    unpack(release / "data.tar.gz", tmp_path / "data")
    run("audit", "check")
    assert "H-EP5HT6VB" in run("hold", "list")
    run("export", "user:invented-kept", "--output", tmp_path / "out")
    assert rows(tmp_path / "out") == rows(release / "conversations.jsonl")

    run("request", "approve", "R-DGN2JZRE", "--as", "olivia", "--wait")
    for reference in ("R-HN673KFG", "R-DGN2JZRE"):
        assert "complete" in run("receipt", reference, "--output", tmp_path / reference)
        run("verify", tmp_path / reference, "--key", key_of(release))
