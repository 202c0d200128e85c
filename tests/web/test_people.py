import html
import json
import re
from uuid import uuid4

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from console.audit.events import Event
from console.desk.requests import intake
from memory.sources import registry
from memory.sources.base import Doubt, Item, Kind, Listing, Settings, Source, SourceError, Why
from tests.support import converse, logged, owner, remember
from tests.web.answers import errors, notices

ID = "user:cust-1"
HTMX = {"HX-Request": "true"}
HOSTILE = "<script>alert(1)</script> **bold** \u202egnp\x1b"


class Remote(Source):
    def __init__(self):
        super().__init__("remote", Settings())
        self.listing, self.down = Listing([]), False

    def find(self, subject):
        self.check()
        return self.listing

    def check(self):
        if self.down:
            raise SourceError("It did not answer in time.")

    def inventory(self):
        return []

    def read(self, item):
        return b"Held elsewhere"

    def export(self, items):
        return iter(())

    def delete(self, items):
        return 0


@pytest.fixture
def remote(monkeypatch):
    source, connected = Remote(), registry.connected
    monkeypatch.setattr(registry, "connected", lambda workspace: [*connected(workspace), source])
    return source


@pytest.fixture
def sam(signed_in, support):
    return signed_in(support)


def look_up(client, identifier=ID, purpose="support_case"):
    url = client.post("/people/", {"id": identifier}).url
    if purpose:
        assert client.post(url + "purpose/", {"purpose": purpose}).status_code == 302
    return url


def items(response):
    return re.findall(r'href="([^"?]+/items/[^"]+)"', response.text)


def first_file(client):
    return items(client.get(look_up(client) + "sources/builtin/files/"))[0]


def first_conversation(client):
    return items(client.get(look_up(client) + "conversations/"))[0]


def lines(response):
    return [
        (int(n), html.unescape(text))
        for n, text in re.findall(r'<li value="(\d+)">(.*?)</li>', response.text)
    ]


def downloaded(response):
    return [json.loads(line)["conversation_id"] for line in b"".join(response.streaming_content).splitlines()]


def test_a_look_up_shows_every_id_and_counts_but_no_names(sam, workspace):
    member = owner(workspace, ID, "okta:abc")
    remember(workspace, ID, "diagnosis.md")
    remember(workspace, ID, environment="staging")
    converse(workspace, ID, "talk-1")
    remember(workspace, "conv:talk-1")
    url = look_up(sam, f"  {ID} ", purpose=None)
    text = sam.get(url).text
    assert "cust-1" not in url
    assert f"<h1>{ID}<" in text
    assert all(word in text for word in (ID, "okta:abc", member.key, "staging", "/requests/new/"))
    assert re.findall(r'<th scope="row">([^<]+)', text) == ["2 files and 1 conversation", "1 file"]
    assert "diagnosis" not in text
    assert "talk-1" not in text


@pytest.mark.parametrize("typed", ["user:cust-10", "user:cust_1", "user:cust-%", "user:cust"])
def test_an_id_must_match_exactly(sam, workspace, typed):
    remember(workspace, ID)
    assert "Nothing found" in sam.get(look_up(sam, typed)).text


def test_an_id_in_another_case_is_a_possible_match_and_shows_nothing(sam, workspace):
    remember(workspace, ID)
    page = sam.get(look_up(sam, "user:CUST-1")).text
    assert ("Possible matches" in page, "Browse files" in page) == (True, False)


def test_a_bare_id_offers_the_full_one(sam):
    assert f'name="id" value="{ID}"' in sam.post("/people/", {"id": "cust-1"}).text


def test_a_uuid_offers_a_user_id_only_when_no_member_has_it(sam, workspace):
    unknown, known = uuid4(), owner(workspace, ID).member.uuid
    assert f'value="user:{unknown}"' in sam.get(look_up(sam, unknown)).text
    assert f"user:{known}" not in sam.get(look_up(sam, known)).text


