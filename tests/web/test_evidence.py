"""A person's history, the lists' downloads, and checking a receipt by upload."""

import csv
import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from console.accounts import access
from console.audit import log, tree
from console.audit.events import Event
from console.desk import case_file, replay
from console.desk.letters import bodies
from console.desk.models import ErasureRequest
from console.erasure import holds
from console.people import lookups
from console.web.audit import history
from tests.support import ROOT, back_up, logged, remember


@pytest.fixture
def aude(signed_in, auditor, workspace):
    remember(workspace, "user:marta")
    return signed_in(auditor)


@pytest.fixture
def upload(aude):
    return lambda content: aude.post("/audit/check/", {"receipt": SimpleUploadedFile("r.json", content)})


def rows(response):
    assert response.streaming
    return list(csv.DictReader(response.getvalue().decode("utf-8-sig").splitlines()))


def test_a_history_opens_with_who_did_what_though_the_account_is_gone(
    aude, support, officer, erased, link, monkeypatch
):
    in_app = link("users", "email", "user", [("marta@example.org", "marta")])
    for identifier in ("user:marta", "user:marta", "user:other"):
        lookups.look_up(actor=support, ids=[identifier])
    hold = holds.place(actor=officer, identifier="user:marta", reason="A dispute")
    request = erased("marta@example.org")
    in_app("DELETE FROM users")
    monkeypatch.setattr(history, "MAX_HISTORY", 1)
    for typed in ("Marta@example.org", "marta", "user:marta"):
        summary = aude.post("/audit/history/", {"identifier": typed}).context["summary"]
        did = {
            title: {(d.who, d.what, d.reference, d.outcome, d.times) for d in deeds}
            for title, _, deeds in summary
        }
        assert ("staff:sam", "Person looked up", "", "", 2) in did["Viewed"]
        assert did["Downloaded"] == set()
        assert did["Held"] == {("staff:olga", "Hold placed", hold.reference, "", 1)}
        assert ("staff:olga", "Erasure approved", request.reference, "", 1) in did["Erased"]
        assert ("system", "Erasure finished, but nothing was erased", request.reference, "partial", 1) in did[
            "Erased"
        ]
    assert "Nothing is recorded" in aude.post("/audit/history/", {"identifier": "mart"}).text


def test_a_history_does_not_end_at_erased_when_data_came_back(aude, erased, workspace, signed_in, support):
    reference = erased("user:marta").reference
    assert "Found that data came back" not in aude.post("/audit/history/", {"identifier": "marta"}).text
    remember(workspace, "user:marta")
    signed_in(support).post(f"/requests/{reference}/recheck/")
    assert "Found that data came back" in aude.post("/audit/history/", {"identifier": "marta"}).text


def test_a_failing_link_is_an_error_on_the_form(aude, link):
    link("users", "email", "user", [("marta@example.org", "marta")])("DROP TABLE users")
    response = aude.post("/audit/history/", {"identifier": "marta@example.org"})
    assert "would have gaps" in str(response.context["form"].errors)


def test_a_history_downloads_as_it_is_shown(aude, erased):
    erased("user:marta")
    erased("user:other")
    shown = aude.post("/audit/history/", {"identifier": "marta"}).context["entries"]
    response = aude.post("/audit/history/", {"identifier": "marta", "download": ""})
    assert "marta" not in response["Content-Disposition"]
    assert [int(row["index"]) for row in rows(response)] == [entry.index for entry in shown]
    assert logged(Event.LIST_DOWNLOADED)[0].subjects == shown[0].subjects


def test_the_log_downloads_what_its_filter_shows(aude, operator, elsewhere, monkeypatch):
    monkeypatch.setattr(tree, "PAGE", 2)
    for reference in ["R-1", "R-2", "=1+1", "R-4", "R-5"]:
        log.record(operator, Event.APPROVED, reference=reference)
    log.record(access.as_operator(elsewhere), Event.APPROVED, reference="R-9")
    chosen = rows(aude.get("/audit/entries.csv", {"event": Event.APPROVED, "before": 1}))
    assert [row["reference"] for row in chosen] == ["R-5", "R-4", "'=1+1", "R-2", "R-1"]
    shown = aude.get("/audit/").context["page"].rows
    assert [int(row["index"]) for row in rows(aude.get("/audit/entries.csv"))] == [
        each.index for each in shown
    ]
    assert [entry.details for entry in logged(Event.LIST_DOWNLOADED)] == [{"listing": "log"}] * 2
    assert aude.get("/audit/entries.csv?since=never").status_code == 400


def test_holds_download_as_they_are_listed_and_name_nobody(aude, officer, expunge):
    kept, ended = (
        holds.place(actor=officer, identifier="user:marta", reason="marta").reference for _ in "ab"
    )
    assert expunge("hold", "release", ended).status == 0
    for query, expected in [("", kept), ("?show=released", ended), (f"?reference={ended}", ended)]:
        assert "/policies/holds/holds.csv" + query in aude.get(f"/policies/holds/{query}").text
        [row] = rows(aude.get(f"/policies/holds/holds.csv{query}"))
        assert row["reference"] == expected
        assert "marta" not in str(row)


