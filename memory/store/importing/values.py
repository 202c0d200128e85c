"""One JSON value, as its file spells it, read as a text or a time."""

import re
from datetime import UTC, datetime

from memory import json_text
from memory.errors import Invalid

MISSING = ("null", '""')
# Wider dates are placeholders, such as year 1, that overflow when shown in another time zone.
YEARS = range(1900, 3000)
# Unix time since 2001. A shorter number may be a date, such as 20260102.
_UNIX = re.compile(r'"?(?:(?P<seconds>\d{10}(?:\.\d+)?)|(?P<milliseconds>\d{13}))"?')


def text(key: str, spelt: str | None) -> str | None:
    """A string or a whole number, as text. Null and the empty string count as missing."""
    if spelt is None or spelt in MISSING:
        return None
    if spelt.removeprefix("-").isdigit():
        return spelt
    if spelt[0] != '"':
        raise Invalid(f"“{key}” must be text.")
    return str(json_text.DECODER.decode(spelt))


def moment(spelt: str) -> datetime | None:
    """An ISO 8601 time, in UTC unless it names a zone, or Unix time. None for anything else."""
    if unix := _UNIX.fullmatch(spelt):
        return datetime.fromtimestamp(float(unix["seconds"] or int(unix["milliseconds"]) / 1000), UTC)
    try:
        found = (
            datetime.fromisoformat(json_text.DECODER.decode(spelt).strip().upper())
            if spelt[0] == '"'
            else None
        )
    except ValueError:
        return None
    if not found or found.year not in YEARS:
        return None
    return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
