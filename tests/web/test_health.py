import re

import pytest

from console.erasure import holds
from console.upkeep import cleanup_advice
from memory.models import MemoryFile
from tests.support import logged, remember
from tests.web.answers import errors, notices

NOTES = "- Likes tea\n- Rides a <b>tandem</b>\n- Likes tea\n"


@pytest.fixture
def client(signed_in, officer):
    return signed_in(officer)


@pytest.fixture
def place(workspace, client):
    remember(workspace, "user:ann", content=NOTES)
    return opened(client)


def listed(client):
    return re.search(r'href="(/health/builtin/[^"]+)"', client.get("/health/").text)[1]


def opened(client):
    return client.post(listed(client) + "purpose/", {"purpose": "data_quality"}).url


def stored():
    return bytes(MemoryFile.objects.get().content).decode()


def digest(response):
    return re.search(r'name="digest" value="(\w+)"', response.text)[1]


def test_no_page_shows_memory_without_a_purpose_for_that_place(workspace, client):
    remember(workspace, "user:ann", content=NOTES)
    place = listed(client)

    def asked():
        pages = [
            client.get(place + view, follow=True) for view in ("", "limits/", "trim/", "dedupe/", "backups/")
        ]
        return {"Why do you need" in page.text and "tandem" not in page.text for page in pages}

    assert asked() == {True}
    opened(client)
    assert asked() == {False}
    assert logged("cleanup.examined")[-1].details["purpose"] == "data_quality"
    remember(workspace, "user:bo", content=NOTES * 2)
    assert "purpose/" in client.get(listed(client)).url


def test_a_report_is_escaped_and_logged_and_its_address_names_nobody(client, place):
    before = len(logged("cleanup.examined"))
    text = client.get(place).text
    assert "Rides a &lt;b&gt;tandem" in text
    assert "Remove 1 repeated entry" in text
    assert "ann" not in place
    assert len(logged("cleanup.examined")) == before + 1


def test_a_dedupe_waits_for_its_confirm_and_can_be_undone(client, place):
    preview = client.post(place + "dedupe/", {"digest": ""})
    assert "Changes what the agent is sent" in preview.text
    assert stored() == NOTES
    done = client.post(place + "dedupe/", {"digest": digest(preview)}, follow=True)
    [(level, text)] = notices(done)
    assert (level, "1 entry" in text, "12 bytes" in text) == ("success", True, True)
    assert stored().count("tea") == 1

    stamp = re.search(r'name="stamp" value="([^"]+)"', client.get(place + "backups/").text)[1]
    preview = client.post(place + "backups/", {"stamp": stamp})
    client.post(place + "backups/", {"stamp": stamp, "digest": digest(preview)})
    assert stored() == NOTES


def test_a_confirm_is_refused_with_a_new_preview_once_the_entry_has_changed(client, place):
    chosen = {"remove": "MEMORY.md#1"}
    shown = digest(client.post(place + "trim/", chosen))
    MemoryFile.objects.update(content=b"- Likes tea\n- Rides a trike\n")
    refused = client.post(place + "trim/", chosen | {"digest": shown})
    assert list(errors(refused)) == ["__all__"]
    assert digest(refused) != shown
    assert "trike" in stored()


@pytest.mark.parametrize(
    ("view", "data", "wrong"),
    [
        ("trim/", {}, "__all__"),
        ("trim/", {"remove": [f"MEMORY.md#{n}" for n in range(3)]}, "__all__"),
        ("prune/", {"keep": "-1", "digest": "0"}, "keep"),
    ],
)
def test_a_bad_choice_is_explained(client, place, view, data, wrong):
    assert list(errors(client.post(place + view, data))) == [wrong]
    assert stored() == NOTES


def test_held_memory_cannot_be_confirmed(client, place, officer):
    shown = digest(client.get(place + "dedupe/"))
    holds.place(actor=officer, identifier="user:ann", reason="A dispute")
    refused = client.post(place + "dedupe/", {"digest": shown}).text
    assert refused.count("A legal hold covers") == 1
    assert 'name="digest"' not in refused
    assert stored() == NOTES


