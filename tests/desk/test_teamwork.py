import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console.accounts import access
from console.accounts.models import Membership
from console.desk.models import ErasureRequest
from console.desk.requests import decisions, intake
from tests.support import logged, owner, remember

TOGETHER = "/requests/approve/together/"
pytestmark = pytest.mark.usefixtures("no_worker")


def state(request):
    request.refresh_from_db()
    return request.state


def test_only_active_workers_of_this_workspace_are_assigned(
    submitted, expunge, hire, auditor, elsewhere, signed_in, officer
):
    request = submitted("user:a")
    hire("outsider", "admin", elsewhere)
    hire("gone", "support")
    expunge("staff", "set", "gone", "--disable")
    for name in ("aude", "outsider", "gone", "unheard-of", "me"):
        assert expunge("request", "assign", request.reference, name).status == 1
    signed_in(officer).post(f"/requests/{request.reference}/assign/", {"assignee": "me"})
    assert expunge("request", "list", "--json").json["requests"][0]["assignee"] == "olga"
    assert expunge("request", "assign", request.reference, "nobody", "--json").json["assignee"] is None
    assert [entry.details["staff"] for entry in logged("request.assigned")] == ["olga", ""]


def test_notes_are_taken_until_the_person_is_erased(submitted, expunge, signed_in, support):
    earlier, request = submitted("user:a"), submitted("user:a")
    decisions.cancel(actor=support, request=earlier)
    for each in (earlier, request):
        assert expunge("request", "note", each.reference, "Rang twice").status == 0
    assert "Rang twice" in signed_in(support).get(f"/requests/{request.reference}/").text
    assert ["Rang" in entry.leaf for entry in logged("request.note_added")] == [False, False]
    expunge("request", "approve", request.reference, "--wait")
    for each in (earlier, request):
        assert "has been erased" in expunge("request", "note", each.reference, "Again").err
        assert not each.notes.exists()


def test_the_queue_and_the_shell_filter_by_assignee_and_lateness(submitted, expunge, signed_in, support):
    late, today, week, later, closed = every = [submitted(f"user:{name}") for name in "abcde"]
    decisions.cancel(actor=support, request=closed)
    for request, days in zip(every, (-1, 0, 7, 8, -5), strict=True):
        due = support.workspace.today() + timedelta(days=days)
        ErasureRequest.objects.filter(pk=request.pk).update(due=due)
    for request in (late, week):
        expunge("request", "assign", request.reference, "sam")
    for query, flags, expected in [
        ("late=overdue", "--late", [late]),
        ("late=soon", "--due-soon", [today, week]),
        ("assignee=me", "--assignee me", [late, week]),
        ("assignee=sam&late=soon", "--assignee sam --due-soon", [week]),
        ("assignee=nobody", "--assignee nobody --state awaiting_approval", [today, later]),
    ]:
        shown = dict.fromkeys(re.findall(r"R-\w{8}\b", signed_in(support).get(f"/?{query}").text))
        rows = expunge("request", "list", *flags.split(), "--as", "sam", "--json").json["requests"]
        assert list(shown) == [row["reference"] for row in rows] == [each.reference for each in expected]


