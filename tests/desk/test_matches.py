"""Possible matches: previewing, claiming and striking them out."""

import json
from zipfile import ZipFile

import pytest

from tests.support import logged, remember


@pytest.fixture
def stray(expunge, tmp_path, support, officer):
    """A file that is tied to nobody, and names the person."""
    file = tmp_path / "store/memory/notes.md"
    file.parent.mkdir(parents=True)
    file.write_text("cust-4471 is allergic to nuts")
    expunge("source", "add", "notes", "--kind", "folder", "--set", f"path={tmp_path}/store")
    return file


@pytest.fixture
def do(expunge, stray):
    """Open a request, and give a function that runs a sub-command on it."""

    def opened(*options):
        request = expunge(
            "request", "open", "user:cust-4471", "--verified", "login", "--as", "sam", "--json", *options
        )

        def do(verb, *more, by="sam"):
            return expunge("request", verb, request.json["reference"], *more, "--as", by, "--json")

        return do, request.json["matches"][0]["key"]

    return opened


def test_an_undecided_match_is_left_alone_and_the_outcome_is_partial(do, stray):
    do, key = do()
    [match] = do("show").json["matches"]
    assert (match["key"], match["source"], match["owner"], match["name"]) == (
        key,
        "notes",
        None,
        "memory/notes.md",
    )
    assert (do("approve", "--wait", by="olga").json["outcome"], stray.exists()) == ("partial", True)


def test_a_claimed_match_goes_and_whoever_claimed_it_cannot_approve(do, stray, hire):
    do, key = do()
    hire("otto", "officer")
    assert "allergic" in do("preview", key).json["items"][0]["text"]
    assert (do("claim", key, by="olga").json["matches"], len(logged("request.match_previewed"))) == ([], 1)
    assert "different person" in do("approve", by="olga").err
    assert (do("approve", "--wait", by="otto").json["outcome"], stray.exists()) == ("complete", False)


def test_striking_out_takes_a_claim_back_and_the_file_is_still_nobodys(do, stray):
    do, key = do()
    do("claim", key)
    assert do("strike", key).json["plan"]["totals"] == {}
    done = do("approve", "--wait", by="olga").json
    assert ({each["code"] for each in done["sources"][1]["findings"]}, stray.exists()) == (
        {"struck", "unattributed", "searched"},
        True,
    )


def test_an_unknown_key_decides_nothing(do):
    do, key = do()
    assert ("has the key nonsense" in do("claim", key, "nonsense").err, len(do("show").json["matches"])) == (
        True,
        1,
    )


def test_an_auditor_sees_no_match(do, auditor):
    do, key = do()
    assert (do("show", by="aude").json["matches"], do("preview", key, by="aude").status) == ([], 1)


def test_a_package_takes_in_only_what_is_claimed(do, tmp_path):
    do, key = do("--kind", "access")
    do("claim", key)
    assert do("approve", "--wait", by="olga").json["outcome"] == "complete"
    do("package", "--output", tmp_path / "copy.zip")
    with ZipFile(tmp_path / "copy.zip") as package:
        assert (
            b"allergic" in package.read("your-data.html"),
            json.loads(package.read("manifest.json"))["complete"],
        ) == (True, True)


def test_a_recheck_raises_a_new_match_once_and_an_old_one_never(do, stray, expunge):
    do, _ = do()
    do("approve", "--wait", by="olga")
    assert expunge("recheck", "--all", "--json").json["raised"] == []
    stray.with_name("more.md").write_text("cust-4471 called")
    [raised] = expunge("recheck", "--all", "--json").json["raised"]
    expunge("request", "cancel", raised)
    assert expunge("recheck", "--all", "--json").json["raised"] == []


def test_a_short_id_in_anothers_data_is_cut_only_once_claimed(expunge, workspace, support, officer):
    remember(workspace, "user:42")
    file = remember(workspace, "user:7", content="- Has 42 books\nreferred_by: 42\n")
    opened = expunge("request", "open", "user:42", "--verified", "login", "--as", "sam", "--json").json
    expunge(
        "request", "claim", opened["reference"], *(each["key"] for each in opened["matches"]), "--as", "sam"
    )
    assert expunge("request", "approve", opened["reference"], "--as", "olga", "--wait").status == 0
    file.refresh_from_db()
    assert bytes(file.content) == b"- Has 42 books\nreferred_by: [erased]\n"
