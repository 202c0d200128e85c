import html
import json
import re

import pytest
from django.utils import timezone

from console.people import lookups
from console.people.models import Lookup
from memory.models import Conversation
from tests.support import converse, held, logged, owner, remember
from tests.web.answers import errors

PRIVATE = "zq9-broken-wrist"
HTMX = {"HX-Request": "true"}


@pytest.fixture(autouse=True)
def talks(workspace):
    remember(workspace, "user:a")
    converse(workspace, "user:a", "open-1", "Plain words")
    converse(workspace, "user:a", "closed-1", PRIVATE, restricted=True)
    converse(workspace, "user:b", "closed-2", PRIVATE, restricted=True)


@pytest.fixture
def sam(signed_in, support):
    return signed_in(support)


def look_up(client, identifier="user:a"):
    url = client.post("/people/", {"id": identifier}).url
    client.post(url + "purpose/", {"purpose": "legal_duty"})
    return url


def item(client, url, name="closed-1"):
    return re.search(rf'href="([^"]+)">{name}</a>', client.get(url + "conversations/").text)[1]


def ref(address):
    return address.split("/")[-2]


def allow(client, url, basis="consent"):
    return client.post(url + "basis/", {"basis": basis})


def download_all(client, url):
    response = client.post(url + "export/", {"download": "all"})
    return response["Content-Disposition"], response.getvalue().decode()


def test_no_page_or_fragment_shows_its_text_without_a_basis(signed_in, admin, submitted):
    client, reference = signed_in(admin), submitted("user:a").reference
    url = look_up(client)
    waiting, seen, shown = [url, url + "sources/builtin/", f"/requests/{reference}/", "/audit/"], set(), ""
    while waiting:
        if (address := waiting.pop()) in seen:
            continue
        seen.add(address)
        page = client.get(address, follow=True).getvalue().decode()
        shown += page + client.get(address, headers=HTMX).getvalue().decode()
        waiting += re.findall(r'(?:href|hx-get)="(/(?:people|requests)/[^"?#]+)', page)
    assert item(client, url) in seen
    assert f"/requests/{reference}/approve/" in seen
    assert "Plain words" in shown
    assert PRIVATE not in shown


def test_opening_asks_for_a_basis_and_then_goes_on(sam):
    url = look_up(sam)
    address = item(sam, url)
    asking = sam.get(address).url
    assert sam.get(address, headers=HTMX)["HX-Redirect"] == asking
    assert errors(sam.post(asking, {"basis": "curious"})) == {"basis": "invalid_choice"}
    assert {entry.details["reason"] for entry in logged("action.refused")} == {"restricted"}
    assert not logged("conversation.previewed")
    assert PRIVATE in sam.post(asking, {"basis": "consent"}, follow=True).text
    for event in ("person.basis_recorded", "conversation.previewed"):
        assert [entry.details["basis"] for entry in logged(event)] == ["consent"]


def test_the_way_on_stays_inside_the_console(sam):
    url = look_up(sam)
    assert sam.post(url + "basis/", {"basis": "consent", "next": "//x.invalid"}).url == url + "conversations/"


def test_a_download_of_all_warns_and_is_named_incomplete(sam):
    url = look_up(sam)
    listed = sam.get(url + "conversations/").text
    assert "leaves out 1 restricted conversation<" in listed
    assert listed.count(">Restricted<") == 1
    name, body = download_all(sam, url)
    assert "-incomplete" in name
    assert "Plain words" in body
    assert PRIVATE not in body
    allow(sam, url)
    assert "leaves out" not in sam.get(url + "conversations/").text
    name, body = download_all(sam, url)
    assert "-incomplete" not in name
    assert PRIVATE in body


def test_a_chosen_download_asks_and_keeps_the_choice(sam):
    url = look_up(sam)
    chosen = {"ref": [ref(item(sam, url))]}
    back = sam.post(sam.post(url + "export/", chosen).url, {"basis": "legal_duty"}, follow=True).text
    assert re.findall(r'name="ref" value="([^"]+)"[^>]* checked', html.unescape(back)) == chosen["ref"]
    assert PRIVATE in sam.post(url + "export/", chosen).getvalue().decode()


def test_a_basis_is_for_one_staff_member_and_one_person_and_ends(sam, signed_in, officer):
    url, olga = look_up(sam), signed_in(officer)
    allow(sam, url)
    assert olga.get(item(sam, url)).status_code == 404
    assert PRIVATE not in download_all(olga, look_up(olga))[1]
    assert PRIVATE not in download_all(sam, look_up(sam, "user:b"))[1]
    assert PRIVATE in download_all(sam, look_up(sam))[1]
    Lookup.objects.update(created_at=timezone.now() - lookups.LIFETIME)
    assert PRIVATE not in download_all(sam, look_up(sam))[1]


def test_a_basis_lapses_when_the_id_comes_to_name_more(sam, workspace):
    url = look_up(sam)
    allow(sam, url)
    owner(workspace, "user:a", "anon:new")
    sam.post(url + "purpose/", {"purpose": "complaint"})
    assert PRIVATE not in download_all(sam, url)[1]


def test_anyone_who_reads_can_mark_but_unmarking_needs_a_basis(sam):
    url, talk = look_up(sam), {"conversation": "open-1"}
    address = item(sam, url, "open-1")
    assert f'action="{url}restrict/"' in sam.get(address).text
    sam.post(url + "restrict/", talk)
    assert "/basis/" in sam.get(address).url
    assert "/basis/" in sam.post(url + "unrestrict/", talk).url
    assert Conversation.objects.get(key="open-1").restricted
    allow(sam, url)
    assert f'action="{url}unrestrict/"' in sam.get(address).text
    sam.post(url + "unrestrict/", talk)
    assert sam.post(url + "unrestrict/", {"conversation": "closed-2"}).status_code == 404
    assert [row.key for row in Conversation.objects.filter(restricted=False)] == ["open-1"]
    assert [each.details["restricted"] for each in logged("conversation.restriction_changed")] == [
        True,
        False,
    ]


def test_the_command_needs_a_basis_and_the_mark_survives_an_import(expunge, elsewhere, tmp_path):
    file = tmp_path / "talks.jsonl"
    ran = expunge("export", "user:a", "--output", file, "--json")
    assert (ran.status, ran.json["conversations"], ran.json["withheld"]) == (3, 1, 1)
    assert PRIVATE not in file.read_text() + ran.out + ran.err
    assert expunge("export", "conv:closed-1", "--output", file).status == 3
    assert file.read_text() == ""
    assert expunge("export", "user:a", "--output", file, "--basis", "consent").status == 0
    assert [json.loads(line).get("restricted") for line in file.read_text().splitlines()] == [None, True]
    assert expunge("import", file, "--workspace", "elsewhere").status == 0
    copied = Conversation.objects.filter(workspace=elsewhere).values_list("key", "restricted")
    assert dict(copied) == {"open-1": False, "closed-1": True}


def test_erasure_needs_no_basis(workspace, erased):
    erased("user:a")
    assert (held(workspace, "user:a"), held(workspace, "user:b")) == ((0, 0), (0, 1))
    assert not logged("person.basis_recorded")
