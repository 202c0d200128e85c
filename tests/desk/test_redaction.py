import json
import re

import pytest

from console.desk.models import ErasureRequest, Package
from console.desk.packages import storage
from memory.models import Conversation, MemoryFile
from tests.support import converse, logged, remember

ANN = "user:ann"
NOTES = b"Likes tea\r\nBo Invented is ill\r\n\nRides a tandem"
ASKED = {"role": "user", "content": "Where is my order?"}


@pytest.fixture
def sam(signed_in, support):
    return signed_in(support)


@pytest.fixture
def package(workspace, submitted):
    """The address of a request's package."""
    remember(workspace, ANN, "notes.md", NOTES)
    converse(workspace, ANN, "c-1", messages=[ASKED])
    converse(workspace, ANN, "c-2", messages=[ASKED, {"role": "tool", "result": {"next": "Bo Invented"}}])
    return f"/requests/{submitted(ANN, kind='access').reference}/package/"


def redaction_pages(client, package):
    return re.findall(rf"{package}redact/\w+/\w+/", client.get(package).text)


def redact_bo(client, package):
    for address in redaction_pages(client, package):
        marks = re.findall(r'Bo Invented(?s:(?!</tr>).)*name="mark" value="(\w+)"', client.get(address).text)
        client.post(address, {"mark": marks})


def built(client, package):
    """The files that an officer would be asked to approve now."""
    client.post(f"{package}build/")
    with storage.unzipped(Package.objects.latest("pk")) as archive:
        return {name.rpartition("/")[2]: archive.read(name) for name in archive.namelist()}


def left_out(files):
    return {row["reason"]: row["count"] for row in json.loads(files["manifest.json"])["left_out"]}


def test_redacted_passages_leave_every_part_of_the_package_and_stay_in_the_source(sam, package):
    redact_bo(sam, package)
    every = re.findall(r'name="among" value="(\w+)"', sam.get(package).text)
    sam.post(package, {"among": every, "include": every})
    files = built(sam, package)
    assert b"Bo Invented" not in b"".join(files.values())
    assert files["notes.md"] == b"Likes tea\r\n[Redacted]\r\n\nRides a tandem"
    talks = {
        row["conversation_id"]: row["messages"]
        for row in map(json.loads, files["conversations.jsonl"].splitlines())
    }
    assert talks == {"c-1": [ASKED], "c-2": [ASKED, {"role": "tool", "content": "[Redacted]"}]}
    assert (left_out(files), json.loads(files["manifest.json"])["complete"]) == ({"redacted": 2}, True)
    assert bytes(MemoryFile.objects.get().content) == NOTES
    assert logged("package.chosen")[-1].details["redacted"] == 2


def test_a_redaction_replaces_the_package_that_awaits_approval(sam, package, collect):
    assert b"Bo Invented" in built(sam, package)["notes.md"]
    redact_bo(sam, package)
    assert b"Bo Invented" not in b"".join(collect(ErasureRequest.objects.get()).values())


def test_an_item_whose_redacted_passage_was_rewritten_stays_out(sam, package, workspace):
    redact_bo(sam, package)
    MemoryFile.objects.update(content=NOTES.replace(b"is ill", b"is well"))
    files = built(sam, package)
    assert b"Bo Invented" not in b"".join(files.values())
    assert (left_out(files)["unread"], json.loads(files["manifest.json"])["complete"]) == (1, False)
    assert any("Read it again" in sam.get(address).text for address in redaction_pages(sam, package))
    redact_bo(sam, package)
    assert b"Likes tea" in built(sam, package)["notes.md"]


def test_a_redacted_line_is_blanked_in_a_copy_and_after_a_rename(sam, package, workspace):
    redact_bo(sam, package)
    MemoryFile.objects.update(path="people.md")
    remember(workspace, ANN, "copy.md", NOTES + b"\nHas a cat")
    files = built(sam, package)
    assert b"Bo Invented" not in b"".join(files.values())
    flags = [row["redacted"] for row in json.loads(files["manifest.json"])["files"] if "redacted" in row]
    assert (flags, left_out(files)) == ([True, True], {"redacted": 3})
    assert any("Redacted in another item" in sam.get(each).text for each in redaction_pages(sam, package))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "latin-1"])
def test_the_rest_of_a_file_keeps_its_encoding(sam, package, encoding):
    MemoryFile.objects.update(content="Bo Invented é\nCafé\n".encode(encoding))
    redact_bo(sam, package)
    assert built(sam, package)["notes.md"] == "[Redacted]\nCafé\n".encode(encoding)


def test_the_other_messages_keep_their_numbers(sam, package):
    numbers = '{"role":"tool","n":1e999,"p":0.12345678901234567890123,"big":%s}' % ("9" * 5000)
    Conversation.objects.update(messages=f'[{{"role":"user","content":"Bo Invented"}},{numbers}]')
    redact_bo(sam, package)
    assert built(sam, package)["conversations.jsonl"].count(f'"[Redacted]"}},{numbers}]}}\n'.encode()) == 2


def test_a_colleague_can_redact_a_restricted_conversation_under_the_requests_basis(
    sam, package, signed_in, officer
):
    Conversation.objects.update(restricted=True)
    sam.post(f"{package}basis/", {"basis": "consent"})
    redact_bo(signed_in(officer), package)
    files = built(sam, package)
    assert (left_out(files), b"Bo Invented" in b"".join(files.values())) == ({"redacted": 2}, False)


def test_another_persons_item_cannot_be_read_through_this_request(sam, package, workspace, submitted):
    address = redaction_pages(sam, package)[0]
    other = f"/requests/{submitted('user:anna', kind='access').reference}/package/"
    assert sam.get(address.replace(package, other)).status_code == 404


def test_a_conversations_other_keys_are_in_the_package_and_can_be_redacted(sam, package):
    Conversation.objects.filter(key="c-1").update(
        extras='{"run":{"n":1,"messages":"Kiln"},"cc":"Bo Invented"}'
    )
    assert b"Bo Invented" in built(sam, package)["conversations.jsonl"].splitlines()[0]
    redact_bo(sam, package)
    files = built(sam, package)
    assert b"Bo Invented" not in b"".join(files.values())
    assert (b"Kiln" in files["conversations.jsonl"], b"Kiln" in files["your-data.html"]) == (True, True)
