"""Base64 and JSON, read strictly enough that two readers cannot see different things."""

import base64
import json
from typing import Any

from console.proof.errors import Unverified
from console.proof.merkle import HASH_BYTES

DECIMAL = "0|[1-9][0-9]{0,19}"


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def decode(text: object, what: str) -> bytes:
    """Only the one spelling of a value is taken, so a change to base64's spare bits shows too."""
    try:
        if isinstance(text, str) and encode(data := base64.b64decode(text)) == text:
            return data
    except ValueError:
        pass
    raise Unverified(f"{what} is not valid base64.")


def decode_hash(text: object, what: str) -> bytes:
    data = decode(text, what)
    if len(data) != HASH_BYTES:
        raise Unverified(f"{what} is not a SHA-256 hash: it has {len(data)} bytes.")
    return data


def text(data: bytes, what: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise Unverified(f"{what} is not valid UTF-8. Was it saved again in another encoding?") from None


def json_object(source: str, what: str) -> dict[str, Any]:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        built = {}
        for name, value in pairs:
            if name in built:
                raise Unverified(f"{what} repeats the key “{name[:80]}”.")
            built[name] = value
        return built

    try:
        value = json.loads(source, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}" if "\n" in source else f"column {error.colno}"
        raise Unverified(f"{what} is not valid JSON ({error.msg}: {place}).") from None
    except (ValueError, RecursionError):
        raise Unverified(f"{what} holds a number too long or a value nested too deeply to read.") from None
    if not isinstance(value, dict):
        raise Unverified(f"{what} is not a JSON object.")
    return value


def exactly(value: object, keys: tuple[str, ...], what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Unverified(f"{what} is not a JSON object.")
    if unknown := [name for name in value if name not in keys]:
        raise Unverified(f"{what} has the unknown key “{unknown[0][:80]}”.")
    if missing := [name for name in keys if name not in value]:
        raise Unverified(f"{what} lacks the key “{missing[0]}”.")
    return value
