"""A package's file, encrypted piece by piece so that it is never whole in memory."""

import secrets
from collections.abc import Iterable, Iterator
from typing import IO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from memory import vault

SUFFIX = ".sealed"
PIECE = 2**18
_NONCE, _TAG = 12, 16


def sealed(plain: IO[bytes]) -> Iterator[bytes]:
    cipher = AESGCM(vault.derived("package"))
    while piece := plain.read(PIECE):
        nonce = secrets.token_bytes(_NONCE)
        yield nonce + cipher.encrypt(nonce, piece, None)


def opened(name: str, stored: IO[bytes]) -> Iterable[bytes]:
    """Yields the plain ZIP, and stops silently at a damaged piece. The caller must check the package's checksum."""
    if not name.endswith(SUFFIX):  # Release 1.0 stored a plain ZIP.
        yield from iter(lambda: stored.read(PIECE), b"")
        return
    cipher = AESGCM(vault.derived("package"))
    while piece := stored.read(_NONCE + PIECE + _TAG):
        try:
            yield cipher.decrypt(piece[:_NONCE], piece[_NONCE:], None)
        except (InvalidTag, ValueError):
            return
