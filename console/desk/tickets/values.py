"""A row's ticket, ID and address, or the reason that they cannot be trusted."""

import re
from email.utils import parseaddr

from memory.errors import Invalid
from memory.identity import identifiers

MAX_TICKET = 100
_NOTHING = {"", "-", "--", "–", "—", "?", "n/a", "na", "none", "null", "nan", "unknown", "(blank)"}
_DAMAGE = re.compile(
    r"""\d+([.,]\d+)?e[-+]\d+ | \d[.,]\d+e\d+  # 1.23E+11
    | \d+([.,'\s]\d{3})*[.,]\d+  # 417.0 and 1,234
    | \#[a-z/0]+[!?] | \#n/a | \#{2,} | =.*  # Errors and formulas
    | \d{4}-\d\d-\d\d(t.*)? | \d\d?/\d\d?/\d{2,4} | true | false
    | \d\d?-(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-\d+)?
    | .*\ufffd.*""",
    re.IGNORECASE | re.VERBOSE,
)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def is_blank(value: str) -> bool:
    return value.strip().lower() in _NOTHING


def one(values: list[str], what: str) -> str:
    """Returns the field's value, less a spreadsheet's quoting. Raises Invalid if it has none, or several."""
    if len(values) > 1:
        raise Invalid(f"Columns of the same name disagree about the {what}: “{values[0]}” and “{values[1]}”.")
    value = re.sub(r"""^="(.*)"$|^'(.*)""", r"\1\2", values[0]).strip() if values else ""
    if is_blank(value):
        raise Invalid(f"The row has no {what}.")
    return value


def ticket(values: list[str]) -> str:
    value = identifiers.check_text(one(values, "ticket reference"), "ticket reference", MAX_TICKET)
    value = re.sub(r"^(\d{1,15})[.,]0$", r"\1", value)  # As a data frame writes whole numbers.
    if _DAMAGE.fullmatch(value) or not value.isprintable():
        raise Invalid(f"The ticket reference “{value}” was damaged by a spreadsheet. Export it again.")
    return value


def identifier(values: list[str]) -> str:
    """Returns the ID with its prefix. Raises Invalid if it is missing, damaged or not a single one."""
    value = one(values, "external ID")
    if _DAMAGE.fullmatch(value):
        raise Invalid(f"The ID “{value}” was damaged by a spreadsheet. Take it from the ticket.")
    if ":" not in value and "@" in value:
        return identifiers.EMAIL + address([value])
    if re.search(r"[,;]" if ":" in value else r"[,;\s]", value):
        raise Invalid(f"“{value}” is not a single ID.")
    # Typed, a UUID means a member of ours. A helpdesk knows only the customer's own.
    return identifiers.parse_loose_id(identifiers.USER + value if _UUID.fullmatch(value) else value)


def address(values: list[str]) -> str:
    """Returns it bare and in lower case. Raises Invalid if it is missing, damaged or not a single one."""
    value = one(list(dict.fromkeys(each.lower() for each in values)), "e-mail address")
    bare = re.sub(r"^(mailto|email):", "", value)
    found = parseaddr(bare)[1] if bare.count("@") == 1 else ""  # As in `Ana <ana@example.org>`.
    if not identifiers.is_address(found) or "\ufffd" in found or found not in bare:
        raise Invalid(f"“{value}” is not a single e-mail address.")
    return identifiers.parse_id(found).removeprefix(identifiers.EMAIL)
