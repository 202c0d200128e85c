import json
from datetime import timedelta

import pytest

from console.audit.models import Entry
from console.desk import removals, tasks
from console.desk.models import ManualTask
from console.desk.requests import manual_tasks, running
from console.erasure import holds, receipts
from memory.errors import Refused
from memory.sources import registry
from memory.sources.base import Doubt, Item, Kind, Limit, Listing, Settings, Source, Why
from memory.sources.kinds.builtin import Builtin
from tests.support import at_once, logged, owner, remember

ANA = "user:ana-invented"
pytestmark = pytest.mark.usefixtures("no_worker")


class Vendor(Source):
    limits = {Kind.CONVERSATIONS: Limit("The vendor has no delete for conversations.", can_delete=False)}
    doubts = ()

    def __init__(self):
        super().__init__("vendor", Settings())
        self.items = [self.item(Kind.FILES), self.item(Kind.CONVERSATIONS)]

    def item(self, kind, environment="production"):
        return Item(kind, ANA, "default", environment, f"{kind}-{environment}", "handle")

    def check(self):
        pass

    def find(self, subject):
        return Listing([item for item in self.items if item.owner in subject.ids], self.doubts)

    def inventory(self):
        return self.items

    def read(self, item):
        return b"[]"

    def delete(self, items):
        self.items = [item for item in self.items if item not in items]
        return len(items)


@pytest.fixture
def vendor(workspace, monkeypatch):
    source = Vendor()
    monkeypatch.setattr(registry, "connected", lambda workspace: [Builtin(workspace), source])
    owner(workspace, ANA, "anon:ana-7")
    remember(workspace, ANA)
    return source


@pytest.fixture
def task(vendor, erased):
    return erased(ANA).tasks.get()


def close(expunge, task):
    ran = expunge("task", "close", task.reference, "--reference", "CASE-77", "--as", "sam", "--json")
    assert ran.status == 0, ran.err
    return ran.json


def test_an_unsupported_source_raises_one_task_however_often_the_request_is_closed(task, expunge):
    request = task.request
    request.state = "running"
    request.save()
    at_once(*[lambda: running.advance(ManualTask.objects.get().request)] * 2)
    [row] = expunge("task", "list", "--json").json["tasks"]
    assert (row["kind"], row["source"], row["owner"]) == ("delete", "vendor", "sam")
    assert len(logged("task.added")) == 1


def test_a_complete_erasure_raises_none(erased):
    assert not erased(ANA).tasks.exists()


def test_closing_attests_in_a_further_receipt_and_the_first_stays_valid(task, expunge, officer, tmp_path):
    reference, files = task.request.reference, [tmp_path / "first.json", tmp_path / "second.json"]
    expunge("receipt", reference, "--output", files[0])
    assert "Give a reference" in expunge("task", "close", task.reference, "--reference", " ").err
    assert "leave the person’s ID" in expunge("task", "close", task.reference, "--reference", ANA).err
    assert close(expunge, task)["attested"]
    expunge("receipt", reference, "--output", files[1])
    key = expunge("audit", "key", "--json").json["key"]
    assert [expunge("verify", file, "--key", key).status for file in files] == [0, 0]
    first, second = (json.loads(file.read_text())["statement"] for file in files)
    assert [source["result"] for source in first["sources"]] == ["verified", "unsupported"]
    assert [source["result"] for source in second["sources"]] == ["verified", "attested"]
    assert second["sources"][1]["kinds"] == {"files": "verified", "conversations": "attested"}
    assert "Attested by sam" in second["sources"][1]["notes"][-1]
    assert second["outcome"] == "partial"
    assert "CASE-77" not in files[1].read_text() + "".join(Entry.objects.values_list("leaf", flat=True))


def test_two_people_closing_at_once_attest_once(task, support, officer):
    def by(actor):
        found = manual_tasks.get(actor=actor, reference=task.reference)
        return lambda: manual_tasks.close(actor=actor, task=found, vendor_reference="CASE-77")

    assert {type(each) for each in at_once(by(support), by(officer))} == {bool, Refused}
    assert len(logged("receipt.issued")) == 2


