"""A fresh check for an auditor, long after the erasure."""

from unittest.mock import patch

import pytest

from console.desk import tasks
from memory.sources.base import SourceError
from memory.sources.kinds.builtin import Builtin
from tests.support import held, logged, owner, remember


@pytest.fixture
def old(workspace, erased, travel):
    """An erasure whose scheduled checks have ended."""
    owner(workspace, "user:a", "anon:1")
    remember(workspace, "user:a")
    request = erased("user:a")
    travel(days=31)
    tasks.recheck()
    return f"/requests/{request.reference}/"


@pytest.fixture
def check(old, signed_in, officer):
    return lambda ids: signed_in(officer).post(f"{old}recheck/", {"ids": ids}, follow=True).text


def test_the_auditor_sees_the_result_but_not_the_ids(old, check, signed_in, auditor):
    assert "No source holds anything" in check("user:a\nanon:1")
    page = signed_in(auditor).get(old).text
    assert "Nothing found. IDs searched: 2 of the 3 that the erasure covered" in page
    assert "user:a" not in page
    assert logged("erasure.rechecked")[-1].actor_name == "staff:olga"


@pytest.mark.parametrize("ids", ["user:b", "user:A", "user:a\nuser:a1"])
def test_another_persons_id_cannot_show_this_one_to_be_absent(check, ids):
    before = len(logged("erasure.rechecked"))
    assert "Give only IDs that" in check(ids)
    assert len(logged("erasure.rechecked")) == before


def test_data_that_is_found_is_reported_and_left(check, workspace):
    remember(workspace, "user:a")
    assert "1 item found" in check("user:a")
    assert held(workspace, "user:a") == (1, 0)


def test_an_untouched_template_is_not_data_that_came_back(check, workspace):
    remember(workspace, "user:a", is_template=True)
    assert "No source holds anything" in check("user:a")


def test_it_says_when_some_of_the_ids_were_not_given(check, workspace):
    remember(workspace, "anon:1")
    assert "You gave 1 of the 3 IDs" in check("user:a")


def test_a_source_that_is_down_is_not_empty(check):
    with patch.object(Builtin, "find", side_effect=SourceError("It is down.")):
        page = check("user:a")
    assert "could not be checked" in page
    assert "Nothing found" not in page
    assert "No source holds" not in page
