import re
from datetime import timedelta
from unittest.mock import patch

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console.audit.events import Event
from console.audit.models import Entry
from console.desk.models import ErasureRequest, Refusal
from console.desk.requests import decisions, intake, running
from console.people import lookups
from memory.models import MemoryFile
from memory.sources.base import SourceError
from memory.sources.kinds.builtin import Builtin
from tests.support import at_once, converse, logged, owner, remember

HTMX = {"HX-Request": "true"}
ANA = "user:ana"


@pytest.fixture
def sam(signed_in, support):
    return signed_in(support)


@pytest.fixture
def olga(signed_in, officer):
    return signed_in(officer)


@pytest.fixture
def case(workspace, support):
    """Awaiting approval, for two files and a conversation."""
    remember(workspace, ANA)
    remember(workspace, ANA, "tea.md")
    converse(workspace, ANA, "c1")
    return intake.open_request(actor=support, ids=[ANA], verified="email", evidence="Replied on Monday")


@pytest.fixture
def stalled(case, officer):
    with patch.object(Builtin, "delete", side_effect=SourceError("The store is locked.")):
        decisions.approve(actor=officer, request=case)
    return case


def url(case, page=""):
    return f"/requests/{case.reference}/{page}{'/' if page else ''}"


def state(case):
    case.refresh_from_db()
    return case.state


def hidden(response, name):
    return re.search(rf'name="{name}" value="([^"]+)"', response.text)[1]


def approval(client, case):
    return {"digest": hidden(client.get(url(case, "approve")), "digest"), "reference": case.reference}


def references(response):
    return list(dict.fromkeys(re.findall(r"/requests/(R-\w+)/", response.text)))


def filled(workspace, **fields):
    return {"ids": ANA, "received": workspace.today().isoformat(), "regime": "gdpr"} | fields


def test_the_queue_lists_open_requests_by_due_date_and_closed_ones_newest_first(sam, support, workspace):
    long_ago = workspace.today() - timedelta(days=60)
    recent, late, first, second = (
        intake.open_request(actor=support, ids=[ANA], received=day)
        for day in (None, long_ago, long_ago, None)
    )
    for each in (first, second):
        decisions.cancel(actor=support, request=each)
    page = sam.get("/")
    assert references(page) == [late.reference, recent.reference]
    assert page.text.count(", overdue") == 1
    for finished in "/?state=closed", "/?view=finished":
        assert references(sam.get(finished)) == [second.reference, first.reference]


def test_the_queue_asks_for_an_id_before_it_asks_to_confirm_one(sam, support):
    nameless, named = (intake.open_request(actor=support, ids=[each]) for each in (ANA, "user:bo"))
    nameless.ids.all().delete()
    page = sam.get("/").text
    assert url(nameless, "add-id") in page
    assert url(nameless, "confirm") not in page
    assert url(named, "confirm") in page


def test_the_queue_finds_closed_requests_that_are_still_owed_a_reply(sam, support, officer, case):
    refused, cancelled, _ = (intake.open_request(actor=support, ids=[f"user:{n}"]) for n in range(3))
    decisions.reject(actor=officer, request=refused, reason=Refusal.IDENTITY, note="No answer.")
    decisions.cancel(actor=support, request=cancelled)
    decisions.approve(actor=officer, request=case)
    assert references(sam.get("/?state=unanswered")) == [case.reference, refused.reference]
    ErasureRequest.objects.filter(pk=case.pk).update(answered_on=case.received)
    assert references(sam.get("/?state=unanswered")) == [refused.reference]


def test_the_queue_pages_without_counting_everything_in_a_constant_number_of_queries(olga, support, case):
    with CaptureQueriesContext(connection) as one:
        olga.get("/")
    expected = len(one)
    for number in range(4):
        intake.open_request(actor=support, ids=[f"user:{number}"], verified="login")
    with patch("console.web.requests.inbox.PAGE_SIZE", 3):
        with CaptureQueriesContext(connection) as many:
            first = olga.get("/")
        assert len(many) == expected
        assert all("LIMIT" in query["sql"] for query in many if "COUNT(" in query["sql"])
        second = olga.get("/?page=2")
    assert len({*references(first), *references(second)}) == 5
    assert 'rel="next"' in first.text
    assert 'rel="next"' not in second.text


