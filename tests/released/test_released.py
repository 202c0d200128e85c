"""What each release wrote must open in every later one. Add a folder for a release; never rewrite one.

Everything in them is invented, and the keys in `data.tar.gz` protect nothing. Of its three people, `invented-gone`
was erased, `invented-held` is under a hold, and a request to erase `invented-kept` awaits approval.
"""

import json
import tarfile
from pathlib import Path

import pytest

from tests.serving import command

pytestmark = pytest.mark.parametrize(
    "release", sorted(key.parent for key in Path(__file__).parent.glob("*/key.txt")), ids=lambda p: p.name
)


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


@pytest.mark.parametrize("name", ["receipt.json", "audit.jsonl"])
def test_its_proofs_verify_and_a_changed_copy_does_not(release, name, run, tmp_path):
    run("verify", release / name, "--key", key_of(release))
    (tmp_path / name).write_bytes((release / name).read_bytes().replace(b"olivia", b"oliver"))
    assert command(tmp_path / "data", "verify", tmp_path / name, "--key", key_of(release)).returncode == 1


def test_its_export_imports_whole(release, run, tmp_path):
    run("import", release / "conversations.jsonl")
    run("export", "user:invented-kept", "--output", tmp_path / "out")
    assert rows(tmp_path / "out") == rows(release / "conversations.jsonl")


def test_its_database_opens_and_its_work_goes_on(release, run, tmp_path):
    with tarfile.open(release / "data.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4.
        archive.extractall(tmp_path / "data")
    run("audit", "check")
    assert "H-EP5HT6VB" in run("hold", "list")
    run("export", "user:invented-kept", "--output", tmp_path / "out")
    assert rows(tmp_path / "out") == rows(release / "conversations.jsonl")

    run("request", "approve", "R-DGN2JZRE", "--as", "olivia", "--wait")
    for reference in ("R-HN673KFG", "R-DGN2JZRE"):
        assert "complete" in run("receipt", reference, "--output", tmp_path / reference)
        run("verify", tmp_path / reference, "--key", key_of(release))