@pytest.mark.parametrize("kind", [Kind.FILES, Kind.CONVERSATIONS])
def test_attesting_does_not_cover_what_a_hold_kept(vendor, erased, officer, expunge, kind):
    vendor.items.append(vendor.item(kind, "staging"))
    holds.place(actor=officer, identifier=ANA, reason="A dispute", environment="staging")
    request = erased(ANA)
    close(expunge, request.tasks.get())
    source = receipts.document(actor=officer, reference=request.reference)["statement"]["sources"][1]
    assert (source["result"], source["kinds"][kind]) == ("retained", "retained")


def test_attesting_leaves_a_failure_as_it_is(vendor, erased, expunge):
    vendor.delete = lambda items: 0
    request = erased(ANA)
    expunge("request", "close", request.reference, "--wait")
    flags = ["--kind", "delete", "--source", "vendor", "--description", "Ask them"]
    assert expunge("task", "add", request.reference, *flags).status == 0
    close(expunge, request.tasks.get())
    row = request.erasure.results.get(name="vendor")
    assert (row.result, row.kinds) == ("failed", {"files": "failed", "conversations": "attested"})


def test_doubtful_items_end_attested_never_verified(vendor, erased, expunge):
    vendor.items, vendor.doubts = [], [Doubt(Why.UNRECOGNISED, "export.bin")]
    request = erased(ANA)
    close(expunge, request.tasks.get())
    assert request.erasure.results.get(name="vendor").result == "attested"


def test_the_ids_are_kept_and_shown_until_the_task_closes(task, expunge, travel, signed_in, support, auditor):
    travel(days=40)
    tasks.recheck()
    address = f"/requests/tasks/{task.reference}/"
    assert "anon:ana-7" in signed_in(support).get(address).text
    assert ANA in expunge("task", "show", task.reference, "--json").json["ids"]
    assert len(logged("task.viewed")) == 2
    queue = signed_in(auditor).get("/?late=overdue").text
    assert (task.reference in queue, ", overdue" in queue, ANA in queue) == (True, True, False)

    done = signed_in(support).post(address, {"vendor_reference": "CASE-77"}, follow=True)
    assert "new receipt" in done.text
    assert ANA not in signed_in(support).get(address).text
    assert task.reference not in signed_in(support).get("/").text
    travel(days=31)
    tasks.recheck()
    assert ManualTask.objects.get().request.erasure.target is None


def test_a_description_outlasts_the_erasure_only_while_its_task_is_open(
    submitted, expunge, signed_in, support, auditor, workspace
):
    request = submitted(ANA)
    form = {"kind": "tell", "description": "Tell Example Ltd", "owner": "sam", "due": workspace.today()}
    signed_in(support).post(f"/requests/{request.reference}/add-task/", form)
    expunge("request", "approve", request.reference, "--wait")
    assert "Example Ltd" in signed_in(support).get(f"/requests/{request.reference}/").text
    assert "Example Ltd" not in signed_in(auditor).get(f"/requests/{request.reference}/").text
    assert "Example Ltd" not in expunge("task", "list", "--as", "aude", "--json").out
    closed = close(expunge, request.tasks.get())
    assert (closed["description"], closed["attested"], len(logged("receipt.issued"))) == (None, False, 1)


def test_deleting_the_workspace_clears_open_tasks_too(submitted, operator):
    manual_tasks.add(actor=operator, request=submitted(ANA), kind="other", description="Ring Ana")
    removals.delete_workspace(actor=operator)
    assert ManualTask.objects.get().description is None


def test_a_bad_task_is_refused_with_its_cause(submitted, expunge, auditor, workspace):
    reference = submitted(ANA).reference
    for flags, cause in [
        (["--description", " "], "Say what"),
        (["--source", "builtin"], "names no source"),
        (["--kind", "delete", "--source", "nowhere"], "one of: builtin"),
        (["--owner", "aude"], "not an active"),
        (["--due", workspace.today() - timedelta(days=1)], "today or later"),
    ]:
        assert cause in expunge("task", "add", reference, "--description", "Ring", *flags).err
    assert not ManualTask.objects.exists()
