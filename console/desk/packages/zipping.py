"""Writing a ZIP piece by piece, so that no more than one item's content is in memory."""

import hashlib
import io
from collections.abc import Iterable, Iterator
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.utils import timezone

# An entry must say in advance that it may pass 2 GiB, and some older tools cannot read one that does say so.
ZIP64_FROM = 2**30


class Zip:
    """Each method yields the archive's next bytes."""

    def __init__(self) -> None:
        self.files: list[dict[str, Any]] = []  # Each one's path, size, hash and facts, for a manifest.
        self._pending = _Pending()
        self._zip = ZipFile(self._pending, "w")

    def add(self, path: str, pieces: Iterable[bytes], about: int = 0, **facts: Any) -> Iterator[bytes]:
        """`about` is roughly its size."""
        info = ZipInfo(path, timezone.now().timetuple()[:6])
        info.compress_type, info.external_attr = ZIP_DEFLATED, 0o100600 << 16
        digest = hashlib.sha256()
        with self._zip.open(info, "w", force_zip64=about > ZIP64_FROM) as entry:
            for piece in pieces:
                entry.write(piece)
                digest.update(piece)
                yield self._pending.take()
        self.files.append({"path": path, "size": info.file_size, "sha256": digest.hexdigest(), **facts})

    def end(self) -> Iterator[bytes]:
        self._zip.close()
        yield self._pending.take()


class _Pending(io.RawIOBase):
    """What the ZIP writer has put out and nobody has taken yet."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(data)

    def flush(self) -> None:
        """An abandoned ZIP flushes as it is collected, perhaps after this has been."""

    def take(self) -> bytes:
        taken, self._pieces = b"".join(self._pieces), []
        return taken
