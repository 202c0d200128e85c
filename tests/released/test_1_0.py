"""A database from release 1.0 with partial results and waiting plans, which were stored as sentences.

Everything in `1.0/partial.tar.gz` is invented, and its keys protect nothing.
"""

import json
import shutil

import pytest

from tests.released.installation import FOLDER, unpack
from tests.serving import command

HELD, ATTESTED, WAITING, COPY = "R-FEFNFJFG", "R-T5RDBPQY", "R-BVW9JC46", "R-QEV6D6EN"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    unpack(FOLDER / "1.0/partial.tar.gz", folder)
    return lambda *arguments: json.loads(command(folder, *arguments, "--json").stdout)


def test_its_notes_become_findings_and_its_letters_say_the_same(run):
    held = run("request", "show", HELD)["sources"][0]
    assert [each["code"] for each in held["findings"]] == ["held", "held", "hold"]
    assert held["notes"][0] == "Kept under a legal hold: 1 conversation and 1 list of IDs."
    assert "Article 17(3)(e)" in run("request", "letter", HELD)["text"]
    assert run("request", "show", ATTESTED)["on_word"]


def test_its_waiting_requests_are_approved_as_they_were_submitted(run):
    done = run("request", "approve", WAITING, "--as", "olivia", "--wait")
    assert (done["outcome"], done["sources"][0]["counts"]["mentions"]) == ("complete", 1)
    assert run("request", "approve", COPY, "--as", "olivia", "--wait")["outcome"] == "complete"


def test_its_email_ids_lose_their_case(run):
    found = run("lookup", "email:MIXED@example.org")
    assert (len(found["ids"]), found["sources"][0]["conversations"]) == (2, 1)


def test_its_requests_have_a_case_file_whose_receipt_verifies(run, tmp_path):
    run("request", "case-file", HELD, "--output", tmp_path / "case.zip")
    shutil.unpack_archive(tmp_path / "case.zip", tmp_path)
    assert "1 conversation and 1 list of IDs" in (tmp_path / "case-file.html").read_text()
    assert run("verify", tmp_path / f"receipt-{HELD}.json", "--key", tmp_path / "key.txt")["ok"]
