"""Ed25519 verifier keys, as signed notes write them: NAME+ID+KEY."""

import re
from dataclasses import dataclass
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from console.proof import codec
from console.proof.errors import Unverified

NAME = r"[^\s+\x00-\x1f\ud800-\udfff]+"
WRITTEN = re.compile(rf"({NAME})\+([0-9a-fA-F]{{8}})\+(\S+)")
ID_BYTES = 4
_ED25519 = b"\x01"


@dataclass(frozen=True)
class Key:
    name: str
    public: bytes

    @classmethod
    def from_seed(cls, name: str, seed: bytes) -> "Key":
        if not re.fullmatch(NAME, name):
            raise ValueError("A key's name cannot be empty or hold a space or a plus sign")
        return cls(name, Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw())

    @classmethod
    def parse(cls, written: str) -> "Key":
        parts = WRITTEN.fullmatch(written.strip())
        if not parts:
            raise Unverified("The key is not of the form NAME+ID+KEY, which `expunge audit key` prints.")
        data = codec.decode(parts[3], "The last part of the key")
        if len(data) != 33 or data[:1] != _ED25519:
            raise Unverified("The key is cut short, or is not an Ed25519 key.")
        key = cls(parts[1], data[1:])
        if key.id.hex() != parts[2].lower():
            raise Unverified("The key is damaged: its ID does not fit its name and value. Copy it again.")
        return key

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.public).digest()[:ID_BYTES]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{codec.encode(_ED25519 + self.public)}"

    def signed(self, text: str, signature: bytes) -> bool:
        try:
            Ed25519PublicKey.from_public_bytes(self.public).verify(signature, text.encode())
        except InvalidSignature:
            return False
        return True
