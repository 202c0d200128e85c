import json
from datetime import timedelta

import pytest
from django.conf import settings
from django.utils import timezone

from console.accounts import access
from console.erasure import direct, holds, receipts
from console.erasure.models import Erasure
from console.upkeep import retention, tasks
from console.upkeep.models import RetentionRule
from memory.models import Conversation, MemoryFile, Workspace
from memory.sources import registry
from memory.sources.base import SourceError
from memory.sources.kinds.builtin import Builtin
from tests.support import at_once, back_up, converse, held, logged, remember


def ago(days, **more):
    return timezone.now() - timedelta(days=days, **more)


def turn_on(actor, kind="memory", days=30, **place):
    rule = retention.propose(actor=actor, kind=kind, days=days, **place)
    return retention.confirm(actor=actor, seen=retention.preview(actor=actor, rule=rule))


def paths():
    return sorted(MemoryFile.objects.values_list("path", flat=True))


@pytest.fixture
def old(workspace):
    return remember(workspace, "user:a", "old.md", updated_at=ago(40))


@pytest.fixture
def run(expunge):
    def run():
        ran = expunge("retention", "run", "--confirm", "--json")
        return ran.status, *ran.json["rules"]

    return run


SET = ("retention", "set", "--kind", "memory", "--days")


def test_nothing_goes_without_a_rule_that_is_on(old, officer, run):
    retention.save(actor=officer, kind="memory", days=1)
    tasks.apply_retention()
    assert (run(), paths()) == ((0,), ["old.md"])


def test_set_only_previews_until_it_is_confirmed(old, expunge):
    ran = expunge(*SET, 30)
    assert "1 file would be deleted now" in ran.out
    assert "user:a" not in ran.out
    assert not RetentionRule.objects.exists()
    reference = expunge(*SET, 30, "--confirm", "--json").json["reference"]
    expunge(*SET, 5)
    [rule] = expunge("retention", "list", "--json").json["rules"]
    assert (rule["days"], rule["enabled"], rule["enabled_by"]) == (30, True, "operator")
    assert expunge(*SET, 35, "--confirm", "--json").json["reference"] == reference
    assert expunge("retention", "run", "--json").json["rules"][0]["due"] == 1
    assert "1 file would be" in expunge("retention", "run").out
    assert paths() == ["old.md"]
    assert "is off" in expunge("retention", "off", reference.lower()).out
    assert " off " in expunge("retention", "list").out
    assert expunge("retention", "remove", reference).status == 0
    assert [entry.details["rule"] for entry in logged("retention.changed")] == [reference] * 4


@pytest.mark.parametrize(
    "more", [[0], [36501], [10**30], [5, "--source", "x"], [5, "--project", " "], [5, "--as", "sam"]]
)
def test_a_bad_rule_or_role_is_refused(expunge, support, more):
    assert expunge(*SET, *more, "--confirm").status == 1
    assert not RetentionRule.objects.exists()


def test_the_longest_period_works(old, officer, run):
    turn_on(officer, days=36500)
    assert run()[1]["result"] == "nothing_due"


def test_only_what_is_older_than_the_period_goes(workspace, officer, run, monkeypatch):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    remember(workspace, "user:a", "at.md", updated_at=ago(30))
    remember(workspace, "user:a", "past.md", updated_at=ago(30, microseconds=1))
    turn_on(officer)
    status, rule = run()
    assert (status, rule["deleted"], paths()) == (0, 1, ["at.md"])


def test_other_kinds_places_and_workspaces_are_untouched(old, workspace, elsewhere, officer, run):
    remember(workspace, "user:a", "project.md", project="other", updated_at=ago(40))
    remember(workspace, "user:a", "staging.md", environment="staging", updated_at=ago(40))
    remember(elsewhere, "user:a", "theirs.md", updated_at=ago(40))
    converse(workspace, "user:a", "c-1", updated_at=ago(40))
    turn_on(officer, project="default", environment="production")
    run()
    assert (paths(), Conversation.objects.count()) == (["project.md", "staging.md", "theirs.md"], 1)


def test_a_file_updated_between_listing_and_delete_survives(old, workspace, officer, run, monkeypatch):
    remember(workspace, "user:b", "stale.md", updated_at=ago(40))
    turn_on(officer)
    sort_out = holds.ActiveHolds.__init__
    calls = []

    def write_after_the_runs_listing(*arguments, **options):
        calls.append(sort_out(*arguments, **options))
        if len(calls) == 2:
            MemoryFile.objects.filter(pk=old.pk).update(updated_at=timezone.now(), written_at=timezone.now())

    monkeypatch.setattr(holds.ActiveHolds, "__init__", write_after_the_runs_listing)
    status, rule = run()
    assert (status, rule["due"], rule["deleted"], paths()) == (0, 2, 1, ["old.md"])


def test_held_data_stays_until_its_release(old, workspace, officer, run):
    remember(workspace, "user:b", "held.md", updated_at=ago(40))
    hold = holds.place(actor=officer, identifier="user:b", reason="A dispute")
    turn_on(officer)
    status, rule = run()
    assert (status, rule["result"], rule["deleted"], rule["kept"]) == (3, "partial", 1, 1)
    assert Erasure.objects.get().results.get().result == "retained"
    assert (run()[1]["result"], Erasure.objects.count(), paths()) == ("retained", 1, ["held.md"])
    holds.release(actor=officer, reference=hold.reference)
    assert (run()[0], paths()) == (0, [])


