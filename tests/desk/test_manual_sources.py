"""A system that Expunge cannot reach, and the tasks that stand in for it."""

import json
from datetime import timedelta
from zipfile import ZipFile

import pytest

from console.desk.models import Attachment
from console.desk.requests import attachments, decisions, manual_tasks, running
from console.erasure import receipts
from tests.support import remember, sql

ANA = "user:ana"


@pytest.fixture
def crm(expunge, workspace, hire):
    hire("kim", "support")
    remember(workspace, ANA)
    settings = ["owner=kim", "instructions=Search the CRM by ID.", "label=our sales records"]
    assert (
        expunge("source", "add", "crm", "--kind", "manual", *(f"--set={each}" for each in settings)).status
        == 0
    )


def statement(request, actor):
    return receipts.document(actor=actor, reference=request.reference)["statement"]


def letter(expunge, request):
    return expunge("request", "letter", request.reference, "--json").json["text"]


def test_its_owner_must_be_on_the_staff(expunge):
    assert (
        "not on this workspace’s staff"
        in expunge("source", "add", "a", "--kind", "manual", "--set", "owner=x").err
    )


def test_it_is_in_the_plan_receipt_and_letter_and_nobody_deletes_before_the_approval(
    crm, submitted, officer, expunge
):
    request = submitted(ANA)
    shown = expunge("request", "show", request.reference, "--json")
    assert (shown.status, list(shown.json["plan"]["doubts"]), request.tasks.exists()) == (3, ["crm"], False)
    decisions.approve(actor=officer, request=request)
    running.wait(request)
    task = request.tasks.get()
    assert (task.kind, task.owner.username, task.description) == ("delete", "kim", "Search the CRM by ID.")
    assert (request.outcome, statement(request, officer)["findings"]) == (
        "partial",
        [{"code": "task_open", "name": task.reference}],
    )
    assert "In our sales records: Our tools cannot reach it" in letter(expunge, request)

    expunge("task", "close", task.reference, "--reference", "CRM-1")
    assert (statement(request, officer)["on_word"], statement(request, officer)["outcome"]) == (
        True,
        "partial",
    )
    assert "rests on the word of others" in letter(expunge, request)
    assert expunge("report", "--json").json["total"]["on_word"] == 1


@pytest.mark.usefixtures("no_worker")
def test_a_task_that_is_closed_while_the_erasure_runs_counts(crm, submitted, support, officer):
    request = submitted(ANA)
    decisions.approve(actor=officer, request=request)
    manual_tasks.close(actor=support, task=request.tasks.get(), vendor_reference="CRM-1")
    running.wait(request)
    assert (request.erasure.results.get(name="crm").result, request.erasure.receipts.count()) == (
        "attested",
        1,
    )


def test_cancelling_its_task_attests_nothing(crm, erased, expunge, officer):
    request = erased(ANA)
    assert expunge("task", "cancel", request.tasks.get().reference, "--json").json["state"] == "cancelled"
    now = statement(request, officer)
    assert (now["sources"][1]["result"], now["on_word"], now["findings"]) == ("unsupported", False, [])


def test_any_open_task_to_delete_prevents_complete_until_it_is_cancelled(
    submitted, support, officer, expunge
):
    request = submitted(ANA)
    task = manual_tasks.add(actor=support, request=request, kind="delete", description="Ask the supplier.")
    decisions.approve(actor=officer, request=request)
    running.wait(request)
    assert (request.outcome, "not finished yet" in letter(expunge, request)) == ("partial", True)
    manual_tasks.cancel(actor=support, task=task)
    request.refresh_from_db()
    assert (request.outcome, statement(request, officer)["outcome"]) == ("complete", "complete")
    manual_tasks.add(actor=support, request=request, kind="delete", description="And the other one.")
    assert (request.outcome, request.erasure.receipts.count()) == ("partial", 3)


def test_a_task_is_reassigned_and_re_dated(crm, erased, expunge, workspace):
    task, day = erased(ANA).tasks.get().reference, workspace.today() + timedelta(days=3)
    changed = expunge("task", "change", task, "--owner", "sam", "--due", day, "--json").json
    assert (changed["owner"], changed["due"]) == ("sam", str(day))
    assert expunge("task", "change", task, "--due", "2020-01-01").status == 1


def test_its_file_goes_into_the_package(crm, submitted, expunge, officer, tmp_path, travel):
    request, file = submitted(ANA, kind="access"), tmp_path / "Zoë’s orders.csv"
    file.write_bytes(b"order,\xff-invented\r\n")
    task = request.tasks.get(kind="supply").reference
    assert (expunge("task", "attach", task, file).status, expunge("task", "close", task).status) == (0, 0)
    assert "orders" not in str(sql("SELECT * FROM desk_attachment"))
    assert (
        expunge("request", "approve", request.reference, "--as", "olga", "--wait", "--json").json["outcome"]
        == "complete"
    )
    expunge("request", "package", request.reference, "--output", tmp_path / "copy.zip")
    with ZipFile(tmp_path / "copy.zip") as package:
        [entry] = (
            each for each in json.loads(package.read("manifest.json"))["files"] if each.get("source") == "crm"
        )
        assert package.read(entry["path"]) == file.read_bytes()
    travel(days=60)
    attachments.expire()
    assert not Attachment.objects.exists()


def test_a_package_without_its_file_is_partial_and_takes_none_later(
    crm, submitted, expunge, officer, tmp_path
):
    request = submitted(ANA, kind="access")
    assert (
        expunge("request", "approve", request.reference, "--as", "olga", "--wait", "--json").json["outcome"]
        == "partial"
    )
    (tmp_path / "late").write_text("x")
    assert (
        "approved without" in expunge("task", "attach", request.tasks.get().reference, tmp_path / "late").err
    )


def test_no_kind_of_its_data_is_said_to_have_been_read_back(crm, erased):
    row = erased(ANA).erasure.results.get(name="crm")
    assert (row.kinds, row.read_back_at) == ({}, None)


@pytest.mark.parametrize("before", [True, False])
def test_a_hold_stops_its_task_until_the_release(crm, erased, expunge, before):
    def hold():
        return expunge("hold", "place", ANA, "--source", "crm", "--reason", "Claim", "--json").json[
            "reference"
        ]

    placed = before and hold()
    request = erased(ANA)
    placed, task = placed or hold(), request.tasks.get().reference
    assert placed in expunge("task", "show", task).out
    assert ("under a legal hold" in letter(expunge, request)) == before
    assert expunge("task", "close", task, "--reference", "CASE-1").status == 1
    expunge("hold", "release", placed)
    assert expunge("task", "close", task, "--reference", "CASE-1").status == 0
    assert not any(words in letter(expunge, request) for words in ("legal hold", "that we searched"))


def test_cancelling_the_request_cancels_its_task(crm, submitted, support):
    request = submitted(ANA, kind="access")
    decisions.cancel(actor=support, request=request)
    assert request.tasks.get().state == "cancelled"


def test_the_built_in_store_is_left_out_of_a_letter_while_it_is_unused(expunge, erased, workspace):
    expunge("source", "add", "crm", "--kind", "manual")
    request = erased(ANA)
    assert "memory store" not in letter(expunge, request)
    remember(workspace, "user:ben")
    assert "memory store" in letter(expunge, request)
