import re

import pytest
from django.db import connection
from django.utils.html import strip_tags

from console.accounts import keys
from console.accounts.models import Membership, Staff
from console.upkeep import retention
from tests.support import logged
from tests.upkeep.test_retention import turn_on

PAGE = "/policies/data-handling/"


@pytest.fixture
def row(signed_in, auditor):
    """The lines of a row's period, and the text of all of it."""
    client = signed_in(auditor)

    def row(name):
        html = re.search(f"<td><b>{name}</b>.*?</tr>", client.get(PAGE).text, re.DOTALL)[0]
        return re.findall("<div>(.*?)</div>", html.split("<td")[3]), strip_tags(html)

    return row


def test_only_a_rule_that_is_on_sets_a_period(row, officer):
    retention.save(actor=officer, kind="memory", days=7)
    turn_on(officer, "conversations", 45, environment="staging")
    assert row("Memory")[0] == ["not set"]
    staging, rest = row("Conversations")[0]
    assert (staging[:7], rest) == ("45 days", "Everywhere else: not set")
    turn_on(officer, "conversations", 10)
    assert row("Conversations")[0][-1] == "Where rules overlap, that for the narrower place applies"
    assert len(logged("policy.viewed")) == 3


def test_the_default_for_backups_is_not_passed_off_as_a_choice(row, settings):
    assert row("Backups")[0] == ["not set"]
    assert "only the default" in row("Ledger")[1]
    settings.BACKUP_DAYS, settings.BACKUP_DAYS_SET = 14, True
    assert row("Backups")[0] == row("Ledger")[0] == ["14 days"]


def test_readers_are_the_active_staff_and_keys_of_this_workspace(row, operator, support, hire, elsewhere):
    hire("outsider", "officer", elsewhere)
    Membership.objects.filter(staff=hire("gone", "officer").staff_id).update(active=False)
    for name, scope in [("agent", "store"), ("former", "store"), ("monitor", "audit")]:
        keys.add(actor=operator, name=name, scopes=[scope])
    keys.revoke(actor=operator, name="former")
    assert "1 staff member (support, officer, admin)1 API key (scope store)" in row("Memory")[1]


def test_only_the_operator_sees_paths_and_hosts(signed_in, admin, settings):
    addresses = [str(settings.KEYS_DIR), str(connection.settings_dict["NAME"])]
    text = signed_in(admin).get(PAGE).text
    assert connection.display_name in text
    assert not any(address in text for address in addresses)
    Staff.objects.update(is_superuser=True)
    text = signed_in(admin).get(PAGE).text
    assert all(address in text for address in addresses)
