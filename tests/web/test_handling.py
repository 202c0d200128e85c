import re

import pytest
from django.db import connection
from django.utils.html import strip_tags

from console.accounts import keys
from console.accounts.models import Membership, Staff
from console.upkeep import retention
from memory.models import Workspace
from tests.support import logged, remember
from tests.upkeep.test_retention import turn_on

HANDOUT = "/policies/data-handling/"
PAGE = f"{HANDOUT}inventory/"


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
    for name, scope in [
        ("agent", "store"),
        ("former", "store"),
        ("monitor", "audit"),
        ("helper", "assistant"),
    ]:
        keys.add(actor=operator, name=name, scopes=[scope])
    keys.revoke(actor=operator, name="former")
    assert "1 person (support, officer, admin)1 API key (allowed: store)" in row("Memory")[1]
    assert "1 API key (allowed: assistant)" in row("Access packages")[1]


def test_only_the_operator_sees_paths_and_hosts(signed_in, admin, settings):
    addresses = [str(settings.KEYS_DIR), str(connection.settings_dict["NAME"])]
    text = signed_in(admin).get(PAGE).text
    assert connection.display_name in text
    assert not any(address in text for address in addresses)
    Staff.objects.update(is_superuser=True)
    text = signed_in(admin).get(PAGE).text
    assert all(address in text for address in addresses)


@pytest.fixture
def handout(signed_in, admin):
    """The words that a customer sees, and those for staff."""
    client = signed_in(admin)

    def handout():
        staff, _, customer = client.get(HANDOUT).text.partition("<article")
        return " ".join(strip_tags("<article" + customer).split()), staff

    return handout


def test_a_customer_reads_the_periods_that_really_apply(handout, workspace, officer):
    remember(workspace, "user:a")
    retention.save(actor=officer, kind="conversations", days=7)
    retention.save(actor=officer, kind="memory", days=365, environment="production")
    turn_on(officer, "memory", 30)
    text = handout()[0]
    assert "with our assistants. Deleted" not in text
    assert text.count("set no time limit") == 1
    assert "Deleted 30 days after the last change. No period applies in our “production” systems." in text


def test_what_is_not_set_up_is_for_staff_and_is_not_promised(handout, workspace, settings):
    remember(workspace, "user:a")
    text, staff = handout()
    assert ("how long backups are kept" in staff, "E-mail is not set up" in staff) == (True, True)
    assert not re.search("EXPUNGE|builtin|operator|hash|member|scope|not set|e-mail|/ask/|up to 90", text)
    assert ("A second person" in text, "after 1, 7 and 30 days" in text) == (True, True)

    settings.EMAIL_URL_SET, settings.DEFAULT_FROM_EMAIL = True, "privacy@example.org"
    settings.BACKUP_DAYS, settings.BACKUP_DAYS_SET, settings.REPLY_DAYS = 14, True, 21
    Workspace.objects.update(request_page=True, self_approval=True, organisation="Invented <Ltd>")
    text, staff = handout()
    said = [
        "Invented &lt;Ltd&gt;",
        f"/ask/{workspace.name}/",
        "after 24 hours",
        "up to 14 days",
        "until 21 days",
    ]
    assert [each for each in said if each not in text] == []
    assert ("A second person" in text, "E-mail is not set up" in staff) == (False, False)


def test_a_customer_reads_a_sources_label_and_nothing_of_an_unused_store(handout, expunge, tmp_path):
    values = ["--set", f"path={tmp_path}", "--set", "label=our shop assistant"]
    expunge("source", "add", "invented-disk", "--kind", "folder", *values)
    text = handout()[0]
    assert "Our shop assistant Notes that our assistants make" in text
    assert not re.search("invented-disk|Our store|Your conversations with", text)