@pytest.mark.parametrize("query", ["", "page=0", "page=x", "page=" + "9" * 30, "state=nonsense"])
def test_an_empty_queue_says_what_to_do_whatever_the_query(sam, query):
    assert "No open requests" in sam.get(f"/?{query}").text


def test_a_double_click_opens_one_request_and_submits_it(sam, workspace):
    data = filled(workspace, verified="login", once=hidden(sam.get("/requests/new/"), "once"))
    first, second = sam.post("/requests/new/", data), sam.post("/requests/new/", data)
    assert first.url == second.url
    assert ErasureRequest.objects.get().state == "awaiting_approval"


def test_a_look_up_fills_in_the_ids_for_its_owner_only(sam, olga, support):
    address = f"/requests/new/?person={lookups.look_up(actor=support, ids=[ANA]).token}"
    assert ANA in sam.get(address).text
    assert ANA not in olga.get(address).text
    assert "look-up has ended" in sam.get("/requests/new/?person=x").text


@pytest.mark.parametrize(
    ("fields", "link"),
    [
        ({"ids": "ana"}, "#id_ids"),
        ({"received": "2999-01-01"}, "#id_received"),
        ({"evidence": "x"}, "#id_verified"),
    ],
)
def test_a_mistake_is_linked_to_its_field_and_the_input_kept(sam, workspace, fields, link):
    page = sam.post("/requests/new/", filled(workspace, ticket="ZD-7", **fields))
    assert f'href="{link}' in page.text
    assert "ZD-7" in page.text
    assert not ErasureRequest.objects.exists()


def test_support_takes_an_unconfirmed_request_to_approval(sam, support, workspace):
    remember(workspace, ANA)
    case = intake.open_request(actor=support, ids=[ANA, "user:typo"])
    assert "identity was confirmed first" in sam.get(url(case, "plan"), follow=True).text
    ana, typo = case.ids.all()
    sam.post(url(case, "remove-id"), {"row": typo.pk})
    sam.post(url(case, "add-id"), {"value": "anon:7"})
    sam.post(url(case, "confirm"), {"only": [ana.pk], "method": "login"})
    assert [(row.value, row.confirmed) for row in case.ids.all()] == [(ANA, True), ("anon:7", False)]
    assert "1 file and 1 list of IDs" in sam.get(url(case, "plan")).text
    sam.post(url(case, "plan"))
    assert state(case) == "awaiting_approval"


def test_the_auditor_sees_the_plan_but_nothing_personal(
    signed_in, auditor, support, officer, case, workspace
):
    remember(workspace, "conv:c1")
    decisions.send_back(actor=officer, request=case, note="Ask her sister")
    decisions.submit(actor=support, request=case)
    personal = [ANA, "Replied on Monday", "Ask her sister", "conv:c1"]
    audited, worked = (signed_in(actor).get(url(case)).text for actor in (auditor, support))
    assert "3 files" in audited
    assert [text for text in [*personal, "member:"] if text in audited] == []
    assert [text for text in personal if text not in worked] == []


def test_viewing_their_data_takes_the_request_as_its_purpose(sam, case):
    assert re.fullmatch(r"/people/[0-9a-f-]{36}/", sam.post(url(case, "person")).url)
    assert logged(Event.PURPOSE_GIVEN)[0].reference == case.reference


def test_approval_erases_and_the_page_shows_the_result_without_the_id(olga, case):
    assert ">Erase 2 files and 1 conversation</button>" in olga.get(url(case, "approve")).text
    data = approval(olga, case) | {"reference": f" {case.reference.lower()} "}
    page = olga.post(url(case, "approve"), data, follow=True)
    assert "Erased: 2 files, 1 conversation and 1 list of IDs" in page.text
    assert "Checked, none left" in page.text
    assert ANA not in page.text
    assert not MemoryFile.objects.exists()


