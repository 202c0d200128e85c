import json
import re
import unicodedata

import pytest

from console.desk.requests import decisions, intake, matches, rechecks, running
from console.erasure import holds, receipts
from memory.errors import Invalid, Refused
from memory.models import Conversation, MemoryFile
from memory.store import searching
from tests.support import back_up, converse, held, owner, remember, sample

NAMES = ["Zoë Straße", "zoe@example.org", "山田 見本"]
CHANNEL = "slack:T/C"


def contents():
    return {file.path: bytes(file.content) for file in MemoryFile.objects.all()}


def hits(request, actor):
    return decisions.review(actor=actor, request=request).draft.plan.hits


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a\r\nZOË STRASSE called\r\nb", "a\r\nb"),
        (
            unicodedata.normalize("NFD", "\ufeffZoë Straße rang\né\n"),
            unicodedata.normalize("NFD", "\ufeffé\n"),
        ),
        ("a\nｚｏｅ@example.org\n", "a\n"),
        ("a\n昨日山田見本さんが来た\n", "a\n"),
        ("a\nask Zoë\nStraße about it\nb\n", "a\nb\n"),
        ("a\n§\nZoë Straße\nhas a dog\n§\nb\n§\nzoe@example.org", "a\n§\nb"),
        ('a\n{"who": "Zo\\u00eb Stra\\u00dfe"}\n', "a\n"),
        (b"caf\xe9\nZo\xeb Stra\xdfe\n", b"caf\xe9\n"),
        ("a\nZoë Straße\nb".encode("utf-16"), "a\nb".encode("utf-16")),
        (
            "a\n?to=zoe%40example.org\nZo&euml;&nbsp;Straße\n**Zoë** Straße\nZo%C3%AB+Strasse\n",
            "a\n?to=[erased]\n",
        ),
        (
            "mary.zoe@example.org\nzoe@example.org.au\nTo zoe@example.org.\n",
            "mary.zoe@example.org\nzoe@example.org.au\nTo [erased].\n",
        ),
        ("chloe.zoe@example.organic\nZoë Straßenbahn\n", "chloe.zoe@example.organic\nZoë Straßenbahn\n"),
    ],
)
def test_only_what_mentions_the_person_is_cut_out(workspace, elsewhere, erased, before, after):
    file, far = remember(workspace, CHANNEL, content=before), remember(elsewhere, CHANNEL, content=before)
    assert erased("user:zoe", mentions=NAMES).outcome == "complete"
    assert bytes(MemoryFile.objects.get(pk=file.pk).content) == (
        after if isinstance(after, bytes) else after.encode()
    )
    assert bytes(MemoryFile.objects.get(pk=far.pk).content) == far.content


@pytest.mark.parametrize(
    "spelt",
    [
        "ANA LIMA",
        "Ana Li\x1b[1mma",
        "Ana %4Cima",
        "Ana &#76;ima",
        "Ana \\u004cima",
        "Ana Ｌima",
        "Ana Li\xadma",
    ],
)
@pytest.mark.parametrize("where", ["content", "message"])
def test_a_disguised_name_is_found(workspace, submitted, officer, spelt, where):
    remember(workspace, "user:bob", "other.md", "100% sure & in C:\\lima")
    if where == "content":
        remember(workspace, "user:bob", content=f"Met {spelt} today")
    else:
        converse(workspace, "user:bob", "c-1", f"Met {spelt} today")
    assert len(hits(submitted("user:ana", mentions=["Ana Lima"]), officer)) == 1


@pytest.mark.parametrize("path", ["people/ANA-LIMA.md", "people/Ana%20%4Cima.md", "people/Ana Ｌima.md"])
def test_a_name_in_a_path_is_found_on_every_page_of_the_store(
    workspace, submitted, officer, monkeypatch, path
):
    monkeypatch.setattr(searching, "FILE_KEYS", 2)
    monkeypatch.setattr(searching, "CONVERSATION_KEYS", 2)
    monkeypatch.setattr(searching, "BYTES", 1)
    for number in range(5):
        remember(workspace, f"user:bob-{number}", path)
    assert len(hits(submitted("user:ana", mentions=["Ana Lima"]), officer)) == 5


