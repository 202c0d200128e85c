"""Short references that people read out and type."""

import secrets

# No 0, O, 1, I, L or U.
_ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ"


def new(prefix: str, length: int = 8) -> str:
    """Random, not counted: a database restored from a backup must not hand out a reference again."""
    return f"{prefix}-" + "".join(secrets.choice(_ALPHABET) for _ in range(length))


def typed(text: str) -> str:
    return "".join(filter(str.isprintable, text)).strip().upper()
