"""One UUID has several spellings. On SQLite, Django and SQLAlchemy store it with no hyphens."""

import re
from uuid import UUID

from memory.identity.identifiers import UUID_FORM

_ANY = re.compile(r"[0-9a-f]{8}(-?)[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{12}", re.IGNORECASE)


def is_one(name: str) -> bool:
    return len(name) in (32, 36) and bool(_ANY.fullmatch(name))


def is_random(name: str) -> bool:
    """Whether two systems are unlikely both to have come up with it."""
    runs = re.findall(r"[0-9A-Za-z]{12,}", name.replace("-", "") if UUID_FORM.search(name) else name)
    return is_one(name) or any(re.search(r"\d", run) and not run.isdecimal() for run in runs)


def canonical(text: str) -> str:
    """Returns one spelling of a UUID, with or without a prefix, for comparing. Other text is unchanged."""
    prefix, colon, name = text.rpartition(":")
    return prefix + colon + name.replace("-", "").lower() if is_one(name) else text


def spellings(text: str) -> set[str]:
    """Returns the text and, for a UUID, its other spellings, to ask a store that compares exactly."""
    prefix, colon, name = text.rpartition(":")
    forms = (str(UUID(name)), UUID(name).hex) if is_one(name) else ()
    return {text, *(prefix + colon + each for form in forms for each in (form, form.upper()))}
