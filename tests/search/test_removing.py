"""How much goes with a mention, in each shape of file and transcript."""

import json
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from memory.search import removal
from memory.search.cuts import Extent
from memory.search.matcher import Matcher

HER = "Ilse Marrowby"
MATCHER = Matcher([HER, "ilse@example.org"])


def after(path, text, extent=None):
    """What is left once every mention is removed: as proposed, or with this extent where it is offered."""
    parts = removal.in_file(path, text.encode(), MATCHER)
    parts = [
        part.place.part(extent) if part.place and extent in part.place.spot.ways else part for part in parts
    ]
    left, count = removal.from_file(path, text.encode(), parts, MATCHER)
    assert count == len(parts)
    return left if left is None else left.decode()


def edited(messages, extent=None):
    text = json.dumps(messages)
    parts = [part.place.part(extent) if extent else part for part in removal.in_messages(text, MATCHER)]
    return json.loads(removal.from_messages(text, parts, MATCHER)[0])


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "before", "left"),
    [
        # What is about her goes whole.
        ("a.md", "# All\n## @\n- Ill\n### More\nOwes\n\n## Bo\n- Well\n", "# All\n## Bo\n- Well\n"),
        ("a.md", "Bo\n--\nWell\n\n@\n--\nIll\n", "Bo\n--\nWell\n\n"),
        ("a.md", "## Customer: @ (Leeds)\nIll\n## Bo\n", "## Bo\n"),
        ("a.md", "- Bo\n  - well\n- @\n  - ill\n\n    since May\n- Cy\n", "- Bo\n  - well\n- Cy\n"),
        ("a.md", "- My boss @\n  - ill\n- Cy\n", "- Cy\n"),
        ("a.md", "Bo:\n- well\n\n@:\n- ill\n- owes\n\nCy:\n- fine\n", "Bo:\n- well\n\n\nCy:\n- fine\n"),
        ("a.md", "**Bo**\nWell\n**@**\nIll\n**Cy**\nFine\n", "**Bo**\nWell\n**Cy**\nFine\n"),
        ("a.md", "@\n- ill\nBo\n- well\n", "Bo\n- well\n"),
        ("a.md", "Name: Bo\nDiet: any\nName: @\nDiet: soft\nName: Cy\n", "Name: Bo\nDiet: any\nName: Cy\n"),
        ("a.md", "Notes\n\nRoom: 4\nName: @\nDiet: soft\n", "Notes\n\n"),
        ("a.md", "| Room | Name |\n|-|-|\n| 4 | @ |\n| 5 | Bo |\n", "| Room | Name |\n|-|-|\n| 5 | Bo |\n"),
        ("a.csv", 'name,note\n"@","ill,\nowes"\nBo,knows @\n', "name,note\nBo,knows [erased]\n"),
        ("a.yaml", "- name: @\n  ill: yes\n# Next\n- name: Bo\n", "# Next\n- name: Bo\n"),
        ("a.yaml", "Bo:\n  ill: no\n@:\n  ill: yes\n", "Bo:\n  ill: no\n"),
        (
            "a.json",
            '[{"name": "Bo"},\n {"name": "@", "ill": 1},\n {"email": "ilse@example.org"}]',
            '[{"name": "Bo"}]',
        ),
        ("a.json", '{"@": {"ill": 1}, "Bo": {}}', '{"Bo": {}}'),
        (
            "a.jsonl",
            '{"name": "@", "ill": 1}\n{"name": "Bo", "boss": "@"}\n',
            '{"name": "Bo", "boss": "[erased]"}\n',
        ),
        ("a.md", "Hi\n```yaml\n- name: @\n  ill: 1\n- name: Bo\n```\n", "Hi\n```yaml\n- name: Bo\n```\n"),
        ("a.md", "Tea\n§\n@\nis ill\n§\n@ owes me", "Tea"),
        # In someone else's text, only her name or her sentence does.
        ("a.md", "# Trip with @\n- My visa ends\n", "# Trip with [erased]\n- My visa ends\n"),
        ("a.md", "## Bo and @\n- Married\n", "## Bo and [erased]\n- Married\n"),
        ("a.md", "- Lunch with @\n  - I paid\n", "- Lunch with [erased]\n  - I paid\n"),
        ("a.md", "I ride. @ is ill. She rests. My visa ends.\n", "I ride. [erased] My visa ends.\n"),
        ("a.md", "- Tea\n- My sister @ has a cough\n- Jam\n", "- Tea\n- Jam\n"),
        ("a.md", "Tea. Plumber @ charges 90. Jam.\n", "Tea. [erased] Jam.\n"),
        ("a.md", "Tea. I met with @ (020 7946 0000). Jam.\n", "Tea. [erased] Jam.\n"),
        ("a.md", "I told @ that my visa ends\n", "I told [erased] that my visa ends\n"),
        ("a.md", "@, Bo Fenn and Cy came\n", "[erased], Bo Fenn and Cy came\n"),
        ("a.md", "Name: Bo\nNext of kin: @\nDiet: any\n", "Name: Bo\nNext of kin: [erased]\nDiet: any\n"),
        ("a.md", "| Name | Boss |\n|-|-|\n| Bo | @ |\n", "| Name | Boss |\n|-|-|\n| Bo | [erased] |\n"),
        ("a.yaml", "- name: Bo\n  boss: @ # or @\n", '- name: Bo\n  boss: "[erased]" # or [erased]\n'),
        ("a.yaml", "- &a {name: @}\n- *a\n", '- &a {name: "[erased]"}\n- *a\n'),
        (
            "a.md",
            "Tea\n§\nI ride with @ <!-- created=1 -->",
            "Tea\n§\nI ride with [erased] <!-- created=1 -->",
        ),
        ("trip-with-ilse-marrowby.md", "Hotel\n", "Hotel\n"),
        # Other people's lines stay, wherever they stand.
        ("a.md", "# @\nIll\n## Medical History\nGout\n## Bo Fenn\nWell\n", "# [erased]\n## Bo Fenn\nWell\n"),
        ("a.md", "- @ (lead)\n  - ill\n  - Bo Fenn: cook\n", "- [erased]\n  - Bo Fenn: cook\n"),
        ("a.md", "# Talk\n@: spoke\n- Book a room\n", "# Talk\n- Book a room\n"),
        ("a.md", "Guests: @ (vegan), Bo Fenn (nuts)\n", "Guests: [erased], Bo Fenn (nuts)\n"),
        ("a.md", "- @ is ill; Bo Fenn is well.\n", "- [erased] Bo Fenn is well.\n"),
        ("a.md", "@ rang about Bo Fenn. He is well.\n", "[erased] He is well.\n"),
        ("a.md", "@ बीमार है। पिया ठीक है।\n", "[erased] पिया ठीक है।\n"),
        ("a.md", 'Got [{"name": "Bo"}, {"name": "@", "age": 4}] in all\n', 'Got [{"name": "Bo"}] in all\n'),
        (
            "a.md",
            "[{'name': 'Bo', 'of': '@'}, {'name': '@', 'age': 4}]\n",
            "[{'name': 'Bo', 'of': '[erased]'}, {}]\n",
        ),
        (
            "a.xml",
            "<a><p><name>@</name><ill>1</ill></p><p><name>Bo</name></p></a>",
            "<a><p><name>Bo</name></p></a>",
        ),
        ("a.xml", "<a>\n <p>\n  <name>@</name>\n </p>\n <b>@</b>\n</a>\n", "<a>\n <b>[erased]</b>\n</a>\n"),
        (
            "a.toml",
            '[[p]]\nname = "Bo"\nof = "@"\n[[p]]\nname = "@"\nill = 1\n',
            '[[p]]\nname = "Bo"\nof = "[erased]"\n',
        ),
        (
            "a.json",
            '[{"profile": {"name": "@"}, "ill": 1}, ["@", 1971], ["@", "Bo Fenn"]]',
            '[["[erased]", "Bo Fenn"]]',
        ),
        ("a.csv", "day,by,note\n2026-01-01,@,ill\n", "day,by,note\n"),
        ("a.md", "@ is ill and\nlives in Hull.\n\nBo is well.\n", "\nBo is well.\n"),
        ("a.md", "Tea\n§\n@ is ill.\nTakes pills.\n§\n@ rang.\nMy visa ends.", "Tea\n§\nMy visa ends."),
        ("a.md", "Bo Fenn\n1 High St\n\n@\n2 Low St\nHull\n\nEnd\n", "Bo Fenn\n1 High St\n\n\nEnd\n"),
        (
            "a.md",
            "ID: 1\nName: Bo\nID: 2\nName: @\nIll: yes\nID: 3\nName: Cy\n",
            "ID: 1\nName: Bo\nID: 3\nName: Cy\n",
        ),
        ("a.md", "**Bo**\n\nWell\n\n**@**\n\nIll\n\n- owes\n\n**Cy**\n", "**Bo**\n\nWell\n\n\n**Cy**\n"),
        ("a.md", "1. Bo\n- well\n2. @\n- ill\n3. Cy\n", "1. Bo\n- well\n3. Cy\n"),
        ("a.md", "Bo\n\nWell\n\n@\n\nIll\n", "Bo\n\nWell\n\n[erased]\n\nIll\n"),
        ("a.md", "## Bo\nWell\0\n## @\nIll\n", "## Bo\nWell\0\n"),
        ("a.yaml", "- name: Bo\n\till: no\n- name: @\n\till: yes\n", "- name: Bo\n\till: no\n"),
        # Nothing slides under the person above.
        ("a.md", "Bo\nWell\n\n@\nIll\n", "Bo\nWell\n\n[erased]\nIll\n"),
        # A file goes only if it is about her.
        ("a.md", "# @\nIll\n", None),
        ("a.md", "---\nname: @\n---\nIll\n", None),
        ("a.json", '{"name": "@", "ill": true}\n', None),
        ("a.yaml", "name: @\nill: true\n", None),
        ("people/ilse-marrowby.md", "Ill\n", None),
        ("a.md", "# @\nIll\n# Bo\nWell\n", "# Bo\nWell\n"),
    ],
)
def test_the_least_that_takes_her_data_out(path, before, left, ending):
    before = before.replace("@", HER).replace(f"ilse{HER}", "ilse@").replace("\n", ending)
    assert after(path, before) == (left and left.replace("\n", ending))


