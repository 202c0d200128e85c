"""Bytes to text, a piece at a time."""

import codecs
import io
import json
from collections.abc import Iterator
from typing import IO

from memory.errors import Invalid

CHUNK = 2**18


def pieces(stream: IO[bytes], name: str) -> Iterator[str]:
    """The text of a UTF-8, UTF-16 or UTF-32 JSON file, with every line break as LF. No piece is empty."""
    data = stream.read(4)
    encoding = json.detect_encoding(data).removesuffix("-sig")
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    line = 1
    while True:
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            before = "\r" * (decoder.getstate()[1] & 1) + error.object[: error.start].decode(error.encoding)
            line += before.replace("\r\n", "\n").replace("\r", "\n").count("\n")
            raise Invalid(
                f"{name}, line {line}: The byte 0x{error.object[error.start]:02X} is not valid "
                f"{encoding.upper()}. Save the file as plain UTF-8 text.",
                code="bad_encoding",
            ) from None
        line += text.count("\n")
        if text:
            yield text
        if not data:
            return
        data = stream.read(CHUNK)
