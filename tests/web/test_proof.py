"""Receipts, the auditor's tabs, and what the console shows after an erasure or a restore."""

import json
import re
from datetime import datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console import storage
from console.accounts import workspaces
from console.audit import log
from console.audit.events import Event
from console.desk import replay
from console.desk.models import ErasureRequest
from console.desk.requests import decisions, intake, running
from console.erasure import finishing, run
from console.erasure.models import Erasure
from console.web.audit import erasures, history
from tests.support import back_up, drop_triggers, remember, sql


@pytest.fixture(autouse=True)
def _person(workspace):
    remember(workspace, "user:marta")


@pytest.fixture
def aude(signed_in, auditor):
    return signed_in(auditor)


def test_an_edited_entry_is_marked_and_the_full_check_names_it(aude, operator):
    entry = log.record(operator, Event.APPROVED)
    assert 'class="tag bad"' not in aude.get("/audit/").text
    assert aude.post("/audit/proof/").context["faults"] == []
    drop_triggers()
    sql("UPDATE audit_entry SET reference = 'a/b' WHERE id = %s", entry.pk)
    assert aude.get("/audit/").text.count('class="tag bad"') == 1
    assert f"Entry {entry.index} " in aude.post("/audit/proof/").text
    state = aude.get("/audit/proof/").context["state"]
    assert (state.protected, state.last_check.details["faults"]) == (False, 2)


def test_more_entries_cost_no_more_queries(aude, operator):
    def queries():
        with CaptureQueriesContext(connection) as made:
            aude.get("/audit/")
        return len(made)

    few = queries()
    for _ in range(10):
        log.record(operator, Event.APPROVED, reference="H-1")
    assert queries() == few


@pytest.mark.parametrize("name", ["log.jsonl", "log.csv", "checkpoint"])
def test_downloads_are_streamed_attachments(aude, name):
    response = aude.post(f"/audit/proof/{name}")
    assert response.streaming
    assert response["Content-Disposition"].startswith("attachment")
    assert response.getvalue()


def test_erasures_are_listed_and_downloaded_by_period_in_the_workspace_zone(
    aude, erased, operator, monkeypatch
):
    workspaces.configure(actor=operator, time_zone="Asia/Tokyo")
    early, inside = erased("user:marta").reference, erased("user:b").reference
    for reference, moment in [(early, "2025-03-01T23:59+09:00"), (inside, "2025-03-02T00:00+09:00")]:
        Erasure.objects.filter(reference=reference).update(finished_at=datetime.fromisoformat(moment))
    for url in ("/audit/erasures/", "/audit/erasures/erasures.csv"):
        text = aude.get(url, {"since": "2025-03-02", "until": "2025-03-02"}).getvalue().decode()
        assert (early in text, inside in text) == (False, True)
        assert aude.get(url, {"since": "never"}).status_code == 400
    monkeypatch.setattr(erasures, "PAGE_SIZE", 1)
    older = re.search('rel="next" href="([^"]+)"', aude.get("/audit/erasures/").text)[1]
    assert f"/receipts/{early}/" in aude.get(f"/audit/erasures/{older}").text


def test_an_erased_id_still_has_its_history(aude, erased, monkeypatch):
    erased("user:marta")
    search = lambda identifier: aude.post("/audit/history/", {"identifier": identifier}).context  # noqa: E731
    assert Event.APPROVED in [entry.event for entry in search("user:marta")["entries"]]
    assert [entry.event for entry in search("user:mart")["entries"]] == [Event.HISTORY_SEARCHED]
    assert Event.APPROVED in [entry.event for entry in search(" marta ")["entries"]]
    assert search("user:")["form"].has_error("identifier")
    monkeypatch.setattr(history, "MAX_HISTORY", 2)
    found = search("user:marta")
    assert (len(found["entries"]), found["more"]) == (2, True)