def test_the_schedule_leaves_a_receipt_that_names_the_rule(old, officer, travel):
    rule = turn_on(officer)
    travel(days=2)
    assert settings.CELERY_BEAT_SCHEDULE["retention"]["task"] == tasks.apply_retention.name
    tasks.apply_retention()
    statement = receipts.document(actor=officer, reference=Erasure.objects.get().reference)["statement"]
    assert (statement["rule"], statement["asked"]["by"]) == (rule.reference, "system")
    [approval] = statement["approvals"]
    assert (approval["by"], approval["at"][:10]) == ("staff:olga", str(rule.enabled_at.date()))
    assert "user:a" not in json.dumps(statement)


def test_two_workers_make_one_run(old, officer):
    turn_on(officer)
    assert at_once(tasks.apply_retention, tasks.apply_retention) == [None, None]
    assert (Erasure.objects.count(), paths()) == (1, [])


def test_an_unfinished_run_is_carried_on(old, officer, run, monkeypatch):
    turn_on(officer)
    with monkeypatch.context() as patch:
        patch.setattr(direct, "advance", lambda erasure, wait: None)
        assert (run()[0], run()[1]["result"]) == (3, "begun")
    assert run()[1]["receipt"] == Erasure.objects.get().reference


def test_a_rule_turned_off_during_the_listing_deletes_nothing(old, officer, monkeypatch):
    rule, draft = turn_on(officer), retention.draft

    def draft_then_turn_off(*arguments):
        found = draft(*arguments)
        retention.turn_off(actor=officer, reference=rule.reference)
        return found

    monkeypatch.setattr(retention, "draft", draft_then_turn_off)
    tasks.apply_retention()
    assert paths() == ["old.md"]


@pytest.mark.parametrize(("fault", "result"), [(SourceError("Down."), "unknown"), (KeyError(), "failed")])
def test_a_failing_rule_does_not_stop_the_next(old, workspace, officer, run, monkeypatch, fault, result):
    converse(workspace, "user:a", "c-1", updated_at=ago(40))
    turn_on(officer), turn_on(officer, "conversations")
    find_all = Builtin.find_all

    def no_files(self, wanted):
        if "files" in wanted.kinds:
            raise fault
        return find_all(self, wanted)

    monkeypatch.setattr(Builtin, "find_all", no_files)
    status, first, second = run()
    assert (status, first["result"], second["result"]) == (3, result, "complete")


def test_a_source_that_is_gone_is_unknown_not_empty(old, officer, run, monkeypatch):
    turn_on(officer)
    monkeypatch.setattr(registry, "connected", lambda workspace: [])
    status, rule = run()
    assert (status, rule["result"]) == (3, "unknown")


def test_a_deleted_workspace_is_skipped(old, workspace, officer):
    turn_on(officer)
    Workspace.objects.update(deleted_at=timezone.now())
    tasks.apply_retention()
    assert paths() == ["old.md"]


def test_a_restore_pauses_one_workspace_until_its_replay(old, elsewhere, officer, expunge, run):
    rule = turn_on(officer)
    remember(elsewhere, "user:a", "theirs.md", updated_at=ago(40))
    turn_on(access.as_operator(elsewhere))
    restore = back_up()
    receipt = run()[1]["receipt"]
    restore()
    tasks.apply_retention()
    rule.refresh_from_db()
    assert (rule.last_result, paths()) == ("paused", ["old.md"])
    assert expunge("retention", "run", "--confirm").status == 1
    assert expunge("replay", "--confirm", "--json").json["erasures"] == [receipt]
    assert paths() == []
    [listed] = expunge("retention", "list", "--json").json["rules"]
    assert (listed["enabled"], listed["enabled_by"]) == (False, None)


def test_a_conversations_memory_is_erased_with_its_member_later(workspace, officer, run, erased):
    converse(workspace, "user:a", "c-1", updated_at=ago(40))
    remember(workspace, "conv:c-1")
    turn_on(officer, "conversations")
    run()
    assert held(workspace, "user:a") == (1, 0)
    erased("user:a")
    assert paths() == []


@pytest.mark.parametrize("on", [True, False])
def test_a_longer_rule_for_a_narrower_place_keeps_its_data(workspace, old, officer, expunge, on):
    remember(workspace, "user:a", "staged.md", environment="staging", updated_at=ago(40))
    longer = turn_on(officer, days=365, environment="production")
    if not on:
        retention.turn_off(actor=officer, reference=longer.reference)
    assert f"Rule {longer.reference}" in expunge(*SET, 30, "--confirm").out
    assert (expunge("retention", "run", "--confirm").status, paths()) == (0, ["old.md"])


def test_a_shorter_rule_for_a_narrower_place_deletes(old, officer, expunge):
    turn_on(officer, days=365)
    turn_on(officer, days=30, environment="production")
    assert (expunge("retention", "run", "--confirm").status, paths()) == (0, [])


@pytest.mark.parametrize("how", ["off", "remove"])
def test_a_run_stops_when_its_rule_does(workspace, old, officer, expunge, monkeypatch, how):
    remember(workspace, "user:a", "older.md", updated_at=ago(50))
    rule, delete = turn_on(officer), Builtin.delete

    def then_stop(source, items):
        (retention.turn_off if how == "off" else retention.remove)(actor=officer, reference=rule.reference)
        return delete(source, items)

    monkeypatch.setattr(Builtin, "batch_size", 1)
    monkeypatch.setattr(Builtin, "delete", then_stop)
    assert (expunge("retention", "run", "--confirm").status, len(paths())) == (3, 1)
    assert Erasure.objects.get().state == "done"