def test_a_message_is_redacted_and_the_rest_of_the_transcript_is_untouched(workspace, erased, officer):
    call = {
        "id": "c",
        "type": "function",
        "function": {"name": "find", "arguments": json.dumps({"n": NAMES[0]})},
    }
    messages = [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": "Looking", "tool_calls": [call]},
    ]
    converse(workspace, "user:bob", "c-1", messages=messages)
    request = erased("user:zoe", mentions=NAMES)
    call["function"]["arguments"] = '{"n": "[erased]"}'
    assert json.loads(Conversation.objects.get().messages) == messages
    assert "misses paraphrase" in str(
        receipts.document(actor=officer, reference=request.reference)["statement"]["sources"]
    )


@pytest.fixture
def notes(workspace):
    remember(
        workspace,
        "user:bob",
        content="- Sister: people/z.md\n- Other: people/z.md.bak\n- Zoë Straße, a singer\n",
    )
    remember(workspace, "user:bob", "people/z.md", "# Zoë Straße\nAllergic to nuts\n")


@pytest.mark.usefixtures("notes")
def test_a_file_about_them_goes_with_its_line_in_the_index(erased):
    erased("user:zoe", mentions=NAMES)
    assert contents() == {"MEMORY.md": b"- Other: people/z.md.bak\n"}


@pytest.mark.usefixtures("notes")
def test_the_officer_strikes_out_a_namesake(expunge, submitted, officer):
    before, request = contents(), submitted("user:zoe", mentions=NAMES)
    shown = expunge("request", "show", request.reference, "--json").json["plan"]["hits"]
    keys = [hit["key"] for hit in shown if hit["part"] == "file"]
    assert expunge("request", "strike", request.reference, *keys, "--as", "olga").status == 0
    assert expunge("request", "approve", request.reference, "--as", "olga", "--wait").status == 0
    assert contents() == before | {"MEMORY.md": b"- Sister: people/z.md\n- Other: people/z.md.bak\n"}
    assert rechecks.recheck(actor=officer, everything=True).returned == []


def test_a_struck_line_keeps_its_file(workspace, submitted, officer):
    remember(workspace, "user:bob", "friends.md", "Zoë Straße rides\nZoë Straße sings\n")
    request = submitted("user:zoe", mentions=NAMES)
    matches.decide(actor=officer, request=request, strike=[hits(request, officer)[-1].key])
    decisions.approve(actor=officer, request=request)
    assert (request.erasure.results.get().result, contents()) == (
        "verified",
        {"friends.md": "Zoë Straße sings\n".encode()},
    )


@pytest.mark.usefixtures("no_worker")
def test_text_that_the_approver_did_not_see_is_not_cut(workspace, submitted, officer):
    remember(workspace, CHANNEL, content="a\nZoë Straße rides\n")
    request = submitted("user:zoe", mentions=NAMES)
    MemoryFile.objects.update(content="a\nZoë Straße and Bob ride\n".encode())
    with pytest.raises(Refused, match="has changed"):
        decisions.approve(actor=officer, request=request)
    decisions.approve(
        actor=officer, request=request, digest=decisions.review(actor=officer, request=request).draft.digest
    )
    MemoryFile.objects.update(content="a\nZoë Straße, Bob and Cy ride\n".encode())
    running.wait(request)
    assert (request.state, b"Cy" in contents()["MEMORY.md"]) == ("needs_attention", True)


@pytest.mark.usefixtures("notes")
def test_a_hold_on_the_other_owner_keeps_the_mention(erased, officer):
    before = contents()
    holds.place(actor=officer, identifier="user:bob", reason="Claim")
    assert (erased("user:zoe", mentions=NAMES).outcome, contents()) == ("partial", before)


@pytest.mark.usefixtures("notes")
def test_replay_cuts_the_same_text_again(expunge, erased):
    restore = back_up()
    erased("user:zoe", mentions=NAMES)
    after = contents()
    restore()
    assert (expunge("replay", "--confirm").status, contents()) == (0, after)


def test_a_restricted_conversations_text_is_not_shown(workspace, submitted, officer):
    converse(workspace, "user:bob", "c-1", "Zoë Straße is ill", restricted=True)
    assert [(hit.owner, hit.text) for hit in hits(submitted("user:zoe", mentions=NAMES), officer)] == [
        ("user:bob", "")
    ]