@pytest.mark.parametrize(
    "wrong", [{"reference": "R-OTHER"}, {"reference": ""}, {"digest": ""}, {"digest": "x"}]
)
def test_approval_needs_the_reference_and_the_digest(olga, case, wrong):
    assert "There is a problem" in olga.post(url(case, "approve"), approval(olga, case) | wrong).text
    assert state(case) == "awaiting_approval"


def test_the_approver_sees_who_comes_along_and_who_is_left_out(olga, support, workspace):
    owner(workspace, ANA, "anon:7")
    for number in range(30):
        converse(workspace, ANA, f"c{number}")
        remember(workspace, f"conv:c{number}")
    case = intake.open_request(actor=support, ids=[ANA], verified="login")
    intake.add_id(actor=support, request=case, value="user:maybe")
    decisions.submit(actor=support, request=case)
    page = olga.get(url(case, "approve")).text
    assert re.search(r"Also included.*anon:7.*Left out.*user:maybe", page, re.S)
    assert "Memory of 30 conversations" in page
    channel = intake.open_request(actor=support, ids=["slack:T1/C1"], verified="login")
    assert "several people share" in olga.get(url(channel, "approve")).text


def test_an_author_gets_no_button_and_their_post_is_refused(olga, officer):
    case = intake.open_request(actor=officer, ids=[ANA], verified="login")
    page = olga.get(url(case, "approve"))
    assert "a different person must approve" in page.text
    assert "button danger" not in page.text
    data = {"reference": case.reference, "digest": decisions.review(actor=officer, request=case).draft.digest}
    assert olga.post(url(case, "approve"), data).status_code == 403


@pytest.mark.parametrize("typo", ["", "x"])
def test_a_changed_plan_is_shown_again_with_the_difference(olga, case, workspace, typo):
    data = approval(olga, case)
    remember(workspace, ANA, environment="staging")
    remember(workspace, ANA, "more.md")
    page = olga.post(url(case, "approve"), data | {"reference": case.reference + typo})
    assert "The plan has changed" in page.text
    assert re.search(rf"<b>New:</b> 1 file((?!</tr>).)*{ANA}", page.text, re.S)
    assert "3 files (was 2 files)" in page.text
    assert state(case) == "awaiting_approval"
    olga.post(url(case, "approve"), data | {"digest": hidden(page, "digest")})
    assert state(case) == "completed"


def test_two_approvers_at_once_and_a_late_click_all_land_on_the_request(olga, signed_in, admin, case):
    ada, data, address = signed_in(admin), approval(olga, case), url(case, "approve")
    answers = at_once(lambda: olga.post(address, data), lambda: ada.post(address, data))
    assert [answer.url for answer in answers] == [url(case)] * 2
    assert "Nothing was done twice" in olga.post(address, data, follow=True).text
    assert len(logged(Event.APPROVED)) == 1


def test_nothing_held_is_a_recorded_result(olga, support):
    case = intake.open_request(actor=support, ids=["user:nobody"], verified="login")
    assert "Record that nothing is held" in olga.get(url(case, "approve")).text
    assert "Nothing held" in olga.post(url(case, "approve"), approval(olga, case), follow=True).text


def test_a_source_that_could_not_be_checked_is_not_nothing_held(olga, case):
    with patch.object(Builtin, "find", side_effect=SourceError("The store is locked.")):
        page = olga.get(url(case, "approve")).text
    assert "Could not check" in page
    assert "nothing is held" not in page.lower()
    assert "No longer there" not in page


