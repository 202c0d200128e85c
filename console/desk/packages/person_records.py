"""Recognising a person's record: fields such as `first_name` and `last_name`, and those beside them."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from console.desk.packages.json_values import spans_outside
from memory.json_text import JsonValue, Shape
from memory.search.folding import Span
from memory.search.matcher import is_distinctive

_FIRST = r"(?:first|given|fore|f)[ _-]?names?|vorname|pr[eé]nom|nombre"
_LAST = r"(?:last|family|sur|l)[ _-]?name|nachname|nom|apellidos?"
_FIRST_KEY = re.compile(rf"(?:\w+[_-])?(?:{_FIRST})|first|given", re.IGNORECASE)
_LAST_KEY = re.compile(rf"(?:\w+[_-])?(?:{_LAST})|last|family", re.IGNORECASE)
_NAME_KEY = re.compile(r"(?:full[ _-]?)?name", re.IGNORECASE)
_TELEPHONE = r"phone|mobile|(?<![a-z])tel(?![a-z])"
_PERSONAL_KEY = re.compile(rf"birth|(?<![a-z])dob(?![a-z])|mail|{_TELEPHONE}", re.IGNORECASE)
_TELLING_KEY = re.compile(
    rf"{_PERSONAL_KEY.pattern}|address|street|passport|iban|ssn|licen[cs]e|^id$", re.IGNORECASE
)
# YAML, a Python dict or `key=value`: a field, and what may stand between two fields of one record.
_FIELD = re.compile(
    r"""(?<![\w'"])['"]?(\w{1,40})['"]?[ \t]*[:=][ \t]*(?:'([^'\n]*)'|"([^"\n]*)"|([^\s,;{}\[\]'"][^\r\n,;{}]*))"""
)
_SAME_RECORD = re.compile(r"[ \t]*[,;]?[ \t]*(?:\r?\n[ \t]*)?")
# The same in Markdown, as in `- **Date of birth:** 3 May, 1980`.
_BOLD_FIELD = re.compile(r"\*\*([\w ]{1,40}?)(?::\*\*|\*\*:)[ \t]*([^\r\n]+)")
_NEXT_LINE = re.compile(r"\r?\n[ \t]*(?:[-*+] )?")
TELEPHONE_KEY = re.compile(_TELEPHONE, re.IGNORECASE)
MAY_HOLD_ONE = re.compile(rf"(?:{_FIRST})['\"*]{{0,2}}[ \t]*[:=]", re.IGNORECASE)


class PersonField(NamedTuple):
    key: str
    text: str
    at: Span


def name_of(text: str, value: JsonValue) -> str:
    """Returns the name of the person whose record this is, or "" if it is nobody's."""
    if value.shape != Shape.OBJECT or value.structural:
        return ""
    for each in value.inner:  # As in {"name": {"first": …, "last": …}, "dob": …}.
        if each.shape == Shape.OBJECT and _NAME_KEY.fullmatch(each.key) and (name := name_of(text, each)):
            return name
    return _name({each.key: each.read(text) for each in value.inner if each.shape == Shape.STRING})


def fields_of(text: str, record: JsonValue, name: str) -> Iterator[PersonField]:
    """Yields every value in the record, but for those in someone else's record."""
    for value in record.inner:
        if value.shape in (Shape.STRING, Shape.BARE):
            yield PersonField(value.key, value.read(text), (value.start, value.end))
        elif name_of(text, value) in ("", name):
            yield from fields_of(text, value, name)


def in_prose(text: str, trees: list[JsonValue]) -> Iterator[tuple[str, list[PersonField]]]:
    """Yields each name with its fields, from the text around these JSON documents."""
    for start, end in spans_outside([(0, len(text))], trees):
        if MAY_HOLD_ONE.search(text, start, end):
            plain = _runs(text, start, end, _FIELD, _SAME_RECORD)
            for run in (*plain, *_runs(text, start, end, _BOLD_FIELD, _NEXT_LINE)):
                if name := _name({each.key: each.text for each in run}):
                    yield name, run


def is_telling(field: PersonField) -> bool:
    """Whether the value points to its person wherever it stands. A birth date does, and a city does not."""
    if field.key.lower() == "id":
        return is_distinctive(field.text)
    marked = any(each.isdigit() or each == "@" for each in field.text)
    return marked and 6 <= len(field.text) <= 200 and bool(_TELLING_KEY.search(field.key))


def _name(fields: Mapping[str, str]) -> str:
    first, last, full = (
        next((text for key, text in fields.items() if pattern.fullmatch(key)), "").strip()
        for pattern in (_FIRST_KEY, _LAST_KEY, _NAME_KEY)
    )
    if first and last:
        full = f"{first} {last}"
    elif " " not in full or not any(map(_PERSONAL_KEY.search, fields)):  # Products have names too.
        return ""
    return " ".join(full.split()) if len(full) <= 100 and not re.search(r"[\d\[]", full) else ""


def _runs(
    text: str, start: int, end: int, field: re.Pattern[str], between: re.Pattern[str]
) -> Iterator[list[PersonField]]:
    run: dict[str, PersonField] = {}
    for found in field.finditer(text, start, end):
        if run and (found[1] in run or not between.fullmatch(text, start, found.start())):
            yield list(run.values())
            run = {}
        group = found.lastindex or 0
        value, at = found[group].rstrip(), found.start(group)
        run[found[1]], start = PersonField(found[1], value, (at, at + len(value))), found.end()
    yield list(run.values())