def test_wiping_a_channel_is_a_request_of_its_own(workspace, submitted, support, erased):
    remember(workspace, CHANNEL)
    with pytest.raises(Invalid, match="request of its own"):
        submitted("user:zoe", CHANNEL)
    request = intake.open_request(actor=support, ids=["user:zoe"])
    intake.add_id(actor=support, request=request, value=owner(workspace, CHANNEL).key)
    intake.confirm_identity(actor=support, request=request, method="login")
    with pytest.raises(Refused, match="request of its own"):
        decisions.submit(actor=support, request=request)
    erased(CHANNEL)
    assert held(workspace, CHANNEL) == (0, 0)


def test_a_new_name_takes_the_plan_back_and_a_short_one_is_refused(submitted, support):
    request = submitted("user:zoe")
    with pytest.raises(Invalid, match="too short"):
        matches.set_names(actor=support, request=request, names=["Z."])
    matches.set_names(actor=support, request=request, names=NAMES)
    assert request.state == "open"


def test_a_json_file_stays_valid_and_a_number_is_found(workspace, erased):
    remember(workspace, "user:bob", "friends.json", '[{"n": "Zoë Straße", "tel": 5550123}, {"n": "Cy"}]')
    converse(workspace, "user:bob", "c-1", messages=[{"role": "tool", "content": {"to": 5550123, "pay": 9}}])
    assert erased("user:zoe", mentions=[*NAMES, "5550123"]).outcome == "complete"
    assert contents() == {"friends.json": b'[{"n": "Cy"}]'}
    assert json.loads(Conversation.objects.get().messages)[0]["content"] == {"to": "[erased]", "pay": 9}


def test_a_struck_entry_stays_struck_when_it_is_the_last_one_left(workspace, submitted, officer):
    remember(workspace, "user:bob", "USER.md", "Zoë Straße owes money\n§\nMy dentist\nis Zoë Straße")
    request = submitted("user:zoe", mentions=NAMES)
    matches.decide(actor=officer, request=request, strike=[hits(request, officer)[-1].key])
    decisions.approve(actor=officer, request=request)
    assert request.erasure.results.get().result == "verified"


def test_too_many_hits_is_unknown_and_never_attested(workspace, erased, monkeypatch):
    monkeypatch.setattr("memory.sources.mentions.MAX_HITS", 1)
    remember(workspace, CHANNEL, content="Zoë Straße rides\nZoë Straße sings\n")
    assert erased("user:zoe", mentions=NAMES).state == "needs_attention"


@pytest.mark.usefixtures("notes")
def test_releasing_the_other_owners_hold_raises_the_mention(erased, officer):
    hold = holds.place(actor=officer, identifier="user:bob", reason="Claim")
    erased("user:zoe", mentions=NAMES)
    assert len(rechecks.release_hold(actor=officer, reference=hold.reference)) == 1


@pytest.fixture
def decide(expunge):
    """Open a request, and give its hits and a way to run `request` commands on it."""

    def decide():
        opened = expunge(
            "request",
            "open",
            "user:zoe",
            "--verified",
            "login",
            "--mention",
            NAMES[0],
            "--as",
            "sam",
            "--json",
        ).json
        return opened["plan"]["hits"], lambda verb, *more: expunge(
            "request", verb, opened["reference"], *more, "--json"
        )

    return decide


@pytest.mark.parametrize("kept", [0, 1])
@pytest.mark.parametrize("between", ["- Tea\n", "## Later\n"])
def test_identical_lines_are_decided_separately(workspace, support, officer, decide, between, kept):
    line = "- Zoë Straße rang\n"
    remember(workspace, "user:bob", content=f"Calls\n{line}{between}{line}")
    found, do = decide()
    do("strike", found[kept]["key"])
    assert do("approve", "--as", "olga", "--wait").json["outcome"] == "complete"
    assert contents()["MEMORY.md"].decode() == f"Calls\n{line * (not kept)}{between}{line * kept}"
    assert rechecks.recheck(actor=officer, everything=True).returned == []


def test_identical_messages_are_decided_separately(workspace, support, officer, decide):
    converse(workspace, "user:bob", "c-1", messages=[{"role": "user", "content": "Ask Zoë Straße"}] * 2)
    found, do = decide()
    do("strike", found[1]["key"])
    assert do("approve", "--as", "olga", "--wait").json["outcome"] == "complete"
    assert [each["content"] for each in json.loads(Conversation.objects.get().messages)] == [
        "Ask [erased]",
        "Ask Zoë Straße",
    ]


