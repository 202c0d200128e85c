from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.errors import Invalid
from memory.identity import identifiers

UUID = "7b0e6c1e-52f4-4b0a-9d57-0d6f1f6a2c11"
PARTS = [
    "user",
    "User",
    "slack",
    "member",
    "conv",
    ":",
    "/",
    "\\",
    ".",
    " ",
    "\u200b",
    "\0",
    "\ud800",
    "C",
    UUID,
]
awkward = st.lists(st.sampled_from(PARTS) | st.text(max_size=3), max_size=6).map("".join)


def accepted(check, text):
    try:
        return check(text)
    except Invalid:
        return None


@pytest.mark.parametrize(
    "text",
    [
        "user:CUST-1",
        "anon:7",
        "okta:a|b",
        "slack:T1/C1",
        "conv:c 1",
        "user:anon:7",
        "user:*%_",
        "user:e\u0301",
    ],
)
def test_an_id_is_kept_exactly_but_for_its_padding(text):
    assert identifiers.parse_id(text) == identifiers.parse_id(f" \ufeff{text}\u200b\n") == text


@pytest.mark.parametrize("text", [UUID, UUID.upper(), f"member:{UUID.upper()}"])
def test_a_uuid_names_a_member(text):
    assert identifiers.parse_id(text) == f"member:{UUID}"


@pytest.mark.parametrize("text", ["cust-1", "User:cust-1", "user: cust-1", "user :cust-1"])
def test_a_near_miss_is_suggested_when_typed_and_accepted_in_a_file(text):
    with pytest.raises(identifiers.Misspelt, check=lambda error: error.suggestion == "user:cust-1"):
        identifiers.parse_id(text)
    assert identifiers.parse_loose_id(text) == "user:cust-1"


@pytest.mark.parametrize(
    "text",
    ["", "\u200b", "user:", ":a", "member:7", "slack:T1", "user:a\0", "user:\ud800", "user:" + "a" * 508],
)
def test_what_is_no_id_is_refused(text):
    with pytest.raises(Invalid):
        identifiers.parse_loose_id(text)


def test_several_ids_keep_their_order_without_repeats_or_blanks():
    assert identifiers.parse_ids(["user:b", " ", "user:a", " user:b"]) == ("user:b", "user:a")
    with pytest.raises(Invalid):
        identifiers.parse_ids([" "])


@given(awkward)
def test_a_parsed_id_is_storable_and_parses_to_itself(text):
    if value := accepted(identifiers.parse_loose_id, text):
        assert identifiers.parse_id(value) == value
        assert b"\0" not in value.encode()


@given(awkward)
def test_a_conversation_can_be_looked_up_by_its_key(text):
    if accepted(identifiers.check_conversation_id, text):
        key = identifiers.conversation_key(text)
        assert identifiers.parse_id(key) == key


@pytest.mark.parametrize("path", ["", "/a", "a/", "a//b", "../a", "a/./b", "a\\b", "C:/a", "a\nb"])
def test_an_unsafe_path_is_refused(path):
    with pytest.raises(Invalid):
        identifiers.check_path(path)


@given(awkward)
def test_an_accepted_path_stays_inside_its_folder(text):
    if accepted(identifiers.check_path, text):
        for path in (PurePosixPath(text), PureWindowsPath(text)):
            assert not path.root
            assert ".." not in path.parts[1:]
        assert PurePosixPath(text).parts[0] != ".."


def test_free_text_keeps_its_lines_but_must_be_storable():
    assert identifiers.check_text(" a\nb ", "note", 3) == "a\nb"
    for text in ("abcd", "a\0", "\ud800"):
        with pytest.raises(Invalid):
            identifiers.check_text(text, "note", 3)


@pytest.mark.parametrize("path", ["C:a", "a/C:/b", ".. /a", "a/..."])
def test_a_path_that_only_windows_would_let_out_is_refused(path):
    with pytest.raises(Invalid):
        identifiers.check_path(path)


def test_an_invisible_mark_after_the_colon_is_pointed_out():
    with pytest.raises(identifiers.Misspelt, check=lambda error: error.suggestion == "user:a"):
        identifiers.parse_id("user:\u200ba")