@pytest.mark.parametrize("typed", ["", "user:", "slack:team", "user:a\0b", "user:" + "x" * 600])
def test_a_bad_id_is_explained(sam, typed):
    assert list(errors(sam.post("/people/", {"id": typed}))) == ["id"]


def test_a_slack_id_is_called_a_shared_channel(sam):
    assert "several people share" in sam.get(look_up(sam, "slack:T1/C1")).text


def test_the_person_page_makes_as_many_queries_for_much_data_as_for_little(sam, support, workspace):
    def queries_with(numbers):
        for number in numbers:
            remember(workspace, ID, project=f"project-{number}")
            converse(workspace, ID, f"talk-{number}")
            remember(workspace, f"conv:talk-{number}")
            intake.open_request(actor=support, ids=[ID])
        url = look_up(sam)
        with CaptureQueriesContext(connection) as queries:
            sam.get(url)
        return len(queries)

    assert queries_with([0]) == queries_with(range(1, 12))


def test_an_outside_source_loads_on_its_own_and_a_failure_is_not_nothing(sam, workspace, remote):
    remember(workspace, ID)
    url = look_up(sam)
    assert "Nothing found" in sam.get(url + "sources/remote/", headers=HTMX).text
    remote.down = True
    text = sam.get(url).text
    assert f'hx-get="{url}sources/remote/"' in text
    assert f'href="{url}sources/remote/"' in text
    assert "Could not check" not in text
    for headers in (HTMX, {}):
        text = sam.get(url + "sources/remote/", headers=headers).text
        assert "Could not check" in text
        assert "It did not answer in time." in text
        assert "Nothing found" not in text
        assert ("<html" in text) == (not headers)


def test_a_source_that_fails_during_a_preview_says_so(sam, remote):
    remote.listing = Listing(
        [Item(Kind.FILES, ID, "default", "production", "a.md", "1")], [Doubt(Why.IN_NAME, "b.md")]
    )
    listed = sam.get(look_up(sam) + "sources/remote/files/")
    assert "Possible matches" in listed.text
    assert "Held elsewhere" in sam.get(items(listed)[0]).text
    remote.down = True
    assert sam.get(items(listed)[0]).status_code == 502


@pytest.mark.parametrize("path", ["conversations/", "sources/builtin/files/", "sources/builtin/items/abc/"])
def test_content_asks_for_a_purpose_then_carries_on(sam, path):
    url = look_up(sam, purpose=None)
    asked = sam.get(url + path).url
    assert asked.startswith(url + "purpose/")
    assert sam.get(url + path, headers=HTMX)["HX-Redirect"] == asked
    assert sam.post(asked, {"purpose": "complaint"}).url == url + path


def test_a_download_needs_a_purpose(sam):
    url = look_up(sam, purpose=None)
    asked = sam.post(url + "export/", {"download": "all"}).url
    assert not logged(Event.EXPORTED)
    assert sam.post(asked, {"purpose": "complaint"}).url == url + "conversations/"


def test_a_preview_is_logged_with_its_purpose(sam, workspace):
    remember(workspace, ID)
    sam.get(first_file(sam))
    [entry] = logged(Event.FILE_PREVIEWED)
    assert entry.additional_data["purpose"] == "support_case"


def test_only_their_own_confirmed_request_is_a_purpose(sam, support, workspace):
    remember(workspace, ID)
    theirs = intake.open_request(actor=support, ids=[ID], verified="login")
    unconfirmed = intake.open_request(actor=support, ids=[ID])
    another = intake.open_request(actor=support, ids=["user:cust-2"], verified="login")
    url = look_up(sam, purpose=None)
    for request in (unconfirmed, another):
        assert errors(sam.post(url + "purpose/", {"purpose": request.reference})) == {
            "purpose": "invalid_choice"
        }
    sam.post(url + "purpose/", {"purpose": theirs.reference})
    sam.get(items(sam.get(url + "sources/builtin/files/"))[0])
    assert logged(Event.FILE_PREVIEWED)[0].reference == theirs.reference


