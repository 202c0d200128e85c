import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from console.desk import tasks
from console.desk.models import ErasureRequest, RequestId
from console.desk.requests import decisions, queries, running
from console.erasure import holds
from console.erasure import tasks as ledger_tasks
from console.erasure.models import Erasure, Hold
from memory.errors import Refused
from memory.models import MemoryFile
from tests.serving import command
from tests.support import back_up, converse, held, logged, remember

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _people(workspace):
    for name in ("a", "b"):
        remember(workspace, f"user:{name}")
        converse(workspace, f"user:{name}", f"c-{name}")
        remember(workspace, f"conv:c-{name}")


def test_an_erasure_is_checked_after_1_7_and_30_days_and_then_its_ids_are_dropped(erased, travel):
    erased("user:a")
    checks = []
    for _ in range(35):
        travel(days=1)
        tasks.recheck()
        checks.append(len(logged("erasure.rechecked")))
    assert [checks.index(count) + 1 for count in (1, 2, 3)] == [1, 7, 30]
    assert (checks[-1], Erasure.objects.get().target) == (3, None)


@pytest.mark.parametrize("where", ["user:a", "conv:c-a"])
def test_data_that_is_back_goes_to_a_person(expunge, workspace, erased, support, officer, where):
    reference = erased("user:a").reference
    remember(workspace, where)
    assert expunge("recheck", "--json").json["returned"] == [], "not due yet"
    for _ in range(2):
        ran = expunge("recheck", "--all", "--json")
        assert (ran.status, ran.json["returned"]) == (3, [reference])
    flagged = ErasureRequest.objects.get(closed_at=None)
    assert (flagged.cause, flagged.follows.reference, held(workspace, where)) == (
        "returned",
        reference,
        (1, 0),
    )

    decisions.submit(actor=support, request=flagged)
    decisions.approve(actor=officer, request=flagged)
    assert (held(workspace, where), expunge("recheck", "--all").status) == ((0, 0), 0)


def test_an_untouched_template_is_not_data_that_came_back(expunge, workspace, erased):
    erased("user:a")
    remember(workspace, "user:a", is_template=True)
    assert expunge("recheck", "--all", "--json").json["returned"] == []


def test_new_data_that_a_person_let_stay_is_not_raised_again(expunge, workspace, erased, support):
    erased("user:a")
    remember(workspace, "user:a")
    [raised] = expunge("recheck", "--all", "--json").json["raised"]
    decisions.cancel(actor=support, request=queries.get(actor=support, reference=raised))
    assert expunge("recheck", "--all").status == 0
    assert not RequestId.objects.exclude(value=None).exists()
    remember(workspace, "user:a", "later.md", updated_at=LONG_AGO)
    assert expunge("recheck", "--all").status == 3


@pytest.mark.parametrize("backed_up", ["before the request", "before approval", "after approval"])
@pytest.mark.usefixtures("no_worker")
def test_replay_erases_the_person_again_and_nobody_else(
    expunge, workspace, submitted, officer, backed_up, tmp_path
):
    key = expunge("audit", "key").out.strip()
    moments = {"before the request": back_up()}
    request = submitted("user:a")
    moments["before approval"] = back_up()
    decisions.approve(actor=officer, request=request)
    moments["after approval"] = back_up()
    running.wait(request)

    for _ in range(2):
        moments[backed_up]()
        dry = expunge("replay", "--json")
        assert "restored from a backup" in dry.err
        assert (dry.json["erasures"], held(workspace, "user:a")) == ([request.reference], (2, 1))
        assert expunge("replay", "--confirm").status == 0
        assert (held(workspace, "user:a"), held(workspace, "user:b")) == ((0, 0), (2, 1))

    shown = expunge("request", "show", request.reference, "--json")
    assert (shown.json["state"], shown.json["outcome"], shown.err) == ("completed", "complete", "")
    assert expunge("replay", "--json").json["erasures"] == []
    expunge("receipt", request.reference, "--output", tmp_path / "receipt")
    assert json.loads((tmp_path / "receipt").read_text())["statement"]["replayed"] is True
    assert expunge("verify", tmp_path / "receipt", "--key", key).status == 0