def test_narrowing_a_section_still_removes_the_mentions_in_it(workspace, support, officer, decide):
    remember(workspace, "user:bob", content="Top\n## Zoë Straße\n- Tea with Zoë Straße\n- Jam\n")
    (section, inside), do = decide()
    assert (section["extent"], inside["enclosed"]) == ("block", True)
    do("remove", "name", section["key"], "--as", "olga")
    done = do("approve", "--as", "olga", "--wait").json
    assert (done["outcome"], contents()["MEMORY.md"]) == (
        "complete",
        b"Top\n## [erased]\n- Tea with [erased]\n- Jam\n",
    )
    assert "This edits 1 item in other people’s data (user:bob)." in done["cautions"]


def test_whoever_widens_a_mention_cannot_approve_it(workspace, support, officer, admin, decide):
    remember(workspace, "user:bob", content="- Trip: trip.md\n- Tea\n")
    remember(workspace, "user:bob", "trip.md", "# Trip with Zoë Straße\n- Hotel\n")
    [title], do = decide()
    assert do("remove", "file", title["key"], "--as", "olga").status == 0
    assert do("approve", "--as", "olga").status == 1
    done = do("approve", "--as", "ada", "--wait").json
    assert (done["outcome"], contents()) == ("complete", {"MEMORY.md": b"- Tea\n"})
    assert "deletes 1 item whole" in done["cautions"][-1]


def test_a_namesakes_line_stops_its_section_from_going_whole(workspace, support, officer, decide):
    remember(workspace, "user:bob", content="Top\n## Zoë Straße\n- Not the singer Zoë Straße\n")
    (_, inside), do = decide()
    do("strike", inside["key"])
    assert do("approve", "--as", "olga", "--wait").json["outcome"] == "complete"
    assert contents()["MEMORY.md"].decode() == "Top\n## [erased]\n- Not the singer Zoë Straße\n"


def test_like_cases_are_decided_together_and_looking_changes_nothing(
    workspace, submitted, officer, signed_in
):
    for name in ("bob", "cy"):
        remember(workspace, f"user:{name}", f"{name}.md", "Tea. I rode with Zoë Straße today.\n")
    request, olga = submitted("user:zoe", mentions=NAMES), signed_in(officer)
    address = f"/requests/{request.reference}/"
    page = olga.get(f"{address}mentions/").text
    olga.post(f"{address}names/", {"names": "\n".join(NAMES)})
    request.refresh_from_db()
    assert (request.state, page.count("<mark>Zoë Straße</mark>") > 2) == ("awaiting_approval", True)
    group = re.search(r'name="(group-\w+)"', page)[1]
    olga.post(
        f"{address}mentions/", {"mention": re.findall(r'name="mention" value="([^"]+)', page), group: "keep"}
    )
    assert [hit.stays for hit in hits(request, officer)] == ["struck", "struck"]


@pytest.mark.parametrize("source", ["builtin", "folder"])
def test_the_sample_cases(workspace, expunge, erased, tmp_path, source):
    cases, folder = sample("cases/mentions"), tmp_path / "memory" / "production" / "user:bob"
    names = ["sections.md", "people.md", "contacts.yaml", "trip.md", "bullets.md"]
    before = {name: (cases / name).read_text() for name in names}
    folder.mkdir(parents=True)
    for name, text in before.items():
        (folder / name).write_text(text) if source == "folder" else remember(
            workspace, "user:bob", name, text
        )
    expunge("source", "add", "disk", "--kind", "folder", "--set", f"path={tmp_path / 'memory'}")
    assert erased("user:odile", mentions=["Odile Varnhagen"]).outcome == "complete"
    left = {path.name: path.read_text() for path in folder.iterdir()} | {
        path: text.decode() for path, text in contents().items()
    }
    for name in names[:3]:
        assert left[name] == before[name][: before[name].rfind("\n", 0, before[name].index("Odile")) + 1]
    assert left["trip.md"] == before["trip.md"].replace("Odile Varnhagen", "[erased]")
    assert left["bullets.md"] == before["bullets.md"]


def test_a_binary_file_that_holds_the_name_goes_only_if_it_is_claimed(workspace, support, officer, decide):
    remember(workspace, "user:bob", "tickets.bin", b"\0\x01\xff " + "Zoë Straße".encode())
    found, do = decide()
    [match] = do("show").json["matches"]
    do("claim", match["key"], "--as", "sam")
    assert (found, do("approve", "--as", "olga", "--wait").json["outcome"], contents()) == (
        [],
        "complete",
        {},
    )