@pytest.mark.parametrize(
    "target", ["https://example.test/", "//example.test", "/\\example.test", "people", "/\n"]
)
def test_the_purpose_page_leads_only_within_the_console(sam, target):
    url = look_up(sam, purpose=None)
    assert sam.post(url + "purpose/", {"purpose": "complaint", "next": target}).url == url


def test_one_persons_item_cannot_be_read_through_anothers_token(sam, workspace):
    converse(workspace, ID, "talk-1")
    ref = first_conversation(sam).split("/")[-2]
    other = look_up(sam, "user:cust-2")
    assert sam.get(f"{other}sources/builtin/items/{ref}/").status_code == 404
    assert sam.post(other + "export/", {"ref": ref}).status_code == 404


def test_another_staff_members_token_is_not_found(sam, signed_in, officer, workspace):
    remember(workspace, ID)
    url, olga = look_up(sam), signed_in(officer)
    for page in (url, url + "purpose/", url + "conversations/", url + "sources/builtin/", first_file(sam)):
        assert olga.get(page).status_code == 404
    assert olga.post(url + "export/", {"download": "all"}).status_code == 404


def test_hostile_text_is_escaped_and_hidden_characters_are_shown(sam, workspace):
    remember(workspace, ID, "<script>\u202e.md", HOSTILE, project="<script>")
    converse(workspace, ID, "<script>", HOSTILE, agent="<script>")
    for url, bold in ((first_file(sam), "**bold**"), (first_conversation(sam), "<b>bold</b>")):
        text = sam.get(url).text
        assert all(shown in text for shown in ("&lt;script&gt;alert(1)", bold, "U+202E", "U+001B"))
        assert not any(raw in text for raw in ("<script>", "\u202e", "\x1b"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_text_reads_the_same_in_utf_8_or_with_a_byte_order_mark(sam, workspace, encoding):
    remember(workspace, ID, content="Zoë\r\n\r\nlikes tea\r\n".encode(encoding))
    assert lines(sam.get(first_file(sam))) == [(1, "Zoë"), (2, ""), (3, "likes tea")]


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "89 50 4e 47"),
        (b"\0" * 5000, "binary file of 5,000 bytes"),
        (b"caf\xe9 au lait", r"caf\xe9 au lait"),
        (b"", "This file is empty"),
    ],
)
def test_a_file_that_is_not_plain_text_is_described(sam, workspace, content, shown):
    remember(workspace, ID, content=content)
    assert shown in sam.get(first_file(sam)).text


@pytest.mark.parametrize(
    "content", ["".join(f"{n}\n" for n in range(4500)), "é" * 250_000], ids=["tall", "wide"]
)
def test_a_large_file_is_paged_and_nothing_is_lost(sam, workspace, content):
    remember(workspace, ID, content=content)
    url = first_file(sam)
    shown = [line for page in (1, 2, 3) for line in lines(sam.get(url, {"page": page}))]
    assert "Page 1 of 3" in sam.get(url).text
    assert "".join(text for _, text in shown) == content.replace("\n", "")
    assert shown[-1][0] == len(content.splitlines())


@pytest.mark.parametrize(
    ("path", "content", "before_mark"),
    [
        ("MEMORY.md", "x\n" * 201, [("200", "x")]),
        ("MEMORY.md", ("x\r\n" * 201).encode("utf-16"), [("200", "x")]),
        ("MEMORY.md", "x" * 25_599 + "é", [("1", "x" * 25_599)]),
        ("MEMORY.md", "x\n" * 200, []),
        ("notes/MEMORY.md", "x\n" * 201, []),
    ],
    ids=["lines", "utf-16", "bytes", "fits", "not the index"],
)
def test_the_prompts_limit_is_marked_in_the_index(sam, workspace, path, content, before_mark):
    remember(workspace, ID, path, content)
    text = sam.get(first_file(sam)).text
    assert re.findall(r'<li value="(\d+)">([^<]*)</li>\s*<li class="limit">', text) == before_mark


