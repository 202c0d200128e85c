"""The records of a text that give a name in parts, such as `first_name` and `last_name`."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

_REACH = 2000  # The most characters between two fields of one record.
_OPEN_RECORDS = 4
_KEYS = {
    "given": r"(?:first|given|fore|f)[ _-]?names?|first|given|vorname|prenom|nombres?|nome|voornaam|imie|имя|名",
    "middle": r"middle(?:[ _-]?(?:names?|initial))?|patronymic|отчество",
    "family": r"(?:last|family|sur|l)[ _-]?names?|last|family|nachname|nom|apellidos?|cognome|sobrenome"
    r"|achternaam|nazwisko|фамилия|姓",
    "name": r"name",
}
_KEY = re.compile(
    r"(?<![\w/-])(?P<whose>[\w-]{0,30}?)(?:"
    + "|".join(f"(?P<{role}>{keys})" for role, keys in _KEYS.items())
    + r""")\]?\\{0,15}["']?\*{0,2}[ \t]{0,12}\Z"""
)
_VALUE = re.compile(
    r"""[:=>](?=[ \t*]{0,40}+(?:\[ ?(?=[\\"']))?\\*+["']?"""
    r"""(?P<value>[^\W\d_][^"\\\r\n,;&}\]<|#:=]{0,80}?)"""
    r"""(?:[ \t]{0,40}+(?:["\\\r\n,;&})\]<|#]|'(?!\w)|\Z)|[ \t]{1,40}+[\w-]{1,40}+(?: name)?[:=]))"""
)
_ANY_KEY = re.compile("|".join(_KEYS.values()))
_BRACKET = re.compile(r"[][{}()]")
_INDENT = re.compile(r"[ \t]*(?P<dash>[-*] +)?")


class NamePart(NamedTuple):
    role: str
    whose: str  # The `billing_` of `billing_last_name`.
    value: str
    key_at: int
    start: int
    end: int


def records(text: str) -> Iterator[list[NamePart]]:
    """Yields the given name, perhaps a middle name, and the family name of each record in a folded text."""
    recent: deque[dict[str, NamePart]] = deque(maxlen=_OPEN_RECORDS)
    every = []
    for field in _fields(text):
        fitting = (each for each in reversed(recent) if _together(text, [*each.values()][-1], field))
        record = next(fitting, None)
        if record is None or field.role in record:
            recent.append(record := {})
            every.append(record)
        record[field.role] = field
    for record in every:
        if (given := record.get("given") or record.get("name")) and "family" in record:
            yield [given, *filter(None, [record.get("middle")]), record["family"]]


def is_for_a_part(key: str) -> bool:
    """Whether a folded key is one such as `first_name`."""
    return bool(_KEY.search(key))


def _fields(text: str) -> Iterator[NamePart]:
    for value in _VALUE.finditer(text):
        at = value.start()
        if _ANY_KEY.search(text, max(0, at - 45), at) and (key := _KEY.search(text, max(0, at - 75), at)):
            role = next(role for role in _KEYS if key[role])
            yield NamePart(role, key["whose"], value["value"], key.start(), *value.span("value"))


def _together(text: str, first: NamePart, second: NamePart) -> bool:
    if first.whose != second.whose or second.key_at - first.end > _REACH:
        return False
    between, depth = text[first.end : second.key_at], 0
    for bracket in _BRACKET.findall(between):
        depth += 1 if bracket in "[{(" else -1
        if depth < 0:
            return False
    if depth or "\n" not in between:
        return not depth
    lines = between.split("\n")[1:]
    if text[second.key_at - 1] in "\"'" and between.partition("\n")[0].rstrip().endswith(","):
        return True  # JSON, whose brackets have decided.
    # Otherwise the layout decides. Markdown's `- Last name:` is a field, but YAML's `- last_name:` starts a record.
    labels = " " in text[second.key_at : second.start].partition(":")[0] or lines[-1].endswith("**")
    opening = text[max(0, first.key_at - 200) : first.key_at].rpartition("\n")[2]
    column = _column(opening.rpartition('"')[2], labels)
    if any(not line.strip() or line.startswith(("#", "---", "[", "§")) for line in lines[:-1]):
        return False
    nested = all(len(line) - len(line.lstrip(" \t")) >= column for line in lines)
    return nested and _column(lines[-1], labels) == column


def _column(line: str, labels: bool) -> int:
    found = _INDENT.match(line)
    assert found
    return found.start("dash") if labels and found["dash"] else found.end()
