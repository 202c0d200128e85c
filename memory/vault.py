"""Secret keys, kept outside the database, and the encryption and keyed hashes built on them."""

import base64
import hashlib
import hmac
import json
import os
import secrets
import tempfile
from contextlib import suppress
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


def path(name: str) -> Path:
    return Path(settings.KEYS_DIR) / f"{name}.key"


def secret(name: str) -> bytes:
    """The 32 bytes of a named key, read once in each process. Raises Problem if it is missing or damaged."""
    return _remembered(path(name))


def read(name: str) -> bytes:
    """Returns the key as its file is now, past the cache. Raises Problem as `secret` does."""
    return _read(path(name))


def create(name: str) -> None:
    """Makes the key unless it exists. Only for a new database: another key would make its data unreadable."""
    file = path(name)
    if file.exists():
        return
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Linking a finished file means that two processes starting together agree on one whole key.
    with tempfile.NamedTemporaryFile(dir=file.parent) as draft, suppress(FileExistsError):
        draft.write(secrets.token_hex(32).encode() + b"\n")
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, file)


def _read(file: Path) -> bytes:
    try:
        key = bytes.fromhex(file.read_text())
    except FileNotFoundError:
        raise Problem(
            f"{file} is missing. Copy it from your backup or another host, or set EXPUNGE_KEYS_DIR. "
            "`expunge migrate` makes keys only for a new database.",
            code="missing_key",
        ) from None
    except OSError as error:
        raise Problem(f"{file} cannot be read: {error.strerror}.", code="bad_key") from None
    except ValueError:
        key = b""
    if len(key) != 32:
        raise Problem(
            f"{file} does not hold a key of 64 hex digits. Restore it from a backup.", code="bad_key"
        )
    return key


_remembered = cache(_read)


def derived(purpose: str) -> bytes:
    return hmac.digest(secret("data"), purpose.encode(), "sha256")


def fingerprint() -> str:
    """Returns a mark of the data key. The database keeps it, so that a wrong key is noticed before use."""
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