def test_templates_and_conversation_memory_are_labelled(sam, workspace):
    remember(workspace, ID, is_template=True)
    converse(workspace, ID, "talk-1")
    remember(workspace, "conv:talk-1")
    text = sam.get(first_file(sam), headers=HTMX).text
    assert "Untouched template" in text
    assert "Memory of conversation talk-1" in text
    assert "<html" not in text


def test_a_long_file_list_is_paged_and_stays_on_the_open_files_page(sam, workspace):
    with transaction.atomic():
        for number in range(201):
            remember(workspace, ID, f"{number:03}.md")
    [last] = items(sam.get(look_up(sam) + "sources/builtin/files/?page=2"))
    assert items(sam.get(last)) == [last]


def test_a_transcript_folds_tools_and_long_prompts(sam, workspace):
    call = {"id": "1", "type": "function", "function": {"name": "find_order", "arguments": '{"n": 7}'}}
    messages = [
        {"role": "system", "content": "Be kind. " * 100},
        {
            "role": "user",
            "content": [{"type": "text", "text": "Hello"}, {"type": "image_url", "image_url": "x"}],
        },
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "name": "find_order", "tool_call_id": "1", "content": "Shipped"},
    ]
    converse(workspace, ID, "talk-1", messages=messages)
    text = sam.get(first_conversation(sam)).text
    assert '<p class="said">Hello</p>' in text
    assert re.findall(r'class="tool"><summary>(.*?)<', text) == [
        "System prompt, 900 characters",
        "Content: image_url",
        "Tool call: find_order",
        "Tool result: find_order",
    ]


def test_messages_of_any_shape_are_shown(sam, workspace):
    messages = [
        None,
        ["odd-1"],
        {"role": {"odd-2": 1}},
        {"role": "user", "content": None},
        {"role": "\ud800", "content": "odd-3\0\udfff", "mood": "odd-4"},
        {
            "role": "user",
            "content": [7, {"type": ["odd-5"], "text": ""}, {"type": "text", "text": ["odd-6"]}],
        },
        {"role": "assistant", "tool_calls": [None, {"function": "odd-7"}], "function_call": "odd-8"},
        {"role": "tool", "name": ["odd-9"], "tool_calls": "odd-10"},
    ]
    converse(workspace, ID, "talk-1", messages=messages)
    text = sam.get(first_conversation(sam)).text
    assert text.count('class="speaker"') == len(messages)
    assert {int(number) for number in re.findall(r"odd-(\d+)", text)} == set(range(1, 11))
    assert "U+0000" in text
    assert "U+DFFF" in text


def every_page(client, url):
    pages = [client.get(url).text]
    while 'rel="next"' in pages[-1]:
        pages.append(client.get(url, {"page": len(pages) + 1}).text)
    return pages


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "user", "content": "§" * 500_000}],
        [{"role": "user", "content": "§" * 10_000}] * 50,
        [{"role": "user", "content": [{"type": "text", "text": "§" * 10_000}] * 50}],
        [{"role": "tool", "content": [7] * 150_000, "note": "§" * 500_000}],
    ],
    ids=["one text", "many messages", "many parts", "many values"],
)
def test_long_messages_are_paged_with_nothing_left_out(sam, workspace, messages):
    converse(workspace, ID, "talk-1", messages=[*messages, {"role": "user", "content": "The end"}])
    pages = every_page(sam, first_conversation(sam))
    assert max(map(len, pages)) < 250_000
    assert ("".join(pages).count("§"), "The end" in pages[-1]) == (500_000, True)


