import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.prompt import MAX_BYTES, head


@pytest.mark.parametrize("content", [b"", b"one", b"x\n" * 200, b"x\n" * 199 + b"x", b"x" * 25_600])
def test_an_index_within_both_limits_is_whole(content):
    assert head(content) == content


@pytest.mark.parametrize("line", [b"\n", b"x\n", b"x\r\n"])
@pytest.mark.parametrize("more", [1, 30_000])
def test_only_the_first_200_lines_are_kept(line, more):
    assert head(line * (200 + more)) == line * 200


def test_only_the_first_25_kb_are_kept():
    assert head(b"x" * 25_601) == b"x" * 25_600


@given(st.characters(codec="utf-8", exclude_characters="\n"), st.integers(0, 4))
def test_a_character_is_kept_whole_or_not_at_all(character, room):
    start = b"x" * (MAX_BYTES - room)
    fits = room // len(character.encode())
    assert head(start + character.encode() * 5) == start + character.encode() * fits


def test_bytes_that_are_not_text_are_cut_at_the_limit():
    assert head(b"\x80" * 30_000) == b"\x80" * MAX_BYTES
