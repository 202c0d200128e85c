"""Reading a file as editors and shells save it: with a byte-order mark, CRLF or UTF-16."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from console.proof import codec
from console.proof.errors import Unverified

LIMIT = 8 * 2**20
CHUNK = 2**16


@contextmanager
def opened(path: Path, what: str) -> Iterator[IO[str]]:
    """Gives the file as text with LF endings, and stray bytes escaped. Raises Unverified if it cannot be read."""
    try:
        with path.open("rb") as stream:
            encoding = json.detect_encoding(stream.peek())
            yield io.TextIOWrapper(stream, encoding, "surrogateescape")
    except OSError as error:
        raise Unverified(f"Cannot read {what}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Unverified(
            f"The file starts as {encoding.upper()} text, but is damaged or cut short."
        ) from None


def batches(file: IO[str], head: str = "") -> Iterator[list[bytes]]:
    """Yields the lines as UTF-8 without their endings, many at a time. `head` has been read already."""
    count = 0
    while chunk := head or file.read(CHUNK):
        head, batch = "", (chunk + file.readline(LIMIT + 1)).encode(errors="surrogateescape").splitlines()
        count += len(batch)
        if len(batch[-1]) > LIMIT:
            raise Unverified(f"Line {count:,} is longer than {LIMIT // 2**20} MiB, so it is not a log entry.")
        yield batch


def whole(file: IO[str], what: str, head: str = "") -> str:
    """Returns a small file's text. Raises Unverified if it is too large, or has a stray byte."""
    data = (head + file.read(LIMIT + 1)).encode(errors="surrogateescape")
    if len(data) > LIMIT:
        raise Unverified(f"{what} is larger than {LIMIT // 2**20} MiB.")
    return codec.text(data, what)
