"""Masking a name or passage everywhere in a package, from the shell and the pages."""

import html
import json
import logging
import re

import pytest

from console.desk.models import ErasureRequest
from console.desk.packages import cover
from console.desk.packages.contents import Out
from console.desk.requests import decisions, intake, running
from memory.models import MemoryFile
from tests.support import converse, logged, remember

ANN = "user:ann_lee_7"
BO = {"first_name": "Bo", "last_name": "Quenneville", "dob": "1957-03-21", "seat": 14, "street": "9 Kiln Row"}
PROFILE = {
    "name": {"first_name": "Ann", "last_name": "Lee"},
    "address": {"street": "9 Kiln Row"},
    "email": "ann@example.org",
    "phone": "+44 20 7946 0001",
    "companions": [BO],
}
CALL = {
    "id": "call_1",
    "type": "function",
    "function": {"name": "book", "arguments": json.dumps({"who": [BO]})},
}
MESSAGES = [
    {"role": "user", "content": "Add BO QUENNEVILLE,\nborn 1957-03-21, at 9 Kiln Row. I am ann@example.org."},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "call_1", "name": "book", "content": json.dumps(PROFILE)},
]
NOTES = (
    "Likes tea\r\nHer vet is cy@example.net, +1 202 555 0143\n"
    "Writes from ann_lee_7@example.com\nOrder 5881234567 of 2024-05-20\n"
)


@pytest.fixture
def copy(workspace, submitted):
    remember(workspace, ANN, "people/bo-quenneville.md", NOTES)
    converse(workspace, ANN, "c-1", messages=MESSAGES, extras='{"cc":{"Bo Quenneville":1}}')
    return submitted(ANN, kind="access")


@pytest.fixture
def mask(expunge, copy):
    return lambda *more: expunge("request", "mask", copy.reference, *more, "--json").json


def everything(files):
    return b"".join([*map(str.encode, files), *files.values()]).lower()


def test_others_are_suggested_and_the_requester_is_not(mask):
    assert [(each["kind"], each["text"], each["details"]) for each in mask()["suggestions"]] == [
        ("name", "Bo Quenneville", ["1957-03-21"]),
        ("telephone", "+1 202 555 0143", []),
        ("email", "cy@example.net", []),
    ]
    mask("Bo Quenneville", "cy@example.net", "--confirm")
    assert [each["text"] for each in mask()["suggestions"]] == ["+1 202 555 0143"]


def test_a_masked_person_leaves_every_file_and_the_requesters_own_data_stays(mask, copy, collect, expunge):
    places = mask("Bo Quenneville", "--confirm")["preview"][0]["places"]
    files = collect(copy)
    assert not re.search(rb"quenneville|1957-03", everything(files))
    [line] = map(json.loads, files["conversations.jsonl"].splitlines())
    asked, called, answered = line["messages"]
    gone = dict.fromkeys(BO, "[Redacted]")
    assert asked["content"] == "Add [Redacted],\nborn [Redacted], at 9 Kiln Row. I am ann@example.org."
    assert json.loads(called["tool_calls"][0]["function"]["arguments"]) == {"who": [gone]}
    assert json.loads(answered["content"]) == PROFILE | {"companions": [gone]}
    assert line["cc"] == {"[Redacted]": 1}

    manifest = json.loads(files["manifest.json"])
    [row] = (row for row in manifest["files"] if "original_path" in row)
    assert (row["original_path"], row["redacted"]) == ("people/[Redacted].md", True)
    assert files[row["path"]] == bytes(MemoryFile.objects.get().content) == NOTES.encode()
    assert ([each["count"] for each in manifest["left_out"]], manifest["complete"]) == ([places], True)
    assert f"{Out.REDACTED.label}: {places} " in files["cover-sheet.html"].decode()
    assert "We blanked some passages" in expunge("request", "letter", copy.reference).out


def test_a_preview_changes_nothing_and_is_logged_without_its_text(mask, copy, collect, caplog):
    caplog.set_level(logging.DEBUG)
    [effect] = mask("CY@example.net")["preview"]
    [excerpt] = effect["excerpts"]
    assert (effect["places"], effect["own"]) == (1, 0)
    assert "vet is cy@example.net, +1" in excerpt["before"]
    assert "vet is [Redacted], +1" in excerpt["after"]
    assert (len(logged("file.previewed")), len(logged("conversation.previewed"))) == (1, 0)
    assert "example.net" not in f"{caplog.text} {[each.details for each in logged('package.searched')]}"
    assert (copy.packages.count(), b"cy@example.net" in everything(collect(copy))) == (1, True)


@pytest.mark.parametrize("text", ["Lee", "Kiln Row", "ann@example.org"])
def test_a_mask_that_hides_the_requester_says_so(mask, text):
    [effect] = mask(text)["preview"]
    assert effect["own"]
    assert any(each["own"] for each in effect["excerpts"])


def test_a_part_of_the_name_that_stands_alone_is_pointed_out(workspace, mask):
    remember(workspace, ANN, "more.md", "Mr Quenneville snores")
    assert mask("Bo Quenneville")["preview"][0]["alone"] == {"Quenneville": 1}


def test_each_change_makes_a_new_package_and_a_mask_can_be_undone(mask, copy, expunge, collect):
    mask("Likes tea", "Bo Quenneville", "--confirm")
    assert expunge("request", "unmask", copy.reference, "nobody").status == 1
    assert expunge("request", "unmask", copy.reference, "likes  TEA").status == 0
    held = everything(collect(copy))
    assert (copy.packages.count(), b"likes tea" in held, b"quenneville" in held) == (3, True, False)
    assert expunge("request", "mask", copy.reference, "Likes tea", "--confirm").status == 1


