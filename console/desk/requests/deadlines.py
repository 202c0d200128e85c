"""When an answer is due. Nothing here reads the database or the time."""

from datetime import date, timedelta
from functools import lru_cache

import holidays
from dateutil.relativedelta import relativedelta
from django.contrib.humanize.templatetags.humanize import apnumber

from console.desk.laws import LAWS

DAY = timedelta(days=1)


def due(regime: str, received: date, calendar: str = "") -> date:
    return _count(regime, received, calendar, longer=False)[1]


def extended(regime: str, received: date, calendar: str = "") -> date | None:
    """Counted from the start, never from the first deadline, which may have been moved."""
    return _count(regime, received, calendar, longer=True)[1] if LAWS[regime].extended_period else None


def acknowledge_by(regime: str, received: date, calendar: str = "") -> date | None:
    """Returns None where the law requires no acknowledgement."""
    day = received
    for _ in range(LAWS[regime].acknowledge_in):
        day = _working_day(day + DAY, calendar)
    return day if LAWS[regime].acknowledge_in else None


def explain(
    regime: str, start: date, calendar: str = "", *, longer: bool = False, began: str = "receipt"
) -> str:
    """One sentence from which the date can be worked out again, and a warning if its law is unchecked."""
    sentence, law = _working(regime, start, calendar, longer, began), LAWS[regime]
    if law.checked:
        return sentence
    return f"{sentence} This period has not been checked against the law’s text ({law.section})."


def _working(regime: str, start: date, calendar: str, longer: bool, began: str) -> str:
    plain, end = _count(regime, start, calendar, longer)
    origin = f"from {began} on {written(start)}"
    law, period = LAWS[regime], _period(regime, longer)
    if period.days:
        first = "counting that day as the first" if law.counts_first_day else "not counting that day"
        sentence = f"{period.days} calendar days {origin}, {first}, end on {written(plain)}{law.remark}"
    else:
        months = f"{apnumber(period.months)} month{'s' * (period.months > 1)}".capitalize()
        sentence = f"{months} {origin} is {plain:%A} {written(plain)}"
        sentence += ", the last day of that month" * (plain.day != start.day)
    if not law.ends_on_working_day:
        return f"{sentence}."
    basis = f"calendar {calendar}" if calendar else "no holiday calendar"
    if end != plain:
        sentence += f", which moves to the next working day, {end:%A} {written(end)}"
        days = (plain + DAY * n for n in range((end - plain).days))
        if off := [f"{day.day} {day:%B}" for day in days if _is_holiday(day, calendar)]:
            basis += f", with {'a holiday' if len(off) == 1 else 'holidays'} on {' and '.join(off)}"
    return f"{sentence} ({basis})."


def written(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _period(regime: str, longer: bool) -> relativedelta:
    return (LAWS[regime].extended_period if longer else None) or LAWS[regime].period


def _count(regime: str, start: date, calendar: str, longer: bool) -> tuple[date, date]:
    """The day on which the period ends, and the day to which that moves."""
    end = start + _period(regime, longer) - DAY * LAWS[regime].counts_first_day
    return end, _working_day(end, calendar) if LAWS[regime].ends_on_working_day else end


def _working_day(day: date, calendar: str) -> date:
    while day.weekday() >= 5 or _is_holiday(day, calendar):
        day += DAY
    return day


def _is_holiday(day: date, calendar: str) -> bool:
    return bool(calendar) and day in _holidays(calendar, day.year)


@lru_cache(maxsize=256)
def _holidays(calendar: str, year: int) -> frozenset[date]:
    country, _, region = calendar.partition("-")
    return frozenset(holidays.country_holidays(country, subdiv=region or None, years=year))