def test_the_erasure_list_says_how_late_the_request_is(aude, erased, workspace):
    erased("user:marta")
    assert " late<" not in aude.get("/audit/erasures/").text
    ErasureRequest.objects.update(due=workspace.today() - timedelta(days=3))
    assert "3 days late" in aude.get("/audit/erasures/").text


def test_each_kind_of_file_gets_its_verdict(aude, erased, upload):
    reference = erased("user:marta").reference
    good = aude.get(f"/receipts/{reference}/receipt.json").getvalue()
    released = ROOT / "tests/released/1.0"
    cases = [
        (good, "This receipt is genuine"),
        (good.decode().replace("\n", "\r\n").encode("utf-16"), "This receipt is genuine"),
        (json.dumps(json.loads(good), sort_keys=True).encode("utf-8-sig"), "This receipt is genuine"),
        (good.replace(b"staff:olga", b"staff:anna"), "has been changed"),
        ((released / "receipt.json").read_bytes(), "did not sign"),
        (b"```json\n" + good + b"```", "cannot be checked"),
        (good[:-200], "cannot be checked"),
        (good.decode().encode("utf-16")[:-1], "cannot be checked"),
        (good.replace(b"receipt/1", b"receipt/2"), "cannot be checked"),
        (good + b" " * 2**23, "larger than 8 MiB"),
        ((released / "audit.jsonl").read_bytes(), "not a receipt"),
        (aude.post(f"/requests/{reference}/case-file/").getvalue(), "not a receipt"),
        (b'{"name": "marta"}', "not a receipt"),
    ]
    for content, answer in cases:
        assert answer in upload(content).text, answer
    entries = logged(Event.RECEIPT_CHECKED)
    assert [each.reference for each in entries] == [reference] * 3 + [""] * (len(cases) - 3)
    assert "That file is empty" in upload(b"").text


def test_a_receipt_that_the_log_has_lost_is_not_passed(aude, erased, upload, operator):
    kept = aude.get(f"/receipts/{erased('user:a').reference}/receipt.json").getvalue()
    restore = back_up()
    lost = aude.get(f"/receipts/{erased('user:marta').reference}/receipt.json").getvalue()
    restore()
    replay.replay_ledger(actor=operator, confirm=True)
    assert [upload(each).context["checked"].verdict for each in (kept, lost)] == ["genuine", "not_in_log"]


def test_a_receipt_is_flagged_wherever_it_shows_once_data_came_back(
    aude, upload, erased, workspace, signed_in, support
):
    reference = erased("user:marta").reference
    receipt = aude.get(f"/receipts/{reference}/receipt.json").getvalue()

    def pages():
        paths = [
            f"/receipts/{reference}/",
            "/audit/erasures/",
            "/audit/report/requests/",
            "/audit/report/sample/",
        ]
        return [upload(receipt).text, *(aude.get(path).text for path in paths)]

    assert not any("Data came back" in page for page in pages())
    remember(workspace, "user:marta")
    signed_in(support).post(f"/requests/{reference}/recheck/")
    later = ErasureRequest.objects.get(cause="returned").reference
    assert all("Data came back" in page and f"/requests/{later}/" in page for page in pages())
    first = ErasureRequest.objects.get(reference=reference)
    first.tasks.create(workspace=workspace, reference="T-1", kind="other", due=first.due)
    assert all("A task is still open" in page for page in pages())


def test_the_case_file_and_letter_say_what_a_hold_kept(aude, erased, officer, auditor):
    hold = holds.place(actor=officer, identifier="user:marta", reason="A dispute")
    request = erased("user:marta")
    request.refresh_from_db()
    for actor in (officer, auditor):
        page = case_file.build(actor=actor, request=request).files[case_file.PAGE].decode()
        assert f"<h3>Hold {hold.reference}</h3>" in page
        assert ("A dispute" in page) == (actor is officer)
    letter = " ".join(bodies.result(request, partial=True))
    assert ("kept data of yours for a legal reason" in letter, "cannot show" in letter) == (True, False)


def test_a_request_that_was_answered_late_is_found_and_a_reply_owed_is_counted(aude, erased, workspace):
    late, punctual = erased("user:marta"), erased("user:other")
    assert "(2 from this period)" in aude.get("/audit/report/").text
    due = workspace.today() - timedelta(days=3)
    for request, answered in ((late, workspace.today()), (punctual, due)):
        ErasureRequest.objects.filter(pk=request.pk).update(due=due, answered_on=answered, reply_owed=False)
    page = aude.get(reverse("queue"), {"view": "finished", "late": "late"}).text
    assert (late.reference in page, punctual.reference in page) == (True, False)
    assert "Late, or answered late" in page
