"""The log, the history and the letters say what really happened, and doing a thing twice does it once."""

import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from django.utils.html import strip_tags

from console.accounts import workspaces
from console.desk.models import ErasureRequest
from console.desk.requests import clock, decisions, intake
from console.erasure import api_deletes
from console.upkeep import cleanup_sites
from memory.cleanup import operations
from memory.errors import Problem
from tests.support import converse, logged, opened_form, owner, remember


@pytest.fixture
def history(signed_in, auditor):
    return lambda identifier: signed_in(auditor).post("/audit/history/", {"identifier": identifier}).text


@pytest.fixture
def log(signed_in, auditor):
    return lambda **query: signed_in(auditor).get("/audit/", query).text.partition("<tbody")[2]


@pytest.fixture
def rule(expunge):
    return lambda: expunge("retention", "set", "--kind", "memory", "--days", 30, "--confirm", "--json").json[
        "reference"
    ]


@pytest.mark.parametrize("how", ["export", "request", "api"])
def test_what_is_done_to_a_conversation_is_in_its_owners_history(
    workspace, expunge, erased, operator, history, tmp_path, how
):
    converse(workspace, "user:a", "c-1")
    converse(workspace, "user:b", "c-2")
    if how == "export":
        expunge("export", "conv:c-1", "--output", tmp_path / "out")
    elif how == "request":
        erased("conv:c-1")
    else:
        api_deletes.everything_of(actor=operator, owner="conv:c-1")
    assert history("user:a").count("<tr") > history("user:b").count("<tr")


def test_a_rules_deletes_are_in_the_history_and_under_its_reference(workspace, expunge, rule, history, log):
    remember(workspace, "user:a", updated_at=timezone.now() - timedelta(days=40))
    reference = rule()
    expunge("retention", "run", "--confirm")
    assert history("user:a").count("<tr") > history("user:b").count("<tr")
    assert "reads and writes as it works is not logged" in history("user:a")
    assert log(reference=reference.lower()).count("<tr") >= 2
    assert "nothing" not in log(reference=reference)


def test_data_handling_says_what_a_folder_holds_and_who_reads_it(expunge, signed_in, auditor, tmp_path):
    expunge("source", "add", "invented-disk", "--kind", "folder", "--set", f"path={tmp_path}")
    rows = signed_in(auditor).get("/policies/data-handling/inventory/").text.split("<tr")
    [row] = (
        each
        for each in rows
        if "invented-disk" in each and ("Whole transcripts" in each or "Notes that agents" in each)
    )
    assert ("Notes that agents" in row, "API key" in row) == (True, False)


def test_a_restore_is_not_logged_as_no_entries(workspace, officer, signed_in, log):
    notes = remember(workspace, "user:a", content="- One\n- Two\n")
    site = cleanup_sites.find(actor=officer, source="builtin", key=str(notes.scope_id))
    operations.apply(site=site, plan=operations.trim(site=site, refs=["MEMORY.md#0"]))
    client, place = signed_in(officer), f"/health/builtin/{notes.scope_id}/"
    client.post(f"{place}purpose/", {"purpose": "data_quality"})
    stamp = re.search(r'name="stamp" value="([^"]+)"', client.get(f"{place}backups/").text)[1]
    digest = re.search(
        r'name="digest" value="(\w+)"', client.post(f"{place}backups/", {"stamp": stamp}).text
    )[1]
    assert (
        "Restored 1 entry"
        in client.post(f"{place}backups/", {"stamp": stamp, "digest": digest}, follow=True).text
    )
    assert not re.search(r"Entries\W+0\b", strip_tags(log()))


def test_an_officers_own_access_request_is_logged_as_that(workspace, submitted, expunge, officer):
    expunge("staff", "set", "olga", "--own-id", "user:olga")
    expunge("request", "approve", submitted("user:olga", kind="access").reference, "--as", "olga")
    assert logged("action.refused")[-1].details["reason"] == "data_subject"


def test_a_letter_that_was_sent_keeps_its_text(submitted, officer, expunge, signed_in):
    request = submitted("user:a")

    def letter(*flags):
        return expunge(
            "request", "letter", request.reference, "--kind", "acknowledgement", "--json", *flags
        ).json

    sent = letter()["text"]
    expunge("request", "acknowledge", request.reference)
    expunge("request", "extend", request.reference, "--reason", "complex")
    assert letter()["text"] == sent != letter("--current")["text"]
    decisions.approve(actor=officer, request=request)
    assert letter()["text"] == sent
    assert "letters/acknowledgement/" in signed_in(officer).get(f"/requests/{request.reference}/").text


def test_an_extension_notice_is_sent_only_once_someone_says_so(submitted, officer, signed_in, workspace):
    request, olga = submitted("user:a"), signed_in(officer)
    page, first = f"/requests/{request.reference}/", request.due
    notice = olga.post(
        f"{page}extend/", opened_form(olga, f"{page}extend/") | {"reason": "complex"}, follow=True
    ).text
    request.refresh_from_db()
    assert ("Recorded as sent" in notice, "We should have" in notice, request.due) == (False, False, first)
    olga.post(f"{page}notified/", {"sent_on": workspace.today()})
    request.refresh_from_db()
    assert request.due == clock.Clock(request).longest
    assert "Sent on" in olga.get(f"{page}letters/extension/").text


def test_an_old_settings_tab_saves_only_what_was_edited_in_it(workspace, operator, admin, signed_in):
    workspaces.configure(actor=operator, self_approval=True)
    ada = signed_in(admin)
    tab = opened_form(ada, "/settings/workspace/") | {"time_zone": "UTC"}
    workspaces.configure(actor=operator, self_approval=False, contact="privacy@example.org")
    ada.post("/settings/workspace/", tab | {"organisation": "Invented Ltd"})
    workspace.refresh_from_db()
    assert (workspace.self_approval, workspace.contact, workspace.organisation) == (
        False,
        "privacy@example.org",
        "Invented Ltd",
    )


def test_reloading_does_not_reset_a_password_again(admin, officer, signed_in, workspace, log):
    ada, page = (
        signed_in(admin),
        f"/settings/staff/{workspace.membership_set.get(staff=officer.staff_id).pk}/",
    )
    form = opened_form(ada, f"{page}password/")
    password = re.search(r'class="secret">([^<]+)', ada.post(f"{page}password/", form).text)[1]
    assert ada.post(f"{page}password/", form).url == page
    assert Client().login(username="olga", password=password)
    assert "Password changed" not in log()


def test_a_double_click_on_approving_several_says_that_both_are_approved(
    workspace, submitted, officer, signed_in
):
    requests = [submitted(remember(workspace, name) and name) for name in ("user:a", "user:b")]
    plans = [
        f"{each.reference}:{decisions.review(actor=officer, request=each).draft.digest}" for each in requests
    ]
    for _ in range(2):
        page = signed_in(officer).post(
            "/requests/approve/together/", {"plan": plans, "confirmation": "approve 2"}, follow=True
        )
        assert "2 of 2" in page.text
    assert len(logged("request.approved")) == 2


def test_a_request_that_is_refused_is_not_opened(workspace, support):
    channel = owner(workspace, "slack:T/C")
    with pytest.raises(Problem):
        intake.open_request(actor=support, ids=[channel.key, "user:a"], verified="login")
    assert not ErasureRequest.objects.exists()
