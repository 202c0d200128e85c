"""A telephone number in any national or international form."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from memory.search.byte_patterns import Needle
from memory.search.folding import Reading, fold
from memory.search.words import Certainty, Found, is_letter

_TYPED = re.compile(r"(?:tel:)? ?(?P<number>[(+]{0,2}(?:[ .()/-]*\d){7,17})(?:,? ?(?:x|ext\.?) ?\d{1,6})?")
_TAIL = 6  # Every form ends in the same digits.
_SEPARATOR = r"(?:[ .()/-]{1,3}|\+| ?\r?\n *)"
_GROUP_BEFORE = re.compile(rf"(?<!\d)\d+{_SEPARATOR}\Z")
_EXITS = ("00", "011", "0011", "010", "810")  # What is dialled in place of the plus.
_JOINED_BEFORE = re.compile(r"\d[.-]\Z|\+\d{1,3}[ (]{1,2}\Z")
_JOINED_AFTER = re.compile(r"(?!\.0(?![.-]?\d))[.-]\d")  # A data frame can add `.0`.
# Digits beside it make a longer number, unless they are a time, a date or the next telephone number.
_SPACED_BEFORE = re.compile(r"(?<![\d:/.-])\d{1,6} \Z")
_SPACED_AFTER = re.compile(r" (?!0\d\d)\d{1,6}(?![\w:/-]|\.\d)")
_EXTENSION = re.compile(r"(?:x|ext\.?) ?\d")
_NOT_A_TELEPHONE = re.compile(
    r"(?:(?<![a-z])(?:order|invoice|inv|ref|reference|tracking|parcel|serial|sku|isbn|iban|ticket|amount|total"
    r"|timestamp|rechnung|bestellung|commande|facture|pedido|factura|заказ|счет)"
    r"""(?:[ _-]?(?:no|nr|number|id))?[\s\\"':=.#_-]{0,6}|[$€£] ?)\Z"""
)


class _Forms(NamedTuple):
    """The digits of one number."""

    international: frozenset[str]
    national: frozenset[str]
    local: str  # Without the area code.


class Phone:
    def __init__(self, number: str) -> None:
        self._digits = digits = re.sub(r"\D", "", number)
        self._has_country = "+" in number or digits.startswith("00")
        self._forms = _read(digits, "+" in number)
        self._pattern = re.compile(f"{_SEPARATOR}?".join(digits[-_TAIL:]) + r"(?!\d)")

    @classmethod
    def typed(cls, term: str) -> "Phone | None":
        found = _TYPED.fullmatch(fold(term).strip())
        return cls(found["number"]) if found else None

    def needles(self, loosely: bool) -> list[Needle]:
        tail = self._digits[-_TAIL:]
        return [Needle(tail, spread=True, outline=r"[ .()/+\r\n-]*".join(tail))]

    def find(self, reading: Reading, loosely: bool) -> Iterator[Found]:
        text = reading.folded
        for tail in self._pattern.finditer(text):
            end = tail.end()
            for start in reversed(list(_starts(text, tail.start()))):
                plus = text[start - 1 : start] == "+"
                if certainty := self._compare(text[start:end], plus):
                    start -= plus
                    start -= text[start - 1 : start] == "(" and ")" in text[start:end].partition("(")[0]
                    yield (start, end), min(certainty, _stands_alone(text, start, end))
                    break

    def _compare(self, written: str, plus: bool) -> Certainty:
        digits, mine = re.sub(r"\D", "", written), self._forms
        if digits == self._digits or (mine and digits in mine.international):
            return Certainty.SURE
        if mine and not plus and digits in mine.national:
            return Certainty.SURE
        if not self._has_country:
            theirs = _read(digits, plus)
            if theirs and self._digits in theirs.national:
                return Certainty.SURE
            if digits.lstrip("0") == self._digits.lstrip("0"):
                return Certainty.WEAK
        local = mine and digits == mine.local and digits != written and not plus
        return Certainty.WEAK if local else Certainty.NONE


@lru_cache(maxsize=256)
def _read(digits: str, plus: bool) -> _Forms | None:
    """The forms of a number that starts with its country's code, or None if it cannot be one."""
    import phonenumbers  # It is slow to load, and most searches have no number.

    dialled = next((each for each in ("00", "011") if digits.startswith(each) and not plus), "")
    try:
        number = phonenumbers.parse("+" + digits.removeprefix(dialled))
    except phonenumbers.NumberParseException:
        return None
    whole = phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
    if not (plus or (whole and len(digits) >= 10)):
        return None
    country, own = number.country_code or 0, phonenumbers.national_significant_number(number)
    if own.startswith("0") and not phonenumbers.is_valid_number(number):  # Only a few countries keep it.
        return None
    trunk = phonenumbers.ndd_prefix_for_region(phonenumbers.region_code_for_country_code(country), True) or ""
    at_home = re.sub(r"\D", "", phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL))
    return _Forms(
        frozenset(f"{out}{country}{each}{own}" for out in ("", *_EXITS) for each in ("", trunk)),
        frozenset({own, trunk + own, at_home}),
        own[phonenumbers.length_of_geographical_area_code(number) :],
    )


def _starts(text: str, at: int) -> Iterator[int]:
    """Where a number that goes on at `at` could start: at each of its groups of digits, the nearest first."""
    limit = max(0, at - 40)
    while at > limit and text[at - 1].isdecimal():
        at -= 1
    yield at
    while group := _GROUP_BEFORE.search(text, limit, at):
        yield (at := group.start())


def _stands_alone(text: str, start: int, end: int) -> Certainty:
    def before(pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(text, max(0, start - 30), start))

    if (is_letter(text, end) and not _EXTENSION.match(text, end)) or _JOINED_AFTER.match(text, end):
        return Certainty.NONE
    if text[start:end].lstrip("(").startswith("+"):
        return Certainty.SURE
    if (start and is_letter(text, start - 1)) or before(_JOINED_BEFORE):
        return Certainty.NONE
    doubtful = before(_SPACED_BEFORE) or before(_NOT_A_TELEPHONE) or _SPACED_AFTER.match(text, end)
    return Certainty.WEAK if doubtful else Certainty.SURE