@pytest.mark.parametrize("text", ["", " ", "x", "--", "y" * 2001])
def test_a_useless_mask_is_refused(expunge, copy, text):
    assert expunge("request", "mask", copy.reference, "--confirm", "--", text).status == 1
    assert copy.packages.count() == 1


@pytest.mark.parametrize("ending", ["collected", "cancelled", "erased"])
def test_masks_are_kept_no_longer_than_needed(submitted, expunge, collect, support, officer, ending):
    request = submitted(ANN, kind="both" if ending == "erased" else "access")
    assert expunge("request", "mask", request.reference, "Bo Quenneville", "--confirm", "--json").json[
        "masks"
    ]
    decisions.cancel(actor=support, request=request) if ending == "cancelled" else collect(request)
    if ending == "erased":
        decisions.approve(actor=officer, request=request)
        running.wait(request)
    assert ErasureRequest.objects.get().masks is None


def test_the_pages_preview_save_and_undo_by_post(copy, signed_in, support, officer, collect):
    sam, address = signed_in(support), f"/requests/{copy.reference}/package/masks/"
    assert 'name="text" value="Bo Quenneville"' in sam.get(address).text
    assert list(sam.post(address, {"passage": ""}).context["form"].errors) == ["passage"]
    assert sam.post(address, {"passage": "Lee"}).context["found"].effects[0].own
    shown = sam.post(address, {"text": "Bo Quenneville", "passage": "<b>Her\r\nvet"}).text
    assert ("<mark>BO QUENNEVILLE</mark>" in shown, "<b>Her" in shown) == (True, False)
    wanted = [html.unescape(each) for each in re.findall(r'name="text" value="([^"]*)"', shown)]
    saved = sam.post(address, {"text": [*wanted, "Likes tea"], "save": "more"})
    assert (saved.url, "Quenneville" in str(saved.cookies)) == (address, False)
    sam.post(address, {"undo": "Likes tea"})
    assert "Bo Quenneville" in signed_in(officer).get(f"/requests/{copy.reference}/approve/").text
    held = everything(collect(copy))
    assert (b"likes tea" in held, b"quenneville" in held) == (True, False)


def test_masks_and_whole_line_redaction_work_together(copy, mask, signed_in, support, collect):
    sam = signed_in(support)
    for address in re.findall(
        r'value="([^"]*/redact/[^"]*)"', sam.get(f"/requests/{copy.reference}/package/").text
    ):
        sam.post(
            address,
            {"mark": re.findall(r'Her vet(?s:(?!</tr>).)*name="mark" value="(\w+)"', sam.get(address).text)},
        )
    assert mask("Likes", "vet", "--confirm")["preview"][1]["places"] == 0
    assert b"[Redacted] tea\r\n[Redacted]\nWrites" in b"".join(collect(copy).values())


def test_what_is_left_out_is_not_searched(workspace, mask):
    converse(workspace, ANN, "c-2", "Write to di@example.com", restricted=True)
    assert mask("di@example.com")["preview"][0]["places"] == 0
    assert "di@example.com" not in str(mask()["suggestions"])


@pytest.mark.parametrize("kind", ["access", "both"])
def test_staff_are_asked_before_the_cover_sheet_says_not_set(workspace, support, signed_in, expunge, kind):
    remember(workspace, ANN)
    request = intake.open_request(actor=support, ids=[ANN], kind=kind, verified="login", review_copy=True)
    sam, address = signed_in(support), f"/requests/{request.reference}/plan/"
    expunge("workspace", "set", "--purposes", "Order help")
    page = sam.get(address).text
    assert [cover.PARTS[key] in page for key in ("purposes", "recipients", "memory")] == [False, True, True]
    sam.post(address)
    assert not request.packages.exists()
    sam.post(address, {"not_set": "accepted"})
    ran = expunge("request", "submit", request.reference)
    assert (ran.status, cover.PARTS["recipients"].lower() in ran.out) == (0, True)


def test_nobody_is_asked_once_the_cover_sheet_is_complete(workspace, support, signed_in, expunge, collect):
    remember(workspace, ANN)
    flags = ("--purposes", "--recipients", "--automated-decisions", "--safeguards")
    expunge("workspace", "set", *(word for flag in flags for word in (flag, "None")))
    expunge("retention", "set", "--kind", "memory", "--days", 30, "--confirm")
    request = intake.open_request(actor=support, ids=[ANN], kind="access", verified="login", review_copy=True)
    assert signed_in(support).post(f"/requests/{request.reference}/plan/").status_code == 302
    assert b"not set" not in collect(request)["cover-sheet.html"]


def test_a_name_leaves_a_conversations_id_and_its_memory_folder(workspace, mask, copy, collect):
    converse(workspace, ANN, "trip-with-bo-quenneville")
    remember(workspace, "conv:trip-with-bo-quenneville")
    mask("Bo Quenneville", "--confirm")
    held = everything(collect(copy))
    assert (b"conv:trip-with-[redacted]" in held, b"quenneville" in held) == (True, False)


def test_a_record_in_bold_markdown_labels_is_masked_whole(workspace, submitted, expunge, collect):
    record = "- **First Name:** {}\n- **Last Name:** {}\n- **Date of Birth:** {}\n"
    remember(workspace, ANN, content=record.format("Bo", "Quenneville", "March 21, 1957"))
    request = submitted(ANN, kind="access")
    expunge("request", "mask", request.reference, "Bo Quenneville", "--confirm")
    assert record.format(*["[Redacted]"] * 3).encode() in collect(request).values()
