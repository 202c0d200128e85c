import pytest

from console.erasure import api_deletes
from tests.support import converse, logged, remember

TALK = {"conversation_id": "c-1", "user_id": "ana", "messages": [{"role": "user", "content": "Hi"}]}


def test_an_import_that_brings_back_an_erased_person_warns_and_is_in_their_history(load, erased, workspace):
    load([TALK])
    request = erased("user:ana")
    ran = load([TALK, TALK | {"conversation_id": "c-2", "user_id": "ana2"}])
    assert (ran.json["conversations"], ran.json["erased"]) == (2, 1)
    assert ("user:ana" in ran.err, request.reference in ran.err) == (True, True)
    assert logged("store.imported")[-1].subjects.split() == workspace.pseudonyms(["user:ana"])
    assert load([TALK]).json["warnings"] == []


@pytest.mark.parametrize("owner", ["user:ana", "conv:c-1"])
def test_a_delete_through_the_api_counts(load, operator, owner):
    load([TALK])
    api_deletes.everything_of(actor=operator, owner=owner)
    [warning] = load([TALK]).json["warnings"]
    assert owner in warning


def test_files_count_too(expunge, erased, workspace, tmp_path):
    remember(workspace, "user:ana")
    erased("user:ana")
    (tmp_path / "MEMORY.md").write_text("- Likes tea\n")
    assert expunge("import", tmp_path, "--owner", "user:ana", "--json").json["erased"] == 1


def test_a_request_that_is_not_approved_does_not(load, submitted, workspace):
    converse(workspace, "user:ana", "c-0")
    submitted("user:ana")
    assert load([TALK]).json["warnings"] == []