@pytest.mark.parametrize(
    ("extent", "left"),
    [
        ("name", "# Bo\n- I ride. Ask [erased] why.\n  - Soon\n- Tea\n"),
        ("sentence", "# Bo\n- I ride. [erased]\n  - Soon\n- Tea\n"),
        ("block", "# Bo\n- Tea\n"),
        ("file", None),
    ],
)
def test_each_extent(extent, left):
    assert after("a.md", f"# Bo\n- I ride. Ask {HER} why.\n  - Soon\n- Tea\n", Extent(extent)) == left


def test_a_record_in_a_tool_result_goes_and_the_rest_of_the_message_stays():
    def result(*people):
        return [{"role": "tool", "tool_call_id": "c", "content": json.dumps({"guests": people, "total": 2})}]

    assert edited(result({"name": "Zoë"}, {"name": HER, "born": 1990})) == result({"name": "Zoë"})


CALLS = [
    {
        "role": "assistant",
        "tool_calls": [
            {
                "id": "c1",
                "index": 0,
                "type": "function",
                "function": {"name": "crm", "arguments": json.dumps({"name": HER})},
            }
        ],
    },
    {"role": "tool", "tool_call_id": "c1", "name": "crm", "content": HER},
    {
        "type": "function_call",
        "call_id": "c2",
        "status": "completed",
        "name": "crm",
        "arguments": json.dumps({"q": HER}),
    },
    {"type": "function_call_output", "call_id": "c2", "output": HER},
    {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": "c3", "name": "crm", "input": {"name": HER}}],
    },
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": "c3", "content": HER},
            {"type": "image", "source": {"type": "base64", "data": "AAAA"}},
        ],
    },
]


