"""Masks change only what they hide, and leave JSON and transcripts valid."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console.desk.packages.masking import Masker
from console.desk.packages.masks import Mask

NAME, GONE = "Zoë Quenneville", "[Redacted]"
SPOT = "ZZSPOTZZ"  # Stands for the name, or for what takes its place.
WORDS = st.sampled_from([f" {SPOT} ", "tea", "\n", "\r\n", '"', "\\ ", "é", "😀", "{", "]", "\t", "<b>", "7"])
PROSE = st.lists(WORDS, max_size=6).map("".join)
STYLES = st.fixed_dictionaries({"ensure_ascii": st.booleans(), "indent": st.sampled_from([None, 1])})


class Inside:
    """JSON in a string."""

    def __init__(self, value, style):
        self.value, self.style = value, style


VALUES = st.recursive(
    PROSE | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.none(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["a", "id", "é", SPOT]), inner, max_size=3)
        | st.builds(Inside, st.lists(inner, max_size=2), STYLES)
    ),
    max_leaves=8,
)


def filled(value, word):
    match value:
        case str():
            return value.replace(SPOT, word)
        case list():
            return [filled(each, word) for each in value]
        case dict():
            return {filled(key, word): filled(each, word) for key, each in value.items()}
        case Inside():
            return json.dumps(filled(value.value, word), **value.style)
    return value


def masked(text, *terms):
    return Masker(map(Mask, terms)).file(text.encode()).decode()


@given(PROSE, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_every_other_byte_of_a_text_stays(text, encoding):
    assert Masker([Mask(NAME)]).file(filled(text, NAME).encode(encoding)) == filled(text, GONE).encode(
        encoding
    )


@settings(max_examples=150)
@given(VALUES, STYLES)
def test_every_other_byte_of_json_stays_at_any_depth(value, style):
    before, after = (json.dumps(filled([value], word), **style) for word in (NAME, GONE))
    assert masked(before, NAME) == after


@given(VALUES, STYLES, st.data())
def test_json_still_parses_whatever_stretch_of_it_is_masked(value, style, data):
    text = json.dumps({"k": filled(value, NAME)}, **style)
    start = data.draw(st.integers(0, len(text) - 1))
    stretch = text[start : start + data.draw(st.integers(1, 30))].strip() or "k"
    assert len(json.loads(masked(text, stretch))) == 1


@given(PROSE, VALUES, st.sampled_from(["call_1", "book", "user", "content", "tool_use", "messages", "type"]))
def test_a_transcript_keeps_its_shape_and_ids(text, value, term):
    call = {
        "id": "call_1",
        "type": "function",
        "function": {"name": "book", "arguments": Inside([value], {})},
    }
    messages = [
        {"role": "user", "content": text},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "name": "book", "content": text},
        {"type": "function_call", "call_id": "call_1", "name": "book", "arguments": Inside([value], {})},
        {"type": "function_call_output", "call_id": "call_1", "output": text},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "call_1", "name": "book", "input": value}],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call_1", "content": text}]},
    ]
    line = {"conversation_id": "c-1", "owner_key": "user:ann", "messages": messages}
    before, after = (f"{json.dumps(filled(line, word))}\n".encode() for word in (NAME, GONE))
    assert Masker([Mask(NAME), Mask(term)]).conversation(before) == after


@pytest.mark.parametrize(
    ("term", "before", "after"),
    [
        ("1957-03-21", "1957-03-21T09:00, 11957-03-21", "#T09:00, 11957-03-21"),
        ("Ann", "Annual leave for ann.", "Annual leave for #."),
        ("4471", '{"pin": 4471, "in": "[4471]"}', '{"pin": "#", "in": "[\\"#\\"]"}'),
        ("Bo Quay", '{"Bo Quay": 1, "bo quay": 2}', '{"#": 1, "# 2": 2}'),
        ('ill", "ward": "B', '{"is": "very ill", "ward": "B"}', '{"is": "very #", "ward": "#"}'),
        ('\\"ward\\": \\"B7', '["{\\"ward\\": \\"B7\\"}"]', '["{\\"ward\\": \\"#\\"}"]'),
        (
            "Bo Quay",
            "- given_name: Bo\n  surname: Quay\n  age: 9\n- age: 8",
            "- given_name: #\n  surname: #\n  age: #\n- age: 8",
        ),
        (
            "Bo Quay",
            "[{'firstName': 'Bo', 'lastName': 'Quay', 'age': 9}]",
            "[{'firstName': '#', 'lastName': '#', 'age': #}]",
        ),
        (
            "Bo Quay",
            'See {"name": {"first": "Bo", "last": "Quay"}, "ill": true}.',
            'See {"name": {"first": "#", "last": "#"}, "ill": "#"}.',
        ),
        (
            "Quay",
            '{"first_name": "Al", "last_name": "Quay", "age": 9}',
            '{"first_name": "Al", "last_name": "#", "age": 9}',
        ),
        ("Bo Quay", "\0\1Bo Quay\0", "\0\x010000000\0"),
    ],
)
def test_what_goes_and_what_stays(term, before, after):
    assert masked(before, term) == after.replace("#", GONE)


def test_someone_elses_record_inside_a_masked_one_stays():
    ann = {"first_name": "Ann", "last_name": "Lee", "dob": "1990-04-05"}
    record = json.dumps({"first_name": "Bo", "last_name": "Quay", "travels_with": [ann]})
    assert json.loads(masked(record, "Bo Quay")) == {
        "first_name": GONE,
        "last_name": GONE,
        "travels_with": [ann],
    }


@pytest.mark.parametrize(("name", "rest"), [("a.yaml", ""), ("a.md", "---\nAsk Bo Quay\n")])
def test_yaml_gets_no_square_brackets(name, rest):
    text = "---\nBo Quay: [Bo Quay, Al]\n"
    after = Masker([Mask("Bo Quay")]).file(f"{text}{rest}".encode(), name).decode()
    assert after == text.replace("Bo Quay", "(Redacted)") + rest.replace("Bo Quay", GONE)


@pytest.mark.parametrize(
    "noise", ['{"a":' * 5000, '["' * 5000, '{"cut": [1, "short'], ids=["deep", "many", "cut"]
)
def test_broken_json_is_masked_as_prose(noise):
    assert masked(f"{noise} Bo Quay", "Bo Quay") == f"{noise} {GONE}"
