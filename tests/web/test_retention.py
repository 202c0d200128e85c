import re

import pytest

from console.accounts import keys
from console.erasure import api_deletes, holds
from console.upkeep import retention, tasks
from console.upkeep.models import RetentionRule
from memory.sources.base import SourceError
from memory.sources.kinds.builtin import Builtin
from tests.support import remember
from tests.upkeep.test_retention import ago, turn_on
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
