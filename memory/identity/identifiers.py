"""ID forms, owner keys, scope names and safe paths.

IDs are compared exactly: no case folding, no Unicode normalisation and no wildcards. The one exception is an
`email:` ID, which is always kept in lower case.
"""

import re
import secrets
from collections.abc import Iterable
from uuid import UUID

from memory.errors import Invalid

MEMBER = "member:"
CONVERSATION = "conv:"
USER = "user:"
SLACK = "slack:"
EMAIL = "email:"
MADE_UP = "80008000"  # In the middle of a UUID.
DEFAULT_PROJECT = "default"
DEFAULT_ENVIRONMENT = "production"

# 512 characters of four bytes each still fit in one PostgreSQL index row.
MAX_ID = 512
MAX_PATH = 512
MAX_NAME = 100

_RESERVED = {"user", "anon", "slack", "member", "conv"}
UUID_FORM = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_ADDRESS = re.compile(r'[^\s@:<>(),;"]+@[^\s@:<>(),;"/]+\.[^\s@:<>(),;"/.]+')
_NAMED_ADDRESS = re.compile(r"[^<>@:]*<([^<>]+)>")
_UNSTORABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_UNSTORABLE_IN_PROSE = re.compile("[\x00\ud800-\udfff]")
# Zero-width and direction marks ride along when an ID is copied from a web page or a ticket.
_PADDING = re.compile(r"^[\s\u200b\u200e\u200f\u2060\ufeff]+|[\s\u200b\u200e\u200f\u2060\ufeff]+$")


class Misspelt(Invalid):
    """Not an ID as typed, but one was clearly meant."""

    def __init__(self, typed: str, suggestion: str) -> None:
        super().__init__(f"“{typed}” is not a full ID. Did you mean {suggestion}?", code="misspelt_id")
        self.suggestion = suggestion


def parse_id(text: str) -> str:
    """Returns the exact form of a typed ID, address, UUID or `conv:` key. Raises Invalid or Misspelt."""
    _check(text.strip(), "ID", MAX_ID)
    value = _check(_PADDING.sub("", text.strip()), "ID", MAX_ID)
    if UUID_FORM.fullmatch(value):
        return member_key(UUID(value))
    if address := _typed_address(value):
        return EMAIL + address.lower()
    prefix, colon, rest = value.partition(":")
    if not colon:
        raise Misspelt(value, USER + value)
    if not prefix or not rest:
        raise Invalid(f"“{value}” is not an ID: it needs text before and after the colon, as in user:123.")
    known = prefix.strip().lower()
    if known in _RESERVED and (prefix != known or _PADDING.search(rest)):
        raise Misspelt(value, f"{known}:{_PADDING.sub('', rest)}")
    if prefix == "member":
        if not UUID_FORM.fullmatch(rest):
            raise Invalid(f"“{value}” is not a member: a UUID must follow “member:”.")
        return member_key(UUID(rest))
    if prefix == "slack" and not re.fullmatch(r"[^/]+/[^/]+", rest):
        raise Invalid(f"“{value}” is not a Slack ID. The form is slack:<team>/<channel>.")
    return value


def parse_ids(texts: Iterable[str]) -> tuple[str, ...]:
    """Several typed IDs, in order, without repeats or blanks."""
    ids = tuple(dict.fromkeys(parse_id(text) for text in texts if text.strip()))
    if not ids:
        raise Invalid("Enter an e-mail address, or an ID such as user:cust-123.")
    return ids


def parse_loose_id(text: str) -> str:
    """As `parse_id`, for a store's names, where a bare `cust-1` or `ana@example.org` is a `user:` ID."""
    try:
        return parse_id(USER + text.strip() if is_address(text.strip()) else text)
    except Misspelt as error:
        return parse_id(error.suggestion)


def is_address(text: str) -> bool:
    return bool(_ADDRESS.fullmatch(text))


def address_in(name: str) -> str:
    """The address, in lower case, that an ID or a store's bare name consists of. Empty if it is no address."""
    if "@" not in name:
        return ""
    bare = name.removeprefix(EMAIL if name.startswith(EMAIL) else USER)
    return bare.lower() if is_address(bare) else ""


def kind_of(identifier: str) -> str:
    """Returns its prefix, such as `user`."""
    return identifier.partition(":")[0]


def is_external(identifier: str) -> bool:
    return not identifier.startswith((MEMBER, CONVERSATION))


def is_shared(identifier: str) -> bool:
    """Whether it is a Slack ID, which names a channel that several people write in."""
    return identifier.startswith(SLACK)


def made_up_uuid() -> UUID:
    """Returns a UUID for a member known only by an external ID: xxxxxxxx-xxxx-8000-8000-xxxxxxxxxxxx."""
    return UUID(secrets.token_hex(6) + MADE_UP + secrets.token_hex(6))


def is_made_up(uuid: UUID) -> bool:
    """Whether Expunge made it, for a member known only by an external ID. No other store can know it."""
    return uuid.hex[12:20] == MADE_UP


def member_key(uuid: UUID) -> str:
    return f"{MEMBER}{uuid}"


def conversation_key(conversation_id: str) -> str:
    return CONVERSATION + conversation_id


def suffixes(ids: Iterable[str], prefix: str) -> list[str]:
    """What follows `prefix` in those IDs that have it."""
    return [value.removeprefix(prefix) for value in ids if value.startswith(prefix)]


def check_conversation_id(value: str) -> str:
    return _unpadded(_check(value, "conversation ID", MAX_ID - len(CONVERSATION)), "conversation ID")


def check_name(value: str, what: str) -> str:
    """Returns a project, environment or agent name as it is, or raises Invalid."""
    return _unpadded(_check(value, what, MAX_NAME), what)


def check_path(path: str) -> str:
    """Returns a file's path as it is. Raises Invalid if it could lead out of its scope on any system."""
    _check(path, "path", MAX_PATH)
    # Windows drops a name's trailing dots and spaces, and reads `C:` as a drive.
    if "\\" in path or any(not part.strip(". ") or re.match(r"[A-Za-z]:", part) for part in path.split("/")):
        raise Invalid(
            f"“{path}” is not a safe path. Use a relative path with single forward slashes and no “..”.",
            code="unsafe_path",
        )
    return path


def check_text(value: str, what: str, limit: int) -> str:
    """Returns typed text, trimmed. Raises Invalid if it is too long, or a database could not store it."""
    value = value.strip()
    if len(value) > limit:
        raise Invalid(f"The {what} is longer than {limit:,} characters.")
    if found := _UNSTORABLE_IN_PROSE.search(value):
        raise Invalid(f"The {what} holds the character U+{ord(found[0]):04X}, which cannot be stored.")
    return value


def _typed_address(value: str) -> str:
    """Also as a mail program gives it: behind `mailto:`, or in angle brackets after a name."""
    named = _NAMED_ADDRESS.fullmatch(value)
    bare = re.sub(r"(?i)\A(?:email|mailto):\s*", "", named[1] if named else value)
    return bare if is_address(bare) else ""


def _check(value: str, what: str, limit: int) -> str:
    if not value:
        raise Invalid(f"The {what} is empty.")
    if len(value) > limit:
        raise Invalid(f"The {what} is longer than {limit} characters.", code="too_long")
    if found := _UNSTORABLE.search(value):
        raise Invalid(f"The {what} holds the character U+{ord(found[0]):04X}, which is not allowed there.")
    return value


def _unpadded(value: str, what: str) -> str:
    if _PADDING.search(value):
        raise Invalid(f"The {what} “{value}” starts or ends with a space.")
    return value
