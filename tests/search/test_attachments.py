"""A text file that is attached to someone else's message in Base64."""

import base64
import json

import pytest

from memory.models import Conversation, MemoryFile
from tests.support import converse, remember

NAME = "Zoë Lima"
FORMS = {
    "LangChain": lambda data: {"type": "file", "mime_type": "text/plain", "base64": data},
    "OpenAI": lambda data: {"type": "input_file", "file_data": f"data:text/csv;base64,{data}"},
    "Anthropic": lambda data: {
        "type": "document",
        "source": {"type": "base64", "media_type": "text/plain", "data": data},
    },
}


def attached(form, text):
    return [{"role": "user", "content": [FORMS[form](base64.b64encode(text.encode()).decode())]}]


@pytest.mark.parametrize("slash", ["/", "\\/"])
@pytest.mark.parametrize("form", FORMS)
def test_one_that_names_the_person_goes_whole_and_any_other_stays(
    workspace, desk, signed_in, officer, form, slash
):
    about_her, other = attached(form, f"Who owes???\n{NAME}, 40"), attached(form, "Chloë Limassol, 40")
    for name, messages in {"hers": about_her, "other": other}.items():
        converse(workspace, "user:bo", name, messages=messages)
        remember(workspace, "user:bo", f"{name}.json", json.dumps(messages).replace("/", slash))
    request = desk.open("user:zoe", "--mention", NAME)
    assert {hit["name"] for hit in request["plan"]["hits"]} == {"hers", "hers.json"}
    page = signed_in(officer).get(f"/requests/{request['reference']}/approve/").text
    assert page.count(f"{NAME}, 40") == 2
    assert desk.approve(request)["outcome"] == "complete"
    left = {key: json.loads(text) for key, text in Conversation.objects.values_list("key", "messages")}
    files = {
        path: json.loads(bytes(data)) for path, data in MemoryFile.objects.values_list("path", "content")
    }
    assert left["other"] == files["other.json"] == other
    assert [set(part) for part in left["hers"][0]["content"]] == [{"type", "text"}]
    assert "V2hvIG93" not in json.dumps(files["hers.json"])