def test_an_entrys_date_reads_as_others_do_and_anything_else_as_written(workspace, client):
    notes = "Likes tea <!-- created=2025-03-01, last=2025-03-04 -->\nRides <!-- created=x, last=a&b -->\n"
    remember(workspace, "user:ann", content=notes)
    place = opened(client)
    assert ">4 Mar 2025<" in client.get(place).text
    trim = client.get(place + "trim/").text
    assert ">4 Mar 2025<" in trim
    assert ">a&amp;b<" in trim


UNTIDY = """- Likes tea
- The booking page should offer Saturday slots for wheel building
- The booking page should not offer Saturday slots for wheel building
- The till password: invented99
- [Sizes](sizes.md)
- Likes tea
"""


def advice(page):
    return re.findall("<h3>(.*?)</h3>", page.text)


def test_the_list_and_the_report_lead_with_the_most_important_and_the_list_quotes_nothing(workspace, client):
    remember(workspace, "user:tidy", content="- " + "Long " * 200)
    remember(workspace, "user:ann", content=UNTIDY)
    expected = [
        "Remove 1 likely password or key",
        "Settle 1 possible contradiction",
        "Remove 1 link to a missing note",
        "Remove 1 repeated entry",
    ]
    places = client.get("/health/")
    assert advice(places) == expected
    assert not re.search("Saturday|invented99|sizes.md|Likes tea|member:|>builtin", places.text)
    report = client.get(opened(client))
    assert advice(report) == expected
    assert "invented99" not in report.text


def test_a_suggestions_button_previews_just_its_entries(workspace, client):
    remember(workspace, "user:ann", content=UNTIDY)
    place = opened(client)
    page = client.get(place).text
    assert re.findall(r'hidden" name="remove" value="(.+?)"', page) == ["MEMORY.md#3", "MEMORY.md#4"]
    chosen = re.findall(r'form="remove-one" name="remove" value="(.+?)"', page)
    assert chosen == ["MEMORY.md#1", "MEMORY.md#2"]
    assert "This would remove 1 entry" in client.post(place + "trim/", {"remove": chosen[0]}).text
    assert stored() == UNTIDY


def test_a_private_key_is_not_offered_for_removal_by_its_first_line(workspace, client):
    remember(workspace, "user:ann", content="- Tea\n-----BEGIN PRIVATE KEY-----\ninventedinventedinvented\n")
    page = client.get(opened(client))
    assert (advice(page), 'name="remove"' in page.text) == (["Remove 1 likely password or key"], False)


@pytest.mark.parametrize(
    "newer", ["beside the counter, with a barcode", "by the counter, with a barcode too"]
)
def test_a_pair_that_is_both_alike_and_superseded_is_listed_once(workspace, client, newer):
    entry = (
        "Repair tickets are printed on the label printer {} <!-- created=2025-0{n}-01, last=2025-0{n}-01 -->"
    )
    notes = entry.format("beside the counter", n=1) + "\n§\n" + entry.format(newer, n=2)
    remember(workspace, "user:ann", content=notes)
    assert client.get(opened(client)).text.count('class="before-after"') == 1


def test_tidy_memory_is_said_to_be_so_but_not_what_was_never_checked(workspace, client, monkeypatch):
    remember(workspace, "user:ann")
    assert "Nothing is worth doing</h2>" in client.get("/health/").text
    assert "Nothing is worth doing here" in client.get(opened(client)).text
    monkeypatch.setattr(cleanup_advice, "SURVEYED_BYTES", 1)
    text = client.get("/health/").text
    assert ("Nothing is worth doing" in text, "Not checked" in text) == (False, True)


def test_held_memory_gets_no_buttons(workspace, client, officer):
    remember(workspace, "user:ann", content=UNTIDY)
    holds.place(actor=officer, identifier="user:ann", reason="A dispute")
    places, report = client.get("/health/"), client.get(opened(client)).text
    assert (advice(places), "Must be kept unchanged" in places.text) == ([], True)
    assert ("A legal hold covers" in report, 'name="remove"' in report) == (True, False)
