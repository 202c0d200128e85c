"""Secret keys, kept outside the database, and the encryption and keyed hashes built on them."""

import base64
import hashlib
import hmac
import json
import os
import secrets
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

from memory.errors import Problem

FORMAT = "v1."


def secret(name: str) -> bytes:
    """The 32 bytes of a named key, made on first use."""
    return _read_or_make(Path(settings.KEYS_DIR) / f"{name}.key")


@cache
def _read_or_make(path: Path) -> bytes:
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Linking a finished file means that two processes starting together agree on one whole key.
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
            draft.write(secrets.token_hex(32).encode() + b"\n")
            draft.flush()
            os.fsync(draft.fileno())
            try:
                os.link(draft.name, path)
            except FileExistsError:
                return _read_or_make(path)
    try:
        key = bytes.fromhex(path.read_text())
    except ValueError:
        key = b""
    if len(key) != 32:
        raise Problem(
            f"{path} does not hold a key of 64 hex digits. Restore it from a backup.", code="bad_key"
        )
    return key


def derived(purpose: str) -> bytes:
    return hmac.digest(secret("data"), purpose.encode(), "sha256")


def fingerprint() -> str:
    """Kept in the database, so that a wrong key is noticed before anything is written with it."""
    return derived("fingerprint").hex()[:16]


def wrong_key() -> Problem:
    return Problem(
        f"data.key in {settings.KEYS_DIR} is not the key that this database was written with. "
        "Put the right one there, from your backup.",
        code="wrong_key",
    )


class Hasher:
    """Keyed hashes for one purpose. Pseudonymous, not anonymous: the key's holder can test a guess."""

    def __init__(self, purpose: str) -> None:
        self._start = hashlib.blake2b(key=derived(f"hash:{purpose}"), digest_size=16)

    def __call__(self, text: str) -> str:
        state = self._start.copy()
        state.update(text.encode(errors="surrogatepass"))
        return state.hexdigest()


def encrypt(data: bytes) -> str:
    nonce = secrets.token_bytes(12)
    return FORMAT + base64.b64encode(nonce + AESGCM(derived("encrypt")).encrypt(nonce, data, None)).decode()


def decrypt(token: str) -> bytes:
    try:
        raw = base64.b64decode(token.removeprefix(FORMAT))
        return AESGCM(derived("encrypt")).decrypt(raw[:12], raw[12:], None)
    except (InvalidTag, ValueError):
        raise wrong_key() from None


def seal(value: Any) -> str:
    return encrypt(json.dumps(value, cls=DjangoJSONEncoder).encode())


def unseal(token: str) -> Any:
    return json.loads(decrypt(token))


class SealedField(models.Field):
    """A JSON value, encrypted in the database. It cannot be searched; None is stored as NULL."""

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else seal(value)

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else unseal(value)
