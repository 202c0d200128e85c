import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory import json_text

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=4),
)
WINDOWS = st.sampled_from([3, 20, json_text.WINDOW])


def end_by(reader, text):
    try:
        return reader(text)
    except json.JSONDecodeError:
        return None


@settings(max_examples=400)
@given(
    VALUES,
    st.sampled_from([None, 1]),
    st.integers(0, 60),
    st.sampled_from(["", *',:[]{}"\\0.e- \0']),
    WINDOWS,
)
def test_it_accepts_exactly_what_the_standard_reader_does(value, indent, at, damage, window):
    text = json.dumps([value], indent=indent)
    at %= len(text)
    for each in (text, text[:at] + damage + text[at:], text[:at] + damage + text[at + 1 :]):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(json_text, "WINDOW", window)
            ours = end_by(lambda text: json_text.end_of(text, 0), each)
        assert ours == end_by(lambda text: json.JSONDecoder().raw_decode(text)[1], each)


@given(VALUES, WINDOWS)
def test_a_value_has_one_canonical_spelling_however_long_it_is(value, window):
    whole = "".join(json_text.canonical(json.dumps(value)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_text, "WINDOW", window)
        assert "".join(json_text.canonical(json.dumps(value, indent=3, ensure_ascii=False))) == whole