def test_the_queue_and_the_shell_find_acknowledgements_and_closing_extension_windows(
    submitted, expunge, signed_in, support
):
    def due_in(days, regime):
        request = submitted("user:a", regime=regime)
        due = support.workspace.today() + timedelta(days=days)
        ErasureRequest.objects.filter(pk=request.pk).update(due=due)
        return request

    last_day, californian = due_in(0, "gdpr"), due_in(7, "ccpa")
    acknowledged, cancelled, extended = due_in(8, "ccpa"), due_in(1, "ccpa"), due_in(1, "gdpr")
    due_in(-1, "gdpr")
    due_in(1, "lgpd")
    expunge("request", "acknowledge", acknowledged.reference)
    expunge("request", "cancel", cancelled.reference)
    ErasureRequest.objects.filter(pk=extended.pk).update(
        extension="complex", extension_told_on=extended.received
    )
    expunge("task", "add", extended.reference, "--description", "Tell the invented partner")
    for value, flag, expected in [
        ("acknowledgement", "--unacknowledged", [californian]),
        ("extension", "--extendable", [last_day, californian]),
    ]:
        page = signed_in(support).get(f"/?late={value}").text
        rows = expunge("request", "list", flag, "--json").json["requests"]
        shown = list(dict.fromkeys(re.findall(r"R-\w{8}\b", page)))
        assert shown == [row["reference"] for row in rows] == [each.reference for each in expected]
        assert f"/requests/{californian.reference}/letters/acknowledgement/" in page
    assert "only one of" in expunge("request", "list", "--late", "--extendable").err


def test_likely_duplicates_are_linked_and_marked(submitted, workspace, elsewhere, signed_in, support):
    member = owner(workspace, "user:a", "anon:1")
    first = submitted("user:a", ticket="HELP-1")
    others = {
        submitted("user:a").reference: "Same ID",
        submitted("anon:1").reference: "Linked ID",
        submitted(member.key).reference: "Linked ID",
        submitted("user:b", ticket="HELP-1").reference: "Same ticket",
    }
    submitted("user:a1", ticket="HELP-10")
    intake.open_request(actor=access.as_operator(elsewhere), ids=["user:a"], ticket="HELP-1")
    sam = signed_in(support)
    page = sam.get(f"/requests/{first.reference}/")
    assert {other.reference: why for other, why in page.context["duplicates"]} == others
    assert all(f"/requests/{reference}/" in page.text for reference in others)
    assert sam.get("/").text.count("Another open request for this person") == 4
    assert sam.get("/").text.count("Another open request for this ticket") == 1


def test_a_repeat_under_a_linked_id_is_recognised_after_erasure(
    submitted, erased, workspace, signed_in, support
):
    owner(workspace, "user:a", "anon:1")
    first, again = erased("user:a"), submitted("anon:1")
    for one, other in ((first, again), (again, first)):
        assert other.reference in signed_in(support).get(f"/requests/{one.reference}/").text


def review(client, *requests):
    page = client.get(TOGETHER, {"reference": [each.reference for each in requests]})
    return page, re.findall(r'name="plan" value="([^"]+)"', page.text)


def test_several_plans_are_approved_or_refused_each_on_its_own(
    submitted, officer, support, signed_in, workspace
):
    for name in "abcd":
        remember(workspace, f"user:{name}")
    every = [submitted(f"user:{name}") for name in "abcd"]
    _, changed, cancelled, reworked = every
    olga = signed_in(officer)
    page, plans = review(olga, *every)
    assert all(f"user:{name}" in page.text for name in "abcd")
    remember(workspace, "user:b", environment="staging")
    mistyped = olga.post(TOGETHER, {"plan": plans, "confirmation": "yes"})
    assert f"{changed.reference} has changed" in mistyped.text
    assert "Type “approve 4” to confirm" in mistyped.text
    assert not logged("request.approved")

    decisions.cancel(actor=support, request=cancelled)
    decisions.submit(actor=officer, request=reworked)
    done = olga.post(TOGETHER, {"plan": plans, "confirmation": " Approve 4"})
    assert "1 of 4 approved" in done.text
    assert list(map(state, every)) == ["running", "awaiting_approval", "cancelled", "awaiting_approval"]
    reasons = [entry.details["reason"] for entry in logged("action.refused")]
    assert reasons == ["plan_changed", "wrong_state", "second_person"]


