import re
from datetime import datetime

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from console.accounts import keys
from console.audit.models import Head
from console.desk import monitoring
from console.erasure import api_deletes, holds
from console.erasure import tasks as erasure_tasks
from console.erasure.models import Erasure
from console.upkeep import retention, tasks
from console.upkeep.models import RetentionRule
from memory.sources.base import SourceError
from memory.sources.kinds.builtin import Builtin
from tests.support import logged, remember
from tests.upkeep.test_retention import ago, paths, turn_on
from tests.web.answers import errors

LIST = "/policies/retention/"
TERMS = {"kind": "memory", "source": "builtin", "days": 30}


@pytest.fixture
def olga(signed_in, officer, workspace):
    remember(workspace, "user:a", updated_at=ago(40))
    return signed_in(officer)


def confirm(client, preview):
    shown = re.search(r'name="shown" value="(.+?)"', preview.text)[1]
    return client.post(preview.request["PATH_INFO"], {"shown": shown}, follow=True)


def test_a_rule_is_saved_off_previewed_and_turned_on(olga, workspace, officer):
    remember(workspace, "user:b", updated_at=ago(40))
    holds.place(actor=officer, identifier="user:b", reason="A dispute")
    preview = olga.post(f"{LIST}new/", TERMS, follow=True)
    assert "Turn on and delete 1 file" in preview.text
    assert "A legal hold: 1 file." in preview.text
    assert "user:" not in preview.text
    assert not RetentionRule.objects.get().enabled
    confirm(olga, preview)
    assert RetentionRule.objects.get(enabled=True).enabled_by == "staff:olga"


def test_a_rule_changed_since_its_preview_stays_off(olga, officer):
    preview = olga.post(f"{LIST}new/", TERMS, follow=True)
    retention.save(actor=officer, reference=RetentionRule.objects.get().reference, **TERMS | {"days": 1})
    assert errors(confirm(olga, preview)) == {"__all__": "rule_changed"}
    assert not RetentionRule.objects.get().enabled


def test_a_rule_that_cannot_be_previewed_stays_off(olga, monkeypatch):
    def down(*_):
        raise SourceError("It is down.")

    preview = olga.post(f"{LIST}new/", TERMS, follow=True)
    monkeypatch.setattr(Builtin, "find_all", down)
    assert errors(confirm(olga, preview)) == {"__all__": "unknown"}
    assert not RetentionRule.objects.get().enabled


@pytest.mark.parametrize(("days", "stays_on"), [(30, True), (29, False)])
def test_a_change_turns_a_rule_off(olga, officer, days, stays_on):
    olga.post(f"{LIST}{turn_on(officer).reference}/change/", TERMS | {"days": days})
    assert RetentionRule.objects.get(days=days).enabled == stays_on


@pytest.mark.parametrize(
    ("fields", "wrong"), [({"days": 0}, "days"), ({"days": "x"}, "days"), ({}, "__all__")]
)
def test_the_form_says_what_is_wrong(olga, officer, fields, wrong):
    turn_on(officer, days=90)
    assert list(errors(olga.post(f"{LIST}new/", TERMS | fields))) == [wrong]
    assert RetentionRule.objects.get().days == 90


def test_the_list_says_which_of_two_rules_applies(olga, officer):
    turn_on(officer), turn_on(officer, days=365, environment="production")
    assert olga.get(LIST).text.count("leaves that data to it") == 1


def test_a_runs_receipt_is_linked_and_outlives_its_rule(olga, officer, auditor, signed_in):
    rule, reader = turn_on(officer), signed_in(auditor)
    tasks.apply_retention()
    link = re.search(r'href="(/receipts/E-.+?)"', reader.get(LIST).text)[1]
    olga.post(f"{LIST}{rule.reference}/off/")
    assert not RetentionRule.objects.get().enabled
    assert link in olga.post(f"{LIST}{rule.reference}/remove/", follow=True).text
    text = reader.get(link).text
    assert all(part in text for part in (rule.reference, "Rule turned on by", "older than the rule allowed"))
    assert rule.reference in reader.get("/audit/").text


def test_an_api_receipt_says_why_nobody_approved(olga, operator):
    key = keys.authenticate(keys.add(actor=operator, name="app", scopes=["erase"]))
    text = olga.get(f"/receipts/{api_deletes.memory(actor=key, owner='user:a').reference}/").text
    assert "needs no second person" in text
    assert "Only what the call named" in text


RUN = f"{LIST}run/"


def agreed(page):
    return {name: re.findall(f'name="{name}" value="(.+?)"', page.text) for name in ("shown", "rule")}


def test_run_now_asks_first_and_leaves_the_deleting_to_a_worker(olga, officer, workspace, no_worker):
    remember(workspace, "user:b", "held.md", updated_at=ago(40))
    remember(workspace, "user:a", "new.md")
    holds.place(actor=officer, identifier="user:b", reason="A dispute")
    turn_on(officer)
    asked = olga.get(RUN)
    assert ("Delete 1 file</button>" in asked.text, "A legal hold: 1 file." in asked.text) == (True, True)
    assert not Erasure.objects.exists()
    for _ in range(2):  # A second press joins the run.
        assert "A run has not finished yet" in olga.post(RUN, agreed(asked), follow=True).text
    assert len(paths()) == 3
    assert olga.get(f"{LIST}progress/", headers={"HX-Request": "true"}).status_code == 204
    erasure_tasks.advance(Erasure.objects.get().pk)
    assert paths() == ["held.md", "new.md"]
    assert olga.get(f"{LIST}progress/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"
    assert [entry.actor_name for entry in logged("erasure.begun")] == ["staff:olga"]


def test_run_now_refuses_once_a_rule_that_spared_data_has_gone(olga, officer, workspace):
    remember(workspace, "user:a", "staged.md", environment="staging", updated_at=ago(40))
    sparing = retention.save(actor=officer, kind="memory", days=365, environment="production")
    turn_on(officer)
    asked = olga.get(RUN)
    retention.remove(actor=officer, reference=sparing.reference)
    refused = olga.post(RUN, agreed(asked))
    assert (errors(refused), len(paths())) == ({"__all__": "rule_changed"}, 2)
    assert "Delete 2 files" in refused.text


def test_run_now_offers_no_rule_that_it_could_not_count(olga, officer, monkeypatch):
    def down(*_):
        raise SourceError("It is down.")

    turn_on(officer)
    monkeypatch.setattr(Builtin, "find_all", down)
    asked = olga.get(RUN)
    assert ("It is down." in asked.text, agreed(asked)["rule"]) == (True, [])


def test_the_next_run_is_given_only_if_it_will_happen(olga, officer, settings):
    def next_run():
        return re.search(r'data-label="Next run">(.*?)</td>', olga.get(LIST).text, re.DOTALL)[1]

    retention.save(actor=officer, **TERMS)
    assert strip_tags(next_run()).strip() == "None while it is off"
    turn_on(officer)
    assert "Not scheduled" in next_run()
    for part in monitoring.PARTS:
        monitoring.beat(part)
    shown = datetime.fromisoformat(re.search('datetime="(.+?)"', next_run())[1])
    assert settings.CELERY_BEAT_SCHEDULE["retention"]["schedule"].minute == {shown.minute}
    assert -60 < (shown - timezone.now()).total_seconds() <= 3600
    Head.objects.update(restored_at=timezone.now())
    assert "Paused after a restore" in next_run()
    assert "Rules are paused" in olga.get(RUN).text