@pytest.mark.parametrize("extent", [None, Extent.NAME, Extent.SENTENCE, Extent.BLOCK])
def test_calls_and_results_still_pair(extent):
    call, result, request, output, use, answer = left = edited(CALLS, extent)
    assert HER not in json.dumps(left)
    assert (call["tool_calls"][0]["id"], call["tool_calls"][0]["index"], result["tool_call_id"]) == (
        "c1",
        0,
        "c1",
    )
    assert (request["call_id"], request["status"], output["call_id"]) == ("c2", "completed", "c2")
    assert (use["content"][0]["id"], answer["content"][0]["tool_use_id"]) == ("c3", "c3")
    inputs = (
        json.loads(call["tool_calls"][0]["function"]["arguments"]),
        json.loads(request["arguments"]),
        use["content"][0]["input"],
    )
    assert all(isinstance(each, dict) for each in inputs)
    assert result["content"] == output["output"] == "[erased]"
    assert answer["content"][1] in (CALLS[-1]["content"][1], {"type": "text", "text": "[erased]"})


WORDS = st.sampled_from(
    [HER, f"{HER} is ill.", f"with {HER}", "Bo", "é😀", '"', "\\", "Tea.", "#", ":", "-", "*", "\n"]
)
TEXTS = st.lists(WORDS, max_size=4).map(" ".join)
KEYS = st.sampled_from(["name", "note", "email", "items", "type", HER])
VALUES = st.recursive(
    TEXTS | st.integers(0, 9) | st.none(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3) | inner.map(json.dumps)
    ),
    max_leaves=10,
)
EXTENTS = st.sampled_from([None, Extent.NAME, Extent.SENTENCE, Extent.BLOCK])