def test_plans_that_need_a_closer_look_are_approved_singly(submitted, officer, signed_in, workspace):
    for name in ("user:a", "user:b", "slack:T/C"):
        remember(workspace, name, content="- Invented Person called\n")
    every = [
        submitted("user:a", "user:b"),
        submitted("slack:T/C"),
        submitted("user:c", mentions=["Invented Person"]),
        submitted("user:d"),
    ]
    plans = [
        f"{each.reference}:{decisions.review(actor=officer, request=each).draft.digest}" for each in every
    ]
    ErasureRequest.objects.filter(pk=every[-1].pk).update(kind="access")
    olga = signed_in(officer)
    page, offered = review(olga, *every)
    assert (offered, page.text.count("must be approved on its own")) == ([], 4)
    assert "0 of 4 approved" in olga.post(TOGETHER, {"plan": plans, "confirmation": "approve 4"}).text


def test_a_plan_that_was_not_shown_or_too_many_are_refused(submitted, officer, signed_in):
    olga, request = signed_in(officer), submitted("user:a")
    olga.post(TOGETHER, {"plan": request.reference, "confirmation": "approve 1"})
    assert state(request) == "awaiting_approval"
    assert "at most 25" in olga.get(TOGETHER, {"reference": [f"R-{n}" for n in range(26)]}).text


def test_nobody_approves_a_request_about_themselves(submitted, expunge, officer, workspace, signed_in):
    workspace.self_approval = True
    workspace.save()
    assert expunge("staff", "set", "olga", "--own-id", "anon:olga-7", "--json").json["own_ids"] == 1
    assert "olga-7" not in str(list(Membership.objects.values()))
    named, linked_later = submitted("anon:olga-7"), submitted("user:olga")
    owner(workspace, "user:olga", "anon:olga-7")
    olga = signed_in(officer)
    for request in (named, linked_later):
        assert "is about you" in expunge("request", "approve", request.reference, "--as", "olga").err
        assert "is about you" in olga.get(f"/requests/{request.reference}/approve/").text
        plan = f"{request.reference}:{decisions.review(actor=officer, request=request).draft.digest}"
        assert "is about you" in olga.post(TOGETHER, {"plan": plan, "confirmation": "approve 1"}).text
    assert expunge("request", "approve", submitted("user:other").reference, "--as", "olga").status == 0


def test_an_admin_records_their_own_ids_but_cannot_forget_them(admin, signed_in, expunge):
    mine = Membership.objects.get(staff=admin.staff_id)
    ada, address = signed_in(admin), f"/settings/staff/{mine.pk}/own-ids/"
    assert ada.post(address, {"ids": "user:ada\r\nanon:ada\r\n"}).status_code == 302
    assert "names a channel" in ada.post(address, {"ids": "slack:T/C"}).text
    assert "Only another admin" in ada.post(address, {"forget": "on"}).text
    assert expunge("staff", "set", "ada", "--json").json["own_ids"] == 2
    assert expunge("staff", "set", "ada", "--forget-own-ids", "--json").json["own_ids"] == 0


def test_an_erasure_that_waits_for_its_package_is_refused(submitted, officer, signed_in):
    olga, request = signed_in(officer), submitted("user:a", kind="both")
    plan = f"{request.reference}:{decisions.review(actor=officer, request=request).draft.digest}"
    assert review(olga, request)[1] == []
    olga.post(TOGETHER, {"plan": plan, "confirmation": "approve 1"})
    assert logged("action.refused")[-1].details["reason"] == "approve_singly"


def test_more_requests_and_tasks_of_any_kind_take_the_queue_no_more_queries(
    submitted, expunge, officer, signed_in
):
    expunge("staff", "set", "olga", "--own-id", "user:olga")
    olga, counts = signed_in(officer), []
    for _ in range(2):
        for kind in ("erasure", "access", "both"):
            reference = submitted("user:a", kind=kind, ticket="HELP-1").reference
            expunge("request", "assign", reference, "sam")
            expunge("task", "add", reference, "--description", "Ring", "--owner", "sam")
        with CaptureQueriesContext(connection) as queries:
            olga.get("/")
        counts.append(len(queries))
    assert counts[0] == counts[1]
