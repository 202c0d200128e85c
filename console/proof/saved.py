"""Reading a file as editors and shells save it: with a byte-order mark, CRLF or UTF-16."""

import codecs
import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from console.proof import codec
from console.proof.errors import Unverified

LIMIT = 8 * 1024 * 1024
_LIMIT_IN_WORDS = "8 MiB"
_CHUNK = 64 * 1024


def chunks(stream: IO[bytes]) -> Iterator[bytes]:
    """The stream as UTF-8 with no byte-order mark."""
    head = stream.read(_CHUNK)
    rest = iter(partial(stream.read, _CHUNK), b"")
    encoding = json.detect_encoding(head)
    if encoding.startswith("utf-8"):
        yield from chain([head.removeprefix(codecs.BOM_UTF8)], rest)
        return
    try:
        for text in codecs.iterdecode(chain([head], rest), encoding):
            yield text.encode()
    except UnicodeError:
        raise Unverified(
            f"The file starts as {encoding.upper()} text, but is damaged or cut short."
        ) from None


def batches(source: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Lines without their endings, many at a time."""
    unfinished, count = b"", 0
    for chunk in source:
        data = unfinished + chunk
        # A last CR waits, because the next chunk may start with its LF.
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        batch, unfinished = data[:end].splitlines(), data[end:]
        if len(batch[0] if batch else unfinished) > LIMIT:
            raise Unverified(
                f"Line {count + 1:,} is longer than {_LIMIT_IN_WORDS}, so it is not a log entry."
            )
        count += len(batch)
        yield batch
    yield unfinished.splitlines()


def whole(source: Iterable[bytes], what: str) -> str:
    """A small file as text, with LF endings."""
    data = bytearray()
    for chunk in source:
        data += chunk
        if len(data) > LIMIT:
            raise Unverified(f"{what} is larger than {_LIMIT_IN_WORDS}.")
    return codec.text(b"\n".join(data.splitlines()), what)
