import html
import re
from datetime import datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from console.accounts import access, staff, workspaces
from console.audit import log
from console.audit.events import Event
from console.audit.models import Entry
from console.web.audit import log as log_page
from tests.support import logged


@pytest.fixture
def client(signed_in, auditor):
    return signed_in(auditor)


def references(response):
    return re.findall(r'href="/requests/([^/]+)/"', response.text)


def follow(client, response, rel):
    link = re.search(f'rel="{rel}" href="([^"]+)"', response.text)
    return link and client.get(f"/audit/{html.unescape(link[1])}")


def record_at(actor, moment, reference):
    Entry.objects.log_create(
        actor.workspace,
        force_log=True,
        by=(actor, Event.APPROVED),
        action=Entry.Action.ACCESS,
        reference=reference,
        timestamp=datetime.fromisoformat(moment),
    )


def test_the_log_is_filtered_by_event_actor_and_request(client, support, officer):
    log.record(support, Event.REQUEST_OPENED, reference="R-1")
    log.record(support, Event.REQUEST_OPENED, reference="R-10")
    log.record(officer, Event.APPROVED, reference="R-1")
    found = lambda **query: references(client.get("/audit/", query))  # noqa: E731
    assert found(event=Event.REQUEST_OPENED) == ["R-10", "R-1"]
    assert found(actor="staff:olga") == ["R-1"]
    assert found(reference=" r-1 ") == ["R-1", "R-1"]
    assert client.get("/audit/", {"actor": "staff:olga", "reference": "R-10"}).context["page"].rows == []


def test_dates_are_whole_days_in_the_workspace_zone(client, operator):
    workspaces.configure(actor=operator, time_zone="Asia/Tokyo")
    record_at(operator, "2025-03-01T23:59:59.9+09:00", "EARLY")
    record_at(operator, "2025-03-02T00:00:00+09:00", "FIRST")
    record_at(operator, "2025-03-02T23:59:59.9+09:00", "LAST")
    record_at(operator, "2025-03-03T00:00:00+09:00", "LATE")
    assert references(client.get("/audit/?since=2025-03-02&until=2025-03-02")) == ["LAST", "FIRST"]


@pytest.mark.parametrize(
    "query",
    [
        "event=nothing",
        "actor=staff:nobody",
        "reference=user:cust-1",
        "reference=%00",
        "since=2025-02-30",
        "since=0001-01-01",
        "until=9999-12-31",
        "since=2025-03-02&until=2025-03-01",
        "before=x",
        f"after={2**63}",
    ],
)
def test_a_bad_filter_gets_an_error_and_no_entries(client, query):
    response = client.get(f"/audit/?{query}")
    assert response.status_code == 400
    assert 'class="error-summary"' in response.text
    assert "<table" not in response.text


def test_paging_keeps_the_filter_and_its_place_while_the_log_grows(client, operator, monkeypatch):
    monkeypatch.setattr(log_page, "PAGE_SIZE", 2)
    for reference in "ABCDE":
        log.record(operator, Event.APPROVED, reference=reference)
    first = client.get("/audit/", {"event": Event.APPROVED})
    log.record(operator, Event.APPROVED, reference="F")
    second = follow(client, first, "next")
    third = follow(client, second, "next")
    assert [references(each) for each in (first, second, third)] == [["E", "D"], ["C", "B"], ["A"]]
    assert references(follow(client, third, "prev")) == ["C", "B"]
    assert not follow(client, first, "prev")
    assert not follow(client, third, "next")


def test_a_page_reads_the_log_once_and_never_counts_it(client):
    with CaptureQueriesContext(connection) as queries:
        client.get("/audit/")
    [read] = [query["sql"] for query in queries if 'FROM "audit_entry"' in query["sql"]]
    assert "LIMIT" in read
    assert not re.search(r"COUNT\(|DISTINCT|OFFSET", read)


def test_details_and_changes_read_as_plain_words(client, admin, support):
    staff.change(actor=admin, name="sam", role="officer", active=False)
    log.record(support, Event.REFUSED, action="staff.reset_password", reason="role")
    log.record(support, Event.MEMORY_ERASED, count=1200)
    text = strip_tags(client.get("/audit/").text)
    for phrase in [
        "ada · Browser",
        "A server admin · Server’s command line",
        "Staff member: sam",
        "Role: from support to officer",
        "Access: from on to off",
        "Reason: their role does not allow it",
        "Count: 1,200",
    ]:
        assert phrase in text


@pytest.mark.parametrize(
    ("event", "details", "shown"),
    [
        (Event.PURPOSE_GIVEN, {"purpose": "support_case"}, "Purpose: Answering this person’s support case"),
        (Event.REQUEST_OPENED, {"regime": "uk-gdpr"}, "Law: UK GDPR"),
        (Event.REQUEST_OPENED, {"kind": "both"}, "Kind: Access, then"),
        (Event.REJECTED, {"reason": "out_of_scope"}, "Reason: The law does not apply"),
        (Event.HOLD_PLACED, {"ground": "since_dropped"}, "Ground: since dropped"),
        (Event.HOLD_REVIEWED, {"review_on": "2027-03-04"}, "Review on: 4 Mar 2027"),
        (Event.PACKAGE_DOWNLOADED, {"size": 2048}, "Size: 2.0\xa0KB"),
        (Event.LOG_EXPORTED, {"size": 2048}, "Entries signed: 2,048"),
        (Event.READ_BACK, {"source": "my_notes"}, "Source: my_notes"),
    ],
)
def test_a_code_reads_as_words_and_a_name_as_it_was_written(client, operator, event, details, shown):
    log.record(operator, event, **details)
    assert shown in strip_tags(client.get("/audit/").text)


def test_one_link_gives_the_role_history_and_another_who_saw_content(client, admin, support):
    staff.change(actor=admin, name="sam", role="officer")
    for event in (Event.FILE_PREVIEWED, Event.LOOKED_UP, Event.EXPORTED, Event.PACKAGE_DOWNLOADED):
        log.record(support, event)

    def events(title):
        link = re.search(f'href="([^"]+)">{title}<', client.get("/audit/").text)[1]
        return re.findall(r'<th scope="row"[^>]*>([^<]+)', client.get(link).text)

    assert events("Role history") == ["Role or access changed", *["Staff member added"] * 3]
    assert events("Previews and downloads") == [
        "Package download begun",
        "Conversations downloaded",
        "File previewed",
    ]


def test_another_workspace_is_not_shown(client, hire, elsewhere):
    hire("zed", "admin", elsewhere)
    log.record(access.as_operator(elsewhere), Event.APPROVED, reference="R-1")
    response = client.get("/audit/")
    assert not references(response)
    assert "staff:zed" not in response.text


def test_reading_the_log_is_logged(client):
    client.get("/audit/")
    assert [entry.actor_name for entry in logged(Event.LOG_VIEWED)] == ["staff:aude"]
