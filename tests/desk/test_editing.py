from datetime import date, timedelta

import pytest

from tests.support import held, logged, opened_form, remember


@pytest.fixture(autouse=True)
def _data(workspace):
    remember(workspace, "user:a")


def test_a_new_law_or_date_gives_a_new_deadline_and_a_log_entry(desk):
    request = desk.open("user:a", "--received", "2026-03-02")
    edited = desk.act("edit", request, "--regime", "lgpd", "--received", "2026-03-01", "--language", "pt")
    assert (edited["due"], edited["language"], edited["state"]) == ("2026-03-16", "pt", "awaiting_approval")
    [entry] = logged("request.edited")
    assert (
        entry.details.items()
        >= {"regime_was": "gdpr", "received_was": "2026-03-02", "due": "2026-03-16"}.items()
    )


def test_an_erasure_that_was_really_for_a_copy_erases_nothing(desk, expunge, workspace):
    request = desk.open("user:a")
    assert desk.act("edit", request, "--kind", "access")["state"] == "open"
    assert expunge("request", "approve", request["reference"], "--as", "oscar").status == 1
    desk.act("submit", request)
    assert desk.approve(request)["state"] == "completed"
    assert held(workspace, "user:a") == (1, 0)


def test_whoever_turns_it_into_an_erasure_cannot_approve_it(desk, expunge):
    request = desk.open("user:a", "--kind", "access")
    desk.run("request", "edit", request["reference"], "--kind", "erasure", "--as", "oscar")
    desk.act("submit", request)
    assert "different person" in expunge("request", "approve", request["reference"], "--as", "oscar").err


def test_an_unclear_request_has_a_clock_and_goes_no_further(desk, expunge):
    request = desk.run("request", "open", "user:a", "--kind", "unclear", "--verified", "login")
    assert (request["state"], date.fromisoformat(request["due"]) > date(2020, 1, 1)) == ("open", True)
    assert "Say what" in expunge("request", "submit", request["reference"]).err


def test_the_cover_sheet_follows_a_change_of_language(desk, collect, workspace):
    request = desk.open("user:a", "--kind", "access")
    desk.act("edit", request, "--language", "nl")
    assert b'lang="nl"' in collect(workspace.erasurerequest_set.get())["cover-sheet.html"]


def test_it_ends_with_the_approval_and_cannot_gain_time(desk, expunge, workspace, travel):
    request = desk.open("user:a")
    travel(days=3)
    later = workspace.today() - timedelta(1)
    assert (
        "cannot have come in later"
        in expunge("request", "edit", request["reference"], "--received", later).err
    )
    desk.approve(request)
    assert "is completed" in expunge("request", "edit", request["reference"], "--kind", "access").err


def test_an_old_tab_does_not_undo_a_correction(desk, signed_in, support):
    request, client = desk.open("user:a"), signed_in(support)
    page = f"/requests/{request['reference']}/edit/"
    fields = opened_form(client, page) | {"regime": "gdpr", "language": "es", "kind": "erasure"}
    desk.act("edit", request, "--kind", "access")
    assert client.post(page, fields).status_code == 302
    shown = desk.act("show", request)
    assert (shown["kind"], shown["language"]) == ("access", "es")