def test_replay_leaves_what_the_original_run_did_not_delete(expunge, workspace, erased):
    restore = back_up()
    reference = erased("user:a").reference
    restore()
    remember(workspace, "user:a", "written-since.md")
    assert expunge("replay", "--confirm").status == 3
    assert held(workspace, "user:a") == (1, 0)
    assert expunge("request", "show", reference, "--json").json["state"] == "needs_attention"


def test_replay_leaves_a_backdated_file_with_the_same_name(expunge, workspace, erased):
    restore = back_up()
    erased("user:a")
    restore()
    MemoryFile.objects.filter(scope__owner__member__external_ids__value="user:a").delete()
    remember(workspace, "user:a", content="New", updated_at=LONG_AGO)
    assert (expunge("replay", "--confirm").status, held(workspace, "user:a")) == (3, (1, 0))


@pytest.mark.parametrize("lost", [slice(None), slice(1), slice(1, 2)])
def test_a_ledger_with_gaps_is_not_taken_for_a_whole_one(expunge, erased, settings, lost):
    restore = back_up()
    erased("user:a"), erased("user:b")
    restore()
    for file in sorted(Path(settings.RECORDS_DIR).glob("ledger/*/*"))[lost]:
        file.unlink()
    assert "not whole" in expunge("replay", "--confirm").err
    assert expunge("replay", "--confirm", "--accept-lost").status == 0


def test_replay_names_the_workspaces_that_still_wait(expunge, elsewhere):
    restore = back_up()
    expunge("hold", "place", "user:a", "--reason", "Claim", "--workspace", "elsewhere")
    restore()
    ran = expunge("replay", "--confirm", "--json")
    assert (ran.status, ran.json["other_workspaces"]) == (3, ["elsewhere"])


def test_nothing_is_deleted_until_the_holds_are_back(expunge, workspace, submitted, officer):
    request = submitted("user:b")
    restore = back_up()
    reference = holds.place(actor=officer, identifier="user:b", reason="Claim").reference
    restore()
    with pytest.raises(Refused, match="replay"):
        decisions.approve(actor=officer, request=request)
    assert expunge("replay", "--confirm", "--json").json["holds"] == [reference]
    decisions.approve(actor=officer, request=request)
    assert held(workspace, "user:b") == (2, 1)


def test_replay_repeats_a_release_and_the_erasure_that_followed(expunge, workspace, erased, officer):
    placed = holds.place(actor=officer, identifier="user:a", reason="Claim")
    restore = back_up()
    erased("user:a")
    [raised] = expunge("hold", "release", placed.reference, "--json").json["requests"]
    decisions.approve(actor=officer, request=queries.get(actor=officer, reference=raised))
    restore()
    assert expunge("replay", "--confirm").status == 0
    assert (held(workspace, "user:a"), Hold.objects.get().released_by) == ((0, 0), "operator")
    assert not ErasureRequest.objects.filter(closed_at=None).exists()


def test_the_ledger_is_encrypted_and_lasts_as_long_as_backups(erased, settings, travel):
    erased("user:a")
    [file] = Path(settings.RECORDS_DIR).glob("ledger/*/*")
    assert "user:a" not in file.read_text()
    travel(days=settings.BACKUP_DAYS - 1)
    ledger_tasks.tend_ledger()
    assert file.exists()
    travel(days=2)
    ledger_tasks.tend_ledger()
    assert not file.exists()


def test_a_copied_database_file_put_back_and_replayed(tmp_path):
    def run(*arguments):
        return json.loads(command(tmp_path / "data", *arguments, "--json").stdout)

    talks = [
        {"owner_key": name, "messages": [{"role": "user", "content": name}]} for name in ("user:a", "user:b")
    ]
    (tmp_path / "talks.json").write_text(json.dumps(talks))
    run("import", tmp_path / "talks.json")
    run("staff", "add", "olga", "--role", "officer")
    shutil.copy(tmp_path / "data/expunge.sqlite3", tmp_path / "copy")
    run(
        "request",
        "approve",
        run("request", "open", "user:a", "--verified", "login")["reference"],
        "--as",
        "olga",
        "--wait",
    )
    shutil.copy(tmp_path / "copy", tmp_path / "data/expunge.sqlite3")
    assert run("replay", "--confirm")["restored"] is True
    assert [run("lookup", name)["sources"][0]["conversations"] for name in ("user:a", "user:b")] == [0, 1]
