"""Which columns and JSON keys hold a password, a hash or a key. Their values are never shown or supplied."""

import re
from functools import lru_cache
from typing import Any

HIDDEN = "[hidden]"
_ANYWHERE = {"password", "passwd", "pwd", "passphrase", "passcode", "apikey", "credential", "credentials"}
_LAST = {"secret", "token", "salt", "otp", "totp", "jwt", "authorization", "cookie", "pin", "cvv", "cvc"}
_BEFORE_KEY = {"api", "secret", "private", "access", "auth", "signing", "encryption", "license", "session"}
_BEFORE_CODE = {
    "otp",
    "totp",
    "mfa",
    "fa",
    "reset",
    "recovery",
    "backup",
    "verification",
    "confirmation",
    "security",
}
_BEFORE_CODE |= {"auth", "access", "login", "seed", "secret"}
_OF_A_SECRET = {"hash", "hashed", "digest", "encrypted", "enc", "value", "codes"}
_VALUE = re.compile(
    r"\$(2[abxy]?|argon2\w*|scrypt|pbkdf2[\w-]*|[156y])\$\S{16,}|(pbkdf2|scrypt|argon2|bcrypt)[\w:]*\$\S{16,}"
    r"|(Bearer )?eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+|(sk-|[sr]k_(live|test)_|gh[pousr]_|xox[abeprs]-)[\w-]{16,}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY.*",
    re.DOTALL,
)


def words(name: str) -> list[str]:
    """`userId`, `user_id` and `User ID` all give user and id."""
    return [each.lower() for each in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


@lru_cache(maxsize=4096)
def is_secret(table: str, name: str) -> bool:
    """By its name. `token_count` is none, and a plain `key` is one only in a table of keys."""
    said = words(name)
    while len(said) > 1 and said[-1] in _OF_A_SECRET:
        said[-1:] = ["secret"] if said[-2] in ("key", "recovery", "backup") else []
    if not said:
        return False
    of_secrets = any(each.removesuffix("s") in (*_LAST, *_ANYWHERE, "key") for each in words(table)[-1:])
    return (
        not _ANYWHERE.isdisjoint(said)
        or said[-1] in _LAST
        or (said[-1] in ("code", "seed", "phrase", "answer") and not _BEFORE_CODE.isdisjoint(said[:-1]))
        or (said[-1] == "key" and not _BEFORE_KEY.isdisjoint(said[-2:-1]))
        or (of_secrets and said[-1] in ("key", "code", "data", *_OF_A_SECRET))
    )


def looks_secret(text: str) -> bool:
    return bool(_VALUE.fullmatch(text))


def without(value: Any, table: str = "", depth: int = 0) -> Any:
    """Returns a row, or some JSON, with each secret replaced. So is the value in a key and value row."""
    if isinstance(value, str):
        return HIDDEN if looks_secret(value) else value
    if depth > 100:
        return HIDDEN if isinstance(value, list | dict) else value
    if isinstance(value, list):
        return [without(each, "", depth + 1) for each in value]
    if not isinstance(value, dict):
        return value
    labels = (each for name, each in value.items() if words(name)[-1:] in (["key"], ["name"]))
    paired = any(isinstance(each, str) and " " not in each and is_secret("", each) for each in labels)
    return {
        name: HIDDEN
        if _can_hold(each) and (is_secret(table, name) or (paired and "value" in words(name)))
        else without(each, "", depth + 1)
        for name, each in value.items()
    }


def _can_hold(value: Any) -> bool:
    return bool(value) and not isinstance(value, bool)
