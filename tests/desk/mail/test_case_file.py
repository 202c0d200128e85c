import html
import io
import re
import shlex
from zipfile import ZipFile

import pytest

from console.desk import replay
from console.desk.models import ErasureRequest, SentLetter
from console.desk.requests import assignment, decisions, intake, manual_tasks
from tests.support import back_up, logged, remember


@pytest.fixture
def case_file(signed_in):
    def case_file(actor, request):
        response = signed_in(actor).post(f"/requests/{request.reference}/case-file/")
        assert response["Content-Disposition"] == f'attachment; filename="case-file-{request.reference}.zip"'
        with ZipFile(io.BytesIO(response.getvalue())) as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}

    return case_file


def test_every_receipt_verifies_by_the_files_own_instructions(
    workspace, erased, expunge, signed_in, support, auditor, tmp_path, monkeypatch
):
    remember(workspace, "user:marta")
    request = erased("user:marta", ticket="HELP-1")
    remember(workspace, "user:marta")
    signed_in(support).post(f"/requests/{request.reference}/recheck/")
    later = ErasureRequest.objects.get(follows=request).reference
    expunge("request", "submit", later, "--as", "sam")
    assert expunge("request", "approve", later, "--wait", "--as", "olga").status == 0
    monkeypatch.chdir(tmp_path)
    ran = expunge("request", "case-file", request.reference, "--output", "c.zip", "--as", "aude", "--json")
    with ZipFile("c.zip") as archive:
        assert archive.namelist() == ran.json["files"]
        archive.extractall()
    page = (tmp_path / "case-file.html").read_text()
    for phrase in ["HELP-1", "They asked while signed in", "Erasure approved by olga", "Erased: 1 file"]:
        assert phrase in page
    commands = [shlex.split(html.unescape(each)) for each in re.findall("<pre>expunge (.*?)</pre>", page)]
    checked = [expunge(*each, "--json").json["statement"]["reference"] for each in commands]
    assert checked == [request.reference, later]
    [entry] = logged("request.case_file_downloaded")
    assert (entry.actor_name, entry.reference) == ("staff:aude", request.reference)
    assert entry.details == {"receipts": 2, "personal": False}


def test_a_request_that_a_restore_lost_has_a_case_file(workspace, erased, operator, auditor, case_file):
    remember(workspace, "user:marta")
    restore = back_up()
    request = erased("user:marta")
    restore()
    replay.replay_ledger(actor=operator, confirm=True)
    page = case_file(auditor, request)["case-file.html"]
    assert "repeated after a restore" in page
    assert "Erasure approved by olga" in page


def test_an_auditors_copy_has_nothing_that_could_name_the_person(
    support, officer, auditor, expunge, case_file, post
):
    request = intake.open_request(
        actor=support, ids=["user:mark-id", "mark-address@example.org"], kind="correction"
    )
    intake.confirm_and_submit(actor=support, request=request, method="email", evidence="mark-evidence")
    assignment.add_note(actor=support, request=request, text="mark-note <script>alert(1)</script>")
    manual_tasks.add(actor=support, request=request, kind="other", description="mark-task")
    request.tasks.update(vendor_reference="mark-vendor")
    assert expunge("request", "send", request.reference, "--kind", "acknowledgement").status == 0
    markers = {"mark-id", "mark-address", "mark-evidence", "mark-note", "mark-task", "mark-vendor"}
    found = lambda actor: set(re.findall(r"mark-[a-z]+", str(case_file(actor, request))))  # noqa: E731
    assert (found(officer), found(auditor)) == (markers, set())
    assert not re.search("<script|<a |<form| src=", case_file(officer, request)["case-file.html"])

    decisions.reject(actor=officer, request=request, reason="other", note="mark-why")
    sent = expunge("request", "send", request.reference, "--fill", "mark-gap")
    assert sent.status == 0, sent.err
    assert "mark-gap" in found(officer)
    assert not found(auditor)
    page = case_file(auditor, request)["case-file.html"]
    assert (page.count("A paragraph is left out"), page.count("Hello,")) == (1, 2)
    SentLetter.objects.update(parts=None)
    assert case_file(auditor, request)["case-file.html"].count("Its text has been deleted") == 2


def test_a_request_with_no_receipt_says_why(submitted, officer, auditor, case_file):
    refused = submitted("user:c")
    decisions.reject(actor=officer, request=refused, reason="excessive")
    for request, why in [
        (submitted("user:a"), "this one has not finished"),
        (submitted("user:b", kind="access"), "does not ask for one"),
        (refused, "this request was rejected"),
    ]:
        files = case_file(auditor, request)
        assert list(files) == ["case-file.html", "key.txt"]
        assert why in files["case-file.html"]
        assert "expunge verify" not in files["case-file.html"]