def test_a_namesake_stays_struck_when_choices_are_saved_while_their_source_is_down(
    olga, submitted, workspace
):
    remember(workspace, "user:bo", "dentist.md", "Ana Invented is my dentist\n")
    case = submitted(ANA, mentions=["Ana Invented"])
    address = url(case, "mentions")
    shown = hidden(olga.get(address), "mention")
    key, _, proposed = shown.split()
    olga.post(address, {"mention": shown, f"mention-{key}": "keep"})
    with patch.object(Builtin, "find", side_effect=SourceError("The store is locked.")):
        olga.post(address)
    assert "Stays: struck out" in olga.get(url(case, "approve")).text
    olga.post(address, {"mention": hidden(olga.get(address), "mention"), f"mention-{key}": proposed})
    assert "Stays: struck out" not in olga.get(url(case, "approve")).text


def test_the_button_names_the_member_record_when_it_is_all_there_is(olga, support, workspace):
    owner(workspace, ANA)
    case = intake.open_request(actor=support, ids=[ANA], verified="login")
    assert ">Erase 1 list of IDs</button>" in olga.get(url(case, "approve")).text


def test_progress_is_polled_without_logging_until_the_run_ends(olga, case):
    with patch("console.desk.requests.erasure_flow.wake"):
        page = olga.post(url(case, "approve"), approval(olga, case), follow=True)
    assert url(case, "progress") in page.text
    entries = Entry.objects.count()
    assert 'value="0" max="4"' in olga.get(url(case, "progress"), headers=HTMX).text
    assert Entry.objects.count() == entries
    running.wait(case)
    assert olga.get(url(case, "progress"), headers=HTMX)["HX-Refresh"] == "true"


def test_a_failure_shows_its_cause_and_can_be_retried(sam, stalled):
    page = sam.get(url(stalled)).text
    assert "The store is locked." in page
    assert "Close as partial" not in page
    sam.post(url(stalled, "retry"))
    assert state(stalled) == "completed"


def test_only_an_officer_closes_as_partial(sam, olga, stalled):
    assert sam.post(url(stalled, "close-partial")).status_code == 403
    page = olga.post(url(stalled, "close-partial"), follow=True).text
    assert "Nothing was erased" in page
    assert "Nothing held" not in page
    assert state(stalled) == "completed"


@pytest.mark.parametrize(
    ("action", "data", "ends"),
    [
        ("cancel", {}, "cancelled"),
        ("reject", {"reason": "unfounded"}, "rejected"),
        ("reject", {}, "awaiting_approval"),
        ("send-back", {"note": "Wrong person"}, "open"),
    ],
)
def test_a_request_is_turned_down_once_and_nothing_is_erased(olga, case, action, data, ends):
    assert olga.get(url(case, action)).status_code == 200
    for _ in range(2):
        assert olga.post(url(case, action), data, follow=True).status_code == 200
    assert state(case) == ends
    assert MemoryFile.objects.count() == 2


def test_the_queue_and_the_page_name_the_same_step_for_a_package(sam, officer, submitted, workspace):
    remember(workspace, ANA)
    case = submitted(ANA, kind="both")
    case.packages.update(expires_at=case.created_at)
    for step, then in [
        ("Build the package again", lambda: sam.post(url(case, "package/build"))),
        ("Wait for an officer", lambda: decisions.approve(actor=officer, request=case)),
        ("Download the package", lambda: sam.post(url(case, "package/download")).getvalue()),
        ("Wait for an officer", list),
    ]:
        assert step in sam.get("/").text
        assert f"Next: {step.lower()}" in sam.get(url(case)).text
        then()


def test_a_package_that_expired_unseen_is_built_again_before_the_reply(sam, erased, officer, workspace):
    remember(workspace, ANA)
    case = erased(ANA, kind="access")
    case.packages.update(expires_at=case.created_at)
    assert "Nobody downloaded it" in sam.get(url(case)).text
    assert "Build the package" in sam.get("/?state=unanswered").text
    sam.post(url(case, "package/build"))
    case.refresh_from_db()
    decisions.approve(actor=officer, request=case)
    sam.post(url(case, "package/download")).getvalue()
    assert "Send the reply" in sam.get("/?state=unanswered").text
