"""Server addresses with a password in them, which people paste without escaping it."""

import re
from urllib.parse import quote

MASK = "…"
_HOST = r"(?:\[[^\]/@]*\]|[^:/?#@\[\],]*)(?::\d*)?"
# What follows the password. Only a query's values can hold a further @.
_AFTER = re.compile(rf"{_HOST}(?:,{_HOST})*(?:/[^?#@]*(?:\?(?:\w+=.*)?)?|\?\w+=[^@]*)?", re.DOTALL)
# An & that begins no further setting belongs to the value.
_SETTING = re.compile(r"(?:password|passwd|pwd|token|secret|api[_-]?key)=((?:(?!&\w+=).)*)", re.I | re.DOTALL)
_USER = re.compile(r"://(.*)@", re.DOTALL)


def escaped(url: str) -> str:
    """Returns the address with its user name and password percent-encoded.

    A parser would otherwise take part of a password with /, @, ? or # for the host or the database's name,
    and quote it in errors. What is encoded already stays as it is.
    """
    scheme, found, rest = url.partition("://")
    if not found or rest.startswith("/"):
        return url
    signs = [at for at, character in enumerate(rest) if character == "@"]
    end = next((at for at in [-1, *signs] if _AFTER.fullmatch(rest, at + 1)), signs[-1] if signs else -1)
    user, colon, password = rest[: max(end, 0)].partition(":")
    if "/" in user:  # It is a host and a path, so the @ is in a database's name.
        return url
    place, mark, query = rest[max(end, 0) :].partition("?")
    query = _SETTING.sub(lambda each: each[0].removesuffix(each[1]) + _encoded(each[1], safe="+"), query)
    return f"{scheme}://{_encoded(user)}{colon}{_encoded(password)}{place}{mark}{query}"


def without_password(text: str) -> str:
    """Returns an address, or a message that quotes one, with all that could be a password masked."""
    spans = sorted(each.span(1) for pattern in (_USER, _SETTING) for each in pattern.finditer(text))
    shown, at = "", 0
    for start, end in spans:
        if start > at:
            shown += text[at:start] + MASK
        at = max(at, end)
    return shown + text[at:]


def _encoded(part: str, safe: str = "") -> str:
    return re.sub(r"%(?![0-9A-Fa-f]{2})|%(?=00)", "%25", quote(part, "%" + safe, errors="surrogateescape"))
