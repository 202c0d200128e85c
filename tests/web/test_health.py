import re

import pytest

from console.erasure import holds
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
    assert "2 copies" in text
    assert "ann" not in place
    assert len(logged("cleanup.examined")) == before + 1


def test_a_dedupe_waits_for_its_confirm_and_can_be_undone(client, place):
    preview = client.post(place + "dedupe/", {"digest": ""})
    assert "Changes the prompt" in preview.text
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
