"""Checkpoints as signed notes, and their keys (c2sp.org/tlog-checkpoint and c2sp.org/signed-note)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from console.proof import codec, merkle
from console.proof.errors import Altered, Unverified, WrongKey

MAX_SIGNATURES = 1000
_KEY_NAME = r"[^\s+\x00-\x1f\ud800-\udfff]+"
WRITTEN_KEY = re.compile(rf"({_KEY_NAME})\+([0-9a-fA-F]{{8}})\+(\S+)")
_ID_BYTES = 4
_ED25519 = b"\x01"


@dataclass(frozen=True)
class VerifierKey:
    """An Ed25519 verifier key, written NAME+ID+KEY."""

    name: str
    public: bytes

    @classmethod
    def from_seed(cls, name: str, seed: bytes) -> "VerifierKey":
        if not re.fullmatch(_KEY_NAME, name):
            raise ValueError("A key's name cannot be empty or hold a space or a plus sign")
        return cls(name, Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw())

    @classmethod
    def parse(cls, written: str) -> "VerifierKey":
        parts = WRITTEN_KEY.fullmatch(written.strip())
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
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.public).digest()[:_ID_BYTES]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{codec.encode(_ED25519 + self.public)}"

    def signed(self, text: str, signature: bytes) -> bool:
        try:
            Ed25519PublicKey.from_public_bytes(self.public).verify(signature, text.encode())
        except InvalidSignature:
            return False
        return True


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes


class _Signature(NamedTuple):
    name: str
    key_id: bytes
    value: bytes

    def claims(self, key: VerifierKey) -> bool:
        return (self.name, self.key_id) == (key.name, key.id)


def origin(base: str, generation: int) -> str:
    """The log's name after it was restored from a backup `generation` times."""
    return f"{base}/restore-{generation}" if generation else base


def split_origin(origin: str) -> tuple[str, int]:
    restored = re.fullmatch(r"(.+)/restore-([1-9][0-9]{0,8})", origin)
    return (restored[1], int(restored[2])) if restored else (origin, 0)


def verifier_key(name: str, seed: bytes) -> str:
    return str(VerifierKey.from_seed(name, seed))


def sign(checkpoint: Checkpoint, seed: bytes, names: Sequence[str]) -> str:
    text = f"{checkpoint.origin}\n{checkpoint.size}\n{codec.encode(checkpoint.root)}\n"
    signature = Ed25519PrivateKey.from_private_bytes(seed).sign(text.encode())
    lines = [f"— {name} {codec.encode(VerifierKey.from_seed(name, seed).id + signature)}\n" for name in names]
    return "".join([text, "\n", *lines])


def read(note: str) -> Checkpoint:
    """Returns what a note claims, and checks no signature. Raises Unverified if it is malformed."""
    lines = _split(note)[0].split("\n")[:-1]
    if len(lines) < 3 or not all(lines):
        raise Unverified("The checkpoint does not start with three lines: origin, size and root.")
    if not re.fullmatch(codec.DECIMAL, lines[1]):
        raise Unverified("The checkpoint’s size is not a plain decimal number.")
    checkpoint = Checkpoint(lines[0], int(lines[1]), codec.decode_hash(lines[2], "The checkpoint’s root"))
    if checkpoint.size == 0 and checkpoint.root != merkle.EMPTY_ROOT:
        raise Unverified("The checkpoint has size 0, but not the root of an empty log.")
    return checkpoint


def verify(note: str, key: str) -> Checkpoint:
    """Returns the checkpoint. Raises Unverified unless this key, of this log, signed it."""
    pinned, checkpoint = VerifierKey.parse(key), read(note)
    base, generation = split_origin(checkpoint.origin)
    key_base, key_generation = split_origin(pinned.name)
    if base != key_base:
        raise WrongKey(
            f"Wrong key: it is for the log {key_base}, and the checkpoint names the log {checkpoint.origin}."
        )
    if generation < key_generation:
        older = VerifierKey(checkpoint.origin, pinned.public)
        verified_text(note, str(older))
        raise WrongKey(
            f"The checkpoint was signed before a restore, and this key dates from after it. Use the key "
            f"named {older.name}, which is the same public key with its ID computed for that name (the "
            f"first 4 bytes of SHA-256 over the name, 0x0A, 0x01 and the public key): {older}"
        )
    verified_text(note, key)
    return checkpoint


def verified_text(note: str, key: str) -> str:
    """Returns the text of any note that this key signed, or raises Unverified. Other signatures are ignored."""
    pinned = VerifierKey.parse(key)
    text, signatures = _split(note)
    ours = [each for each in signatures if each.claims(pinned)]
    if not ours:
        signers = ", ".join(f"{each.name}+{each.key_id.hex()}" for each in signatures[:3])
        raise WrongKey(
            f"Wrong key: the checkpoint is signed by {signers}, not by {pinned.name}+{pinned.id.hex()}."
        )
    if not all(pinned.signed(text, each.value) for each in ours):
        raise Altered("Bad signature: the checkpoint or its signature was changed after signing.")
    return text


def verify_sole_signer(note: str, key: str) -> Checkpoint:
    """Like `verify`, but no line is ignored: each must be this key's, under one of the log's names."""
    checkpoint, public = verify(note, key), VerifierKey.parse(key).public
    base, generation = split_origin(checkpoint.origin)
    text, signatures = _split(note)
    if len(set(signatures)) != len(signatures):
        raise Unverified("The checkpoint repeats a signature line.")
    for each in signatures:
        signer, (its_base, its_generation) = VerifierKey(each.name, public), split_origin(each.name)
        named = its_base == base and its_generation <= generation
        if not (named and each.claims(signer) and signer.signed(text, each.value)):
            raise Altered(f"Bad signature: the checkpoint’s line for {each.name} was changed or added.")
    return checkpoint


def _split(note: str) -> tuple[str, list[_Signature]]:
    if re.search(r"[\x00-\x09\x0b-\x1f\ud800-\udfff]", note):
        raise Unverified("The checkpoint holds a control character or invalid Unicode.")
    text, gap, block = note.rpartition("\n\n")
    if not gap or not block.endswith("\n"):
        raise Unverified("The checkpoint does not end with an empty line and whole signature lines.")
    lines = block.split("\n")[:-1]
    if len(lines) > MAX_SIGNATURES:
        raise Unverified(f"The checkpoint has more than {MAX_SIGNATURES:,} signatures.")
    return text + "\n", [_signature(line) for line in lines]


def _signature(line: str) -> _Signature:
    parts = re.fullmatch(rf"— ({_KEY_NAME}) (\S+)", line)
    if not parts:
        raise Unverified(
            "A signature line of the checkpoint is not an em dash (—), a name and a signature, with single "
            "spaces between. Was it saved again in another encoding?"
        )
    data = codec.decode(parts[2], "The checkpoint’s signature")
    if len(data) <= _ID_BYTES:
        raise Unverified("The checkpoint’s signature is cut short.")
    return _Signature(parts[1], data[:_ID_BYTES], data[_ID_BYTES:])
