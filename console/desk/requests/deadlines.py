"""When an answer is due. Nothing here reads the database or the time."""

from datetime import date, timedelta
from functools import lru_cache

import holidays
from dateutil.relativedelta import relativedelta

from console.desk.models import Regime

DAY = timedelta(days=1)
ACKNOWLEDGE_DAYS = 10


def due(regime: str, received: date, calendar: str = "") -> date:
    return _count(regime, received, calendar, longer=False)[1]


def extended(regime: str, received: date, calendar: str = "") -> date | None:
    """Counted from the start, never from the first deadline, which may have been moved."""
    return None if regime == Regime.LGPD else _count(regime, received, calendar, longer=True)[1]


def acknowledge_by(regime: str, received: date, calendar: str = "") -> date | None:
    """California's tenth business day after receipt."""
    if regime != Regime.CCPA:
        return None
    day = received
    for _ in range(ACKNOWLEDGE_DAYS):
        day = _working_day(day + DAY, calendar)
    return day


def explain(
    regime: str, start: date, calendar: str = "", *, longer: bool = False, began: str = "receipt"
) -> str:
    """One sentence from which the date can be worked out again."""
    plain, end = _count(regime, start, calendar, longer)
    origin = f"from {began} on {written(start)}"
    if regime == Regime.CCPA:
        return (
            f"{90 if longer else 45} calendar days {origin}, counting that day as the first, end on "
            f"{written(end)}, which never moves for a weekend or holiday."
        )
    if regime == Regime.LGPD:
        return (
            f"15 calendar days {origin}, not counting that day, end on {written(end)}; for access that is "
            "the LGPD’s limit, and for deletion it is policy, as the law sets no number of days."
        )
    sentence = f"{'Three months' if longer else 'One month'} {origin} is {plain:%A} {written(plain)}"
    if plain.day != start.day:
        sentence += ", the last day of that month"
    basis = f"calendar {calendar}" if calendar else "no holiday calendar"
    if end != plain:
        sentence += f", which moves to the next working day, {end:%A} {written(end)}"
        days = (plain + DAY * n for n in range((end - plain).days))
        if off := [f"{day.day} {day:%B}" for day in days if _is_holiday(day, calendar)]:
            basis += f", with {'a holiday' if len(off) == 1 else 'holidays'} on {' and '.join(off)}"
    return f"{sentence} ({basis})."


def written(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _count(regime: str, start: date, calendar: str, longer: bool) -> tuple[date, date]:
    """The day on which the period ends, and the day to which that moves."""
    if regime == Regime.CCPA:
        end = start + DAY * (89 if longer else 44)  # The day of receipt is the first.
        return end, end
    if regime == Regime.LGPD:
        return start + DAY * 15, start + DAY * 15
    end = start + relativedelta(months=3 if longer else 1)
    return end, _working_day(end, calendar)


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
