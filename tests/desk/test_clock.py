from datetime import date, timedelta

import pytest

from tests.support import logged


@pytest.fixture
def opened(expunge):
    def opened(received="2023-11-25", regime="gdpr"):
        ran = expunge("request", "open", "user:a", "--received", received, "--regime", regime, "--json")
        return ran.json["reference"]

    return opened


def extend(expunge, reference, told, *more):
    return expunge("request", "extend", reference, "--reason", "complex", "--told", told, "--json", *more)


def test_a_request_keeps_the_calendar_that_it_was_opened_with(expunge, opened):
    assert expunge("workspace", "set", "--holidays", "gb-eng", "--json").json["holiday_calendar"] == "GB-ENG"
    reference = opened()
    expunge("workspace", "set", "--holidays", "")
    # Told on the 27th, which is in time only with England's holidays.
    answer = extend(expunge, reference, "2023-12-27").json
    assert (answer["due"], answer["calendar"]) == ("2024-02-26", "GB-ENG")
    assert answer["explanation"].startswith("Three months from receipt on 25 November 2023")


def test_an_unknown_calendar_is_refused(expunge):
    assert "not a holiday calendar" in expunge("workspace", "set", "--holidays", "GB-XYZ").err


def test_a_late_extension_is_recorded_and_stays_overdue(expunge, opened, workspace):
    today = workspace.today()
    reference = opened(today - timedelta(days=45))
    answer = extend(expunge, reference, today).json
    assert (answer["overdue"], answer["extension"]) == (True, "complex")
    assert logged("request.extended")[0].details["late"]
    assert "We are sorry" in expunge("request", "letter", reference).out
    assert "only once" in extend(expunge, reference, today - timedelta(days=40)).err


def test_extensions_that_are_refused(expunge, opened, support):
    assert "no extension" in extend(expunge, opened(regime="lgpd"), "2023-11-26").err
    reference = opened()
    for told in ("2023-11-24", "2999-01-01"):
        assert "must be from receipt" in extend(expunge, reference, told).err
    assert extend(expunge, reference, "2023-11-26", "--as", "sam").status != 0
    assert not logged("request.extended")


def test_only_the_uk_starts_when_identity_information_arrives(expunge, opened):
    later = ("--on", "2023-12-05", "--json")
    reference = opened(regime="uk-gdpr")
    assert expunge("request", "start-later", reference, *later).json["due"] == "2024-01-05"
    assert extend(expunge, reference, "2024-01-05").json["due"] == "2024-03-05"
    for regime in ("gdpr", "ccpa"):
        assert "runs from receipt" in expunge("request", "start-later", opened(regime=regime), *later).err


@pytest.mark.parametrize(("sent", "late"), [("2024-03-18", False), ("2024-03-19", True)])
def test_the_queue_marks_a_late_acknowledgement(expunge, opened, signed_in, support, sent, late):
    reference, client = opened("2024-03-04", "ccpa"), signed_in(support)
    assert "Acknowledgement overdue" in client.get("/").text
    client.post(f"/requests/{reference}/acknowledge/", {"sent_on": sent})
    queue = client.get("/").text
    assert "Acknowledgement overdue" not in queue
    assert ("Acknowledged late" in queue) == late


def test_the_reply_is_recorded_once_and_only_after_a_result(expunge, opened, erased):
    assert expunge("request", "answered", opened()).status != 0
    reference = erased("user:b", received=date(2024, 1, 2)).reference
    assert "no result to tell" in expunge("request", "answered", reference, "--on", "2024-01-03").err
    assert "as late" in expunge("request", "answered", reference).out
    assert "recorded already" in expunge("request", "answered", reference).err
