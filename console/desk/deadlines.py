"""When an answer is due."""

from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from console.desk.models import Regime


def due(regime: str, received: date) -> date:
    if regime == Regime.CCPA:
        return received + timedelta(days=44)  # 45 days, of which the day of receipt is the first.
    if regime == Regime.LGPD:
        return received + timedelta(days=15)
    day = received + relativedelta(months=1)
    while day.weekday() >= 5:
        day += timedelta(days=1)
    return day
