from datetime import date

import pytest

from console.desk.requests import deadlines

day = date.fromisoformat


@pytest.mark.parametrize("regime", ["gdpr", "uk-gdpr"])
@pytest.mark.parametrize(
    ("received", "due", "extended"),
    [
        ("2025-09-03", "2025-10-03", "2025-12-03"),
        ("2026-09-03", "2026-10-05", "2026-12-03"),
        ("2023-11-25", "2023-12-27", "2024-02-26"),
        ("2026-11-25", "2026-12-29", "2027-02-25"),
        ("2026-03-31", "2026-04-30", "2026-06-30"),
        ("2027-01-31", "2027-03-01", "2027-04-30"),
        ("2028-01-31", "2028-02-29", "2028-05-02"),
        ("2027-02-01", "2027-03-01", "2027-05-04"),
        ("2027-02-26", "2027-03-30", "2027-05-26"),
        ("2027-03-05", "2027-04-05", "2027-06-07"),
        ("2026-08-31", "2026-09-30", "2026-11-30"),
    ],
)
def test_months_with_englands_holidays(regime, received, due, extended):
    assert deadlines.due(regime, day(received), "GB-ENG") == day(due)
    assert deadlines.extended(regime, day(received), "GB-ENG") == day(extended)


def test_with_no_calendar_only_weekends_move_a_date():
    assert deadlines.due("gdpr", day("2026-11-25")) == day("2026-12-25")
    assert deadlines.due("gdpr", day("2026-09-03")) == day("2026-10-05")


def test_california_counts_the_day_of_receipt_and_never_moves():
    received = day("2027-03-01")
    assert deadlines.acknowledge_by("ccpa", received) == day("2027-03-15")
    assert deadlines.due("ccpa", received, "US-CA") == day("2027-04-14")
    assert deadlines.extended("ccpa", received, "US-CA") == day("2027-05-29")


def test_a_holiday_is_not_a_business_day():
    assert deadlines.acknowledge_by("ccpa", day("2027-05-24"), "US") == day("2027-06-08")


def test_brazils_fifteen_days_are_policy_for_deletion_and_cannot_be_extended():
    received = day("2027-03-05")
    assert deadlines.due("lgpd", received, "BR") == day("2027-03-20")
    assert deadlines.extended("lgpd", received) is None
    assert "for deletion it is policy" in deadlines.explain("lgpd", received)


def test_the_explanation_names_all_that_the_date_depends_on():
    assert deadlines.explain("gdpr", day("2027-02-26"), "GB-ENG") == (
        "One month from receipt on 26 February 2027 is Friday 26 March 2027, which moves to the next working "
        "day, Tuesday 30 March 2027 (calendar GB-ENG, with holidays on 26 March and 29 March)."
    )


@pytest.mark.parametrize(
    ("regime", "due", "extended", "checked"),
    [
        ("us-va", "2027-04-14", "2027-05-29", True),
        ("us-co", "2027-04-14", "2027-05-29", False),
        ("us-fl", "2027-04-14", "2027-04-29", True),
        ("us-ia", "2027-05-29", "2027-07-13", False),
        ("us-al", "2027-04-14", None, False),
        ("pipeda", "2027-03-31", "2027-04-30", True),
        ("fadp", "2027-03-31", "2027-04-30", True),
    ],
)
def test_other_laws_count_days_and_say_if_they_are_unchecked(regime, due, extended, checked):
    received = day("2027-03-01")
    assert deadlines.due(regime, received, "US") == day(due)
    assert deadlines.extended(regime, received, "US") == (extended and day(extended))
    explained = deadlines.explain(regime, received)
    assert ("has not been checked" not in explained) == checked
    assert ("policy" in explained) == (regime in ("pipeda", "fadp"))
