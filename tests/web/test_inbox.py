import csv
import io
import re
from datetime import timedelta
from unittest.mock import patch

import pytest

from console.desk.models import ErasureRequest
from console.desk.requests import assignment, decisions, intake, manual_tasks, rechecks
from console.erasure import holds
from memory.sources.base import SourceError
from memory.sources.kinds.builtin import Builtin
from tests.support import converse, held, logged, remember


@pytest.fixture
def sam(signed_in, support):
    return signed_in(support)


def listed(client, view):
    """The view's rows, which its tab must count."""
    page = client.get("/", {"view": view})
    rows = [row.case.ticket for row in page.context["rows"]]
    assert next(tab.count for tab in page.context["tabs"] if tab.view == view) == str(len(rows))
    return set(rows)


def test_each_view_lists_and_counts_its_own(sam, signed_in, submitted, erased, support, officer, workspace):
    def opened(ticket, days_left=25, **more):
        request = intake.open_request(actor=support, ids=[f"user:{ticket}"], ticket=ticket, **more)
        ErasureRequest.objects.filter(pk=request.pk).update(due=workspace.today() + timedelta(days_left))
        return request

    opened("late", -1)
    assignment.assign(actor=support, request=opened("sams", 7), assignee="me")
    assignment.assign(actor=support, request=opened("olgas"), assignee="olga")
    opened("plan", verified="login")
    decisions.send_back(actor=officer, request=opened("back", verified="login"), note="Who?")
    intake.open_request(actor=officer, ids=["user:own"], ticket="own", verified="login")
    erased("user:done", ticket="done")
    assert {
        view: listed(sam, view) for view in ("mine", "waiting", "sent-back", "reply", "overdue", "soon")
    } == {
        "mine": {"sams"},
        "waiting": {"late", "sams", "back", "done"},
        "sent-back": {"back"},
        "reply": {"done"},
        "overdue": {"late"},
        "soon": {"sams"},
    }
    assert listed(signed_in(officer), "waiting") == {"plan", "olgas"}


def test_a_row_says_whom_it_is_about_only_to_those_who_may_know(sam, signed_in, auditor, submitted):
    request = submitted("user:zq9", "o'zq9&b@example.org", ticket="=1+1")
    for page in "/", f"/requests/{request.reference}/":
        assert ">o&#x27;zq9&amp;b@example.org<" in sam.get(page).text.replace("Erasure: ", "")
        assert "zq9" not in signed_in(auditor).get(page).text
    saved = sam.get("/requests/list.csv").getvalue().decode("utf-8-sig")
    [row] = csv.DictReader(io.StringIO(saved))
    assert (row["reference"], row["ticket"], "zq9" in saved) == (request.reference, "'=1+1", False)


def test_one_box_takes_an_address_an_id_a_ticket_or_a_reference(sam, submitted, support, workspace):
    remember(workspace, "user:cust-1")
    request = submitted("user:cust-2", ticket="HELP-4811")
    task = manual_tasks.add(actor=support, request=request, kind="other", description="Ring")

    def found(text):
        return sam.post("/requests/find/", {"id": text}, follow=True)

    for text in "help-4811", f" {request.reference.lower()} ":
        assert found(text).redirect_chain == [(f"/requests/{request.reference}/", 302)]
    assert task.reference in found(task.reference).redirect_chain[0][0]
    for text, typed in {
        "cust-1": "user:cust-1",
        "user:cust-1": "user:cust-1",
        "A@b.example": "email:a@b.example",
    }.items():
        assert found(text).context["person"].typed == (typed,)
    either = found("4811").text
    assert request.reference in either
    assert 'value="user:4811"' in either
    assert "not their name" in found("Ana Invented").text
    assert "There is no request" in found("R-22222222").text


def test_the_box_looks_nobody_up_for_an_auditor(signed_in, auditor, submitted):
    client, request = signed_in(auditor), submitted("user:a", ticket="HELP-1")
    assert client.post("/requests/find/", {"id": "HELP-1"}).url == f"/requests/{request.reference}/"
    assert "/audit/history/" in client.post("/requests/find/", {"id": "a"}).text
    assert not logged("person.looked_up")


def test_several_rows_are_assigned_at_once(sam, submitted, officer):
    chosen = [submitted(f"user:{n}").reference for n in range(3)][:2]
    sam.post("/requests/several/", {"reference": chosen, "do": "assign", "assignee": "olga"})
    assert sorted(
        ErasureRequest.objects.filter(assignee=officer.staff_id).values_list("reference", flat=True)
    ) == sorted(chosen)


def test_what_blocks_a_request_stands_with_its_next_step(
    sam, signed_in, auditor, submitted, support, officer
):
    request = submitted("user:a")
    hold = holds.place(actor=officer, identifier="user:a", reason="A claim")
    manual_tasks.add(actor=support, request=request, kind="tell", description="Ring")
    decisions.send_back(actor=officer, request=request, note="Wrong <b>person</b>")

    def blockers(client):
        page = client.get(f"/requests/{request.reference}/").text
        return re.search(r'<section class="notice next.*?</section>', page, re.S)[0]

    for text in "olga sent it back", "Wrong &lt;b&gt;person", hold.reference, "Tell a recipient":
        assert text in blockers(sam)
    assert "Wrong" not in blockers(signed_in(auditor))
    decisions.submit(actor=support, request=request)
    copy = submitted("user:a", kind="access")
    assert "sent it back" not in blockers(sam)
    assert re.search(rf"owed a copy first.*{copy.reference}", blockers(sam), re.S)


def test_the_picture_tells_erased_from_kept_and_from_not_searched(sam, submitted, officer, workspace):
    def picture(request):
        page = sam.get(f"/requests/{request.reference}/").text
        return re.findall(r'<span class="key \w+">(.*?)</span>', page)

    remember(workspace, "user:a", environment="staging")
    converse(workspace, "user:a", "c1")
    holds.place(actor=officer, identifier="user:a", reason="A claim", environment="production")
    request = submitted("user:a")
    assert picture(request) == ["To be erased: 1 file", "To be kept: 1 conversation and 1 list of IDs"]
    decisions.approve(actor=officer, request=request)
    assert picture(request) == ["Erased: 1 file", "Kept: 1 conversation and 1 list of IDs"]
    with patch.object(Builtin, "find", side_effect=SourceError("The store is locked.")):
        assert picture(submitted("user:b")) == ["Could not check all of it"]


@pytest.mark.parametrize(("choice", "left"), [("plan", 0), ("keep", 1)])
def test_what_came_back_is_shown_and_is_erased_or_kept(sam, erased, officer, workspace, choice, left):
    remember(workspace, "user:a")
    erased("user:a")
    remember(workspace, "user:a", "new.md", "Asked about <July>")
    [reference] = rechecks.recheck(actor=officer, everything=True).raised
    assert "Keep it" in sam.get(f"/requests/{reference}/").text
    assert "Asked about &lt;July&gt;" in sam.get(f"/requests/{reference}/came-back/").text
    assert logged("file.previewed")[0].reference == reference
    sam.post(f"/requests/{reference}/{choice}/")
    if choice == "plan":
        decisions.approve(actor=officer, request=ErasureRequest.objects.get(reference=reference))
    assert held(workspace, "user:a") == (left, 0)