@given(st.lists(VALUES, max_size=3), EXTENTS, st.sampled_from([None, 1]), st.booleans())
def test_json_still_parses(values, extent, indent, ascii_only):
    left = after("a.json", json.dumps(["Kept", *values], indent=indent, ensure_ascii=ascii_only), extent)
    assert (json.loads(left)[0], MATCHER.finds(left)) == ("Kept", False)


@given(
    st.lists(VALUES, max_size=3),
    EXTENTS,
    st.sampled_from([None, True, False]),
    st.sampled_from([None, '"', "|"]),
)
def test_yaml_still_parses(values, extent, flow, style):
    text = yaml.safe_dump(
        [*values, "Kept"], default_flow_style=flow, default_style=style, width=1000, allow_unicode=True
    )
    left = after("a.yaml", text, extent)
    assert (yaml.safe_load(left)[-1], MATCHER.finds(left)) == ("Kept", False)


@given(st.lists(VALUES, max_size=3), EXTENTS)
def test_a_transcript_keeps_its_shape_and_its_other_messages(values, extent):
    messages = [{"role": "tool", "tool_call_id": str(at), "content": each} for at, each in enumerate(values)]
    left = edited(messages, extent)
    assert HER not in json.dumps(left)
    for before, now in zip(messages, left, strict=True):
        assert (
            now == before if HER not in json.dumps(before) else now["tool_call_id"] == before["tool_call_id"]
        )


MARKERS = st.sampled_from([b"", b"# ", b"## ", b"- ", b"  - ", b"| ", b"Name: ", b"```"])
LINES = st.tuples(
    MARKERS, TEXTS.map(str.encode) | st.binary(max_size=4), st.sampled_from([b"\n", b"\r\n", b"\n\n"])
)


@given(st.lists(LINES.map(b"".join), max_size=8), st.data())
def test_every_byte_outside_the_chosen_parts_stays(lines, data):
    content = b"Top\n" + b"".join(lines).replace(b"\0", b"")
    text, chosen = content.decode(errors="surrogateescape"), []
    for part in removal.in_file("MEMORY.md", content, MATCHER, removable=False):
        if extent := data.draw(st.sampled_from([None, *part.place.spot.ways])):
            chosen.append(part.place.part(extent))
    left, count = removal.from_file("MEMORY.md", content, chosen, MATCHER)
    reaches = [range(*part.place.spot.reach(Extent(part.extent))) for part in chosen]
    outside = "".join(
        "\0" if any(at in each for each in reaches) else letter for at, letter in enumerate(text)
    )
    pattern = ".*".join(map(re.escape, re.split("\0+", outside)))
    assert count == len(chosen)
    assert re.fullmatch(pattern, left.decode(errors="surrogateescape"), re.DOTALL)
