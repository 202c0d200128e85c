"""Reading a time that another program stored."""

from datetime import UTC, datetime

from memory import transcripts


def moment(value: object) -> datetime | None:
    """Returns a time in ISO form, or counted from 1970 in any unit from seconds to nanoseconds.

    A count must fall between 2001 and 2286. A number such as 0 or 20260131 would otherwise pass for 1970, and expire.
    """
    try:
        count = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return transcripts.moment(value)
    seconds = (count / 1000**power for power in range(4))
    return next((datetime.fromtimestamp(each, UTC) for each in seconds if 1e9 <= each < 1e10), None)
