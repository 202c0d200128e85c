"""A text file that is attached to someone else's message in Base64."""

import base64
import json

import pytest

from memory.models import Conversation, MemoryFile
from memory.search.matcher import Matcher
from tests.support import converse, remember

NAME = "Zoë Lima"
HERS = f"Who owes???\n{NAME}, 40"
FORMS = {
    "LangChain": lambda data: {"type": "file", "mime_type": "text/plain", "base64": data},
    "OpenAI": lambda data: {
        "type": "input_file",
        "file_data": f"data:application/vnd.ms-excel;base64,{data}",
    },
    "Anthropic": lambda data: {"type": "document", "source": {"type": "base64", "data": data}},
    "Gemini": lambda data: {"inlineData": {"mimeType": "text/plain", "data": data}},
    "Bedrock": lambda data: {"document": {"format": "txt", "source": {"bytes": data}}},
    "MCP": lambda data: {"type": "resource", "resource": {"uri": "file:///a.md", "blob": data}},
}


def messages(*texts, forms=FORMS):
    files = [base64.b64encode(text.encode()).decode() for text in texts]
    parts = [
        {"type": "text", "text": "Please check"},
        *(FORMS[form](each) for form in forms for each in files),
    ]
    return [{"role": "user", "content": parts}]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_it_is_read_however_it_is_written(form, encoding, encode):
    matcher = Matcher([NAME])
    for text, named in (HERS, True), ("Who owes???\nChloë Limassol, 40", False):
        part = FORMS[form](encode(text.encode(encoding)).decode())
        for spelt in json.dumps(part), json.dumps(json.dumps(part)).replace("/", "\\/"), repr(part):
            assert (matcher.finds(spelt), matcher.screen.passing([spelt.encode()])) == (named, [0] * named)


def test_one_that_names_the_person_goes_and_the_rest_of_the_message_stays(
    workspace, desk, signed_in, officer
):
    other = "Chloë Limassol, 40"
    converse(workspace, "user:bo", "chat", messages=messages(HERS, other))
    remember(workspace, "user:bo", "chat.json", json.dumps(messages(HERS, other, forms=["Gemini"])))
    request = desk.open("user:zoe", "--mention", NAME)
    assert [hit["name"] for hit in request["plan"]["hits"]].count("chat.json") == 1
    assert f"{NAME}, 40" in signed_in(officer).get(f"/requests/{request['reference']}/approve/").text
    assert desk.approve(request)["outcome"] == "complete"
    assert json.loads(Conversation.objects.get().messages) == messages("[erased]", other)
    assert json.loads(bytes(MemoryFile.objects.get().content)) == messages(
        "[erased]", other, forms=["Gemini"]
    )


def test_the_database_passes_on_a_file_with_no_escape_in_it(workspace, desk):
    remember(workspace, "user:bo", "a.json", json.dumps(messages("Please ask Ida Tarrow", forms=["MCP"])))
    assert len(desk.open("user:ida", "--mention", "Ida Tarrow")["plan"]["hits"]) == 1