def test_the_receipt_says_what_went_and_names_nobody(aude, erased):
    reference = erased("user:marta", ticket="T-9").reference
    assert f'href="/receipts/{reference}/"' in aude.get(f"/requests/{reference}/").text
    text = aude.get(f"/receipts/{reference}/").text
    for phrase in ["Complete: 1 file and 1 list of IDs", "olga, in the browser", "Not cleared", "Ticket T-9"]:
        assert phrase in text
    assert not re.search("marta|Self-approved|command line", text)
    receipt = json.loads(aude.get(f"/receipts/{reference}/receipt.json").getvalue())
    assert receipt["statement"]["reference"] == reference


def test_self_approval_and_the_shell_are_stated(aude, operator):
    workspaces.configure(actor=operator, self_approval=True)
    request = intake.open_request(actor=operator, ids=["user:marta"], verified="login")
    decisions.approve(actor=operator, request=request)
    running.wait(request)
    text = aude.get(f"/receipts/{request.reference}/").text
    assert "<b>Self-approved.</b>" in text
    assert "<b>Asked for and approved on the server’s command line.</b>" in text
    assert "Self-approved" in aude.get("/audit/erasures/").text


def test_a_receipt_needs_a_finished_erasure_but_no_request(aude, submitted, officer, no_worker):
    request = submitted("user:marta")
    decisions.approve(actor=officer, request=request)
    assert aude.get(f"/receipts/{request.reference}/").status_code == 409
    Erasure.objects.update(reference="E-1", origin="api")
    run.erase(Erasure.objects.get())
    finishing.finish(Erasure.objects.get())
    text = aude.get("/receipts/E-1/").text
    assert "A call to the API" in text
    assert "/requests/" not in text


def test_progress_tells_of_a_scrub_that_waits(aude, submitted, officer, no_worker, monkeypatch):
    monkeypatch.setattr("console.erasure.scrub.after", lambda erasure, gather: False)
    request = submitted("user:marta")
    decisions.approve(actor=officer, request=request)
    running.advance(request)
    text = aude.get(f"/requests/{request.reference}/progress/", headers={"HX-Request": "true"}).text
    assert re.search("The data is deleted.*is\\s+waiting", text, re.S)


def test_checking_again_puts_returned_data_before_a_person(signed_in, support, workspace, erased):
    sam, original = signed_in(support), erased("user:marta")
    check = lambda: sam.post(f"/requests/{original.reference}/recheck/", follow=True).text  # noqa: E731
    assert "Nothing has come back" in check()
    remember(workspace, "user:marta")
    text, url = check(), f"/requests/{ErasureRequest.objects.get(follows=original).reference}/"
    assert f'href="{url}"' in text
    assert "open already" in check()
    assert "Data came back" in sam.get("/").text
    text = sam.get(url).text
    for phrase in [f'href="/requests/{original.reference}/"', "Keep it", "On the earlier request"]:
        assert phrase in text


def test_a_restore_is_announced_to_everyone_until_it_is_replayed(signed_in, support, aude, operator, erased):
    sam, restore = signed_in(support), back_up()
    reference = erased("user:marta").reference
    restore()
    assert "Erasures are paused" in sam.get("/").text
    assert "Erasures are paused" in aude.get("/policies/holds/").text
    assert aude.get("/audit/proof/").context["state"].awaits_replay
    replay.replay_ledger(actor=operator, confirm=True)
    text = sam.get(f"/requests/{reference}/").text
    assert "Before the restore" in text
    assert not re.search("Erasures are paused|Not yet", text)
    for url in ("/audit/erasures/", f"/receipts/{reference}/"):
        assert "Repeated after a restore" in aude.get(url).text


def test_a_damaged_checkpoint_is_reported_and_the_queue_still_opens(aude, workspace):
    storage.put(f"checkpoints/{workspace.uuid}/latest.checkpoint", "damaged")
    queue = aude.get("/")
    assert (queue.status_code, "could not be checked" in queue.text) == (200, True)
    assert "does not check out" in aude.get("/audit/proof/").text
