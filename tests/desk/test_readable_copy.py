"""The two pages of a package, as the person reads them."""

import re

import pytest

from console.desk.packages import handling
from console.desk.requests import decisions, intake
from memory.models import Member
from tests.support import converse, remember

ANN = "user:ann"
ASKED, ANSWERED = {"role": "user", "content": "Where is it?"}, {"role": "assistant", "content": "In Leeds."}
SHAPES = {
    "chat": [
        {"role": "system", "content": "POLICY"},
        ASKED,
        {"role": "assistant", "content": None, "tool_calls": [{"function": {"arguments": "ARGUMENT"}}]},
        {"role": "tool", "tool_call_id": "1", "content": "RESULT"},
        ANSWERED,
    ],
    "responses": [
        {"role": "developer", "content": [{"type": "input_text", "text": "POLICY"}]},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Where is it?"}]},
        {"type": "function_call", "call_id": "1", "arguments": "ARGUMENT"},
        {"type": "function_call_output", "call_id": "1", "output": "RESULT"},
        {"role": "assistant", "content": [{"type": "output_text", "text": "In Leeds.", "annotations": []}]},
    ],
    "anthropic": [
        ASKED,
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "POLICY"},
                {"type": "tool_use", "input": "ARGUMENT"},
            ],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "RESULT"}]},
        {"role": "assistant", "content": [{"type": "text", "text": "In Leeds."}]},
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_what_was_said_is_in_view_and_the_machinery_is_folded(workspace, submitted, collect, shape):
    remember(workspace, ANN)
    converse(workspace, ANN, "c-1", messages=SHAPES[shape])
    page = collect(submitted(ANN, kind="access"))["your-data.html"].decode()
    contents, _, body = page.partition("</nav>")
    in_view = re.sub(r"<details>.*?</details>", "", body, flags=re.DOTALL)
    assert re.findall(r"<h4>(\w+)</h4><p[^>]*>([^<]*)", in_view) == [
        ("You", "Where is it?"),
        ("Assistant", "In Leeds."),
    ]
    assert all(word in body and word not in in_view for word in ("POLICY", "ARGUMENT", "RESULT"))
    assert re.findall(r'href="#([\w-]+)"', contents) == re.findall(r' id="([\w-]+)"', body) != []


def test_emphasis_is_shown_and_markup_stays_text(workspace, submitted, collect):
    converse(workspace, ANN, "c-1", messages=[ASKED, ANSWERED | {"content": "In **<u>Leeds</u>**, 2*3*4."}])
    package = collect(submitted(ANN, kind="access"))
    assert b"In <b>&lt;u&gt;Leeds&lt;/u&gt;</b>, 2*3*4." in package["your-data.html"]
    assert b"In **<u>Leeds</u>**" in package["conversations.jsonl"]


def test_in_a_shared_channel_a_user_is_not_called_you(workspace, submitted, support, collect):
    converse(workspace, "slack:T/C", "thread")
    request = submitted(ANN, "slack:T/C", kind="access")
    keys = [entry.shared for entry in handling.review(actor=support, request=request).shares[0].entries]
    handling.choose(actor=support, request=request, among=keys, include=keys)
    assert re.findall(rb"<h4>(.*?)</h4>", collect(request)["your-data.html"]) == [
        b"A participant",
        b"Assistant",
    ]


def test_the_cover_sheet_has_their_earlier_requests_and_no_internal_names(
    workspace, submitted, support, collect, expunge, tmp_path
):
    remember(workspace, ANN)
    (tmp_path / "notes/memory/production").mkdir(parents=True)
    added = expunge("source", "add", "zq-prod", "--kind", "folder", "--set", f"path={tmp_path / 'notes'}")
    assert added.status == 0, added.err
    expunge("retention", "set", "--kind", "memory", "--days", 30, "--confirm")
    earlier = submitted(ANN)
    decisions.cancel(actor=support, request=earlier)
    unconfirmed = intake.open_request(actor=support, ids=[ANN])
    same_channel = submitted("user:bo", "slack:T/C", kind="access")
    request = submitted(ANN, "slack:T/C", kind="access")
    sheet = collect(request)["cover-sheet.html"].decode()
    assert re.search(rf"{earlier.reference}</td><td>Erasure</td><td>\d+ \w+ \d+</td><td>Cancelled", sheet)
    hidden = [unconfirmed.reference, same_channel.reference, "member:", "builtin", "zq-prod"]
    hidden += [str(member.uuid) for member in Member.objects.all()]
    assert [each for each in hidden if each in sheet] == []