def test_a_transcript_shows_imported_keys_and_other_formats_messages(sam, workspace):
    node = {"message": {"author": {"role": "user"}, "content": {"parts": ["Bye"]}}}
    messages = [{"from": "human", "value": "Hi"}, node]
    converse(workspace, ID, "talk-1", messages=messages, extras='{"title":"Kiln repair"}')
    text = sam.get(first_conversation(sam)).text
    assert re.findall(r'<p class="said">(.*?)<', text) == ["Hi", "Bye"]
    assert "<summary>title</summary><pre>Kiln repair" in text
    assert "<dt>Messages</dt><dd>2<" in text


def test_a_download_streams_their_conversations_under_a_name_with_no_id(sam, workspace):
    converse(workspace, ID, "talk-1")
    converse(workspace, "user:cust-10", "talk-2")
    response = sam.post(look_up(sam) + "export/", {"download": "all"})
    assert response["Content-Type"] == "application/x-ndjson"
    assert (
        response["Content-Disposition"] == f'attachment; filename="conversations-{workspace.today()}.jsonl"'
    )
    assert downloaded(response) == ["talk-1"]


def test_more_than_a_thousand_conversations_can_be_chosen(sam, workspace):
    with transaction.atomic():
        for number in range(1051):
            converse(workspace, ID, f"talk-{number}")
    url = look_up(sam)
    assert len(items(sam.get(url + "conversations/"))) == 200
    refs = re.findall(r'name="ref" value="(\w+)"', sam.get(url + "conversations/?page=all").text)
    assert len(set(downloaded(sam.post(url + "export/", {"download": "chosen", "ref": refs[1:]})))) == 1050


def test_choosing_nothing_downloads_nothing(sam, workspace):
    converse(workspace, ID, "talk-1")
    response = sam.post(look_up(sam) + "export/", {"download": "chosen"}, follow=True)
    assert [level for level, _ in notices(response)] == ["error"]
    assert not logged(Event.EXPORTED)


def test_a_download_that_misses_a_source_says_so_before_and_in_its_name(sam, workspace, remote):
    converse(workspace, ID, "talk-1")
    remote.down = True
    url = look_up(sam)
    assert "will be incomplete" in sam.get(url + "conversations/").text
    assert sam.post(url + "export/", {"download": "all"})["Content-Disposition"].endswith(
        '-incomplete.jsonl"'
    )


def test_what_a_source_does_not_measure_is_not_shown_as_zero(sam, remote):
    remote.listing = Listing([Item(Kind.CONVERSATIONS, ID, "shop", "production", "thread-1", "1")])
    url = look_up(sam)
    assert ">Size not known<" in sam.get(url + "sources/remote/").text
    assert ">Not known<" in sam.get(url + "conversations/").text


def test_a_file_that_a_source_cannot_confirm_is_not_counted_or_listed(sam, remote):
    remote.listing = Listing([Item(Kind.FILES, ID, "shop", "production", "a.md", "1", unconfirmed=True)])
    url = look_up(sam)
    summary = sam.get(url + "sources/remote/").text
    assert "Could not check." in summary
    assert "<table" not in summary
    assert not items(sam.get(url + "sources/remote/files/"))


def test_a_conversation_shows_emphasis_but_not_in_tools_or_when_asked_not_to(sam, workspace):
    messages = [{"role": "assistant", "content": "**Shipped**"}, {"role": "tool", "content": "**raw**"}]
    converse(workspace, ID, "talk-1", messages=messages)
    url = first_conversation(sam)
    assert all(each in sam.get(url).text for each in ("<b>Shipped</b>", "<pre>**raw**</pre>"))
    assert ">**Shipped**<" in sam.get(url, {"text": "typed"}).text


def test_a_download_is_named_for_the_request_that_is_its_purpose(sam, workspace, submitted):
    converse(workspace, ID, "talk-1")
    reference, url = submitted(ID).reference, look_up(sam)
    sam.post(url + "purpose/", {"purpose": reference})
    for what, view in ("conversations", "export/"), ("records", "records/"):
        response = sam.post(url + view, {"download": "all"})
        assert response["Content-Disposition"] == f'attachment; filename="{what}-{reference}.jsonl"'
