"""The day a ticket arrived, however it is spelt.

dateutil's parser is not used: it fills in what is missing, and swaps day and month when it must.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache

from babel import Locale

from memory.errors import Invalid

ORDERS = {"dmy": "day first", "mdy": "month first"}
# English, German, French, Spanish, Portuguese, Italian and Dutch. Any start of three letters or more counts.
_MONTHS = [
    "january januar janvier enero janeiro gennaio januari",
    "february februar février febrero fevereiro febbraio februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august août agosto augustus",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dezembro dicembre",
]
_MORE_LOCALES = ("pl", "cs", "sk", "sv", "da", "nb", "fi", "hu", "ro", "tr", "ru", "uk", "el")
# One with several meanings, such as CST or IST, counts only if the file's own zone goes by it. BST is the British one.
_ZONES = {
    "z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "mez": 1, "cest": 2, "mesz": 2,
    "eet": 2, "eest": 3, "sast": 2, "msk": 3, "sgt": 8, "hkt": 8, "awst": 8, "jst": 9, "kst": 9, "acst": 9.5,
    "acdt": 10.5, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "brt": -3, "adt": -3, "est": -5, "edt": -4, "cdt": -5,
    "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "akst": -9, "akdt": -8, "hst": -10,
}  # fmt: skip
_TIME = re.compile(
    r"(?:(?<=\d)t|\s)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r"\s*(?:(?P<half>[ap])\.?\s?m\.?|uhr)?\s*(?P<zone>[a-z]{1,4})?"
    r"\s*(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?:\s*\([a-z ]+\))?(?P<year>\s\d{4})?$"
)
_FILLER = re.compile(r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|at|of|de|um)\b")
_NUMERIC = re.compile(r"(\d\d?) ?([-./ ]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?![\d:])")
_EXCEL = datetime(1899, 12, 30)  # noqa: DTZ001


def settle(texts: Iterable[str], asked: str) -> str:
    """Returns "dmy" or "mdy". Raises Invalid if the dates contradict `asked` or each other, or nothing settles it."""
    proof: dict[str, str] = {}
    doubt = ""
    for text in texts:
        if found := _NUMERIC.match(_FILLER.sub("", _plain(text)).strip(" ,")):
            first, second = int(found[1]), int(found[3])
            if 0 < second <= 12 < first <= 31:
                proof.setdefault("dmy", text)
            elif 0 < first <= 12 < second <= 31:
                proof.setdefault("mdy", text)
            elif first != second and 0 < first <= 12 and 0 < second <= 12:
                doubt = doubt or text
    if len(proof) > 1:
        raise Invalid(
            f"The dates contradict each other: “{proof['dmy']}” has the day first, and “{proof['mdy']}” "
            "the month. Export the tickets again without opening them in a spreadsheet."
        )
    for order, text in proof.items():
        if asked not in ("", order):
            raise Invalid(f"The dates are not {ORDERS[asked]}: the file has “{text}”.", field="date_order")
        return order
    if doubt and not asked:
        raise Invalid(
            f"Does “{doubt}” have the day or the month first? No date in the file settles it.",
            code="needs_date_order",
            field="date_order",
        )
    return asked or "dmy"  # Both orders give the same days.


def day(text: str, order: str, written_in: tzinfo, zone: tzinfo) -> date:
    """Returns the date in `zone`, or raises Invalid. A time with no offset is in `written_in`. A bare date stays."""
    with suppress(ValueError, OverflowError):
        moment = _parse(_plain(text), order, written_in)
        if not isinstance(moment, datetime):
            return moment
        return moment.replace(tzinfo=moment.tzinfo or written_in).astimezone(zone).date()
    raise Invalid(f"“{text}” cannot be read as a date. Write it as 2026-03-17 or 2026-03-17 14:07.")


def _plain(text: str) -> str:
    return " ".join(text.lower().split()).lstrip("'")


def _parse(text: str, order: str, written_in: tzinfo) -> date:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        moment = _EXCEL + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
        return moment.date() if moment.time() == time() else moment
    if unix := re.fullmatch(r"(\d{9,10})(\.\d+)?|(\d{10})\d{3}", text):
        return datetime.fromtimestamp(int(unix[1] or unix[3]), UTC)
    if re.fullmatch(r"\d{8}", text):
        return date.fromisoformat(text)
    if re.match(r"\d{8}t", text):
        return datetime.fromisoformat(text.upper())
    clock = _TIME.search(text)
    if not clock:
        return _date(text, order)
    moment = datetime.combine(_date(text[: clock.start()] + (clock["year"] or ""), order), _time(clock))
    if clock["zone"] and not moment.tzinfo and clock["zone"].upper() != written_in.tzname(moment):
        raise ValueError
    return moment


def _time(clock: re.Match[str]) -> time:
    hour, zone = int(clock["hour"]), None
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset)
    elif clock["zone"] in _ZONES:
        zone = timezone(timedelta(hours=_ZONES[clock["zone"]]))
    return time(hour, int(clock["minute"]), int(clock["second"] or 0), tzinfo=zone)


def _date(text: str, order: str) -> date:
    text = _FILLER.sub("", re.sub(r"(?<=\d)(st|nd|rd|th)\b|[年月日]", " ", text)).strip(" ,.")
    numbers, words = re.findall(r"\d+", text), re.findall(r"[^\W\d]+", text)
    if words:
        [word] = words
        [month] = [
            str(n) for n, known in enumerate(_MONTHS, 1) if len(word) > 2 and f" {word}" in f" {known}"
        ] or list(_other_months().get(word, ()))
        number, year = reversed(numbers) if numbers and len(numbers[0]) == 4 else numbers
    elif numbers and len(numbers[0]) == 4:
        year, month, number = numbers
    elif found := _NUMERIC.fullmatch(text):
        number, month = found.group(1, 3) if order == "dmy" else found.group(3, 1)
        year = found[4]
        if found[2] == "-" and len(year) == 2:  # 26-03-05 may as well start with its year.
            raise ValueError
    else:
        raise ValueError
    if len(year) not in (2, 4):
        raise ValueError
    return date(int(year) + 2000 * (len(year) == 2), int(month), int(number))


@cache
def _other_months() -> dict[str, set[str]]:
    """Jira writes the month in its user's language."""
    found: dict[str, set[str]] = {}
    for forms in (form for code in _MORE_LOCALES for form in Locale(code).months.values()):
        for number, name in (*forms["abbreviated"].items(), *forms["wide"].items()):
            found.setdefault(name.lower().rstrip("."), set()).add(str(number))
    return found
